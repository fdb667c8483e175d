"""Measures mcpgen beside its peers and a floor, and prints the tables of docs/performance.md."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path

import apis
import contenders
import report
from apis import CROWD, GITHUB, PETSTORE, WORK, Api
from contenders import PEERS, compiled, served
from probe import Launch, Probe, cost_of, cpu_seconds_of, started
from report import Figures

from support import postgres
from support.commands import run
from support.servers import free_port

# A contender, the name of a figure, and one sample of it.
Samples = Iterator[tuple[str, str, float]]

# A shared machine changes its speed from one second to the next, so contenders take short turns.
TURNS, CALLS_PER_TURN = 20, 100
STARTS = 7
# Node keeps getting faster for about this many calls. The time bounds it for slower servers.
WARM_UP_CALLS, WARM_UP_SECONDS = 10_000, 6
CONNECTIONS, LOADS, LOAD_SECONDS = 64, 3, 3
JOURNALED_CALLS = 500
SCRIPTS = 100


def calls(launches: dict[str, Launch], api: Api, figure: str) -> Samples:
    def call(who: str) -> None:
        servers[who].call({"name": launches[who].tool, "arguments": api.arguments}, api.expected)

    servers: dict[str, Probe] = {}
    with ExitStack() as running:
        for who, launch in launches.items():
            servers[who] = running.enter_context(started(launch))
            if api is GITHUB:
                servers[who].list_tools()
            warm_by = time.monotonic() + WARM_UP_SECONDS
            for _ in range(WARM_UP_CALLS):
                call(who)
                if time.monotonic() > warm_by:
                    break

        before = {who: server.cpu_seconds() for who, server in servers.items()}
        for _, who, _ in product(range(TURNS), servers, range(CALLS_PER_TURN)):
            call(who)
        for who, server in servers.items():
            yield who, figure, (server.cpu_seconds() - before[who]) / TURNS / CALLS_PER_TURN * 1e6
            if api is GITHUB:
                yield who, "memory", server.peak_mib()


def starts(launches: dict[str, Launch]) -> Samples:
    for who, launch in launches.items():
        with started(launch) as server:
            server.list_tools()
            yield who, "start", server.cpu_seconds() * 1e3


def load(who: str, launch: Launch, arguments: object = PETSTORE.arguments) -> Samples:
    params = json.dumps({"name": launch.tool, "arguments": arguments})
    with started(launch) as server:
        flags, before = map(str, (launch.port, CONNECTIONS, LOAD_SECONDS)), server.cpu_seconds()
        measured = json.loads(run(contenders.rig("load"), *flags, params, PETSTORE.expected))
        yield who, "loaded cpu", (server.cpu_seconds() - before) / measured["calls"] * 1e6
    yield who, "rate", measured["rate"]
    yield who, "p99", measured["p99_ms"]


def serving() -> Samples:
    def field(api: Api) -> dict[str, Launch]:
        return {"mcpgen": compiled(api), **{who: launch(api) for who, launch in PEERS.items()}}

    others = {"floor": contenders.floor(), "mcpgen, with --release": compiled(PETSTORE, profile="release")}
    yield from calls({**others, **field(PETSTORE)}, PETSTORE, "small")
    yield from calls(field(GITHUB), GITHUB, "large")
    for _ in range(STARTS):
        yield from starts({"mcpgen in search mode": compiled(GITHUB, "search"), **field(GITHUB)})
    yield from calls({"19 tools": served(PETSTORE), "12,000 tools": served(CROWD)}, PETSTORE, "scale")

    for _ in range(LOADS):
        yield from load("mcpgen", compiled(PETSTORE, port=free_port()))
        yield from load("rmcp-openapi", contenders.rmcp_openapi(PETSTORE))
    yield from load("rmcp-openapi, stateless", contenders.rmcp_openapi(PETSTORE, is_stateful=False))

    with tempfile.TemporaryDirectory() as folder:
        yield "mcpgen", "pull", cost_of(lambda: contenders.pull(GITHUB, Path(folder, "ours"))).seconds
        yield "openapi-mcp-generator", "pull", cost_of(lambda: contenders.generate(GITHUB, Path(folder, "its"))).seconds


def scripts() -> Samples:
    """Times on the clock, since a script waits for a process to start."""
    launch, github = served(PETSTORE, "--scripts"), compiled(GITHUB)
    code = f"return await tools.{launch.tool}({json.dumps(PETSTORE.arguments)})"
    command = [github.command[0], "call", github.tool, json.dumps(GITHUB.arguments)]
    with started(launch) as server:
        ways: dict[str, Callable[[], object]] = {
            "call": lambda: server.call({"name": launch.tool, "arguments": PETSTORE.arguments}, PETSTORE.expected),
            "script": lambda: server.call({"name": "run_script", "arguments": {"code": code}}, PETSTORE.expected),
            "command": lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True),
            "bare process": lambda: subprocess.run(["/bin/true"], stdout=subprocess.DEVNULL, check=True),
        }
        for _, (who, way) in product(range(SCRIPTS), ways.items()):
            yield who, "wait", cost_of(way).seconds * 1e3


def journal() -> Samples:
    order = {"body": {"petId": 10, "quantity": 1}}
    with tempfile.TemporaryDirectory(dir=WORK) as folder, postgres.running() as database:
        for who, state in {"off": "", "SQLite": f"sqlite://{folder}/state.db", "PostgreSQL": database.url()}.items():
            flags = [f"--state={state}"]
            with started(served(PETSTORE, *flags)) as server:
                began, before = time.monotonic(), server.cpu_seconds()
                for _ in range(JOURNALED_CALLS):
                    server.call({"name": "place_order", "arguments": order}, PETSTORE.expected)
                yield f"journal {who}", "write", (time.monotonic() - began) / JOURNALED_CALLS * 1e6
                yield f"journal {who}", "write cpu", (server.cpu_seconds() - before) / JOURNALED_CALLS * 1e6
            launch = served(PETSTORE, *flags, port=free_port())
            yield from load(f"journal {who}", Launch(launch.command, "place_order", port=launch.port), order)


def building() -> Samples:
    """The cold builds are made once, since they take minutes."""
    target, first_target = contenders.CRATES_TARGET, WORK / "cold-0.1"
    for folder in (target / "release", first_target, WORK / "crates"):
        shutil.rmtree(folder, ignore_errors=True)
    crates = {api: contenders.pull(api, WORK / "crates" / api.name) for api in (GITHUB, PETSTORE)}
    first = contenders.pull_with_first_release(PETSTORE, WORK / "crates" / "0.1")

    def build(api: Api) -> None:
        contenders.cargo_build(crates[api], target=target)

    def cold(crate: Path, folder: Path) -> float:
        run("cargo", "fetch", cwd=crate)
        return cpu_seconds_of(["cargo", "build", "--quiet", "--release", "--jobs=1", "--target-dir", folder], crate)

    # Side by side, so that both meet the same machine.
    with ThreadPoolExecutor() as threads:
        ours, theirs = threads.map(cold, (crates[PETSTORE], first), (target, first_target))
    yield "petstore", "cold", ours
    yield "0.1", "cold", theirs
    yield "generated code", "cold", cost_of(partial(build, GITHUB)).cpu_seconds
    tree = run("cargo", "tree", "--edges=normal,build", "--prefix=none", "--no-dedupe", cwd=crates[GITHUB])
    yield "dependencies", "count", len(set(tree.splitlines())) - 1

    for edit in range(3):
        for api, crate in crates.items():
            tools = crate / "src/tools.rs"
            original = tools.read_text()
            registered = original.replace("    server\n", "    server.tool(greet::tool())\n")
            tools.write_text(registered.replace("Hello", f"Greeting {edit}"))
            yield api.name, "rebuild", cost_of(partial(build, api)).seconds
            yield api.name, "size", (target / "release" / api.name).stat().st_size / 1e6
            tools.write_text(original)


PARTS: dict[str, Callable[[], Samples]] = {part.__name__: part for part in (building, serving, scripts, journal)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="keep the last run's figures for the rest")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    apis.prepare()
    samples = defaultdict[tuple[str, str], list[float]](list)
    with apis.backend():
        for name in options.only or PARTS:
            for _ in range(1 if name == "building" else options.rounds):
                for who, figure, value in PARTS[name]():
                    print(f"{who}, {figure}: {value:.2f}", file=sys.stderr)
                    samples[figure, who].append(value)

    saved = WORK / "figures.json"
    figures: Figures = json.loads(saved.read_text()) if options.only and saved.exists() else {}
    for (figure, who), values in samples.items():
        figures.setdefault(figure, {})[who] = statistics.median(values)
    saved.write_text(json.dumps(figures, indent=1))
    (WORK / "performance.svg").write_text(report.chart(figures))
    print(report.tables(figures))
    return 0 if all(target.is_met for target in report.targets(figures)) else 1


if __name__ == "__main__":
    sys.exit(main())
