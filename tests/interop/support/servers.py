"""Real servers, each started on loopback with fresh data and with its reporting home turned off."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .commands import environment, installed, run

USER = "dev"
PASSWORD = "dev-password-1"
START_SECONDS = 180
NOBODY = 65534
GRAPHQL_APPS = Path(__file__).parent.parent / "graphql"

GITEA_SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {data}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {data}/gitea.db
[security]
INSTALL_LOCK = true
[repository]
DISABLE_MIGRATIONS = true
[mirror]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass(frozen=True)
class Server:
    url: str
    token: str = ""
    database: Path | None = None


@contextmanager
def prefect() -> Iterator[Server]:
    """Takes USER and PASSWORD, by HTTP Basic."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [
        installed("prefect") / "bin/prefect",
        *f"server start --host 127.0.0.1 --port {port} --no-services".split(),
    ]
    with tempfile.TemporaryDirectory() as data:
        env = {
            "DO_NOT_TRACK": "1",
            "PREFECT_API_URL": f"{url}/api",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
            "PREFECT_HOME": data,
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_API_AUTH_STRING": f"{USER}:{PASSWORD}",
            "PREFECT_SERVER_UI_ENABLED": "false",
        }
        with serving([*map(str, command)], f"{url}/api/health", env):
            yield Server(url)


@contextmanager
def gitea(settings: str = "") -> Iterator[Server]:
    """Has the administrator USER, whose token has every scope. `settings` are more sections of its app.ini."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        (data / "app.ini").write_text(GITEA_SETTINGS.format(data=data, port=port) + settings)
        # A copy, since the user `nobody` may be unable to enter the checkout.
        program = shutil.copy(installed("gitea") / "bin/gitea", data)
        command = [str(program), "--config", f"{data}/app.ini"]
        env = {"HOME": folder}
        if os.getuid() == 0:  # Gitea refuses to run as root.
            run("chown", "-R", f"{NOBODY}:{NOBODY}", data)
            command = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *command]
            env["USER"] = "nobody"
        for step in (
            "migrate",
            f"admin user create --admin --username {USER} --password {PASSWORD} --email dev@example.com"
            " --must-change-password=false",
            f"admin user generate-access-token --username {USER} --token-name test --scopes all --raw",
        ):
            printed = run(*command, *step.split(), env=env, cwd=data)
        with serving([*command, "web"], f"{url}/api/healthz", env, cwd=data):
            yield Server(url, token=printed.split()[-1], database=data / "gitea.db")


@contextmanager
def temporal() -> Iterator[Server]:
    """Has the namespace `default`, and wants no credential."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    flags = f"server start-dev --headless --ip 127.0.0.1 --port {free_port()} --http-port {port}"
    flags += " --dynamic-config-value frontend.enableServerVersionCheck=false"
    command = [str(installed("temporal") / "bin/temporal"), *flags.split()]
    with serving(command, f"{url}/api/v1/namespaces/default", {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}):
        yield Server(url)


@contextmanager
def dagster() -> Iterator[Server]:
    """Has the asset `orders`, and wants no credential."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [installed("graphql") / "bin/dagster-webserver", "-f", GRAPHQL_APPS / "dagster_definitions.py"]
    with tempfile.TemporaryDirectory() as home:
        Path(home, "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
        env = {"DAGSTER_HOME": home, "DAGSTER_DISABLE_TELEMETRY": "1"}
        with serving([*map(str, command), "-h", "127.0.0.1", "-p", str(port)], f"{url}/server_info", env, Path(home)):
            yield Server(f"{url}/graphql")


@contextmanager
def relay() -> Iterator[Server]:
    """Strawberry, with the connection `pots`."""
    port = free_port()
    command = [installed("graphql") / "bin/uvicorn", "relay_server:app", "--app-dir", GRAPHQL_APPS]
    with serving([*map(str, command), "--host", "127.0.0.1", "--port", str(port)], port):
        yield Server(f"http://127.0.0.1:{port}/graphql")


@contextmanager
def serving(
    command: Sequence[str], ready: str | int, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Iterator[None]:
    """Runs a server from when the URL or port `ready` answers until the block ends. Its children end with it."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            command,
            env=environment(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not answers(ready):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start\n{Path(log.name).read_text()}")
                time.sleep(0.1)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def get(url: str, headers: Mapping[str, str] | None = None) -> bytes:
    """Asks a server directly, past mcpgen and past any proxy."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=dict(headers or {})), timeout=30) as reply:
        return bytes(reply.read())


def answers(place: str | int) -> bool:
    try:
        if isinstance(place, int):
            socket.create_connection(("127.0.0.1", place)).close()
        else:
            get(place)
    except OSError:
        return False
    return True
