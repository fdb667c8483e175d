#!/usr/bin/env python3
"""Runs the Overlay Specification's own cases through `mcpgen overlay`.

FOLDER is a checkout of github.com/OAI/Overlay-Specification.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
NO_CHANGE = {"overlay": "1.1.0", "info": {"title": "None", "version": "1"}, "actions": [{"target": "$"}]}
# Has the places that the specification's examples copy from and to.
DESCRIPTION = {"openapi": "3.1.0", "info": {"title": "Any"}, "paths": {"/foo": {"get": {}}, "/bar": {"get": {}}}}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mcpgen", type=Path, default=CHECKOUT / "target/debug/mcpgen")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = list(cases(arguments.mcpgen, arguments.folder, Path(scratch)))
    failed = [case for case, passed in results if not passed]
    for case in failed:
        print(f"failed: {case}")
    print(f"{len(results) - len(failed)} of {len(results)} overlay cases pass")
    return 1 if failed else 0


def cases(mcpgen: Path, folder: Path, scratch: Path) -> Iterator[tuple[Path, bool]]:
    def overlay(description: Path, edits: Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([mcpgen, "overlay", description, edits], capture_output=True, text=True, check=False)

    def found(pattern: str) -> list[Path]:
        return sorted(folder.glob(pattern)) or sys.exit(f"{folder} has no {pattern}")

    no_change, description = scratch / "no-change.json", scratch / "description.json"
    no_change.write_text(json.dumps(NO_CHANGE))
    description.write_text(json.dumps(DESCRIPTION))

    for edits in found("compliant-sets/*/overlay.yaml"):
        got = overlay(edits.with_name("openapi.yaml"), edits)
        wanted = overlay(edits.with_name("output.yaml"), no_change)
        yield edits, got.returncode == 0 and json.loads(got.stdout) == json.loads(wanted.stdout)
    for edits in found("tests/v1.[01]/pass/*.yaml"):
        yield edits, overlay(description, edits).returncode == 0
    for edits in found("tests/v1.[01]/fail/*.yaml"):
        refused = overlay(description, edits)
        yield edits, refused.returncode == 1 and edits.name in refused.stderr


if __name__ == "__main__":
    sys.exit(main())
