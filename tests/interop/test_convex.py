"""A compiled binary against Convex's own engine, behind HTTP."""

import pytest

from support import product
from support.clients import connect
from support.commands import beside_packages
from support.servers import free_port, serving

DEPLOY_KEY = "dev:quiet-otter-1|c2VjcmV0"
ENV = {"MCPGEN_PULL_TOKEN": DEPLOY_KEY}


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with serving(["node", beside_packages("convex/deployment.mjs", "convex"), str(port), DEPLOY_KEY], port):
        yield product.build(product.pull(tmp_path_factory.mktemp("convex") / "interop-convex", "--url", url, env=ENV))


@pytest.mark.parametrize(
    "score",
    [
        {"points": str(2**63 - 1), "pace": "NaN", "replay": "AAH+/w==", "level": "3"},
        {"points": "0", "pace": "-Infinity", "level": None, "laps": {"a": [{"best": True, "ticks": str(-(2**63))}]}},
        {"points": "1", "pace": 0.1, "level": "easy", "extra": {"deep": [1, "2", None]}},
    ],
)
def test_a_score_is_stored_and_read_back_exactly(binary, score):
    with connect([binary, "--allow-writes"], client="typescript-v1") as client:
        stored = client.data("scores_get", {"id": client.data("scores_record", score)["result"]})
        assert {key: value for key, value in stored.items() if not key.startswith("_")} == score


def test_actions_errors_and_tables(binary):
    with connect([binary, "--allow-writes"], ENV) as client:
        assert client.tools().keys() == {"scores_record", "scores_get", "scores_double", "convex_list_tables"}
        assert client.data("scores_double", {"n": 2**61 + 1}) == {"result": str(2**62 + 2)}
        assert client.data("convex_list_tables", {}) == {"result": [{"name": "scores"}]}
        assert client.error("scores_record", {"points": -1, "pace": 1})["details"] == {"data": {"least": "0"}}
        assert client.error("scores_double", {"n": 2**63})["code"] == "invalid_arguments"
