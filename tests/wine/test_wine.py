"""The main job with the Windows binary. `tests/wine/run` builds it and readies wine."""

import json
import os
import shutil
import signal
import struct
import tempfile
import tomllib
from contextlib import chdir
from pathlib import Path, PureWindowsPath

import pytest

from support.clients import Remote, connect
from support.commands import CHECKOUT, SUITE, run
from support.recorder import recording
from support.replica import listening

WINE = {name: os.environ[name] for name in ("WINEPREFIX", "WINEDLLOVERRIDES", "WINEDEBUG")}
DRIVE = Path(WINE["WINEPREFIX"], "drive_c")
BUILT = Path(os.environ["CARGO_TARGET_DIR"], os.environ["CARGO_BUILD_TARGET"], "debug")
NOTES = json.loads((SUITE / "descriptions/notes.json").read_text())
NOTE = {"slug": "aa-7", "text": "Größe\n東京"}


def windows(path):
    return str("C:/" / PureWindowsPath(path.relative_to(DRIVE)))


def program(name):
    """Its main thread gets the 1 MiB of stack that Microsoft's linker gives, where MinGW's gives 2."""
    image = bytearray((BUILT / name).read_bytes())
    (header,) = struct.unpack_from("<I", image, 0x3C)
    struct.pack_into("<Q", image, header + 0x60, 1 << 20)
    (DRIVE / name).write_bytes(image)
    return ["wine", windows(DRIVE / name)]


@pytest.fixture(scope="session")
def mcpgen():
    return program("mcpgen.exe")


@pytest.fixture(autouse=True)
def folder():
    """Each test works in a new folder on drive C, with a space in its name."""
    with tempfile.TemporaryDirectory(prefix="my work ", dir=DRIVE) as folder, chdir(folder):
        Path("notes.json").write_text(json.dumps(NOTES))
        yield Path(folder)


@pytest.fixture
def backend():
    with recording(lambda request: (200, NOTE if request.target.startswith("/notes/") else NOTES)) as backend:
        yield backend


@pytest.fixture
def notes(folder, backend):
    return ["--spec", windows(folder / "notes.json"), "--base-url", backend.url]


def test_a_pulled_crate_builds_and_answers_also_with_windows_line_ends(mcpgen, backend, folder):
    run(*mcpgen, "pull", "--url", backend.url, "--out", "notes")
    for file in Path("notes").rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    run(*mcpgen, "generate", "--check", cwd=folder / "notes")
    assert "up to date" in run(*mcpgen, "pull", cwd=folder / "notes")

    run("cargo", "build", cwd=folder / "notes")
    binary = program("notes.exe")
    assert json.loads(run(*binary, "call", "get_note", '{"id": 7}')) == NOTE
    with connect(binary, WINE) as client:
        assert client.data("get_note", {"id": 7}) == NOTE


def test_paths_in_a_workspace_are_relative_and_have_slashes(mcpgen, folder):
    Path("Cargo.toml").write_text('[workspace]\nmembers = ["servers/*"]\n')
    run(*mcpgen, "pull", "--spec", "notes.json", "--out", r"servers\notes")
    crate = folder / "servers/notes"
    assert tomllib.loads((crate / "mcpgen.toml").read_text())["source"]["spec"] == "../../notes.json"
    libraries = tomllib.loads((crate / "Cargo.toml").read_text())["dependencies"]
    assert libraries["mcpgen-host"]["path"] == "../../vendor/mcpgen/host"
    run("cargo", "metadata", "--no-deps", "--offline")
    with pytest.raises(RuntimeError, match="the workspace has a package `notes`"):
        run(*mcpgen, "pull", "--spec", "notes.json", "--out", r"servers\other", "--name", "notes")


def test_a_path_on_another_drive_is_written_plainly(mcpgen):
    checkout = "Z:" / PureWindowsPath(CHECKOUT)
    spec = str(checkout / "tests/fixtures/library.yaml")
    run(*mcpgen, "pull", "--spec", spec, "--out", "library", "--runtime-path", str(checkout))
    assert tomllib.loads(Path("library/mcpgen.toml").read_text())["source"]["spec"] == spec
    libraries = tomllib.loads(Path("library/Cargo.toml").read_text())["dependencies"]
    assert libraries["mcpgen-host"]["path"] == str(checkout / "host")


