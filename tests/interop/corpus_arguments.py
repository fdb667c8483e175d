"""Calls every operation of every description in a folder, with arguments made up from its schema.

Each call must pass validation and send one request to a loopback backend. With --compiled, the
generated crate must also send the same request as `mcpgen serve`, through its generated types.
"""

import argparse
import csv
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from support import product, samples
from support.clients import Client, connect
from support.misfit import Misfit
from support.recorder import Recorder, Request, recording


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    no_arguments: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="descriptions, or an index.tsv that names them in a column `file`")
    parser.add_argument("--compiled", action="store_true", help="also build each crate and compare its requests")
    parser.add_argument("--only", default="", help="only files whose name matches this regular expression")
    parser.add_argument("--seed", default="1")
    options = parser.parse_args()

    total: Counter[str] = Counter()
    for description in descriptions(options.folder):
        if re.search(options.only, str(description.relative_to(options.folder))):
            report = check(description, options.compiled, options.seed)
            counts = {**report.counts, "without arguments": len(report.no_arguments), "faults": len(report.faults)}
            total.update(counts)
            print(summary(description.name, counts))
            print("".join(f"  no arguments: {line}\n" for line in report.no_arguments), end="")
            print("".join(f"  FAULT: {line}\n" for line in report.faults), end="", flush=True)
    print(summary("total", total))
    return 1 if total["faults"] or not total["calls"] else 0


def descriptions(folder: Path) -> list[Path]:
    if (folder / "index.tsv").exists():
        rows = csv.DictReader((folder / "index.tsv").read_text().splitlines(), delimiter="\t")
        return [folder / row["file"] for row in rows]
    return sorted(path for path in folder.iterdir() if path.suffix in (".json", ".yaml", ".yml"))


def summary(name: str, counts: dict[str, int]) -> str:
    return f"{name}: " + ", ".join(f"{count} {what}" for what, count in counts.items())


def check(description: Path, compiled: bool, seed: str) -> Report:
    report = Report()
    try:
        call_every_operation(description, compiled, seed, report)
    except Misfit as misfit:
        report.faults += str(misfit).splitlines()
    return report


def call_every_operation(description: Path, compiled: bool, seed: str, report: Report) -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        crate = product.pull(scratch / "corpus-arguments", "--spec", description)
        lock = json.loads((crate / "mcpgen.lock.json").read_text())
        backend = stack.enter_context(recording())
        flags = ["--config", credentials(lock, scratch), "--base-url", backend.url, "--allow-writes", "--tools", "all"]
        commands: list[list[Any]] = [[product.mcpgen(), "serve", "--spec", description, *flags]]
        if compiled:
            commands.append([product.build(crate), "serve", *flags])
        clients = [stack.enter_context(connect(command)) for command in commands]

        for operation in lock["operations"]:
            report.counts["operations"] += 1
            for size in ("minimal", "full"):
                name = operation["name"]
                try:
                    arguments = samples.arguments(
                        operation["input"], lock.get("definitions", {}), f"{seed} {name}", size == "full"
                    )
                except samples.NoSample as reason:
                    report.no_arguments.append(f"{name} ({size}): {reason}")
                    continue
                report.counts["calls"] += 1
                report.faults += (f"{name} ({size}): {fault}" for fault in faults(clients, backend, name, arguments))


def credentials(lock: Any, folder: Path) -> Path:
    """Settings with a made-up credential for each security scheme."""
    lines = []
    for name, scheme in lock.get("security_schemes", {}).items():
        if scheme["type"] != "mutual_tls":
            secret = 'username = "u"\npassword = "made-up"' if scheme["type"] == "basic" else 'token = "made-up"'
            lines.append(f"[backend.schemes.{json.dumps(name)}]\n{secret}\n")
    path = folder / "credentials.toml"
    path.write_text("".join(lines))
    return path


def faults(clients: list[Client], backend: Recorder, name: str, arguments: Any) -> Iterator[str]:
    sent = []
    for client in clients:
        result = client.call(name, arguments)
        requests = backend.take()
        if result.get("isError") or len(requests) != 1:
            yield f"{len(requests)} requests, and the result {str(result['content'])[:400]}"
            return
        sent.append(comparable(requests[0]))
    if sent[0] != sent[-1]:
        yield f"`serve` sent {str(sent[0])[:600]}, and the binary {str(sent[-1])[:600]}"


def comparable(request: Request) -> Request:
    """Without the random boundary of a multipart body."""
    _, _, boundary = dict(request.headers).get("content-type", "").partition("boundary=")
    if not boundary:
        return request
    headers = tuple((name, value.replace(boundary, "")) for name, value in request.headers)
    return replace(request, headers=headers, body=request.body.replace(boundary.encode(), b""))


if __name__ == "__main__":
    sys.exit(main())
