"""A shell that lives from one command to the next, as a reader's terminal does."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .commands import environment

END = "the command ended with "


class Shell:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def run(self, command: str) -> str:
        """What a command prints on both its streams. It must succeed."""
        assert self._process.stdin and self._process.stdout
        print(f"{{ {command}\n}} </dev/null; echo {END}$?", file=self._process.stdin, flush=True)
        printed = ""
        for line in self._process.stdout:
            before, end, status = line.partition(END)
            printed += before
            if end:
                assert int(status) == 0, f"{command} exited with {status}{printed}"
                return printed
        raise RuntimeError(f"{command} ended the shell\n{printed}")

    def folder(self) -> Path:
        return Path(self.run("pwd").strip())

    def expand(self, text: str) -> str:
        """Fills in `${NAME}` and `${NAME:-default}`."""
        return self.run(f'printf %s "{text}"')


@contextmanager
def shell(folder: Path, env: Mapping[str, str]) -> Iterator[Shell]:
    """Whatever it has left running ends with it."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["bash"],
        cwd=folder,
        env=environment(env),
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield Shell(process)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
