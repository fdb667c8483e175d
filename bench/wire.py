"""HTTP/1.1 on bare streams, for clients and backends that must cost little."""

import asyncio


async def read_message(reader: asyncio.StreamReader) -> bytes:
    """The body of one HTTP request or response."""
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return await reader.readexactly(int(head.partition(b"content-length:")[2].split(b"\r")[0] or 0))


def frame(first_line: str, body: bytes) -> bytes:
    head = f"{first_line}\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
    return head.encode() + body
