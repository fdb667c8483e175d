//! The copy of the libraries in `vendor/mcpgen`, and how it replaces the copy that 0.1 wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::released::{assert_builds_and_answers, write_crate};
use crate::support::*;

const VENDOR: &str = "vendor/mcpgen";

/// Some of the 319 files that 0.1 vendored: each library, each kind of file, and a unit test.
const OLD_FILES: &[&str] = &[
    "LICENSE",
    "catalog/Cargo.toml",
    "catalog/src/diff/mod.rs",
    "catalog/src/lib.rs",
    "config/Cargo.toml",
    "config/src/lib.rs",
    "host/Cargo.toml",
    "host/src/console/absent.rs",
    "host/src/console/page/index.html",
    "host/src/console/page/page.css",
    "host/src/console/page/page.js",
    "host/src/lib.rs",
    "host/src/state/migrations/1.sql",
    "macros/Cargo.toml",
    "macros/src/lib.rs",
    "runtime/Cargo.toml",
    "runtime/src/backend/tests/mod.rs",
    "runtime/src/lib.rs",
];

/// The crate of 0.1 with its own manifest and `Cargo.lock`. Its libraries have their old paths, and
/// a text that no build accepts.
fn write_old_crate(folder: &Path) {
    write_crate(folder, VENDOR);
    // Crates that share a target folder need different names.
    edit_manifest(folder, r#"name = "released""#, r#"name = "vendored""#);
    fs::copy(fixture("vendored-0.1.lock"), folder.join("Cargo.lock")).unwrap();
    for name in OLD_FILES {
        let path = folder.join(VENDOR).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "left over from 0.1").unwrap();
    }
}

fn edit_manifest(folder: &Path, old: &str, new: &str) {
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    assert_has(&manifest, &[old]);
    fs::write(folder.join("Cargo.toml"), manifest.replace(old, new)).unwrap();
}

fn pull(folder: &Path, flags: &[&str]) {
    mcpgen(&["pull", "--spec", &fixture("library.yaml"), "--out"]).arg(folder).args(flags).exits(0);
}

fn new_crate(flags: &[&str]) -> BTreeMap<String, String> {
    let folder = tempdir().unwrap();
    pull(folder.path(), flags);
    files(folder.path())
}

fn has_empty_folder(folder: &Path) -> bool {
    let entries = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    entries.is_empty() || entries.iter().any(|path| path.is_dir() && has_empty_folder(path))
}

#[test]
fn a_crate_of_0_1_builds_after_a_pull_with_and_without_default_features() {
    let folder = crate_folder("vendored");
    write_old_crate(&folder);
    pull(&folder, &[]);
    assert_builds_and_answers(&folder, "vendored");

    // In 0.1 the runtime had no default features, so a manifest could turn those off too.
    for library in ["host", "runtime"] {
        let path = format!(r#"path = "{VENDOR}/{library}""#);
        edit_manifest(&folder, &path, &format!("{path}, default-features = false"));
    }
    // The manifest tells whoever turns `sqlite` off to delete this, since Cargo warns of it.
    edit_manifest(&folder, "[profile.release.package.libsqlite3-sys]\nopt-level = 1", "");
    let printed = cargo(&folder, &["check"]).exits(0).err;
    assert!(!printed.contains("warning"), "{printed}");
}

#[test]
fn pull_and_generate_replace_the_old_libraries_and_keep_the_users_files() {
    let is_vendored = |(path, _): &(String, String)| path.starts_with(VENDOR);
    let expected = BTreeMap::from_iter(new_crate(&[]).into_iter().filter(is_vendored));
    for command in [&["pull", "--spec", &fixture("library.yaml")][..], &["generate"]] {
        let folder = tempdir().unwrap();
        write_old_crate(folder.path());
        let notes = format!("{VENDOR}/NOTES.md");
        fs::write(folder.path().join(&notes), "the user's").unwrap();
        let before = files(folder.path());
        mcpgen(command).current_dir(&folder).exits(0);

        let mut after = files(folder.path());
        for name in ["Cargo.toml", "Cargo.lock", "mcpgen.toml", "src/tools.rs", &notes] {
            assert_eq!(after.remove(name).unwrap(), before[name], "{name}");
        }
        let vendored = BTreeMap::from_iter(after.into_iter().filter(is_vendored));
        assert_eq!(Vec::from_iter(vendored.keys()), Vec::from_iter(expected.keys()));
        assert!(vendored == expected, "a file kept its old text");
        assert!(!has_empty_folder(folder.path()));
    }
}

#[test]
fn a_crate_gets_exactly_the_libraries_that_it_needs_without_their_tests() {
    for flags in [&[][..], &["--build-script"]] {
        let written = new_crate(flags);
        let mut needed = BTreeSet::new();
        add_dependencies(&written, "Cargo.toml", &mut needed);
        let manifests = written.keys().filter(|path| path.ends_with("/Cargo.toml"));
        assert_eq!(BTreeSet::from_iter(manifests.cloned()), needed);
        assert_eq!(needed.contains(&format!("{VENDOR}/codegen/Cargo.toml")), !flags.is_empty());
        let is_test = |path: &&String| path.contains("/tests") || path.contains("/snapshots/");
        assert_eq!(written.keys().find(is_test), None);
    }
}

#[test]
fn formatting_a_crate_leaves_its_libraries_alone() {
    let folder = tempdir().unwrap();
    pull(folder.path(), &[]);
    let libraries = files(&folder.path().join(VENDOR));
    cargo(folder.path(), &["fmt", "--all"]).exits(0);
    assert!(files(&folder.path().join(VENDOR)) == libraries, "rustfmt changed the libraries");
}

/// Adds the manifest of each package that this one depends on by path, directly or not.
fn add_dependencies(files: &BTreeMap<String, String>, manifest: &str, all: &mut BTreeSet<String>) {
    let table: toml::Table = files.get(manifest).expect(manifest).parse().unwrap();
    let tables = ["dependencies", "build-dependencies"].into_iter().filter_map(|it| table.get(it));
    let dependencies = tables.flat_map(|table| table.as_table().unwrap().values());
    for path in dependencies.filter_map(|dependency| dependency.get("path")?.as_str()) {
        let mut steps = Vec::from_iter(manifest.split('/'));
        steps.pop();
        for step in path.split('/') {
            match step {
                ".." => drop(steps.pop()),
                _ => steps.push(step),
            }
        }
        let found = steps.join("/") + "/Cargo.toml";
        if all.insert(found.clone()) {
            add_dependencies(files, &found, all);
        }
    }
}
