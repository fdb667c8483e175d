//! A crate's two packages, and each way in which they get the libraries.

use tempfile::tempdir;

use super::*;

#[test]
fn a_new_crate_is_locked_and_formatted() {
    let longest = "n".repeat(60);
    for (name, flags) in [
        ("kiln", &[][..]),
        ("Match", &["--build-script"]),
        (&longest, &["--runtime-path", CHECKOUT]),
    ] {
        let folder = tempdir().unwrap();
        pull(folder.path(), ".").args(["--name", name]).args(flags).exits(0);
        assert_eq!(locked_members(folder.path()), [name, &format!("{name}-api")]);
        assert_formatted(folder.path());
    }
}

#[test]
fn the_copy_is_marked_as_vendored_and_has_no_tests() {
    let folder = tempdir().unwrap();
    pull(folder.path(), ".").arg("--build-script").exits(0);
    git(folder.path(), &["init"]);
    let asked = ["check-attr", "linguist-vendored", "vendor/mcpgen/host/src/lib.rs", "src/lib.rs"];
    assert_has(
        &git(folder.path(), &asked),
        &[
            "host/src/lib.rs: linguist-vendored: set",
            "\nsrc/lib.rs: linguist-vendored: unspecified",
        ],
    );
    for (name, text) in rust_files(&folder.path().join("vendor")) {
        let is_test = |line: &str| ["#[cfg(test)]", "#[test]"].contains(&line.trim());
        assert!(!text.lines().any(is_test), "{name}");
    }
}

#[test]
fn a_git_repository_is_pinned_at_this_versions_tag_or_else_at_its_head() {
    let folder = tempdir().unwrap();
    let clones = CargoGitCache(format!("mcpgen-pinned-{}", std::process::id()));
    let pinned = folder.path().join(&clones.0);
    pull(folder.path(), "donor").exits(0);
    fs::rename(folder.path().join("donor/vendor/mcpgen"), &pinned).unwrap();
    git(&pinned, &["init"]);
    git(&pinned, &["add", "."]);
    let commit = || {
        git(&pinned, &["commit", "--no-verify", "--allow-empty", "--message", "More"]);
        git(&pinned, &["rev-parse", "HEAD"])
    };
    let url = format!("file://{}", pinned.display());
    let assert_pins = |name: &str, revision: &str| {
        pull(folder.path(), name).args(["--runtime-git", &url]).exits(0);
        let written = files(&folder.path().join(name));
        for manifest in ["Cargo.toml", "src/generated/Cargo.toml"] {
            assert_has(&written[manifest], &[&format!("{{ git = {url:?}, rev = {revision:?} }}")]);
        }
        assert!(!written.keys().any(|name| name.starts_with("vendor")));
        assert_eq!(locked_members(&folder.path().join(name)).len(), 2);
        assert_formatted(&folder.path().join(name));
    };
    let first = commit();
    assert_pins("untagged", &first);
    git(&pinned, &["tag", "--message", "Release", concat!("v", env!("CARGO_PKG_VERSION"))]);
    let second = commit();
    assert_pins("tagged", &first);

    // The generated package follows the user's manifest.
    let tagged = folder.path().join("tagged");
    edit(tagged.join("Cargo.toml"), &first, &second);
    mcpgen(&["generate"]).current_dir(&tagged).exits(0);
    assert_has(&files(&tagged)["src/generated/Cargo.toml"], &[&second]);
    assert!(!files(&tagged)["Cargo.lock"].contains(&first));

    let refusal = |url: &str, status| {
        let printed = pull(folder.path(), "refused").args(["--runtime-git", url]).exits(status);
        assert!(!folder.path().join("refused").exists() && !printed.err.contains("sesame"));
        printed.err
    };
    assert_has(&refusal(&format!("{url}-gone"), 1), &["cannot find a revision"]);
    assert_has(&refusal("../mcpgen", 2), &["file://"]);
    assert_has(&refusal("https://sesame@127.0.0.1:9/mcpgen", 2), &["no credential"]);
}

/// Removes the clones that Cargo keeps of repositories with this name.
struct CargoGitCache(String);

impl Drop for CargoGitCache {
    fn drop(&mut self) {
        let default = || Some(std::env::home_dir()?.join(".cargo"));
        let Some(home) = std::env::var_os("CARGO_HOME").map(Into::into).or_else(default) else {
            return;
        };
        let kinds =
            ["git/db", "git/checkouts"].into_iter().flat_map(|it| fs::read_dir(home.join(it)));
        for clone in kinds.flatten().flatten() {
            if clone.file_name().to_string_lossy().starts_with(&format!("{}-", self.0)) {
                let _ = fs::remove_dir_all(clone.path());
            }
        }
    }
}

#[test]
fn another_crate_imports_the_tools_or_only_the_client() {
    let root = crate_folder("importing");
    write(
        root.join("Cargo.toml"),
        "[workspace]\nresolver = '3'\nmembers = ['app']\n\n[profile.dev]\ndebug = false\n",
    );
    let manifest =
        "[package]\nname = 'app'\nedition = '2024'\n\n[dependencies]\nshelf.path = '../shelf'\n";
    write(root.join("app/src/lib.rs"), "pub use shelf::{host, tools::{GreetArgs, greet}};\n");
    write(root.join("app/Cargo.toml"), manifest);
    // Its one tag gives a module whose file Cargo could take for a build script.
    write(
        root.join("api.yaml"),
        "openapi: 3.1.0\npaths: {/a: {get: {operationId: a, tags: [build]}}}",
    );
    let pull = ["pull", "--spec", "api.yaml", "--out", "shelf", "--runtime-path", CHECKOUT];
    mcpgen(&pull).current_dir(&root).exits(0);
    assert!(root.join("shelf/src/generated/build.rs").exists());
    let check = || cargo(&root, &["check", "--locked", "--workspace"]).exits(0).err;
    assert!(!check().contains("warning"));

    edit(root.join("shelf/src/tools.rs"), "Hello", "Good day");
    let again = check();
    assert!(again.contains("Checking shelf v") && !again.contains("shelf-api"), "{again}");

    let needed = cargo(&root, &["tree", "--package", "shelf-api"]).exits(0).out;
    assert!(needed.contains("mcpgen-runtime") && !needed.contains("mcpgen-host"), "{needed}");
}
