"""The two APIs of the benchmark, from the npm registry, and a backend that answers for both."""

import copy
import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.commands import CHECKOUT, run
from support.nginx import nginx

WORK = CHECKOUT / "target" / "bench"
# Fixed, since one peer has it compiled in.
BACKEND_PORT = 18480
BACKEND = f"http://127.0.0.1:{BACKEND_PORT}"

PET = {
    "id": 10,
    "name": "doggie",
    "category": {"id": 1, "name": "Dogs"},
    "photoUrls": ["a.png"],
    "tags": [{"id": 1, "name": "friendly"}],
    "status": "available",
}


@dataclass(frozen=True, eq=False)
class Api:
    name: str
    arguments: dict[str, Any]
    # Part of every right reply.
    expected: str

    @property
    def spec(self) -> Path:
        return WORK / f"{self.name}.json"


PETSTORE = Api("petstore", {"petId": 10}, "doggie")
GITHUB = Api("github", {"owner": "octocat", "repo": "hello", "issue_number": 1347}, "Found a bug")
CROWD = Api("crowd", PETSTORE.arguments, PETSTORE.expected)
INLINED_GITHUB = Api("github-inlined", GITHUB.arguments, GITHUB.expected)


@functools.cache
def from_npm(package: str, version: str) -> Path:
    prefix = WORK / "npm" / f"{package.replace('/', '-')}-{version}"
    if not (prefix / "package-lock.json").exists():
        run("npm", "install", "--ignore-scripts", "--prefix", prefix, f"{package}@{version}")
    return prefix / "node_modules" / package


def prepare() -> None:
    """Writes the descriptions, with the backend as their only server, and its replies."""
    petstore = json.loads((from_npm("@readme/oas-examples", "8.2.2") / "3.0/json/petstore.json").read_text())
    # The peers differ on whether to serve what is deprecated.
    del petstore["paths"]["/pet/findByTags"]
    github = json.loads((from_npm("@octokit/openapi", "24.0.0") / "generated/api.github.com.json").read_text())
    for path in github["paths"].values():
        for operation in path.values():
            operation.pop("servers", None)

    descriptions = {PETSTORE.spec: petstore, CROWD.spec: _multiplied(petstore, 12_000), GITHUB.spec: github}
    for spec, description in {**descriptions, INLINED_GITHUB.spec: _with_inline_parameters(github)}.items():
        spec.write_text(json.dumps({**description, "servers": [{"url": BACKEND}]}))
    for name, reply in {"pet": PET, "issue": github["components"]["examples"]["issue"]["value"]}.items():
        (WORK / name).write_text(json.dumps(reply, separators=(",", ":")))


@contextmanager
def backend() -> Iterator[None]:
    # nginx serves a file to GET alone, so a write is turned into one.
    routes = "location /repos { try_files /issue =404; } location / { try_files /pet =404; error_page 405 =200 /; }"
    with nginx(
        f"root {WORK}; default_type application/json; etag off; open_file_cache max=4; {routes}", port=BACKEND_PORT
    ):
        yield


def _multiplied(description: Any, at_least: int) -> Any:
    paths = dict(description["paths"])
    for number in range(at_least // sum(map(len, paths.values()))):
        for route, path in copy.deepcopy(description["paths"]).items():
            for operation in path.values():
                operation["operationId"] += f"V{number}"
            paths[f"/v{number}{route}"] = path
    return {**description, "paths": paths}


def _with_inline_parameters(description: Any) -> Any:
    """rmcp-openapi drops a parameter that is a reference."""
    description = copy.deepcopy(description)
    named = description["components"]["parameters"]
    for path in description["paths"].values():
        for operation in path.values():
            given = operation.get("parameters", [])
            operation["parameters"] = [named[it["$ref"].split("/")[-1]] if "$ref" in it else it for it in given]
    return description
