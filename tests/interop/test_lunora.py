"""A compiled binary against a stateful stand-in for Lunora."""

import pytest

from support import product
from support.clients import connect
from support.lunora import ADMIN_TOKEN, TAG, USER_TOKEN, Pantry
from support.recorder import recording


@pytest.fixture(scope="module")
def pantry():
    return Pantry()


@pytest.fixture(scope="module")
def binary(pantry, tmp_path_factory):
    with recording(pantry.answer) as deployment:
        folder = tmp_path_factory.mktemp("lunora") / "interop-lunora"
        yield product.build(product.pull(folder, "--url", deployment.url, env={"MCPGEN_PULL_TOKEN": ADMIN_TOKEN}))


def test_special_values_go_in_and_come_back_and_a_retried_mutation_runs_once(pantry, binary):
    with connect([binary, "--allow-writes"], {"MCPGEN_TOKEN": USER_TOKEN}, "typescript-v2-modern") as client:
        assert client.tools().keys() == {"jars_add", "jars_list", "orders_email_send"}
        jars = [
            {"grams": str(2**70), "label": {"text": "jam", "photo": "AAH+/w=="}, "note": "7"},
            {"grams": "1", "label": {"text": "a list that poses as a tag"}, "note": [TAG, "nan"]},
            {"grams": "2", "label": {"text": "tea"}, "note": None},
        ]
        pantry.loses_next_reply = True
        for jar in jars:
            client.data("jars_add", {**jar, "shardKey": "north"})
        assert client.data("jars_list", {"shardKey": "north"}) == {"result": jars}
        assert client.data("jars_list", {}) == {"result": []}
        assert [jar["note"] for jar in pantry.shards["north"]] == [
            [TAG, "bigint", "7"],
            [TAG, "arr", [TAG, "nan"]],
            None,
        ]

        refused = client.error("jars_add", {"grams": -1, "label": {"text": "air"}})
        assert refused["details"]["body"]["error"]["data"] == {"least": "0"}


def test_an_agent_that_outlasts_its_budget_is_asked_about_later(pantry, binary):
    env = {
        "MCPGEN_TOKEN": USER_TOKEN,
        "LUNORA_MCP_ALLOW_AGENTS": "true",
        "LUNORA_MCP_AGENTS": "cook:Plans meals",
        "LUNORA_MCP_AGENT_TIMEOUT_MS": "900",
    }
    with connect([binary], env) as client:
        running = client.data("agent_cook", {"prompt": "Soup"})
        thread = {"threadKey": running["threadKey"]}
        assert (running["status"], running["runId"]) == ("running", "run1")
        assert client.data("lunora_agent_status", thread) == {"status": "running", **thread}

        pantry.agents_may_finish.set()
        assert client.data("lunora_agent_status", thread) == {"status": "idle", "text": "Done: Soup", **thread}
        assert client.data("agent_cook", {"prompt": "Stew", **thread})["text"] == "Done: Stew"
