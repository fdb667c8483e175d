"""Builds mcpgen, and the crates that it generates."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path

from .commands import CHECKOUT, run

# Every generated crate builds here, so that dependencies compile once. Each needs its own name.
SHARED_TARGET = CHECKOUT / "target" / "checks"


@functools.cache
def mcpgen() -> Path:
    """The command line of this checkout."""
    return _executable(run("cargo", "build", "--bin", "mcpgen", "--message-format=json", cwd=CHECKOUT))


def example(name: str) -> Path:
    return _executable(run("cargo", "build", "--example", name, "--message-format=json", cwd=CHECKOUT))


def pull(crate: Path, *source: str | Path, env: Mapping[str, str] | None = None) -> Path:
    """Generates a crate that is named after its folder and uses this checkout's libraries."""
    run(mcpgen(), "pull", *source, "--out", crate, "--name", crate.name, "--runtime-path", CHECKOUT, env=env)
    return crate


def build(crate: Path) -> Path:
    """Compiles a generated crate, which must give no warning, and gives its binary."""
    output = run("cargo", "build", "--message-format=json", env={"CARGO_TARGET_DIR": str(SHARED_TARGET)}, cwd=crate)
    manifest = str(crate.resolve() / "Cargo.toml")
    events = [event for event in map(json.loads, output.splitlines()) if event.get("manifest_path") == manifest]
    warnings = [event["message"]["rendered"] for event in events if event["reason"] == "compiler-message"]
    if warnings:
        raise RuntimeError(f"{crate.name} builds with warnings\n{''.join(warnings)}")
    return _executable(output)


def tools_by_route(crate: Path) -> dict[str, str]:
    """The name of each tool in a crate's lock, by a route such as `GET /pets/{id}`."""
    operations = json.loads((crate / "mcpgen.lock.json").read_text())["operations"]
    return {"{method} {path}".format(**operation["call"]["http"]): operation["name"] for operation in operations}


def _executable(cargo_output: str) -> Path:
    events = map(json.loads, cargo_output.splitlines())
    return next(Path(event["executable"]) for event in events if event.get("executable"))
