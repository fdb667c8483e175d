"""Compiled binaries against real GraphQL servers: Dagster, and Strawberry's Relay connections."""

import pytest

from support import product, servers
from support.clients import connect

ORDERS = {"path": ["orders"]}
NAMES = [f"pot-{number}" for number in range(60)]

TOOLS = """\
use interop_relay_api::pot::{PotsArgs, pots};
use mcpgen_runtime::{Context, Result, ServerBuilder, mcp_tool};

pub fn register(server: ServerBuilder) -> ServerBuilder {
    server.tool(all_names::tool())
}

/// The name of every pot.
#[mcp_tool(read)]
pub async fn all_names(cx: &Context) -> Result<Vec<String>> {
    let edges = pots(cx, PotsArgs::default()).items_in(|page| page.edges).collect_all().await?;
    Ok(edges.into_iter().map(|edge| edge.node.name).collect())
}
"""


@pytest.fixture(scope="module")
def dagster(tmp_path_factory):
    with servers.dagster() as server:
        yield product.build(product.pull(tmp_path_factory.mktemp("dagster") / "interop-dagster", "--url", server.url))


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with servers.relay() as server:
        crate = product.pull(tmp_path_factory.mktemp("relay") / "interop-relay", "--url", server.url)
        (crate / "src/tools.rs").write_text(TOOLS)
        yield product.build(crate)


@pytest.mark.parametrize("name", ["typescript-v2-modern", "python-legacy"])
def test_an_event_is_written_to_dagster_and_read_back(dagster, name):
    with connect([dagster, "--allow-writes", "--tools", "all"], {}, name) as client:
        assert len(client.tools()) == 107
        event = {"eventType": "ASSET_MATERIALIZATION", "assetKey": ORDERS, "description": f'héllo "{name}"'}
        written = client.data("report_runless_asset_events", {"eventParams": event})
        assert (written["__typename"], written.get("_mcpgen")) == ("ReportRunlessAssetEventsSuccess", None)

        selection = "... on Asset { assetMaterializations(limit: 1) { description } } ... on Error { message }"
        read = client.data("asset_or_error", {"assetKey": ORDERS, "_select": selection})
        assert read == {"__typename": "Asset", "assetMaterializations": [{"description": event["description"]}]}


def test_dagsters_failures_show_and_its_stack_traces_do_not(dagster):
    with connect([dagster, "--allow-writes", "--tools", "all"]) as client:
        missing = client.data("delete_run", {"runId": "00000000-0000-0000-0000-000000000000"})
        assert missing["__typename"] == "RunNotFoundError" and "failed" in missing["_mcpgen"]

        crashed = client.error("runs_feed_or_error", {"limit": 1, "view": "RUNS", "cursor": "junk"})
        assert crashed["details"] == {"errors": [{"message": "Invalid cursor for querying runs: junk"}]}


def walk(client, arguments):
    pages = []
    while arguments is not None and len(pages) < 100:
        page = client.data("pots", arguments)
        pages.append([edge["node"]["name"] for edge in page["edges"]])
        arguments = page.get("_mcpgen", {}).get("next", {}).get("arguments")
    return pages


def test_a_relay_connection_is_read_to_its_end_in_both_directions(relay):
    with connect([relay]) as client:
        assert walk(client, {}) == [NAMES[:25], NAMES[25:50], NAMES[50:]]
        backwards = walk(client, {"last": 25, "_select": "edges { node { name } }"})
        assert backwards == [NAMES[35:], NAMES[10:35], NAMES[:10]]
        assert client.data("all_names", {}) == {"result": NAMES}


def test_no_row_is_lost_to_a_small_budget(relay, tmp_path):
    (tmp_path / "small.toml").write_text("[tools.pots]\nmax_result_chars = 1200\n")
    with connect([relay, "--config", tmp_path / "small.toml"]) as client:
        pages = walk(client, {"first": 50, "_select": "edges { cursor node { id name } }"})
        assert len(pages) > 2 and [name for page in pages for name in page] == NAMES
