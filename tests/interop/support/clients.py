"""The official MCP clients, behind one blocking interface."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import httpx2
import mcp
from anyio.from_thread import start_blocking_portal
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from .commands import beside_packages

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

    def log(self) -> str:
        """What the server has written to standard error."""
        return self._log.read_text()


@dataclass(frozen=True)
class Remote:
    """A server that is reached over HTTP."""

    url: str
    headers: Mapping[str, str]


# Gives what the user says to a question: whether they allow it.
User = Callable[[str], bool]


@contextmanager
def connect(
    server: Sequence[str | Path] | Remote,
    env: Mapping[str, str] | None = None,
    client: str = "python-modern",
    user: User | None = None,
) -> Iterator[Client]:
    """Has one of CLIENTS start a command over stdio, or reach a URL. Only the Python client has a user."""
    target = (
        server
        if isinstance(server, Remote)
        else StdioServerParameters(command=str(server[0]), args=[*map(str, server[1:])], env=dict(env or {}))
    )
    driver = partial(_python, user=user) if client.startswith("python") else _typescript
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stderr")
        with path.open("w") as log:
            try:
                with driver(client, target, log) as ask:
                    yield Client(ask, path)
            except Exception as error:
                error.add_note(f"The server's log ends:\n{path.read_text()[-2000:]}")
                raise


@contextmanager
def _python(name: str, server: StdioServerParameters | Remote, log: TextIO, user: User | None) -> Iterator[Ask]:
    async def elicit(context: Any, params: Any) -> ElicitResult:
        return ElicitResult(action="accept", content={"allow": bool(user and user(params.message))})

    client = mcp.Client(
        streamable_http_client(server.url, http_client=httpx2.AsyncClient(headers=server.headers, trust_env=False))
        if isinstance(server, Remote)
        else stdio_client(server, log),
        mode="auto" if CLIENTS[name] == MODERN else "legacy",
        read_timeout_seconds=TIMEOUT_SECONDS,
        elicitation_callback=elicit if user else None,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):

        def ask(operation: str, params: dict[str, Any]) -> Any:
            if operation == "version":
                return client.protocol_version
            method: Any = {"list": client.list_tools, "call": client.call_tool}[operation]
            return portal.call(partial(method, **params)).model_dump(mode="json", by_alias=True, exclude_unset=True)

        yield ask


@contextmanager
def _typescript(name: str, server: StdioServerParameters | Remote, log: TextIO) -> Iterator[Ask]:
    target = vars(server) if isinstance(server, Remote) else server.model_dump(include={"command", "args", "env"})
    command = ["node", beside_packages("support/typescript_client.mjs", "node"), name, json.dumps(target)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True) as node:

        def ask(operation: str, params: dict[str, Any]) -> Any:
            assert node.stdin and node.stdout
            print(json.dumps([operation, params]), file=node.stdin, flush=True)
            answer = json.loads(node.stdout.readline() or '{"thrown": "it exited"}')
            if "thrown" in answer:
                raise RuntimeError(f"{name}, {operation}: {answer['thrown']}")
            return answer["result"]

        yield ask
