"""The files that release/build makes, on a machine without Rust."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import product
from support.clients import connect
from support.commands import CHECKOUT, SUITE, environment, run
from support.servers import USER


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    if given := os.environ.get("RELEASE_FILES"):
        return Path(CHECKOUT, given)
    folder = tmp_path_factory.mktemp("release")
    run(sys.executable, CHECKOUT / "release/build", "--binary", product.mcpgen(), "--out", folder)
    return folder


@pytest.fixture(scope="module")
def path(files, tmp_path_factory):
    """A PATH that has only a new virtual environment, with the wheel in it."""
    home = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", home)
    [wheel] = files.glob("*.whl")
    env = {"PATH": str(home / "bin")}
    run("pip", "install", "--no-index", wheel, env=env)
    assert not shutil.which("cargo", path=env["PATH"])
    return env


def test_the_wheel_serves_gitea_to_an_official_client(path, gitea):
    command = ["mcpgen", "serve", "--url", gitea.url, "--tools", "all"]
    with connect(command, {**path, "MCPGEN_TOKEN": gitea.token}, "typescript-v1") as client:
        assert client.data("user_get_current", {})["login"] == USER


def test_a_pull_without_cargo_writes_a_whole_crate_and_says_what_is_left(path, tmp_path):
    command = ["mcpgen", "pull", "--spec", SUITE / "descriptions/notes.json", "--out", tmp_path / "notes"]
    done = subprocess.run(command, env=environment(path), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Rust is not installed" in done.stderr
    assert (tmp_path / "notes/vendor/mcpgen/runtime/src/lib.rs").exists()
    assert "get_note" in run("mcpgen", "list", env=path, cwd=tmp_path / "notes")


def test_the_archive_has_the_program_and_the_checksums_hold(files, tmp_path):
    [sums], [archive] = files.glob("*.sha256"), files.glob("*.tar.gz")
    assert run("sha256sum", "--check", "--strict", sums, cwd=files).count(": OK") == 2
    run("tar", "--extract", "--file", archive, "--strip-components=1", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["LICENSE", "README.md", "mcpgen"]
    assert run(tmp_path / "mcpgen", "--version").split()[1] in archive.name


def test_the_wheels_tag_asks_for_the_glibc_that_the_program_needs(files, path):
    [wheel] = files.glob("*.whl")
    needed = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", Path(path["PATH"], "mcpgen")))
    assert min(map(int, re.findall(r"manylinux_2_(\d+)", wheel.name))) >= max(map(int, needed))
