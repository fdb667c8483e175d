"""The help desk of tests/fixtures/desk.yaml, served by `mcpgen` in front of a recorder."""

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from . import product
from .commands import CHECKOUT, run
from .recorder import Recorder
from .replica import Replica, listening

READ = ("list_tickets", {"tenant_path": "acme"})


def ticket(title: str = "Jam", **more: Any) -> tuple[str, dict[str, Any]]:
    """A call that writes."""
    return "open_ticket", {"tenant": "acme", "body": {"queue": 1, "title": title}, **more}


class Desk:
    def __init__(self, folder: Path, backend: Recorder, state: str | None = None) -> None:
        self.folder = folder
        self.backend = backend
        self.state = state
        self.config = folder / "mcpgen.toml"
        self.configure("")

    def configure(self, settings: str) -> None:
        """`settings` are dotted keys, and then tables."""
        self.config.write_text(
            f"source.spec = '{CHECKOUT}/tests/fixtures/desk.yaml'\nbackend.base_url = '{self.backend.url}'\n"
            + (f"state.url = '{self.state}'\n" if self.state else "")
            + f"policy.allow_writes = true\n{settings}\n"
        )

    def command(self, *arguments: str) -> list[str | Path]:
        return [product.mcpgen(), *arguments, "--config", self.config]

    def run(self, *arguments: str) -> str:
        return run(*self.command(*arguments))

    def serve(self) -> AbstractContextManager[Replica]:
        return listening(self.command("serve"))

    def token(self, name: str, *flags: str) -> str:
        return self.run("token", name, *flags).strip()

    def journal(self, *flags: str) -> list[Any]:
        return [json.loads(line) for line in self.run("journal", "--json", *flags).splitlines()]
