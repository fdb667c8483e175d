"""Measures what one caller's heavy calls cost the others, and prints that table of docs/performance.md."""

import argparse
import asyncio
import json
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import contenders
from probe import Launch, Probe, started
from wire import frame, read_message

from support.commands import run
from support.nginx import nginx
from support.servers import free_port

MOST_WAIT_MS, MOST_PEAK_MIB, MOST_LATER_MIB = 150, 400, 100
BURST, CALLERS, MANY_TOOLS = 100, 1000, 12_000
SETTLE_SECONDS = 5
SMALL_CALLERS, SMALL_SECONDS, MOST_P99_RATIO = 4, 4, 3
# What a shell gives the programs that it starts.
USUAL_OPEN_FILES = 1024

SIGN_UP = {
    "type": "object",
    "properties": {
        "passwords": {"type": "array", "items": {"type": "string", "pattern": r"(?=.*[A-Z])(?=.*[0-9]).{12,}"}},
        "members": {"type": "array", "items": {"type": "object"}, "uniqueItems": True},
    },
}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    # Nothing, for a figure that is only there to compare with.
    most: float | None = None


class Backend:
    """Answers `/export` with 10 MB, `/gather` once all callers have come, and the rest at once."""

    def __init__(self) -> None:
        self.port = free_port()
        # For the nginx that answers `/ping`, so that those calls never wait for this process.
        self.quick_port = free_port()
        rows = [{"row": number, "owner": "someone", "note": "n" * 53} for number in range(100_000)]
        self._export = memoryview(frame("HTTP/1.1 200 OK", json.dumps({"rows": rows}).encode()))
        self._gathered = asyncio.Barrier(CALLERS)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while line := await reader.readline():
                await read_message(reader)
                if b"/gather" in line:
                    await self._gathered.wait()
                reply = self._export if b"/export" in line else frame("HTTP/1.1 200 OK", b"{}")
                # In pieces, so that this process answers the other callers meanwhile.
                for start in range(0, len(reply), 1 << 18):
                    writer.write(reply[start : start + (1 << 18)])
                    await writer.drain()
                    await asyncio.sleep(0)
        writer.close()


@dataclass(frozen=True)
class Server:
    port: int
    probe: Probe

    async def ask(self, request: bytes) -> bytes:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        try:
            writer.write(request)
            return await read_message(reader)
        finally:
            writer.close()

    async def worst_wait_ms(self, heavy: bytes, expected: bytes) -> float:
        """Of the small calls that are made, one after another, while the heavy request runs."""
        small, waits = call("get_status"), [0.0]
        await self.ask(small)
        running = asyncio.create_task(self.ask(heavy))
        while not running.done():
            began = time.monotonic()
            check(await self.ask(small), b"structuredContent")
            waits.append(time.monotonic() - began)
            await asyncio.sleep(0.002)
        check(running.result(), expected)
        return max(waits) * 1e3

    async def p99_ms(self, heavy: Callable[[], Awaitable[bytes]] | None = None) -> float:
        """Of the calls of a few callers, while another repeats a heavy call, if there is one."""
        flags = map(str, (self.port, SMALL_CALLERS, SMALL_SECONDS))
        load = partial(run, contenders.rig("load"), *flags, json.dumps({"name": "get_ping"}), "structuredContent")
        running = asyncio.create_task(asyncio.to_thread(load))
        while heavy and not running.done():
            check(await heavy(), b"structuredContent")
        return float(json.loads(await running)["p99_ms"])


def call(tool: str, **arguments: Any) -> bytes:
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return frame("POST /mcp HTTP/1.1", json.dumps(message).encode())


def check(answer: bytes, expected: bytes) -> None:
    if expected not in answer:
        raise RuntimeError(f"a wrong reply: {answer[:500]!r}")


def description(backend: Backend, further_tools: int) -> Any:
    names = {"/status": "get_status", "/export": "get_export", "/gather": "get_gather", "/ping": "get_ping"}
    names |= {f"/rooms/{n}": f"buildings_floors_rooms_bookings_attendees_list_{n}" for n in range(further_tools)}
    done = {"200": {"description": "Done"}}
    paths: Any = {path: {"get": {"operationId": name, "responses": done}} for path, name in names.items()}
    body = {"content": {"application/json": {"schema": SIGN_UP}}}
    paths["/teams"] = {"post": {"operationId": "sign_up", "requestBody": body, "responses": done}}
    paths["/ping"]["servers"] = [{"url": f"http://127.0.0.1:{backend.quick_port}"}]
    servers = [{"url": f"http://127.0.0.1:{backend.port}"}]
    return {"openapi": "3.1.0", "info": {"title": "Office", "version": "1"}, "servers": servers, "paths": paths}


