"""Starts an MCP server, speaks to it, and reads what its processes have cost. Linux only."""

import http.client
import json
import os
import resource
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.commands import environment
from support.replica import eventually

VERSION = "2025-11-25"


@dataclass(frozen=True)
class Launch:
    command: Sequence[str | Path]
    tool: str
    env: Mapping[str, str] = field(default_factory=dict)
    # Where it listens, if it does not speak over stdio.
    port: int | None = None


class Probe:
    def __init__(self, process: subprocess.Popen[bytes], port: int | None) -> None:
        self._process = process
        self._exchange = self._over_stdio if port is None else _over_http(port)
        self._last_id = 0
        hello = {"protocolVersion": VERSION, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self._request("initialize", hello)
        self._exchange(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def list_tools(self) -> int:
        pages = [self._request("tools/list", {})]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(self._request("tools/list", {"cursor": cursor}))
        return sum(len(page["tools"]) for page in pages)

    def call(self, params: Mapping[str, Any], expected: str) -> None:
        result = self._request("tools/call", params)
        if result.get("isError") or expected not in result["content"][0]["text"]:
            raise RuntimeError(f"a wrong reply: {str(result)[:500]}")

    def cpu_seconds(self) -> float:
        # This is the id of a process's CPU clock, which is finer than the ticks in /proc.
        return sum(time.clock_gettime((~pid << 3) | 2) for pid in _family(self._process.pid))

    def peak_mib(self) -> float:
        return sum(memory_mib(pid, "VmHWM") for pid in _family(self._process.pid))

    def resident_mib(self) -> float:
        return sum(memory_mib(pid, "VmRSS") for pid in _family(self._process.pid))

    def _request(self, method: str, params: Mapping[str, Any]) -> Any:
        self._last_id += 1
        message = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        for line in self._exchange(json.dumps(message).encode()):
            if line.startswith(b"{") and (reply := json.loads(line)).get("id") == self._last_id:
                return reply["result"]
        raise RuntimeError(f"{self._process.args!r} did not answer {method}")

    def _over_stdio(self, message: bytes) -> Iterable[bytes]:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(message + b"\n")
        self._process.stdin.flush()
        return iter(self._process.stdout.readline, b"")


def _over_http(port: int) -> Callable[[bytes], Iterable[bytes]]:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {
        "content-type": "application/json",
        "accept": "application/json, text/event-stream",
        "mcp-protocol-version": VERSION,
    }

    def connects() -> bool:
        with suppress(OSError):
            connection.connect()
        return connection.sock is not None

    def exchange(message: bytes) -> Iterable[bytes]:
        # Between requests, only a connection that the server has closed as idle is readable.
        if select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        connection.request("POST", "/mcp", message, headers)
        # A server without TCP_NODELAY would otherwise wait 40 ms for our acknowledgement.
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        response = connection.getresponse()
        if session := response.getheader("mcp-session-id"):
            headers["mcp-session-id"] = session
        return [line.removeprefix(b"data:").strip() for line in response.read().split(b"\n")]

    eventually(connects)
    return exchange


@contextmanager
def started(launch: Launch) -> Iterator[Probe]:
    with subprocess.Popen(
        launch.command,
        env=environment(launch.env),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL if launch.port else subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=1 << 20,
        process_group=0,
    ) as process:
        try:
            yield Probe(process, launch.port)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def memory_mib(pid: int, name: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) / 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float


def cost_of(commands: Callable[[], object]) -> Cost:
    """Of the processes that a function runs to their end."""

    def now() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), usage.ru_utime + usage.ru_stime

    before = now()
    commands()
    return Cost(*(end - start for start, end in zip(before, now(), strict=True)))


def cpu_seconds_of(command: Sequence[str | Path], folder: Path) -> float:
    """Of one command and its children, whatever else this process runs meanwhile."""
    with subprocess.Popen(command, cwd=folder, env=environment()) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command!r} failed in {folder}")
    return usage.ru_utime + usage.ru_stime


def _family(pid: int) -> list[int]:
    children = [child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    return [pid, *(member for child in children for member in _family(int(child)))]
