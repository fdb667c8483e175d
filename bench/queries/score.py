#!/usr/bin/env python3
"""Asks find_tools each query of a list, and counts how often a right tool is first, and among the first five."""

import argparse
import csv
import json
import socket
import subprocess
from pathlib import Path
from typing import Any

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "score", "version": "1"}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path, help="a list from this folder")
    parser.add_argument("spec", help="the API's description")
    parser.add_argument("--mcpgen", default="mcpgen")
    options = parser.parse_args()
    with options.queries.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    first = top_five = 0
    for row, found in zip(rows, search(options.mcpgen, options.spec, [row["query"] for row in rows]), strict=True):
        right = [name in row["tools"].split() for name in found]
        first += any(right[:1])
        top_five += any(right)
        if not any(right):
            print(f"missed {row['query']!r}: {found}")
    print(f"first {first}/{len(rows)}, top five {top_five}/{len(rows)}")


def search(mcpgen: str, spec: str, queries: list[str]) -> list[list[str]]:
    # Searching calls no backend, so a port that is held and never served stands in for one.
    with socket.create_server(("127.0.0.1", 0)) as unused:
        backend = f"http://127.0.0.1:{unused.getsockname()[1]}"
        command = [mcpgen, "serve", "--spec", spec, "--base-url", backend, "--allow-writes", "--tools", "search"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

            def ask(number: int, method: str, params: dict[str, Any]) -> Any:
                assert server.stdin and server.stdout
                request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                return json.loads(server.stdout.readline())["result"]

            ask(0, "initialize", HELLO)
            print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin, flush=True)
            calls = ({"name": "find_tools", "arguments": {"query": query}} for query in queries)
            results = (ask(number, "tools/call", call) for number, call in enumerate(calls, 1))
            return [[tool["name"] for tool in result["structuredContent"]["tools"]] for result in results]


if __name__ == "__main__":
    main()