@contextmanager
def serving(mcpgen: Path, backend: Backend, further_tools: int = 0) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        spec, config, port = Path(folder, "api.json"), Path(folder, "mcpgen.toml"), free_port()
        spec.write_text(json.dumps(description(backend, further_tools)))
        config.write_text(f"limits.caller_concurrency = {CALLERS}")
        limited = ["sh", "-c", f'ulimit -Sn {USUAL_OPEN_FILES} && exec "$0" "$@"']
        flags = [f"--spec={spec}", f"--config={config}", "--state=", "--log=warn"]
        command = [*limited, str(mcpgen), "serve", *flags, "--allow-writes", f"--http={port}"]
        with started(Launch(command, "", port=port)) as probe:
            yield Server(port, probe)


def large_sign_up() -> bytes:
    members = [{"number": number, "role": "guest", "active": True} for number in range(200_000)]
    return call("sign_up", body={"members": members})


async def tails(mcpgen: Path, backend: Backend) -> list[Figure]:
    cases = {"replies of 10 MB": call("get_export"), "requests of 200,000 objects": large_sign_up()}
    figures = []
    quick = nginx("default_type application/json; location / { return 200 '{}'; }", port=backend.quick_port)
    with quick, serving(mcpgen, backend) as server, serving(mcpgen, backend) as neighbour:
        for name, heavy in cases.items():
            alone, beside = await server.p99_ms(), await server.p99_ms(partial(server.ask, heavy))
            # What sharing the cores costs, with nothing else shared.
            apart = await server.p99_ms(partial(neighbour.ask, heavy))
            print(f"p99 alone {alone:.2f} ms, beside {name} {beside:.2f} ms", file=sys.stderr)
            figures.append(Figure(f"p99 of small calls beside {name}, over that alone", beside / alone, MOST_P99_RATIO))
            figures.append(Figure("The same, if another process serves those", apart / alone))
    return figures


async def waits(mcpgen: Path, backend: Backend) -> list[Figure]:
    mistyped = [{"tool": f"building_floor_room_booking_attendee_get_{n}"} for n in range(10)]
    cases = {
        "25 passwords of 2 kB under a pattern that backtracks": (
            call("sign_up", body={"passwords": ["p" * 2000] * 25}),
            # Whether they are refused or left to the backend depends on the machine's speed.
            b'"result"',
            0,
        ),
        "200,000 objects under `uniqueItems`": (large_sign_up(), b"structuredContent", 0),
        "a reply of 10 MB": (call("get_export"), b"structuredContent", 0),
        "ten mistyped names among 12,000 tools": (call("call_tool", calls=mistyped), b"Did you mean", MANY_TOOLS),
        "the first search of 12,000 tools": (call("find_tools", query="list attendees"), b"inputSchema", MANY_TOOLS),
    }
    figures = []
    for name, (request, expected, further_tools) in cases.items():
        with serving(mcpgen, backend, further_tools) as server:
            worst = await server.worst_wait_ms(request, expected)
        figures.append(Figure(f"Worst wait beside {name} (ms)", worst, MOST_WAIT_MS))
    return figures


async def burst(mcpgen: Path, backend: Backend) -> list[Figure]:
    with serving(mcpgen, backend) as server:
        for answer in await asyncio.gather(*(server.ask(call("get_export")) for _ in range(BURST))):
            check(answer, b"structuredContent")
        await asyncio.sleep(SETTLE_SECONDS)
        return [
            Figure(f"Peak memory in a burst of {BURST} replies of 10 MB (MiB)", server.probe.peak_mib(), MOST_PEAK_MIB),
            Figure(f"Memory {SETTLE_SECONDS} s after it (MiB)", server.probe.resident_mib(), MOST_LATER_MIB),
        ]


async def crowd(mcpgen: Path, backend: Backend) -> list[Figure]:
    with serving(mcpgen, backend) as server:
        answers = await asyncio.gather(*(server.ask(call("get_gather")) for _ in range(CALLERS)))
    failed = sum(b"structuredContent" not in answer for answer in answers)
    return [Figure(f"Failed calls of {CALLERS:,} at once, started with {USUAL_OPEN_FILES:,} open files", failed, 0)]


async def measure(mcpgen: Path) -> list[Figure]:
    backend = Backend()
    async with await asyncio.start_server(backend.serve, "127.0.0.1", backend.port, backlog=2 * CALLERS):
        return [figure for part in (tails, waits, burst, crowd) for figure in await part(mcpgen, backend)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpgen", type=Path, help="a release build to measure, instead of building one")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4 * CALLERS, most_files), most_files))
    mcpgen = options.mcpgen or contenders.mcpgen()

    print("| Measure | Median | Worst | Target |\n| --- | --- | --- | --- |")
    is_met = True
    for rounds in zip(*(asyncio.run(measure(mcpgen)) for _ in range(options.rounds)), strict=True):
        values, most = [figure.value for figure in rounds], rounds[0].most
        is_missed = most is not None and max(values) > most
        is_met &= not is_missed
        target = "" if most is None else f"≤ {most}{', **missed**' if is_missed else ''}"
        print(f"| {rounds[0].name} | {statistics.median(values):.3g} | {max(values):.3g} | {target} |")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
