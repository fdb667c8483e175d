"""A loopback backend that records requests, for stand-ins and for APIs whose real server cannot run here."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: tuple[tuple[str, str], ...]
    body: bytes

    def header(self, name: str) -> str | None:
        return dict(self.headers).get(name)

    def json(self) -> Any:
        return json.loads(self.body)


# Gives the status and the JSON that a request is answered with. Bytes are sent as a stream of events.
Answer = Callable[[Request], tuple[int, Any]]


class Recorder(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, answer: Answer, listener: socket.socket | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if listener:
            self.socket.close()
            self.socket = listener
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.answer = answer
        self.requests: list[Request] = []

    def take(self) -> list[Request]:
        taken, self.requests = self.requests, []
        return taken


@contextmanager
def recording(answer: Answer = lambda _: (200, {}), listener: socket.socket | None = None) -> Iterator[Recorder]:
    with Recorder(answer, listener) as recorder:
        threading.Thread(target=recorder.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield recorder
        finally:
            recorder.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Recorder

    def __getattr__(self, name: str) -> Callable[[], None]:
        if name.startswith("do_"):
            return self._record
        raise AttributeError(name)

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        # Tests kill the servers that call us.
        with suppress(ConnectionError):
            super().handle()

    def _record(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = tuple(sorted((name.lower(), value) for name, value in self.headers.items()))
        request = Request(self.command, self.requestline.split()[1], headers, body)
        self.server.requests.append(request)
        status, value = self.server.answer(request)
        is_stream = isinstance(value, bytes)
        reply = value if is_stream else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply)
