//! What each crate, and each module of a crate, may know of the others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::support::{CHECKOUT, Run, cargo, files};

/// Each library's folder and the ones that it may use. It may use only those listed above it.
const ARROWS: [(&str, &str); 14] = [
    ("macros", ""),
    ("crates/catalog", ""),
    ("crates/core", "macros"),
    ("crates/rules", "catalog"),
    ("crates/config", "catalog rules"),
    ("crates/net", "catalog"),
    ("crates/schema", "catalog core"),
    ("crates/search", "catalog core schema"),
    ("crates/results", "catalog core rules schema"),
    ("crates/backend", "catalog core net schema"),
    ("runtime", "backend catalog core macros results rules schema search"),
    ("crates/records", "config core net runtime"),
    ("host", "backend catalog config core net records rules runtime"),
    ("codegen", "catalog config net"),
];

/// The code of a crate by file, without its tests and comments.
fn code(folder: &str) -> BTreeMap<String, String> {
    let mut sources = files(&Path::new(CHECKOUT).join(folder).join("src"));
    sources.retain(|path, _| path.ends_with(".rs") && !path.contains("tests"));
    for text in sources.values_mut() {
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = product.lines().filter(|line| !line.trim_start().starts_with("//"));
        *text = lines.collect::<Vec<_>>().join("\n");
    }
    assert!(!sources.is_empty(), "{folder}");
    sources
}

#[test]
fn crates_depend_only_on_those_below_them() {
    let inner = fs::read_dir(format!("{CHECKOUT}/crates")).unwrap().flatten();
    assert_eq!(inner.filter(|entry| entry.path().is_dir()).count() + 4, ARROWS.len());
    let mut below = Vec::new();
    for (folder, allowed) in ARROWS {
        let manifest = fs::read_to_string(format!("{CHECKOUT}/{folder}/Cargo.toml")).unwrap();
        let manifest: toml::Table = manifest.parse().unwrap();
        let used = manifest["dependencies"].as_table().unwrap().keys();
        let ours: Vec<_> = used.filter_map(|it| it.strip_prefix("mcpgen-")).collect();
        assert_eq!(ours.join(" "), allowed, "{folder}");
        assert!(ours.iter().all(|it| below.contains(it)), "{folder}");
        below.push(folder.trim_start_matches("crates/"));
    }
}

#[test]
fn each_library_and_each_vendor_is_named_only_in_its_places() {
    for (word, places) in [
        ("rmcp::", &["runtime/mcp/", "host/mounts/"][..]),
        ("Client::builder(", &["crates/net/"]),
        ("rusqlite", &["crates/records/store/"]),
        ("axum", &["host/"]),
        ("clap", &["host/"]),
        ("toml::", &["crates/config/"]),
    ] {
        let mut found = Vec::new();
        for (folder, _) in ARROWS {
            let naming = code(folder).into_iter().filter(|(_, text)| text.contains(word));
            found.extend(naming.map(|(path, _)| format!("{folder}/{path}")));
        }
        assert!(!found.is_empty(), "{word}");
        found.retain(|path| !places.iter().any(|place| path.starts_with(place)));
        assert_eq!(found, [""; 0], "{word}");
    }
    for folder in ["runtime", "crates/core", "crates/schema", "crates/search"] {
        for (path, text) in code(folder) {
            let text = text.to_lowercase();
            let named = ["lunora", "convex", "x402", "reqwest"].map(|word| text.contains(word));
            assert_eq!(named, [false; 4], "{folder}/src/{path}");
        }
    }
}

/// The crates that a library compiles with all its features off.
fn least_dependencies(library: &str) -> BTreeSet<String> {
    let tree = "tree --locked --no-default-features --edges normal,build --prefix none --package";
    let words = Vec::from_iter(tree.split(' ').chain([library]));
    let tree = cargo(Path::new(CHECKOUT), &words).exits(0).out;
    tree.lines().filter_map(|line| Some(line.split(' ').next()?.into())).collect()
}

#[test]
fn a_server_of_hand_written_tools_needs_no_http_client() {
    let crates = least_dependencies("mcpgen-runtime");
    assert!(crates.contains("rmcp") && crates.len() <= 75, "{} crates: {crates:?}", crates.len());
    assert!(["hyper", "ring", "rustls", "url"].iter().all(|it| !crates.contains(*it)));
}

/// Cargo warns of a profile that names a crate which the build does not have.
#[test]
fn a_deployed_crate_is_optimised_like_mcpgen_and_only_sqlite_depends_on_a_feature() {
    // All that holds for `dist`, with what it inherits.
    let [(our_settings, mut our_packages), (settings, packages)] =
        ["Cargo.toml", "templates/workspace.toml.tmpl"].map(|path| {
            let text = fs::read_to_string(Path::new(CHECKOUT).join(path)).unwrap();
            let manifest: toml::Table = text.parse().unwrap();
            let (mut settings, mut packages) = (toml::Table::new(), toml::Table::new());
            for profile in ["release", "dist"] {
                settings.extend(manifest["profile"][profile].as_table().unwrap().clone());
                packages.extend(settings.remove("package").unwrap().as_table().unwrap().clone());
            }
            (settings, packages)
        });
    our_packages.remove("mcpgen-codegen").unwrap();
    assert_eq!(our_settings, settings);
    assert_eq!(our_packages, packages);
    let crates = least_dependencies("mcpgen-host");
    let optional = Vec::from_iter(packages.keys().filter(|name| !crates.contains(*name)));
    assert_eq!(optional, ["libsqlite3-sys"]);
}

#[test]
fn the_modules_of_a_crate_form_no_circle() {
    for folder in ARROWS.map(|(folder, _)| folder).into_iter().chain(["."]) {
        let mut uses = module_arrows(&code(folder));
        // Without a circle, some module always uses none of those that are left.
        while let Some(leaf) =
            uses.keys().find(|it| uses[*it].iter().all(|used| !uses.contains_key(used))).cloned()
        {
            uses.remove(&leaf);
        }
        assert!(uses.is_empty(), "{folder}: {uses:#?}");
    }
}

/// For each top-level module, the others that it names, be it through a re-export at the root.
fn module_arrows(code: &BTreeMap<String, String>) -> BTreeMap<String, BTreeSet<String>> {
    let root = code.get("lib.rs").or(code.get("main.rs")).unwrap();
    let mut homes = BTreeMap::new();
    for statement in root.split(';').filter_map(|it| Some(it.split_once("use crate::")?.1)) {
        homes.extend(words(statement).map(|name| (name, words(statement).next().unwrap())));
    }
    let mut arrows: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, text) in code.iter().filter(|(_, text)| *text != root) {
        let module = words(path).next().unwrap();
        let depth = path.trim_end_matches("/mod.rs").split('/').count();
        let text = text.replace(&"super::".repeat(depth), "crate::");
        let named = text.split("crate::").skip(1).flat_map(first_segments);
        let used = named.map(|name| homes.get(name).copied().unwrap_or(name));
        let others = used.filter(|used| *used != module).map(str::to_owned);
        arrows.entry(module.to_owned()).or_default().extend(others);
    }
    arrows
}

/// `a` for `a::b`, and `a` and `c` for `{a::b, c}`.
fn first_segments(path: &str) -> Vec<&str> {
    match path.strip_prefix('{').and_then(|group| group.split(';').next()) {
        Some(group) => group.split(',').filter_map(|item| words(item).next()).collect(),
        None => words(path).take(1).collect(),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
