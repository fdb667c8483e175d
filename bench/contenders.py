"""Installs and builds every server of the benchmark, and says how each is started at its best."""

import functools
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from apis import BACKEND, GITHUB, INLINED_GITHUB, WORK, Api, from_npm
from probe import Launch

from support.commands import CHECKOUT, run
from support.servers import free_port

TARGET = WORK / "target"
# For the generated crates. The cold build empties it.
CRATES_TARGET = WORK / "cold"
# The commit that was released as 0.1.
FIRST_RELEASE = "fea2466"
FASTMCP = "import json, sys, fastmcp; fastmcp.FastMCP.from_openapi(json.load(open(sys.argv[1]))).run(show_banner=False)"


def cargo_build(crate: Path, *flags: str, target: Path = TARGET, profile: str = "release") -> None:
    run("cargo", "build", "--profile", profile, "--target-dir", target, *flags, cwd=crate)


@functools.cache
def mcpgen() -> Path:
    """As it is in the release files."""
    cargo_build(CHECKOUT, "--bin", "mcpgen", profile="dist")
    return TARGET / "dist/mcpgen"


@functools.cache
def rig(name: str) -> Path:
    cargo_build(CHECKOUT / "bench/rigs", "--locked")
    return TARGET / "release" / name


def pull(api: Api, crate: Path) -> Path:
    run(mcpgen(), "pull", "--spec", api.spec, "--out", crate, "--name", api.name, "--runtime-path", CHECKOUT)
    return crate


def pull_with_first_release(api: Api, crate: Path) -> Path:
    sources = WORK / "0.1"
    if not sources.exists():
        run("git", "clone", "--quiet", "--no-checkout", CHECKOUT, sources)
        run("git", "checkout", "--quiet", FIRST_RELEASE, cwd=sources)
    flags: list[str | Path] = ["--spec", api.spec, "--out", crate, "--name", api.name, "--runtime-path", sources]
    run("cargo", "run", "--locked", "--", "pull", *flags, cwd=sources)
    return crate


@functools.cache
def binary(api: Api, profile: str) -> Path:
    cargo_build(pull(api, WORK / "crates" / api.name), target=CRATES_TARGET, profile=profile)
    return CRATES_TARGET / profile / api.name


def generate(api: Api, folder: Path) -> None:
    program = from_npm("openapi-mcp-generator", "4.0.1") / "bin/openapi-mcp-generator.js"
    run("node", program, "--input", api.spec, "--output", folder, "--base-url", BACKEND, "--force")


def compiled(api: Api, tools: str = "all", port: int | None = None, profile: str = "dist") -> Launch:
    flags = ["--tools", tools, *(["--http", str(port)] if port else [])]
    return _ours([binary(api, profile), *flags], api, port)


def served(api: Api, *flags: str, port: int | None = None) -> Launch:
    listen = ["--http", str(port)] if port else []
    return _ours([mcpgen(), "serve", "--spec", api.spec, "--tools", "all", *flags, *listen], api, port)


def _ours(command: list[str | Path], api: Api, port: int | None) -> Launch:
    """Calls are not logged, as they are not by the peers."""
    tool = "issues_get" if api is GITHUB else "get_pet_by_id"
    return Launch([*command, "--allow-writes", "--log", "warn"], tool, port=port)


def floor() -> Launch:
    return Launch([rig("floor"), BACKEND], "get_pet")


def rmcp_openapi(api: Api, is_stateful: bool = True) -> Launch:
    root, port = WORK / "rmcp-openapi", free_port()
    if not (root / "bin").exists():
        run("cargo", "install", "rmcp-openapi-server", "--version", "0.32.1", "--locked", "--root", root)
    spec = INLINED_GITHUB.spec if api is GITHUB else api.spec
    flags = ["--base-url", BACKEND, "--port", str(port), *(["--stateful"] if is_stateful else [])]
    tool = "issues/get" if api is GITHUB else "getPetById"
    return Launch([root / "bin/rmcp-openapi-server", spec, *flags], tool, {"RMCP_OPENAPI_LOG": "warn"}, port)


def ivotoby(api: Api) -> Launch:
    program = from_npm("@ivotoby/openapi-mcp-server", "1.16.1") / "bin/mcp-server.js"
    command: list[str | Path] = ["node", program, "--api-base-url", BACKEND, "--openapi-spec", api.spec]
    return Launch([*command, "--verbose", "false"], "issues-get" if api is GITHUB else "get-pet-by-id")


def generator(api: Api) -> Launch:
    folder = WORK / "generated" / api.name
    if not (folder / "build/index.js").exists():
        shutil.rmtree(folder, ignore_errors=True)
        generate(api, folder)
        run("npm", "install", "--ignore-scripts", cwd=folder)
        # For GitHub it reports type errors, and still emits a program that runs.
        subprocess.run(["npx", "tsc"], cwd=folder, capture_output=True)
    return Launch(["node", folder / "build/index.js"], "issues_get" if api is GITHUB else "getPetById")


def fastmcp(api: Api) -> Launch:
    root = WORK / "fastmcp"
    if not (root / "bin/fastmcp").exists():
        run(sys.executable, "-m", "venv", root)
        run(root / "bin/pip", "install", "fastmcp==4.2.10")
    env = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off", "FASTMCP_LOG_LEVEL": "ERROR"}
    return Launch([root / "bin/python", "-c", FASTMCP, api.spec], "issuesget" if api is GITHUB else "getPetById", env)


PEERS: dict[str, Callable[[Api], Launch]] = {
    "rmcp-openapi": rmcp_openapi,
    "@ivotoby/openapi-mcp-server": ivotoby,
    "openapi-mcp-generator": generator,
    "FastMCP": fastmcp,
}
