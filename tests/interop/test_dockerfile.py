"""The Dockerfile of a new crate. There is no Docker here, so it is linted, and its commands are run outside."""

import json
import re
import shlex
import subprocess

import pytest

from support import handed_over, product
from support.clients import Remote, connect
from support.commands import CHECKOUT, environment, installed, run
from support.handed_over import NOTES
from support.servers import free_port, serving


def instruction(crate, start):
    [found] = re.findall(rf"^{start}(.*)", (crate / "Dockerfile").read_text(), re.MULTILINE)
    return found.strip()


def pull(crate, *flags):
    return run(product.mcpgen(), "pull", "--spec", NOTES, "--out", crate, *flags)


@pytest.mark.parametrize("within", ["", "servers/notes"])
def test_the_build_command_fits_the_crate_and_its_lock(within, tmp_path):
    context = tmp_path / "notes"
    if within:
        context.mkdir()
        (context / "Cargo.toml").write_text('[workspace]\nresolver = "3"\nmembers = []\n')
    pull(crate := context / within)
    run(installed("packaging") / "bin/hadolint", crate / "Dockerfile")

    *_, last = docker_build = shlex.split(instruction(crate, "#   docker build"), comments=True)
    assert (last, docker_build[2:-1]) == (".", ["--file", f"{within}/Dockerfile"] if within else [])
    assert "target" in (crate / ("Dockerfile.dockerignore" if within else ".dockerignore")).read_text().split()

    # Cargo checks the lock, the package and the profile alike for a `clean` that removes nothing.
    *flags, target = instruction(crate, "RUN cargo build").split()
    run("cargo", "clean", "--dry-run", *flags, tmp_path / "target", cwd=context)
    profile = flags[flags.index("--profile") + 1]
    assert instruction(crate, f"COPY --from=build {target}/") == f"{profile}/notes /usr/local/bin/"


def test_the_start_command_needs_a_token_and_then_serves(backend, tmp_path):
    crate = handed_over.crate()
    assert json.loads(instruction(crate, "ENTRYPOINT")) == [f"/usr/local/bin/{crate.name}"]
    program, arguments = product.build(crate), json.loads(instruction(crate, "CMD"))
    data = tmp_path / "data"
    run("sh", "-c", "mkdir " + instruction(crate, "RUN mkdir").split("&& chown")[0].replace("/data", str(data)))
    env = dict(pair.split("=") for pair in instruction(crate, "ENV").replace("/data", str(data)).split())
    env["MCPGEN_BASE_URL"] = backend.url

    # In a network of its own, as in a container.
    alone = ["unshare", "--user", "--net", program, *arguments]
    refused = subprocess.run(alone, env=environment(env), cwd=data, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2 and "--allow-anonymous" in refused.stderr

    token = run(program, "token", "ci", env=env, cwd=data).strip()
    port = free_port()
    command = [str(program), *(word.replace("0.0.0.0:8080", f"127.0.0.1:{port}") for word in arguments)]
    remote = Remote(f"http://127.0.0.1:{port}/mcp", {"Authorization": f"Bearer {token}"})
    with serving(command, port, env, data), connect(remote) as client:
        client.data("get_note", {"id": 7})
    assert [request.target for request in backend.requests] == ["/notes/7"]


def test_a_crate_whose_libraries_are_out_of_reach_has_none_and_a_pull_adds_none(tmp_path):
    assert "There is no Dockerfile" in pull(tmp_path / "apart", "--runtime-path", CHECKOUT)
    pull(tmp_path / "old")
    for name in ("Dockerfile", ".dockerignore"):
        (tmp_path / "old" / name).unlink()
    pull(tmp_path / "old")
    assert not [*tmp_path.glob("*/Dockerfile"), *tmp_path.glob("*/.dockerignore")]
