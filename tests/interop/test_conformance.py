"""The official conformance suite, against a server of `#[mcp_tool]` fixtures."""

import json

import pytest

from support import product
from support.clients import LEGACY, MODERN
from support.commands import SUITE, installed, run
from support.replica import listening

SETTINGS = """
policy.approve = ["test_streaming_elicitation"]
approvals.elicit = true
state.url = "sqlite://state.db"
"""


@pytest.mark.parametrize("version", [LEGACY, MODERN])
def test_only_what_is_not_offered_fails(version, tmp_path):
    suite = installed("conformance") / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
    (tmp_path / "mcpgen.toml").write_text(SETTINGS)
    with listening([product.built("conformance"), "--config", tmp_path / "mcpgen.toml"]) as server:
        flags = ["--url", server.url, "--requirements", version, "--output-dir", tmp_path]
        expected = SUITE / f"conformance/{version}.yaml"
        run(installed("node22") / "bin/node", suite, "server", *flags, "--expected-failures", expected)

    # These run without being scored, and we offer what they test.
    unscored = [*tmp_path.glob("*json-schema*/checks.json"), *tmp_path.glob("*-http-*/checks.json")]
    assert len(unscored) == {LEGACY: 1, MODERN: 3}[version]
    assert {check["status"] for path in unscored for check in json.loads(path.read_text())} == {"SUCCESS"}
