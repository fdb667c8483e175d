"""Streamable HTTP: the official clients, the listener's guards, and what an operator sees."""

import json
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from support.clients import CLIENTS, Remote, connect
from support.desk import READ, ticket
from support.recorder import recording
from support.replica import bearer, eventually, fetch, message

LIST = message("tools/list")
CALL = message("tools/call", name=READ[0], arguments=READ[1])


def dial(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30)


def head(length):
    return (
        f"POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n"
    )


@pytest.mark.parametrize("name", CLIENTS)
def test_an_official_client_lists_writes_and_fails(desk, name):
    desk.backend.answer = lambda request: (200, request.json()) if request.body else (404, {})
    token = desk.token("agent", "--role", "write")
    with desk.serve() as server, connect(Remote(server.url, bearer(token)), client=name) as client:
        assert client.protocol_version() == CLIENTS[name]
        assert {"list_tickets", "open_ticket"} <= client.tools().keys()
        assert client.data(*ticket("é")) == {"queue": 1, "title": "é"}
        assert client.error(*READ)["code"] == "not_found"


def test_other_hosts_and_origins_are_refused_unless_listed(desk):
    desk.configure("http.allowed_origins = ['https://app.example.com']")
    with desk.serve() as server:
        assert fetch(server.url, LIST, {"host": "rebound.example.com"}).status == 403
        assert fetch(server.url, LIST, {"origin": "https://other.example.com"}).status == 403
        for response in (
            fetch(server.url, LIST, {"origin": "https://app.example.com"}),
            fetch(server.url, None, {"origin": "https://app.example.com"}, "OPTIONS"),
        ):
            assert response.status in (200, 204)
            assert response.headers["access-control-allow-origin"] == "https://app.example.com"


def test_what_is_too_large_too_slow_or_malformed_is_refused(desk):
    desk.configure("http.max_request_size = '1kB'\nhttp.client_timeout = '300ms'")
    with desk.serve() as server:
        assert fetch(server.url, message("tools/call", name="x" * 2000)).status == 413
        assert fetch(server.url, [LIST]).status == 200
        assert fetch(server.url, [LIST], {"mcp-protocol-version": "2025-06-18"}).status == 400
        assert fetch(server.url, LIST, {"content-type": "text/plain"}).status == 415
        assert fetch(server.url).status == 405
        with dial(server) as slow_body, dial(server) as slow_head:
            slow_body.sendall(head(100).encode() + b"{")
            slow_head.sendall(b"POST /mcp")
            assert slow_body.recv(100).startswith(b"HTTP/1.1 408")
            assert slow_head.recv(100) == b""


@pytest.mark.parametrize(
    ("settings", "address"), [("", "0.0.0.0:0"), ("http.public_url = 'https://mcp.example.com'", "0")]
)
def test_a_server_that_others_could_reach_needs_authentication(desk, settings, address):
    desk.configure(settings)
    done = subprocess.run(desk.command("serve", "--http", address), capture_output=True, text=True, timeout=30)
    assert (done.returncode, "--allow-anonymous" in done.stderr) == (2, True)


def test_a_client_that_leaves_closes_the_backend_request(desk):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        desk.backend.url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        desk.configure("backend.timeout = '5m'")
        with desk.serve() as server, dial(server) as client:
            client.sendall((head(len(json.dumps(CALL))) + json.dumps(CALL)).encode())
            with silent.accept()[0] as request:
                request.settimeout(30)
                assert request.recv(4096).startswith(b"GET /acme/tickets")
                client.close()
                assert request.recv(4096) == b""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_the_calls_in_flight(desk, stop):
    release = threading.Event()
    desk.backend.answer = lambda _: (200, {"waited": release.wait(30)})
    with desk.serve() as server, ThreadPoolExecutor() as threads:
        result = threads.submit(server.client().data, *READ)
        eventually(lambda: desk.backend.requests)
        server.process.send_signal(stop)
        eventually(lambda: any("stopping" in line["message"] for line in server.log()))
        release.set()
        assert (result.result(), server.process.wait()) == ({"waited": True}, 0)


def test_a_call_is_logged_counted_and_traced_without_its_arguments(desk):
    trace = "0af7651916cd43dd8448eb211c80319c"
    with recording() as collector:
        desk.configure(f"telemetry.otlp_url = '{collector.url}'")
        with desk.serve() as server:
            fetch(server.url, CALL, {"traceparent": f"00-{trace}-b7ad6b7169203331-01"})
            assert fetch(f"{server.origin}/healthz").json()["status"] == "ok"
            assert 'mcpgen_calls_total{tool="list_tickets",outcome="ok"} 1' in fetch(f"{server.origin}/metrics").text
            line = server.log()[-1]
            assert (line["tool"], line["caller"], line["outcome"]) == ("list_tickets", "anonymous", "ok")
            assert line["duration_ms"] > 0 and "acme" not in json.dumps(server.log())
        [export] = collector.take()
    [span] = export.json()["resourceSpans"][0]["scopeSpans"][0]["spans"]
    assert (export.target, span["traceId"], span["parentSpanId"]) == ("/v1/traces", trace, "b7ad6b7169203331")
    assert desk.backend.take()[0].header("traceparent") == f"00-{trace}-{span['spanId']}-01"
