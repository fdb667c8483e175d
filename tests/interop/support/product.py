"""Builds mcpgen, and the crates that it generates."""

import functools
import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .commands import CHECKOUT, environment, run

# Every generated crate builds here, so that dependencies compile once. Each needs its own name.
SHARED_TARGET = CHECKOUT / "target" / "checks"


@functools.cache
def built(name: str) -> Path:
    """A program or an example of this checkout. With the examples, the build is the one that `cargo test` made."""
    return next(path for path in _build(CHECKOUT, "--bins", "--examples") if path.name == name)


def mcpgen() -> Path:
    return built("mcpgen")


def pull(crate: Path, *source: str | Path, env: Mapping[str, str] | None = None) -> Path:
    """Generates a crate that is named after its folder and uses this checkout's libraries."""
    run(mcpgen(), "pull", *source, "--out", crate, "--name", crate.name, "--runtime-path", CHECKOUT, env=env)
    return crate


def build(crate: Path, *flags: str) -> Path:
    """Compiles a generated crate, which must give no warning, and gives its binary."""
    return _build(crate, *flags, env={"CARGO_TARGET_DIR": str(SHARED_TARGET)})[0]


def tools_by_route(crate: Path) -> dict[str, str]:
    """The name of each tool in a crate's lock, by a route such as `GET /pets/{id}`."""
    operations = json.loads((crate / "mcpgen.lock.json").read_text())["operations"]
    return {"{method} {path}".format(**operation["call"]["http"]): operation["name"] for operation in operations}


def _build(folder: Path, *flags: str, env: Mapping[str, str] | None = None) -> list[Path]:
    command = ["cargo", "build", "--quiet", "--message-format=json-render-diagnostics", *flags]
    done = subprocess.run(command, env=environment(env), cwd=folder, capture_output=True, text=True)
    if done.returncode or "warning" in done.stderr:
        raise RuntimeError(f"{folder.name} does not build cleanly\n{done.stderr}")
    events = map(json.loads, done.stdout.splitlines())
    return [Path(event["executable"]) for event in events if event.get("executable")]