def test_line_ends_of_graphql_files_do_not_reach_the_lock(mcpgen):
    locks = []
    for name, line_end in [("unix", "\n"), ("windows", "\r\n")]:
        copy = shutil.copytree(CHECKOUT / "tests/fixtures/orchard", Path(name, "orchard"))
        for file in copy.rglob("*.graphql"):
            file.write_text(file.read_text(), newline=line_end)
        run(*mcpgen, "pull", cwd=copy)
        locks.append((copy / "mcpgen.lock.json").read_text())
    assert locks[0] == locks[1]
    assert "\\\\" not in locks[0]


def test_list_and_call(mcpgen, notes):
    assert "get_note" in run(*mcpgen, "list", *notes)
    assert json.loads(run(*mcpgen, "call", "get_note", '{"id": 7}', *notes)) == NOTE


@pytest.mark.parametrize("client", ["python-legacy", "python-modern"])
def test_a_client_calls_and_runs_scripts_over_stdio(mcpgen, notes, client):
    with connect([*mcpgen, "serve", *notes, "--scripts"], WINE, client) as server:
        assert server.data("get_note", {"id": 7}) == NOTE
        assert server.data("run_script", {"code": "return await tools.get_note({id: 7})"})["result"] == NOTE
        assert "stack" in server.error("run_script", {"code": "const f = () => f() + 1; f()"})["message"]


@pytest.mark.parametrize("start", ["sqlite://", "sqlite:///"])
def test_writes_over_http_are_in_the_journal_and_ctrl_c_ends_the_server(mcpgen, notes, folder, start):
    state = ["--state", start + windows(folder / "state/journal.db")]
    with listening([*mcpgen, "serve", *notes, "--allow-writes", *state]) as server:
        with connect(Remote(server.url, {})) as client:
            assert client.data("put_note", {"id": 7, "body": {"slug": "aa-7"}}) == NOTE
        assert "put_note" in run(*mcpgen, "journal", *state)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0
    assert (folder / "state/journal.db").is_file()


def test_install_writes_a_command_that_starts_the_server(mcpgen, backend):
    run(*mcpgen, "install", "claude-desktop", "--force", "--spec", "notes.json", "--base-url", backend.url)
    (settings,) = DRIVE.glob("users/*/AppData/Roaming/Claude/claude_desktop_config.json")
    entry = json.loads(settings.read_text())["mcpServers"]["notes"]
    assert entry["command"] == mcpgen[1]
    with connect(["wine", entry["command"], *entry["args"]], WINE) as client:
        assert client.data("get_note", {"id": 7}) == NOTE


def test_mounts_and_token_commands_may_be_cmd_files(mcpgen, backend, folder):
    Path("launcher.cmd").write_text(f"@{mcpgen[1]} serve --spec notes.json --base-url {backend.url}\n")
    Path("get-token.cmd").write_text("@echo token-from-a-command\n")
    Path("mcpgen.toml").write_text('backend.auth.command = ["get-token"]\n')
    Path("gateway.toml").write_text('[mounts.inner]\ncommand = "launcher"\ntrust_hints = true\n')
    path = {"WINEPATH": windows(folder)}
    run(*mcpgen, "call", "get_note", '{"id": 7}', "--spec", "notes.json", "--base-url", backend.url, env=path)
    assert backend.take()[-1].header("authorization") == "Bearer token-from-a-command"
    with connect([*mcpgen, "serve", "--config", "gateway.toml"], WINE | path) as client:
        assert client.data("inner_get_note", {"id": 7}) == NOTE


def test_a_command_line_keeps_its_backslashes(mcpgen, backend):
    command = rf"{mcpgen[1]} serve --spec .\notes.json --base-url {backend.url}"
    assert "get_note" in run(*mcpgen, "list", "--allow-writes", "--command", command)


def test_an_upload_is_looked_up_only_on_a_drive(mcpgen, backend, folder):
    body = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
    paths = {"/files": {"post": {"operationId": "upload", "requestBody": body, "responses": {}}}}
    Path("files.json").write_text(json.dumps(NOTES | {"paths": paths}))
    Path("mcpgen.toml").write_text('backend.upload_folder = "up"\n')
    Path("up/deep").mkdir(parents=True)
    file = windows(Path(shutil.copy("notes.json", folder / "up/deep")))
    command = [*mcpgen, "serve", "--spec", "files.json", "--base-url", backend.url, "--allow-writes"]
    with connect(command, WINE) as client:
        for path in ["deep/notes.json", r"deep\notes.json", file]:
            client.data("upload", {"body": {"path": path}})
            assert backend.take()[-1].json() == NOTES
        for path in [r"..\notes.json", "NUL", "\\\\.\\" + file]:
            assert client.error("upload", {"body": {"path": path}})["code"] == "invalid_arguments"
