//! A pull inside a Cargo workspace.

use tempfile::{TempDir, tempdir};

use super::*;

const BY_PATTERN: &str = "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n";

fn workspace(manifest: &str) -> TempDir {
    let root = tempdir().unwrap();
    write(root.path().join("Cargo.toml"), manifest);
    root
}

fn manifest(root: &TempDir) -> String {
    fs::read_to_string(root.path().join("Cargo.toml")).unwrap()
}

#[test]
fn crates_that_a_pattern_matches_share_one_copy_and_one_lock() {
    let root = workspace(BY_PATTERN);
    let said = pull(root.path(), "crates/one").arg("--build-script").exits(0).out;
    assert_has(
        &said,
        &["Added \"vendor/mcpgen\" to `exclude`", "copy of the libraries", "Cargo.lock"],
    );
    pull(&root.path().join("crates"), "two").exits(0);
    let excluded = r#"exclude = ["crates/one/api", "vendor/mcpgen", "crates/two/src/generated"]"#;
    assert_eq!(manifest(&root), format!("{BY_PATTERN}{excluded}\n"));
    assert_eq!(locked_members(root.path()), ["one", "two"]);
    assert_formatted(root.path());
    let written = files(root.path());
    let of_their_own = |name: &&String| name.contains("/vendor/") || name.ends_with("/Cargo.lock");
    assert_eq!(written.keys().find(of_their_own), None);

    // Either crate keeps the copy up to date, with what only the other needs.
    fs::remove_file(root.path().join("vendor/mcpgen/codegen/src/lib.rs")).unwrap();
    mcpgen(&["generate", "crates/two", "--check"]).current_dir(&root).exits(1);
    mcpgen(&["generate", "crates/two"]).current_dir(&root).exits(0);
    assert!(files(root.path()) == written);
}

#[test]
fn a_list_of_members_gains_a_line_and_the_lock_keeps_its_versions() {
    let before =
        "# Ours.\r\n[workspace]\r\nresolver = '3'\r\nmembers = [\r\n  'app', # First.\r\n]\r\n";
    let root = workspace(before);
    let app = "[package]\nname = 'app'\nedition = '2024'\n[dependencies]\nitoa = '1'\n";
    write(root.path().join("app/Cargo.toml"), app);
    write(root.path().join("app/src/lib.rs"), "");
    cargo(root.path(), &["generate-lockfile", "--offline"]).exits(0);
    let versions = |package: &str| {
        let lock: toml::Table = files(root.path())["Cargo.lock"].parse().unwrap();
        let named = lock["package"].as_array().unwrap().iter();
        let named = named.filter(|it| it["name"].as_str() == Some(package));
        Vec::from_iter(named.map(|it| it["version"].as_str().unwrap().to_owned()))
    };
    let chosen = versions("itoa");

    let said = pull(root.path(), "servers/kiln").exits(0).out;
    assert_has(&said, &["Added \"servers/kiln\" to `members`"]);
    let after = before.strip_suffix("]\r\n").unwrap().to_owned();
    let added = "  \"servers/kiln\",\r\n]\r\nexclude = [\"vendor/mcpgen\"]\r\n";
    assert_eq!(manifest(&root), after + added);
    assert_eq!(locked_members(root.path()), ["app", "kiln", "kiln-api"]);
    assert_eq!(versions("itoa"), chosen);
    assert!(versions("idna_adapter")[0].starts_with("1.1."));
}

