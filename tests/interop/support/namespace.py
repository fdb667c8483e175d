"""A network that has only loopback, for programs that would otherwise call their makers."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SEND_LISTENER = """
import socket
listener = socket.create_server(("127.0.0.1", 0))
socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno()])
"""


class Namespace:
    def __init__(self, holder: int) -> None:
        # The words that run a command inside.
        self.enter = ["nsenter", f"--target={holder}", "--user", "--net", "--preserve-credentials"]

    def listener(self) -> socket.socket:
        """A socket that listens inside, and that this process can serve from outside."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [*self.enter, sys.executable, "-S", "-c", SEND_LISTENER]
            subprocess.run(command, stdin=theirs.fileno(), check=True)
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])


@contextmanager
def only_loopback() -> Iterator[Namespace]:
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", "ip link set lo up && echo up && exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not (holder.stdout and holder.stdout.readline()):
            raise RuntimeError("cannot make a network namespace; it takes `unshare`, `ip` and user namespaces")
        yield Namespace(holder.pid)
