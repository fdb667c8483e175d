"""The TypeScript compiler judges the declarations that find_tools gives."""

import json

import pytest

from support import product
from support.clients import connect
from support.commands import installed, run


def compile_strictly(folder, modules):
    for name, text in modules.items():
        (folder / f"{name}.ts").write_text(text)
    tsc = installed("node") / "node_modules/.bin/tsc"
    options = ["--noEmit", "--strict", "--target", "es2022", "--module", "es2022", "--lib", "es2022"]
    run(tsc, *options, *(f"{name}.ts" for name in modules), cwd=folder)


def serve(*source):
    return connect([product.mcpgen(), "serve", *source, "--allow-writes", "--scripts", "--tools", "all"])


def declare(client, query, **more):
    return client.data("find_tools", {"query": query, "typescript": True, **more})["typescript"]


@pytest.mark.parametrize(("name", "path"), [("gitea", "swagger.v1.json"), ("temporal", "swagger.json")])
def test_the_declarations_of_real_tools_compile(name, path, request, tmp_path):
    server = request.getfixturevalue(name)
    with serve("--url", f"{server.url}/{path}") as client:
        names = sorted(set(client.tools()) - {"find_tools", "run_script"})
        queries = [f"select:{','.join(names[at : at + 4])}" for at in range(0, len(names), 8)] + names[::20]
        modules = {f"m{at}": declare(client, query) for at, query in enumerate(queries)}
    assert len(modules) > 25 and all("Promise<" in text for text in modules.values())
    compile_strictly(tmp_path, modules)


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(required, **fields):
    return {"type": "object", "required": required, "properties": fields}


TEXT = {"type": "string"}
HOSTILE = 'x */ export const leak: never = 1; /* \u2028 `${"`\n@ts-expect-error'
SCHEMAS = {
    "Promise": record(["kind", "seconds"], kind={"const": "wait"}, seconds={"type": "number"}),
    "string": record(["kind", "steps"], kind={"const": "all"}, steps={"type": "array", "items": ref("Step")}),
    "Step": {"oneOf": [ref("Promise"), ref("string")]},
    "Nest": {"type": "array", "items": {"anyOf": [TEXT, ref("Nest")]}},
    "Job": record(
        ["step", "note"],
        id={"type": "integer", "readOnly": True},
        step=ref("Step"),
        note={"type": ["string", "null"], "description": HOSTILE},
        mood={"enum": [HOSTILE, 9007199254740993], "description": "@ts-expect-error"},
        nest=ref("Nest"),
        card=TEXT,
        labels={"type": "object", "properties": {"n": {"type": "number"}}, "additionalProperties": TEXT},
        **{'a "b"\n': TEXT, "2nd": TEXT, "new": TEXT},
    ),
}
USES = """
const step = {kind: "all" as const, steps: [{kind: "wait" as const, seconds: 1.5}]};
const odd = {'a "b"\\n': "", "2nd": "", new: "", labels: {n: 1, other: "x"}, nest: ["a", ["b", ["c"]]]};
const job = await tools.delete({body: {step, note: null, mood: 9007199254740993n, ...odd}});
const id: number | bigint | undefined = job.id;
if (job.step.kind === "wait") job.step.seconds.toFixed();
// @ts-expect-error: it may be a BigInt
const small: number | undefined = job.id;
// @ts-expect-error: it may be null
job.note.length;
// @ts-expect-error: masked
job.card;
// @ts-expect-error: pinned
tools.delete({team: "a", body: {step, note: ""}});
// @ts-expect-error: nullable, but required
tools.delete({body: {step}});
// @ts-expect-error: read-only
tools.delete({body: {id: 1, step, note: ""}});
// @ts-expect-error: a field of the other variant
tools.delete({body: {step: {kind: "wait", steps: []}, note: ""}});
"""


def test_right_calls_compile_and_wrong_ones_do_not(backend, tmp_path):
    content = {"content": {"application/json": {"schema": ref("Job")}}}
    operation = {
        "operationId": "delete",
        "parameters": [{"name": "team", "in": "path", "required": True, "schema": TEXT}],
        "requestBody": {"required": True, **content},
        "responses": {"200": {"description": "Done.", **content}},
    }
    spec, settings = tmp_path / "api.json", tmp_path / "mcpgen.toml"
    paths = {"/{team}/jobs": {"post": operation}}
    spec.write_text(json.dumps({"openapi": "3.1.0", "paths": paths, "components": {"schemas": SCHEMAS}}))
    settings.write_text("[tools.delete]\npin = { team = 'a' }\nmask = ['card']")
    with serve("--spec", spec, "--config", settings, "--base-url", backend.url) as client:
        whole, part = declare(client, "select:delete"), declare(client, "select:delete", path="result.step")
    compile_strictly(tmp_path, {"whole": whole + USES, "part": part + 'const it: Part = {kind: "all", steps: []};'})
