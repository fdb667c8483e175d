"""The official example servers and a Python server, as mounts and as a source."""

import os
import signal
import sys
from pathlib import Path

import pytest

from support import product
from support.clients import connect
from support.commands import CHECKOUT, SUITE, installed, run
from support.replica import eventually, fetch
from support.servers import free_port, serving

ENTITY = {"name": "printer", "entityType": "device", "observations": ["jams"]}


def script(package):
    return installed("mounted") / f"node_modules/@modelcontextprotocol/server-{package}/dist/index.js"


def mount(package, settings=""):
    return f"[mounts.{package}]\ncommand = 'node'\nargs = ['{script(package)}']\nconnect_timeout = '1m'\n{settings}\n"


@pytest.fixture
def weather():
    port = free_port()
    with serving([sys.executable, str(SUITE / "support/weather.py"), str(port)], port):
        yield f"http://127.0.0.1:{port}/mcp"


REGISTRY_TOOLS = """
use mcpgen_host::Mounts;
use mcpgen_runtime::{Context, Result, ServerBuilder, mcp_tool};
use serde_json::{Value, json};

pub fn register(server: ServerBuilder) -> ServerBuilder {
    server.tool(bounce::tool())
}

/// Stops a mount and starts it again.
#[mcp_tool]
async fn bounce(cx: &Context) -> Result<Value> {
    let mounts = cx.state::<Mounts>()?;
    mounts.disconnect("weather").await?;
    let stopped = (mounts.status()[2].state, mounts.list(cx, "weather")?.len());
    let started = (mounts.connect("weather").await?.state, mounts.list(cx, "weather")?.len());
    let reply = mounts.call(cx, "weather", "forecast", json!({"city": "Lima"})).await?;
    Ok(json!([stopped, started, reply.as_json()]))
}
"""


def test_three_servers_stand_beside_a_generated_api(tmp_path, backend, weather):
    crate = product.pull(tmp_path / "interop-gateway", "--spec", CHECKOUT / "tests/fixtures/desk.yaml")
    (crate / "mcpgen.toml").write_text(
        f"backend.base_url = '{backend.url}'\nstate.url = 'sqlite://state.db'\n"
        "policy = { allow_writes = true, approve = ['role:memory'], allow = ['memory_read_graph'] }\n"
        + mount("everything", "trust_hints = true")
        + mount("memory", f"roles = ['memory']\nenv.MEMORY_FILE_PATH = '{tmp_path}/memory.jsonl'")
        + f"[mounts.weather]\nurl = '{weather}'\n"
    )
    (crate / "src/tools.rs").write_text(REGISTRY_TOOLS)
    binary = product.build(crate)
    with connect([binary, "--tools", "search"], client="typescript-v2-modern") as client:

        def call(tool, arguments, **more):
            return client.data("call_tool", {"calls": [{"tool": tool, "arguments": arguments, **more}]})["results"][0]

        for query, name in {
            "sum of two numbers": "everything_get_sum",
            "create entities in the knowledge graph": "memory_create_entities",
            "will it rain": "weather_forecast",
            "list tickets": "list_tickets",
        }.items():
            assert client.data("find_tools", {"query": query})["tools"][0]["name"] == name
        assert "is 5" in call("everything.get-sum", {"a": 2, "b": 3})["result"]["content"][0]["text"]
        assert call("weather.forecast", {"city": "Oslo"})["result"] == {"city": "Oslo", "sky": "clear"}
        assert call("weather_forecast", {"city": 1})["error"]["code"] == "invalid_arguments"
        assert call("list_tickets", {"tenant_path": "acme"})["result"] == {}
        assert client.data("bounce", {})["result"] == [["stopped", 0], ["ready", 1], '{"city":"Lima","sky":"clear"}']
        assert "image" in [it["type"] for it in client.call("everything_get_tiny_image", {})["content"]]

        approval = call("memory_create_entities", {"entities": [ENTITY]})["error"]["approval"]
        assert call("memory_read_graph", {})["result"]["entities"] == []
        run(binary, "approvals", "allow", approval)
        call("memory_create_entities", {"entities": [ENTITY]}, approval=approval)
        assert call("memory_read_graph", {})["result"]["entities"] == [ENTITY]


def test_a_mount_that_is_killed_five_times_comes_back_five_times(desk):
    desk.configure(mount("everything"))
    with desk.serve() as server:
        client, threads = server.client(), Path(f"/proc/{server.process.pid}/task")

        def is_ready_after(restarts):
            [status] = fetch(f"{server.origin}/healthz").json()["mounts"]
            return (status["state"], status["restarts"]) == ("ready", restarts)

        for kills in range(6):
            eventually(lambda kills=kills: is_ready_after(kills))
            assert client.call("everything_echo", {"message": "here"})["content"][0]["text"] == "Echo: here"
            [child] = [int(pid) for children in threads.glob("*/children") for pid in children.read_text().split()]
            if kills < 5:
                os.kill(child, signal.SIGKILL)
    assert not Path(f"/proc/{child}").exists()


TOOLS = """
use mcpgen_runtime::{Context, Result, ServerBuilder, mcp_tool};

pub fn register(server: ServerBuilder) -> ServerBuilder {
    server.tool(first_name::tool())
}

/// Reads the graph through its generated types.
#[mcp_tool]
async fn first_name(cx: &Context) -> Result<String> {
    Ok(interop_memory_api::operations::read_graph(cx).await?.entities.remove(0).name)
}
"""


def test_a_crate_pulled_from_the_memory_server_calls_it_with_types(tmp_path):
    command = f"env MEMORY_FILE_PATH={tmp_path}/memory.jsonl node {script('memory')}"
    crate = product.pull(tmp_path / "interop-memory", "--kind", "mcp", "--command", command)
    run(product.mcpgen(), "pull", "--check", cwd=crate)
    (crate / "src/tools.rs").write_text(TOOLS)
    with connect([product.build(crate), "--allow-writes"]) as client:
        client.data("create_entities", {"entities": [ENTITY]})
        assert client.call("first_name", {})["content"][0]["text"] == "printer"
