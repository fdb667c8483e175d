"""A real PostgreSQL on loopback, which a test may also stop and start."""

import os
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .commands import installed, run
from .servers import NOBODY, PASSWORD, START_SECONDS, USER, free_port


class Postgres:
    def __init__(self, folder: Path, within: Sequence[str]) -> None:
        self.port = free_port()
        self.data = folder / "data"
        self._programs = installed("postgres") / "bin"
        # PostgreSQL refuses to run as root, and a real `nobody` may be unable to enter the checkout.
        is_root = within or os.getuid() == 0
        self._prefix = [*within, *(["unshare", f"--map-user={NOBODY}", f"--map-group={NOBODY}"] if is_root else [])]
        with tempfile.NamedTemporaryFile("w") as password:
            print(PASSWORD, file=password, flush=True)
            flags = f"--username {USER} --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync"
            self._run("initdb", *flags.split(), "--pwfile", password.name)

    def url(self, database: str = "postgres") -> str:
        return f"postgres://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self) -> str:
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self.sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, url: str, statements: str) -> str:
        """What the statements print, a row to a line."""
        flags = "--no-psqlrc --quiet --no-align --tuples-only --set ON_ERROR_STOP=1"
        return run(self._programs / "psql", *flags.split(), "--command", statements, url)

    def dump(self, url: str) -> str:
        return run(self._programs / "pg_dump", "--restrict-key", "same", url)

    def start(self, *settings: str) -> None:
        settings = (f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *settings)
        options = " ".join(f"-c {setting}" for setting in settings)
        self._run("pg_ctl", "start", "--timeout", str(START_SECONDS), "--log", f"{self.data}/log", "-o", options)

    def crash(self) -> None:
        """Ends it with no checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--mode", "immediate")

    def _run(self, program: str, *arguments: str) -> None:
        run(*self._prefix, self._programs / program, *arguments, "--pgdata", self.data)


@contextmanager
def running(folder: Path | None = None, within: Sequence[str] = ()) -> Iterator[Postgres]:
    """`within` is a command that runs another as the root of the namespace in which `folder` lies."""
    with tempfile.TemporaryDirectory() as temporary:
        server = Postgres(folder or Path(temporary), within)
        server.start()
        try:
            yield server
        finally:
            server.crash()
