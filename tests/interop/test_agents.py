"""What `install` writes and what `check` says, held against the real Codex and Gemini CLI."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from support.agents import Codex, Gemini
from support.desk import READ
from support.namespace import only_loopback
from support.recorder import recording
from support.replica import listening

CREDENTIAL = "the-backends-credential"


@pytest.fixture(scope="module")
def network():
    with only_loopback() as namespace:
        yield namespace


@pytest.fixture
def backend(network):
    with recording(lambda _: (200, [{"title": "Paper jam"}]), network.listener()) as recorder:
        yield recorder


@pytest.fixture(params=[Codex, Gemini], ids=lambda kind: kind.name)
def agent(request, tmp_path, network):
    return request.param(tmp_path, network)


@pytest.fixture
def codex(tmp_path, network):
    return Codex(tmp_path, network)


def assert_answered(turn, backend):
    tool = turn.tools[READ[0]]
    assert "tickets" in tool["description"].lower()
    assert "tenant_path" in tool["parameters"]["properties"]
    assert "Paper jam" in turn.result
    assert [request.header("authorization") for request in backend.take()] == [f"Bearer {CREDENTIAL}"]


def environment_of_server(desk):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"serve\0--config\0{desk.config}\0" in (process / "cmdline").read_text(errors="replace"):
                return dict(pair.split("=", 1) for pair in (process / "environ").read_text().split("\0") if pair)
    return {}


def test_a_client_starts_the_server_with_the_variables_that_it_needs(agent, desk, backend, tmp_path):
    machine = {
        "HTTPS_PROXY": backend.url.replace("//", "//me:proxy-password@"),
        "no_proxy": "127.0.0.1",
        "NO_PROXY": "127.0.0.1",
        "SSL_CERT_DIR": "/etc/ssl/certs",
        "SSL_CERT_FILE": "/etc/ssl/certs/ca-certificates.crt",
        "XDG_STATE_HOME": str(tmp_path / "state"),
        "MCPGEN_STATE": "sqlite://calls.db",
        "MCPGEN_TOKEN": CREDENTIAL,
    }
    agent.env |= machine | {"OTHER_TOKEN": "not for this server"}
    assert "trust the folder" in agent.install("--config", desk.config)
    (written,) = [file.read_text() for file in agent.project.rglob("*") if file.is_file()]
    assert CREDENTIAL not in written and "proxy-password" not in written

    seen, answer = {}, backend.answer
    backend.answer = lambda request: seen.update(environment_of_server(desk)) or answer(request)
    agent.trust()
    assert_answered(agent.ask(*READ), backend)
    assert {name: seen.get(name) for name in machine} == machine
    assert "OTHER_TOKEN" not in seen
    assert READ[0] in agent.mcpgen("journal", "--config", desk.config)


def test_a_client_reaches_a_remote_server_with_its_token(agent, desk, backend, network):
    agent.env["DESK_TOKEN"] = desk.token("alice")
    with listening([*network.enter, *desk.command("serve")], {"MCPGEN_TOKEN": CREDENTIAL}) as server:
        agent.install("--user", "--remote", server.url, "--token-env", "DESK_TOKEN")
        assert list(agent.project.iterdir()) == []
        agent.trust()
        assert_answered(agent.ask(*READ), backend)


def test_without_a_token_a_client_sends_no_authorization(agent, network):
    with recording(lambda _: (401, {}), network.listener()) as server:
        agent.install("--remote", f"{server.url}/mcp")
        agent.trust()
        assert server.requests == []
        agent.ask(*READ)
        assert {request.header("authorization") for request in server.requests} == {None}


def test_codex_reads_a_projects_file_only_once_it_is_trusted(codex, desk):
    codex.install("--config", desk.config)
    assert codex.ask(*READ).tools == {}


def serve_reads(codex, backend, reads):
    """Installs an API with a read of each name, which takes these parameters."""
    paths = {
        f"/{number}": {"get": {"operationId": name, "summary": "Reads.", "parameters": parameters}}
        for number, (name, parameters) in enumerate(reads.items())
    }
    (codex.project / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    flags = ["--spec", "api.json", "--base-url", backend.url]
    codex.install("--user", *flags)
    return codex.mcpgen("check", "--offline", "--client", "codex", "--name", codex.server, *flags)


def fields(count, schema):
    text = "Says which of the things are wanted. The rest of this only explains it."
    return [{"name": f"f{n}", "in": "query", "description": text, "schema": schema} for n in range(count)]


def test_codex_keeps_the_descriptions_of_schemas_near_its_limit(codex, backend):
    bare = {"type": "object"}
    reads = {f"objects_{count}": fields(count, bare) for count in range(36, 50)}
    report = serve_reads(codex, backend, reads)
    assert "codex           ok" in report
    tools = codex.ask("", {}).tools
    assert tools.keys() == reads.keys()
    assert [name for name, tool in tools.items() if "description" not in tool["parameters"]["properties"]["f0"]] == []


def test_codex_shortens_a_name_where_check_says_it_does(codex, backend):
    codex.server = "d" * 60
    fitting, long = "a" * 61, "b" * 62
    assert f"shortens names over 61 characters ({long})" in serve_reads(codex, backend, {fitting: [], long: []})
    tools = codex.ask("", {}).tools
    assert len(tools) == 2 and fitting in tools and long not in tools


def test_codex_cuts_a_result_where_check_says_it_does(codex, backend):
    report = serve_reads(codex, backend, {"read": []})
    assert "cuts results over 12000 characters" in report and "tool_output_token_limit = 10000" in report
    for characters, settings, is_whole in [
        (11_500, [], True),
        (12_500, [], False),
        (24_000, ["tool_output_token_limit = 10000"], True),
    ]:
        backend.answer = lambda _, text="x" * characters: (200, {"text": text})
        assert ("x" * characters in codex.ask("read", {}, *settings).result) == is_whole, characters
