"""Prompts and resources, hand-written and mounted, through every official client."""

import sys

import pytest

from support import product
from support.clients import CLIENTS, Remote, connect
from support.commands import SUITE, installed
from support.replica import eventually, listening
from support.servers import free_port, serving


def text_at(client, uri):
    [content] = client.ask("read_resource", uri=uri)["contents"]
    assert content["uri"] == uri
    return content["text"]


def said(client, name, **arguments):
    return client.ask("get_prompt", name=name, arguments=arguments)["messages"][0]["content"]["text"]


def check_own(client):
    assert "test_simple_prompt" in [it["name"] for it in client.ask("list_prompts")["prompts"]]
    assert said(client, "test_prompt_with_arguments", arg1="hello", arg2="7").endswith("arg2='7'")
    assert "test://static-text" in [it["uri"] for it in client.ask("list_resources")["resources"]]
    assert client.ask("list_resource_templates")["resourceTemplates"][0]["uriTemplate"] == "test://template/{id}/data"
    assert text_at(client, "test://template/12/data") == '{"id":12}'
    assert client.ask("read_resource", uri="test://static-binary")["contents"][0]["blob"] == "iVBORw0KGgo="
    with pytest.raises(Exception, match="There is no resource"):
        text_at(client, "test://none")


@pytest.mark.parametrize("name", CLIENTS)
def test_hand_written_ones_over_both_transports(name):
    binary = product.built("conformance")
    with connect([binary], client=name) as client:
        check_own(client)
    with listening([binary]) as server, connect(Remote(server.url, {}), client=name) as client:
        check_own(client)


@pytest.mark.parametrize("name", ["typescript-v1", "python-modern"])
def test_those_of_mounted_servers_stand_side_by_side(name, tmp_path):
    port, binary = free_port(), product.built("conformance")
    everything = installed("mounted") / "node_modules/@modelcontextprotocol/server-everything/dist/index.js"
    (tmp_path / "mcpgen.toml").write_text(
        f"[mounts.all]\ncommand = 'node'\nargs = ['{everything}']\nconnect_timeout = '1m'\ntrust_hints = true\n"
        f"[mounts.my_twin]\ncommand = '{binary}'\nconnect_timeout = '1m'\n"
        f"[mounts.weather]\nurl = 'http://127.0.0.1:{port}/mcp'\nconnect_timeout = '1m'\n"
    )
    with (
        serving([sys.executable, str(SUITE / "support/weather.py"), str(port)], port),
        connect([binary, "--config", tmp_path / "mcpgen.toml"], client=name) as client,
    ):
        wanted = {"all_simple_prompt", "my_twin_test_simple_prompt", "weather_packing"}
        eventually(lambda: wanted <= {it["name"] for it in client.ask("list_prompts")["prompts"]})
        assert said(client, "weather_packing", city="Oslo") == "What do I pack for Oslo?"
        assert text_at(client, "mount+weather+weather://Oslo/sky") == "Clear over Oslo."
        assert text_at(client, "mount+my-twin+test://static-text") == text_at(client, "test://static-text")
        with pytest.raises(Exception, match="There is no resource"):
            text_at(client, "mount+my-twin+test://none")

        links = [it["uri"] for it in client.call("all_get_resource_links", {"count": 2})["content"] if "uri" in it]
        listed = [it["uri"] for it in client.ask("list_resources")["resources"] if it["name"].startswith("all_")]
        assert len(links) == 2
        for uri in [*links, listed[0]]:
            assert client.ask("read_resource", uri=uri)["contents"][0]["uri"] == uri
