"""`login` and `logout` against oidc-provider, which ends a login whose refresh token comes a second time."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest

from support import oidc, product
from support.clients import connect
from support.commands import SUITE, environment, run
from support.desk import READ, Desk
from support.servers import free_port, serving

KNOWN = "client_id = 'laptop'"


@pytest.fixture
def provider():
    with oidc.provider() as server:
        yield server


class Laptop:
    def __init__(self, folder, provider):
        self.folder, self.provider = folder, provider
        self.env = {"XDG_STATE_HOME": str(folder / "state")}

    def command(self, *arguments):
        return [product.mcpgen(), *arguments, "--config", self.folder / "mcpgen.toml"]

    def run(self, *arguments):
        return run(*self.command(*arguments), env=self.env)

    def log_in(self, name, *flags, agrees=True):
        """Follows the address that the command prints. Gives its exit code, and all that it printed."""
        command = self.command("login", *flags, *([] if "--device" in flags else ["--no-browser"]))
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=environment(self.env), text=True, **streams) as login:
            try:
                printed = ""
                while not (line := login.stdout.readline()).strip().startswith(self.provider.url):
                    assert line, printed
                    printed += line
                self.provider.visit(line.strip(), name, agrees)
                return login.wait(60), printed + line + login.stdout.read()
            finally:
                login.kill()

    def files(self):
        return [path for path in (self.folder / "state").rglob("*") if path.is_file()]

    def holds_a_refresh_token(self):
        kept = b"".join(path.read_bytes() for path in self.files())
        return any(token.encode() in kept for token in self.provider.seen()["refresh_tokens"])


class Api:
    """A backend that takes the provider's tokens for one resource, and answers with their subject."""

    def __init__(self, folder, backend, provider, path="/api", client=KNOWN):
        self.backend, self.provider, self.resource = backend, provider, backend.url + path
        self.keys = jwt.PyJWKClient(f"{provider.url}/jwks")
        self.withdrawn = set()
        backend.answer = self.answer
        Desk(folder, backend).configure(
            f"[backend.auth]\nlogin = true\nissuer = '{provider.url}'\n{client}\n"
            f"scopes = ['read']\nresource = '{self.resource}'"
        )

    def answer(self, request):
        token = token_of(request)
        try:
            key = self.keys.get_signing_key_from_jwt(token)
            claims = jwt.decode(token, key, issuer=self.provider.url, audience=self.resource)
        except jwt.PyJWTError:
            return 401, {}
        return (401, {}) if token in self.withdrawn or claims["scope"] != "read" else (200, {"name": claims["sub"]})

    def withdraw_the_tokens_seen(self):
        self.withdrawn |= set(map(token_of, self.backend.requests))


def token_of(request):
    return (request.header("authorization") or "").removeprefix("Bearer ")


@pytest.fixture
def laptop(tmp_path, provider):
    return Laptop(tmp_path, provider)


def name_read_by(laptop):
    """In a process of its own."""
    return json.loads(laptop.run("call", READ[0], json.dumps(READ[1])))["name"]


def assert_asked_to_log_in(laptop):
    with pytest.raises(RuntimeError, match="run `mcpgen login`"):
        name_read_by(laptop)


@pytest.mark.parametrize(
    ("flags", "client"), [([], KNOWN), (["--device"], KNOWN), ([], "")], ids=["browser", "device", "registering"]
)
def test_a_login_serves_later_processes_until_logout(tmp_path, backend, provider, laptop, flags, client):
    api = Api(tmp_path, backend, provider, client=client)
    assert_asked_to_log_in(laptop)
    code, printed = laptop.log_in("ada", *flags)
    assert code == 0 and "Logged in" in printed, printed
    assert provider.seen()["registrations"] == (0 if client else 1)
    assert (name_read_by(laptop), provider.seen()["renewals"]) == ("ada", 0)

    # Each process needs the refresh token that the one before it got.
    for renewals in [1, 2]:
        api.withdraw_the_tokens_seen()
        assert (name_read_by(laptop), provider.seen()["renewals"]) == ("ada", renewals)
    assert not any(token in printed for token in [*provider.seen()["refresh_tokens"], *api.withdrawn])
    assert laptop.holds_a_refresh_token()
    assert {path.stat().st_mode & 0o077 for path in laptop.files()} == {0}

    assert "revoked" in laptop.run("logout")
    assert provider.seen()["revoked_grants"] == 1 and not laptop.holds_a_refresh_token()
    assert_asked_to_log_in(laptop)


@pytest.mark.parametrize(("flags", "words"), [([], "access_denied"), (["--device"], "declined")])
def test_a_login_that_is_declined_leaves_the_one_before(tmp_path, backend, provider, laptop, flags, words):
    Api(tmp_path, backend, provider)
    assert laptop.log_in("ada")[0] == 0
    code, printed = laptop.log_in("bob", *flags, agrees=False)
    assert code != 0 and words in printed, printed
    assert name_read_by(laptop) == "ada"


def test_processes_share_one_renewal_and_a_running_server_follows(tmp_path, backend, provider, laptop):
    api = Api(tmp_path, backend, provider)
    with connect(laptop.command("serve"), laptop.env) as server, ThreadPoolExecutor(8) as processes:
        assert server.error(*READ)["code"] == "unauthenticated"
        assert laptop.log_in("ada")[0] == 0
        assert server.data(*READ) == {"name": "ada"}
        for renewals in [1, 2, 3]:
            api.withdraw_the_tokens_seen()
            assert list(processes.map(name_read_by, [laptop] * 8)) == ["ada"] * 8
            assert server.data(*READ) == {"name": "ada"}
            assert provider.seen()["renewals"] == renewals
        laptop.run("logout")
        assert server.error(*READ)["code"] == "unauthenticated"
    assert provider.seen()["refused_renewals"] == 0


def test_processes_meet_the_expiry_of_a_token_together(tmp_path, backend, provider, laptop):
    Api(tmp_path, backend, provider, "/brief")
    assert laptop.log_in("ada")[0] == 0
    time.sleep(6)
    with ThreadPoolExecutor(8) as processes:
        assert list(processes.map(name_read_by, [laptop] * 8)) == ["ada"] * 8
    seen = provider.seen()
    assert seen["renewals"] >= 1 and seen["refused_renewals"] == 0


@pytest.mark.parametrize("flags", [[], ["--device"]], ids=["browser", "device"])
def test_a_mounted_server_that_wants_oauth_needs_only_its_address(tmp_path, provider, laptop, flags):
    port = free_port()
    (tmp_path / "mcpgen.toml").write_text(f"[mounts.notes]\nurl = 'http://127.0.0.1:{port}/mcp'\ntrust_hints = true")
    with serving([sys.executable, str(SUITE / "support/guarded.py"), str(port), provider.url], port):
        with pytest.raises(RuntimeError, match="mcpgen login --mount notes"):
            laptop.run("call", "notes_whoami")
        code, printed = laptop.log_in("ada", "--mount", "notes", *flags)
        assert code == 0, printed
        with connect(laptop.command("serve"), laptop.env) as client:
            assert client.data("notes_whoami", {}) == {"name": "ada"}

        laptop.run("logout", "--mount", "notes")
        assert provider.seen()["revoked_grants"] == 1
        with pytest.raises(RuntimeError, match="mcpgen login --mount notes"):
            laptop.run("call", "notes_whoami")
