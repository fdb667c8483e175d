"""An mcpgen server over HTTP, and a client that shows exactly what goes over the wire."""

import http.client
import json
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from . import misfit
from .clients import Tools
from .commands import environment

T = TypeVar("T")


@dataclass(frozen=True)
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


def fetch(
    url: str,
    body: Any = None,
    headers: Mapping[str, str] | None = None,
    method: str = "",
    authority: Path | None = None,
) -> Response:
    """Gets, or posts JSON. With an authority's certificate, it does so over TLS."""
    parts = urlsplit(url)
    connection = (
        http.client.HTTPSConnection(parts.netloc, timeout=60, context=ssl.create_default_context(cafile=authority))
        if authority
        else http.client.HTTPConnection(parts.netloc, timeout=60)
    )
    with closing(connection):
        connection.request(
            method or ("GET" if body is None else "POST"),
            url.partition(parts.netloc)[2],
            None if body is None else json.dumps(body).encode(),
            {"content-type": "application/json", **(headers or {})},
        )
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read().decode())


def bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"}


def message(method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def plain_client(url: str, headers: Mapping[str, str] | None = None) -> Tools:
    """It needs no handshake, and any number of threads may share it."""
    return Tools(lambda method, params: fetch(url, message(f"tools/{method}", **params), headers).json()["result"])


def eventually(look: Callable[[], T]) -> T:
    """The first true value that `look` gives."""
    deadline = time.monotonic() + 60
    while not (found := look()):
        if time.monotonic() > deadline:
            raise AssertionError("it never came to hold")
        time.sleep(0.005)
    return found


class Replica:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process = process
        self._log = log
        self.url: str = eventually(self._address)
        self.origin = self.url.removesuffix("/mcp")

    def client(self, token: str = "") -> Tools:
        return plain_client(self.url, bearer(token) if token else {})

    def log(self) -> list[Any]:
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]

    def _address(self) -> Any:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server exited with {self.process.returncode}\n{self._log.read_text()}")
        lines = self._log.read_text().split("\n")[:-1]
        return next((json.loads(line)["url"] for line in lines if '"listening"' in line), None)


@contextmanager
def listening(
    command: Sequence[str | Path], env: Mapping[str, str] | None = None, address: int | str = 0
) -> Iterator[Replica]:
    """Runs a server at an address or a port of loopback, by default a free one."""
    with tempfile.NamedTemporaryFile() as log:
        env = environment(misfit.keep_visible(command, env))
        process = subprocess.Popen([*command, "--http", str(address)], env=env, stdin=subprocess.DEVNULL, stderr=log)
        try:
            yield Replica(process, Path(log.name))
        finally:
            process.terminate()
            process.wait()
        misfit.assert_absent(Path(log.name).read_text())


def call_in_rounds(
    url: str, tool: str, asked: Any = None, answer: Any = None, meta: Any = None, headers: Any = None
) -> Any:
    """One request of a modern client that has a user. `asked` is the result whose question it answers."""
    version = "2026-07-28"
    own = {"protocolVersion": version, "clientCapabilities": {"elicitation": {}}}
    params = {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in own.items()} | (meta or {})}
    if asked:
        params["inputResponses"] = {key: {"action": "accept", "content": answer} for key in asked["inputRequests"]}
        params["requestState"] = asked["requestState"]
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": "tools/call", "Mcp-Name": tool} | (headers or {})
    reply = fetch(url, message("tools/call", name=tool, **params), headers=headers).json()
    return reply.get("result") or reply["error"]
