"""mcpgen as users install it, with the sources that it was built from gone."""

import os
import shutil
import uuid
from pathlib import Path

import pytest

from support import product
from support.clients import connect
from support.commands import CHECKOUT, SUITE, run
from support.recorder import recording


def copy_checkout(copy):
    """The working tree as it stands, as a repository of its own."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    commit(copy)


def commit(copy):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Copy"]):
        run("git", *identity, *step, cwd=copy)


def cargo_install(root, target, *source, env=None):
    run("cargo", "install", "--debug", "--root", root, "--target-dir", target, *source, env=env, cwd=root.parent)


def from_git(copy, root):
    try:
        cargo_install(root, product.SHARED_TARGET, "--git", copy.as_uri(), "mcpgen")
    finally:
        # Cargo keeps a clone of its own, named after the folder.
        cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        for clone in cargo_home.glob(f"git/*/{copy.name}-*"):
            shutil.rmtree(clone)


def from_packages(copy, root):
    """Patches stand in for the registry that the packages would be published to."""
    run("cargo", "package", "--workspace", "--no-verify", "--target-dir", copy / "target", cwd=copy)
    unpacked = root.parent / "packages"
    for package in (copy / "target/package").glob("*.crate"):
        shutil.unpack_archive(package, unpacked, "gztar")
    folders = {folder.name.rpartition("-")[0]: folder for folder in unpacked.iterdir()}
    for folder in folders.values():
        assert (folder / "LICENSE").read_text().startswith("MIT License") and (folder / "README.md").exists()
        assert not [*folder.rglob("tests"), *folder.rglob("*tests.rs"), *folder.rglob("*.snap")]
    program = folders.pop("mcpgen")
    patches = [f"--config=patch.crates-io.{name}.path='{folder}'" for name, folder in folders.items()]
    cargo_install(root, product.SHARED_TARGET, "--path", program, *patches)
    shutil.rmtree(unpacked)


@pytest.mark.parametrize("install", [from_git, from_packages])
def test_an_installed_mcpgen_pulls_a_crate_that_builds_and_answers(install, tmp_path):
    copy = tmp_path / f"checkout-{uuid.uuid4().hex}"
    copy_checkout(copy)
    install(copy, tmp_path / "root")
    shutil.rmtree(copy)

    crate = tmp_path / f"interop-{install.__name__.replace('_', '-')}"
    run(tmp_path / "root/bin/mcpgen", "pull", "--spec", SUITE / "descriptions/notes.json", "--out", crate, cwd=tmp_path)
    for library in ("runtime", "crates/catalog"):
        assert (crate / "vendor/mcpgen" / library / "src/lib.rs").exists()
    assert str(CHECKOUT) not in (crate / "Cargo.toml").read_text()

    with recording() as backend, connect([product.build(crate), "--base-url", backend.url]) as client:
        backend.answer = lambda _: (200, {"slug": "aa-7"})
        assert client.data("get_note", {"id": 7}) == {"slug": "aa-7"}
        assert [(request.method, request.target) for request in backend.requests] == [("GET", "/notes/7")]


def write_miniature(folder, word):
    """A workspace with mcpgen's build scripts. Its program prints what it compiled and what it embedded."""
    package = '[package]\nname = "{}"\nversion = "0.2.0"\nedition = "2024"\n'.format
    files = {
        "Cargo.toml": package("mcpgen") + '[dependencies]\nmcpgen-runtime.path = "runtime"\n[workspace]\n',
        "build.rs": (CHECKOUT / "build.rs").read_text(),
        "src/main.rs": """
            const SOURCES: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));
            fn main() { println!("{} {SOURCES:?}", mcpgen_runtime::WORD); }
        """,
        "runtime/Cargo.toml": package("mcpgen-runtime") + 'links = "mcpgen-runtime"\n',
        "runtime/build.rs": (CHECKOUT / "runtime/build.rs").read_text(),
        "runtime/src/lib.rs": f'pub const WORD: &str = "{word}";',
        f"runtime/src/{word}.txt": "",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    commit(folder)


@pytest.mark.parametrize("source", ["--git", "--path"])
def test_an_upgrade_in_a_shared_target_folder_has_only_the_new_sources(source, tmp_path):
    scripts = [*CHECKOUT.glob("*/build.rs"), *CHECKOUT.glob("crates/*/build.rs")]
    assert len(scripts) > 10 and len({script.read_text() for script in scripts}) == 1

    # All exist before the first build, so no file is newer than that.
    words = ["apple", "pear", "quince"]
    for word in words:
        write_miniature(tmp_path / word, word)
    for word in words:
        copy = (tmp_path / word).as_uri() if source == "--git" else tmp_path / word
        env = {"CARGO_HOME": str(tmp_path / "cargo")}
        cargo_install(tmp_path / "root", tmp_path / "target", "--force", source, copy, env=env)
        printed = run(tmp_path / "root/bin/mcpgen")
        assert [other for other in words if other in printed] == [word]
        assert printed.count(word) == 3
        if word == "pear":
            shutil.rmtree(tmp_path / word)
