"""Counts how often a legitimate key would be refused as a near miss, in a folder of descriptions.

Each key of each object in a request body is sent as if its description had left it out, with none
of its siblings. Each example of a JSON request body is also sent, if its description is in JSON.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus_arguments import descriptions, summary

from support import product
from support.clients import Client, connect
from support.recorder import recording

MAX_ISSUES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    total: Counter[str] = Counter()
    for description in descriptions(parser.parse_args().folder):
        with tempfile.TemporaryDirectory() as scratch:
            counts = check(description, Path(scratch))
        print(summary(description.name, counts), flush=True)
        total.update(counts)
    print(summary("total", total))


def check(description: Path, scratch: Path) -> Counter[str]:
    lock = json.loads((product.pull(scratch / "near", "--spec", description) / "mcpgen.lock.json").read_text())
    bodies = [operation["input"].get("properties", {}).get("body") for operation in lock["operations"]]
    siblings = sorted(set(key_sets(bodies, lock.get("definitions", {}), set())))
    schemas: list[Any] = [{"items": {"properties": {key: {} for key in keys}}} for keys in siblings]
    # The key itself is given too, so that only a sibling can be what its other spelling misses.
    calls = [
        (index, [{key: 1, f"{key}__": 1} for key in keys[start : start + MAX_ISSUES]])
        for index, keys in enumerate(siblings)
        for start in range(0, len(keys), MAX_ISSUES)
    ]
    counts = Counter(keys=sum(map(len, siblings)))
    examples = []
    for schema, example in examples_of(description, lock):
        examples.append((len(schemas), example))
        schemas.append(schema)
    (scratch / "mcpgen.toml").write_text("policy.allow_writes = true")
    (scratch / "mcpgen.lock.json").write_text(json.dumps(lock_of(schemas, lock.get("definitions", {}))))

    with recording() as backend:
        serve: list[str | Path] = [
            product.mcpgen(),
            "serve",
            "--config",
            scratch / "mcpgen.toml",
            "--base-url",
            backend.url,
        ]
        with connect([*serve, "--tools", "search"]) as client:
            counts["keys refused"] = sum(near_misses(client, *call) for call in calls)
            counts["examples"] = len(examples)
            counts["examples refused"] = sum(near_misses(client, *call) > 0 for call in examples)
    return counts


def key_sets(schema: Any, definitions: Any, seen: set[str]) -> Iterator[tuple[str, ...]]:
    if isinstance(schema, list):
        for inner in schema:
            yield from key_sets(inner, definitions, seen)
    elif isinstance(schema, dict):
        if (name := schema.get("$ref", "").removeprefix("#/definitions/")) and name not in seen:
            seen.add(name)
            yield from key_sets(definitions[name], definitions, seen)
        if properties := schema.get("properties", {}):
            yield tuple(sorted(properties))
        members = [schema.get(keyword) for keyword in ("anyOf", "items", "prefixItems", "additionalProperties")]
        yield from key_sets([*properties.values(), *members], definitions, seen)


def examples_of(description: Path, lock: Any) -> Iterator[tuple[Any, Any]]:
    paths = json.loads(description.read_text()).get("paths", {}) if description.suffix == ".json" else {}
    for operation in lock["operations"]:
        http, body = operation["call"]["http"], operation["input"].get("properties", {}).get("body")
        stated = paths.get(http["path"], {}).get(http["method"].lower(), {})
        media = stated.get("requestBody", {}).get("content", {}).get("application/json", {})
        values = [media.get("example"), *(example.get("value") for example in media.get("examples", {}).values())]
        yield from ((body, value) for value in values if body and value is not None)


def lock_of(bodies: list[Any], definitions: Any) -> Any:
    call = {"http": {"method": "POST", "path": "/", "body": {"media_type": "application/json", "format": "json"}}}
    operations = [
        {
            "name": f"t{index}",
            "effect": "write",
            "call": call,
            "input": {"type": "object", "properties": {"body": body}},
        }
        for index, body in enumerate(bodies)
    ]
    return {"mcpgen_lock": 1, "operations": operations, "definitions": definitions}


def near_misses(client: Client, index: int, body: Any) -> int:
    result = client.call("call_tool", {"calls": [{"tool": f"t{index}", "arguments": {"body": body}}]})
    answer = json.loads(result["content"][0]["text"])
    issues = answer.get("results", [answer])[0].get("error", {}).get("issues", [])
    found = [issue for issue in issues if "a slip for" in issue["message"]]
    print("".join(f"  {issue['path']} {issue['message']}\n" for issue in found), end="")
    return len(found)


if __name__ == "__main__":
    main()
