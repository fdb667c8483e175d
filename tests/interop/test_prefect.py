"""Every official client, against a binary pulled from a real Prefect server (OpenAPI 3.1, HTTP Basic)."""

import pytest

from support import product
from support.clients import CLIENTS, connect
from support.servers import PASSWORD, USER

CREATE = "POST /variables/"
READ = "GET /variables/{id}"

# Prefect's description is behind the password, and declares no security scheme.
ENV = {"MCPGEN_TOKEN": f"{USER}:{PASSWORD}"}


@pytest.fixture(scope="module")
def crate(prefect, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefect") / "interop-prefect"
    return product.pull(folder, "--url", f"{prefect.url}/api/openapi.json", env=ENV)


@pytest.fixture(scope="module")
def names(crate):
    return product.tools_by_route(crate)


@pytest.fixture(scope="module")
def binary(crate):
    return product.build(crate)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_lists_every_tool_then_creates_a_variable_and_reads_it_back(names, binary, name):
    variable = {"name": name.replace("-", "_"), "value": {"text": "héllo", "gaps": [1, None]}, "tags": []}
    with connect([binary, "--allow-writes", "--tools", "all"], ENV, name) as client:
        assert client.protocol_version() == CLIENTS[name]
        tools = client.tools()
        assert len(names) == 188
        # Some of its operations answer 202.
        assert tools.keys() == {*names.values(), "operation_wait"}

        created = client.data(names[CREATE], {"body": variable})
        read = client.data(names[READ], {"id": created["id"]})
        assert {key: read[key] for key in variable} == variable

        refused = client.error(names[CREATE], {"body": {"value": 1}})
        assert (refused["code"], refused["issues"][0]["path"]) == ("invalid_arguments", "body.name")


def test_writes_are_hidden_and_blocked_by_default(names, binary):
    with connect([binary, "--tools", "all"], ENV) as client:
        tools = client.tools()
        assert names[READ] in tools and names[CREATE] not in tools
        assert client.error(names[CREATE], {"body": {"name": "blocked", "value": 1}})["code"] == "blocked"
        assert client.error(names["GET /variables/name/{name}"], {"name": "blocked"})["code"] == "not_found"


def test_a_wrong_password_is_reported_as_such(names, binary):
    with connect([binary, "--tools", "all"], {"MCPGEN_TOKEN": f"{USER}:not-the-password"}) as client:
        error = client.error(names[READ], {"id": "00000000-0000-0000-0000-000000000000"})
        assert (error["code"], error["status"]) == ("unauthenticated", 401)


def test_a_read_only_server_lists_counts_and_pages_runs_once_likely_reads_are_allowed(prefect):
    serve = [product.mcpgen(), "serve", "--url", f"{prefect.url}/api/openapi.json", "--tools", "all"]
    with connect([*serve, "--allow-writes"], ENV) as client:
        flow = client.data("create_flow", {"body": {"name": "firing"}})["id"]
        made = [client.data("create_flow_run", {"body": {"flow_id": flow, "name": f"run-{n}"}})["id"] for n in range(7)]
    search = {"flows": {"id": {"any_": [flow]}}}

    with connect(serve, ENV) as client:
        assert "--allow-likely-reads" in client.error("read_flow_runs", {"body": search})["message"]

    with connect([*serve, "--allow-likely-reads"], ENV) as client:
        assert client.error("create_flow", {"body": {"name": "blocked"}})["code"] == "blocked"
        assert client.data("count_flow_runs", {"body": search})["result"] == 7
        for tool, items in [("read_flow_runs", "result"), ("paginate_flow_runs", "results")]:
            call, pages = {"tool": tool, "arguments": {"body": {**search, "sort": "NAME_ASC", "limit": 3}}}, []
            while call and len(pages) < 5:
                page = client.data(call["tool"], call["arguments"])
                pages.append([run["id"] for run in page[items]])
                call = page.get("_mcpgen", {}).get("next")
            assert pages == [made[:3], made[3:6], made[6:]], tool


def test_a_misspelt_filter_deletes_nothing_and_the_corrected_one_only_what_was_meant(prefect):
    serve = [product.mcpgen(), "serve", "--url", f"{prefect.url}/api/openapi.json", "--tools", "all", "--allow-writes"]
    with connect(serve, ENV) as client:
        flow = client.data("create_flow", {"body": {"name": "glazing"}})["id"]
        made = [client.data("create_flow_run", {"body": {"flow_id": flow}})["id"] for _ in range(3)]

        def left():
            return client.data("count_flow_runs", {"body": {"flows": {"id": {"any_": [flow]}}}})["result"]

        for body, path in [
            ({"flow_run": {"id": {"any_": made[:1]}}}, "body.flow_run"),
            ({"flow_runs": {"id": {"any": made[:1]}}}, "body.flow_runs.id.any"),
        ]:
            refused = client.error("bulk_delete_flow_runs", {"body": body})
            assert (refused["code"], refused["issues"][0]["path"]) == ("invalid_arguments", path)
            assert "status" not in refused and left() == 3

        client.data("bulk_delete_flow_runs", {"body": {"flow_runs": {"id": {"any_": made[:1]}}}})
        assert left() == 2
