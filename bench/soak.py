"""Many clients call a release binary whose backend stalls, resets and restarts.

Fails unless every call is answered once, no write arrives twice, and memory stays flat.
"""

import argparse
import asyncio
import itertools
import json
import random
import socket
import statistics
import struct
import sys
import time
from collections import Counter
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import apis
import contenders
from probe import memory_mib
from wire import frame, read_message

from support.replica import listening, message
from support.servers import free_port

CLIENTS = 200
STALLS, RESETS, OUTAGES = 0.002, 0.01, 0.01
RESTART_EVERY_SECONDS, DOWN_SECONDS = 20, 1
MOST_GROWTH = 1.1


class Backend:
    def __init__(self) -> None:
        self.port = free_port()
        self.writes = Counter[int]()
        self.faults = Counter[str]()
        self._open = set[asyncio.StreamWriter]()
        self._dice = random.Random(5)

    async def run(self) -> None:
        while True:
            server = await asyncio.start_server(self._serve, "127.0.0.1", self.port, backlog=1024)
            await asyncio.sleep(RESTART_EVERY_SECONDS)
            server.close()
            for writer in list(self._open):
                writer.transport.abort()
            self.faults["restarts"] += 1
            await asyncio.sleep(DOWN_SECONDS)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open.add(writer)
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while await self._answer(await read_message(reader), writer):
                pass
            await reader.read()
        self._open.discard(writer)
        writer.close()

    async def _answer(self, body: bytes, writer: asyncio.StreamWriter) -> bool:
        """Says whether the connection takes another request. A write takes effect whatever then becomes of it."""
        if body:
            self.writes[json.loads(body)["petId"]] += 1
        roll = self._dice.random()
        if roll < STALLS:
            self.faults["stalls"] += 1
            return False
        if roll < STALLS + RESETS:
            self.faults["resets"] += 1
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            writer.transport.abort()
            return False
        is_out = roll < STALLS + RESETS + OUTAGES
        self.faults["503s"] += is_out
        writer.write(frame(f"HTTP/1.1 {503 if is_out else 200} -", body or json.dumps(apis.PET).encode()))
        return True


class Clients:
    def __init__(self, port: int, seconds: int) -> None:
        self._port, self._end, self._ids = port, time.monotonic() + seconds, itertools.count(1)
        self.outcomes = Counter[str]()
        self.acknowledged = set[int]()

    async def run_one(self) -> None:
        """Each reply must be that of the request just sent, so a second answer to any call would show."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        while time.monotonic() < self._end:
            number = next(self._ids)
            is_write = number % 4 == 0
            tool, arguments = (
                ("place_order", {"body": {"petId": number}}) if is_write else ("get_pet_by_id", {"petId": 1})
            )
            request = {**message("tools/call", name=tool, arguments=arguments), "id": number}
            writer.write(frame("POST /mcp HTTP/1.1", json.dumps(request).encode()))
            reply = json.loads(await asyncio.wait_for(read_message(reader), 30))
            if reply["id"] != number:
                raise RuntimeError(f"call {number} was answered with {reply}")
            outcome = _outcome(reply["result"], {"petId": number} if is_write else apis.PET)
            self.outcomes[f"{'write' if is_write else 'read'} {outcome}"] += 1
            if is_write and outcome == "ok":
                self.acknowledged.add(number)
        writer.close()


def _outcome(result: Any, expected: Any) -> str:
    if result["isError"]:
        return str(json.loads(result["content"][0]["text"])["error"]["code"])
    if result["structuredContent"] != expected:
        raise RuntimeError(f"a wrong result: {result}")
    return "ok"


async def soak(seconds: int) -> bool:
    backend, memory = Backend(), list[float]()
    flags = ["--base-url", f"http://127.0.0.1:{backend.port}", "--allow-writes", "--timeout", "2s"]
    with listening([contenders.binary(apis.PETSTORE), *flags]) as server:
        faults = asyncio.create_task(backend.run())
        clients = Clients(urlsplit(server.url).port or 0, seconds)
        calls = asyncio.gather(*(clients.run_one() for _ in range(CLIENTS)))
        while (await asyncio.wait([calls], timeout=1))[1]:
            memory.append(memory_mib(server.process.pid, "VmRSS"))
        await calls
        faults.cancel()

    tenth = len(memory) // 10
    early, late = statistics.median(memory[tenth : 2 * tenth]), statistics.median(memory[-tenth:])
    duplicated = sum(count > 1 for count in backend.writes.values())
    lost = len(clients.acknowledged - backend.writes.keys())
    print(f"{clients.outcomes.total():,} calls, each answered once: {dict(sorted(clients.outcomes.items()))}")
    print(f"Backend faults: {dict(backend.faults)}")
    print(f"{len(backend.writes):,} writes arrived, {duplicated} of them twice; {lost} were acknowledged and did not")
    print(f"Memory: {early:.1f} MiB in the second tenth, {late:.1f} MiB in the last, {max(memory):.1f} MiB at most")
    return duplicated == lost == 0 and late <= early * MOST_GROWTH


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    apis.prepare()
    sys.exit(not asyncio.run(soak(parser.parse_args().seconds)))
