"""The settings, the systemd unit and the nginx example of docs/guides/deployment.md, read from that page and run.

No systemd runs here, so the unit is verified by systemd's own checker, and its commands are run as systemd would.
"""

import json
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import manual, product
from support.certificates import certify
from support.clients import CLIENTS, Remote, connect
from support.commands import installed, run
from support.manual import replaced
from support.nginx import nginx
from support.replica import bearer, eventually, fetch, listening, message
from support.servers import free_port

PAGE = "guides/deployment.md"
BACKEND_TOKEN = "backend-3f9a1c7e5b2d8046"
TEXT_BODY = {"content": {"text/plain": {"schema": {"type": "string"}}}}
DESCRIPTION = {
    "openapi": "3.1.0",
    "info": {"title": "Feed", "version": "1"},
    "paths": {
        "/events": {"get": {"operationId": "events"}},
        "/notes": {"post": {"operationId": "note", "requestBody": TEXT_BODY}},
    },
}


class Feed(BaseHTTPRequestHandler):
    """Sends its second event only once a client has heard of the first."""

    def log_message(self, *_):
        pass

    def begin(self, content_type):
        self.send_response(200 if self.headers["authorization"] == f"Bearer {BACKEND_TOKEN}" else 401)
        self.send_header("content-type", content_type)
        self.end_headers()

    def do_GET(self):
        if self.path != "/events":
            self.begin("application/json")
            self.wfile.write(json.dumps(DESCRIPTION).encode())
            return
        self.begin("text/event-stream")
        self.wfile.write(b"data: 1\n\n")
        if self.server.heard.wait(60):
            self.wfile.write(b"data: 2\n\n")

    def do_POST(self):
        size = len(self.rfile.read(int(self.headers["content-length"])))
        self.begin("application/json")
        self.wfile.write(json.dumps({"size": size}).encode())


class Machine:
    """The page's files, in a folder that stands for /etc and /var/lib."""

    def __init__(self, folder, backend):
        self.folder, self.backend = folder, backend
        self.port, self.inner_port = free_port(), free_port()
        self.origin = f"https://localhost:{self.port}"
        self.authority = folder / "ca.crt"
        certify(folder, "ca", "ca")
        certify(folder, "site", "localhost", "ca")

        self.config = folder / "mcpgen.toml"
        places = {
            "https://api.example.com": f"http://127.0.0.1:{backend.server_port}",
            "https://mcp.example.com": self.origin,
            "/var/lib": str(folder),
        }
        self.config.write_text(replaced(manual.examples(PAGE, "toml")[0], places) + "[policy]\nallow_writes = true\n")
        places = {
            "/usr/local/bin/mcpgen": str(product.mcpgen()),
            "/etc/mcpgen": str(folder),
            "/var/lib": str(folder),
            ":8080": f":{self.inner_port}",
        }
        self.unit = replaced(manual.examples(PAGE, "ini")[0], places)
        (folder / self.setting("StateDirectory")).mkdir()

    def setting(self, key):
        [value] = [line.removeprefix(f"{key}=") for line in self.unit.splitlines() if line.startswith(f"{key}=")]
        return value

    def nginx_settings(self):
        places = {
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/ssl/mcp.example.com": f"{self.folder}/site",
            "mcp.example.com;": "localhost;",
            ":8080": f":{self.inner_port}",
        }
        return replaced(manual.examples(PAGE, "nginx")[0], places)

    def serve(self):
        *command, flag, address = shlex.split(self.setting("ExecStart"))
        assert flag == "--http"
        name, value = self.setting("Environment").split("=")
        return listening(command, {name: value, "MCPGEN_TOKEN": BACKEND_TOKEN}, address)

    def mcpgen(self, *arguments):
        """Without the backend's credential, which only the service has."""
        return run(product.mcpgen(), *arguments, "--config", self.config)

    def connect(self, token, client="python-modern"):
        return connect(Remote(f"{self.origin}/mcp", bearer(token), authority=self.authority), client=client)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Feed) as backend:
        threading.Thread(target=backend.serve_forever, daemon=True).start()
        machine = Machine(tmp_path_factory.mktemp("machine"), backend)
        machine.token = machine.mcpgen("token", "ci", "--role", "write").strip()
        with machine.serve() as machine.server, nginx("", machine.nginx_settings()):
            yield machine
        backend.shutdown()
    assert machine.server.process.returncode == 0, "systemd would take the stop for a failure"


def test_systemd_finds_no_fault_in_the_unit(machine):
    unit = machine.folder / "mcpgen.service"
    unit.write_text(machine.unit)
    # Without this flag an unknown key is only a warning.
    run(installed("systemd") / "bin/systemd-analyze", "verify", "--recursive-errors=no", unit)


@pytest.mark.parametrize("name", CLIENTS)
def test_each_client_sends_more_through_nginx_than_it_takes_by_default(machine, name):
    with machine.connect(machine.token, name) as client:
        assert client.data("note", {"body": "a" * 2_000_000}) == {"size": 2_000_000}
    entry = machine.mcpgen("journal", "--entries", "--json", "--tool", "note").splitlines()[-1]
    assert json.loads(entry)["caller"] == "token:ci"


@pytest.mark.parametrize("name", ["python-legacy", "python-modern"])
def test_progress_passes_nginx_before_the_call_ends(machine, name):
    heard = machine.backend.heard = threading.Event()

    async def hear(*_):
        heard.set()

    with machine.connect(machine.token, name) as client:
        result = client.ask("call", name="events", arguments={}, progress_callback=hear)
    assert [event["data"] for event in result["structuredContent"]["result"]] == [1, 2]


def test_a_stranger_behind_nginx_is_not_taken_for_this_machine(machine):
    assert fetch(f"{machine.origin}/mcp", message("tools/list"), authority=machine.authority).status == 401
    public = fetch(f"{machine.origin}/healthz", authority=machine.authority).json()
    assert public.keys() < fetch(f"{machine.server.origin}/healthz").json().keys()


def test_the_units_reload_lets_a_new_token_in(machine):
    token = machine.mcpgen("token", "late", "--role", "read").strip()
    assert fetch(f"{machine.origin}/mcp", message("ping"), bearer(token), authority=machine.authority).status == 401
    run("sh", "-c", machine.setting("ExecReload"), env={"MAINPID": str(machine.server.process.pid)})
    eventually(lambda: any(line["message"] == "settings reloaded" for line in machine.server.log()))
    with machine.connect(token) as client:
        assert list(client.tools()) == ["events"]
