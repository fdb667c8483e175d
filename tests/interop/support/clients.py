"""The official MCP clients, behind one blocking interface."""

import json
import os
import ssl
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import httpx2
import mcp
from anyio.from_thread import start_blocking_portal
from anyio.to_thread import run_sync
from mcp.client.oauth import BrowserAuth
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from . import misfit
from .commands import OWN_STATE, beside_packages

LEGACY = "2025-11-25"
MODERN = "2026-07-28"

# Each client, and the protocol version that it must arrive at.
CLIENTS = {
    "typescript-v1": LEGACY,
    "typescript-v2-legacy": LEGACY,
    "typescript-v2-modern": MODERN,
    "python-legacy": LEGACY,
    "python-modern": MODERN,
}

TIMEOUT_SECONDS = 60

# Runs one of the SDK's operations, by its name in typescript_client.mjs.
Ask = Callable[[str, dict[str, Any]], Any]


@dataclass(frozen=True)
class Tools:
    _ask: Ask

    def tools(self) -> dict[str, Any]:
        """Every page of the list, by name."""
        pages = [self._ask("list", {})]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(self._ask("list", {"cursor": cursor}))
        return {tool["name"]: tool for page in pages for tool in page["tools"]}

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """The whole result."""
        return self._ask("call", {"name": name, "arguments": arguments})

    def data(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """The structured content of a call that must succeed."""
        result = self.call(name, arguments)
        if result.get("isError"):
            raise AssertionError(f"{name} failed: {result['content']}")
        return result["structuredContent"]

    def error(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """The error of a call that must fail."""
        result = self.call(name, arguments)
        if not result.get("isError"):
            raise AssertionError(f"{name} succeeded: {result['content']}")
        return json.loads(result["content"][0]["text"])["error"]


@dataclass(frozen=True)
class Client(Tools):
    _log: Path

    def protocol_version(self) -> str:
        return str(self._ask("version", {}))

    def ask(self, operation: str, **params: Any) -> Any:
        """The result of an operation on prompts or resources, by its name in the Python SDK."""
        return self._ask(operation, params)

    def call_at_once(self, count: int, name: str, arguments: Mapping[str, Any]) -> Any:
        """The whole results of so many calls, none of which waits for another."""
        return self._ask("call_at_once", {"count": count, "name": name, "arguments": arguments})

    def tokens(self) -> list[str]:
        """The access token and the refresh token that a client holds once it has signed in."""
        held = self._ask("tokens", {})
        return [held["access_token"], held["refresh_token"]]

    def log(self) -> str:
        """What the server has written to standard error."""
        return self._log.read_text()


@dataclass(frozen=True)
class Application:
    """A client that signs in when it is asked to. It registers under `name`, unless it has a metadata document."""

    name: str
    open_browser: Callable[[str], None]
    document: str | None = None


@dataclass(frozen=True)
class Remote:
    """A server that is reached over HTTP. `authority` is the certificate that its own is checked against."""

    url: str
    headers: Mapping[str, str]
    application: Application | None = None
    authority: Path | None = None


# Gives what the user says to a question: whether they allow it, the fields of a form, or None to decline.
User = Callable[[str], bool | dict[str, Any] | None]


def _answer(user: User | None, question: str) -> dict[str, Any]:
    said = user(question) if user else None
    if said is None:
        return {"action": "decline"}
    return {"action": "accept", "content": said if isinstance(said, dict) else {"allow": said}}


@contextmanager
def connect(
    server: Sequence[str | Path] | Remote,
    env: Mapping[str, str] | None = None,
    client: str = "python-modern",
    user: User | None = None,
) -> Iterator[Client]:
    """Has one of CLIENTS start a command over stdio, or reach a URL."""
    target = (
        server
        if isinstance(server, Remote)
        else StdioServerParameters(
            command=str(server[0]), args=[*map(str, server[1:])], env=OWN_STATE | misfit.keep_visible(server, env)
        )
    )
    driver = partial(_python if client.startswith("python") else _typescript, user=user)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stderr")
        with path.open("w") as log:
            try:
                with driver(client, target, log) as ask:
                    yield Client(ask, path)
            except Exception as error:
                error.add_note(f"The server's log ends:\n{path.read_text()[-2000:]}")
                raise
        misfit.assert_absent(path.read_text())


@contextmanager
def _python(name: str, server: StdioServerParameters | Remote, log: TextIO, user: User | None) -> Iterator[Ask]:
    async def elicit(context: Any, params: Any) -> ElicitResult:
        return ElicitResult(**_answer(user, params.message))

    auth = None
    if isinstance(server, Remote):
        trusted = ssl.create_default_context(cafile=server.authority)
        http = partial(httpx2.AsyncClient, verify=trusted, trust_env=False, timeout=TIMEOUT_SECONDS)
        if application := server.application:
            auth = BrowserAuth(
                application.name,
                client_metadata_url=application.document,
                http_client_factory=http,
                open_url=lambda url: run_sync(application.open_browser, url),
            )
        transport = streamable_http_client(server.url, http_client=http(headers=server.headers, auth=auth))
    else:
        transport = stdio_client(server, log)
    client = mcp.Client(
        transport,
        mode="auto" if CLIENTS[name] == MODERN else "legacy",
        read_timeout_seconds=TIMEOUT_SECONDS,
        elicitation_callback=elicit if user else None,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):

        def ask(operation: str, params: dict[str, Any]) -> Any:
            if operation == "version":
                return client.protocol_version
            if operation == "call_at_once":
                count = params.pop("count")
                with ThreadPoolExecutor(count) as threads:
                    return list(threads.map(partial(ask, "call"), [params] * count))
            if operation == "tokens":
                assert auth and isinstance(server, Remote)
                return vars(portal.call(auth.for_server(server.url).get_tokens))
            method: Any = {"list": client.list_tools, "call": client.call_tool}.get(operation)
            method = method or getattr(client, operation)
            return portal.call(partial(method, **params)).model_dump(mode="json", by_alias=True, exclude_unset=True)

        yield ask


@contextmanager
def _typescript(name: str, server: StdioServerParameters | Remote, log: TextIO, user: User | None) -> Iterator[Ask]:
    env, application = dict(os.environ), None
    if isinstance(server, Remote):
        target: dict[str, Any] = {"url": server.url, "headers": server.headers}
        if application := server.application:
            target["application"] = {"name": application.name, "document": application.document}
        if server.authority:
            env["NODE_EXTRA_CA_CERTS"] = str(server.authority)
    else:
        target = server.model_dump(include={"command", "args", "env"})
    beside_packages("support/typescript_sign_in.mjs", "node")
    command = ["node", beside_packages("support/typescript_client.mjs", "node"), name, json.dumps(target)]
    command += ["with-user"] if user else []
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=log, text=True) as node:

        def read() -> Any:
            assert node.stdout
            while "open" in (line := json.loads(node.stdout.readline() or '{"thrown": "it exited"}')):
                assert application
                application.open_browser(line["open"])
            return line

        def ask(operation: str, params: dict[str, Any]) -> Any:
            assert node.stdin
            while True:
                print(json.dumps([operation, params]), file=node.stdin, flush=True)
                answer = read()
                if "question" not in answer:
                    break
                operation, params = "answer", _answer(user, answer["question"])
            if "thrown" in answer:
                raise RuntimeError(f"{name}, {operation}: {answer['thrown']}")
            return answer["result"]

        yield ask