#[test]
fn the_runtime_may_be_inherited_from_the_workspace() {
    let root = workspace(BY_PATTERN);
    pull(root.path(), "crates/one").exits(0);
    let inherited = "[workspace.dependencies]\nmcpgen-runtime.path = 'vendor/mcpgen/runtime'\n";
    write(root.path().join("Cargo.toml"), &(manifest(&root) + inherited));
    let own = root.path().join("crates/one/Cargo.toml");
    edit(own, r#"path = "../../vendor/mcpgen/runtime""#, "workspace = true");
    let check = || mcpgen(&["generate", "crates/one", "--check"]);
    check().current_dir(&root).exits(0);
    fs::remove_file(root.path().join("vendor/mcpgen/LICENSE")).unwrap();
    check().current_dir(&root).exits(1);
}

#[test]
fn a_folder_that_is_ignored_or_excluded_or_build_output_joins_nothing() {
    let before = format!("{BY_PATTERN}exclude = [\"apart\"]\n");
    let root = workspace(&before);
    git(root.path(), &["init"]);
    write(root.path().join(".gitignore"), "scratch/\n");
    write(root.path().join("builds/CACHEDIR.TAG"), "");
    for out in ["scratch/kiln", "apart/kiln", "target/tmp/kiln", "builds/kiln"] {
        pull(root.path(), out).exits(0);
        assert_eq!(locked_members(&root.path().join(out)), ["kiln", "kiln-api"]);
        assert_eq!(manifest(&root), before);
        assert!(!root.path().join("vendor").exists() && !root.path().join("Cargo.lock").exists());
    }
}

#[test]
fn a_failed_pull_leaves_the_workspace_as_it_was() {
    for (manifest, obstacle, mentioned) in [
        ("[workspace]\n", "vendor/mcpgen/LICENSE/file", "LICENSE"),
        ("[workspace]\nmembers = 'all'\n", "notes", "`workspace.members` is not a list"),
        ("[workspace\n", "notes", "line 1"),
    ] {
        let root = workspace(manifest);
        write(root.path().join(obstacle), "");
        let before = files(root.path());
        assert_has(&pull(root.path(), "crates/one").exits(1).err, &[mentioned]);
        assert_eq!(files(root.path()), before);
        assert!(!root.path().join("crates").exists());
    }
}

#[test]
fn pulls_at_once_all_join() {
    let root = workspace("[workspace]\nresolver = '3'\n");
    std::thread::scope(|scope| {
        for name in ["one", "two", "three"] {
            let mut pull = pull(root.path(), name);
            scope.spawn(move || pull.exits(0));
        }
    });
    let members = ["one", "one-api", "three", "three-api", "two", "two-api"];
    assert_eq!(locked_members(root.path()), members);
}

#[test]
fn a_new_member_shares_the_copy_that_an_older_crate_brought() {
    let root = workspace(BY_PATTERN);
    let old = root.path().join("crates/old");
    crate::released::write_crate(&old, "vendor/mcpgen");
    let own = fs::read_to_string(old.join("Cargo.toml")).unwrap();
    write(old.join("Cargo.toml"), own.split_once("[workspace]").unwrap().0);
    pull(root.path(), "crates/new").exits(0);
    assert!(!root.path().join("vendor").exists());
    assert_has(&files(root.path())["crates/new/Cargo.toml"], &["\"../old/vendor/mcpgen/host\""]);
    assert!(locked_members(root.path()).contains(&"new".to_owned()));
}

#[test]
fn a_checkout_in_the_copys_place_is_left_as_it_is() {
    let root = workspace(BY_PATTERN);
    write(root.path().join("vendor/mcpgen/Cargo.toml"), "[workspace]");
    write(root.path().join("vendor/mcpgen/runtime/src/lib.rs"), "// Patched.");
    let before = files(&root.path().join("vendor"));
    assert_has(&pull(root.path(), "crates/one").exits(0).out, &["a checkout of your own"]);
    assert!(files(&root.path().join("vendor")) == before);
}

#[test]
fn a_pull_breaks_no_workspace_by_a_name_or_by_a_folder_on_its_way() {
    let root = workspace(BY_PATTERN);
    write(
        root.path().join("crates/old/Cargo.toml"),
        "[package]\nname = 'shop-api'\nedition = '2024'",
    );
    write(root.path().join("crates/old/src/lib.rs"), "");
    let before = files(root.path());
    assert_has(&pull(root.path(), "crates/shop").exits(2).err, &["`shop-api`", "--name"]);
    assert!(files(root.path()) == before);

    pull(root.path(), "crates/deep/one").exits(0);
    assert!(locked_members(root.path()).contains(&"one".into()));
}
