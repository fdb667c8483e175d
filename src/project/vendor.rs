//! The copy of the libraries that a generated crate needs, and that no registry has.

use std::path::Path;

use super::stamp;

pub(super) const FOLDER: &str = "vendor/mcpgen";

/// For each file: its library's folder, its path in that folder, and its text.
const SOURCES: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

/// `cargo fmt --all` reaches path dependencies, which are not the user's to format.
const RUSTFMT_SETTINGS: &str = "disable_all_formatting = true\n";

pub(super) fn files(with_codegen: bool) -> Vec<(String, String)> {
    let needed = SOURCES.iter().filter(|(library, ..)| with_codegen || *library != "codegen");
    let files = needed.map(|&(library, path, text)| {
        let text = if path == "Cargo.toml" { standalone(text) } else { without_tests(text) };
        (format!("{library}/{path}"), text)
    });
    let beside = [("LICENSE", include_str!("../../LICENSE")), ("rustfmt.toml", RUSTFMT_SETTINGS)];
    let beside = beside.map(|(path, text)| (path.to_owned(), text.to_owned()));
    files.chain(beside).chain([stamp::file("linguist-vendored linguist-generated")]).collect()
}

pub(super) fn is_library(name: &str) -> bool {
    SOURCES.iter().any(|(library, ..)| library.trim_start_matches("crates/") == name)
}

/// Whether the folder holds the user's own checkout of mcpgen, and no copy that we wrote.
pub(super) fn is_checkout(folder: &Path) -> bool {
    !stamp::is_in(folder) && ["Cargo.toml", ".git"].iter().any(|name| folder.join(name).exists())
}

/// Whether an earlier version may have written this file. Any other kind of file is the user's.
pub(super) fn is_source(path: &Path) -> bool {
    !path.parent().is_some_and(|folder| folder.ends_with(FOLDER))
        && SOURCES.iter().any(|(_, ours, _)| Path::new(ours).extension() == path.extension())
}

/// A manifest without what only our workspace has: lints, tests, the `links` build script, and
/// what is for a registry.
fn standalone(manifest: &str) -> String {
    const KEYS: [&str; 5] = ["categories =", "include =", "keywords =", "links =", "readme ="];
    let mut is_kept = true;
    let lines = manifest.lines().filter(|line| {
        if line.starts_with('[') {
            is_kept = !line.contains("dev-dependencies")
                && !line.starts_with("[package.metadata")
                && !matches!(*line, "[lints]" | "[[test]]" | "[[example]]");
        }
        is_kept && !KEYS.iter().any(|key| line.starts_with(key))
    });
    // Cargo shows the warnings of path dependencies, and a later compiler will have new ones.
    lines.chain(["[lints.rust]", "warnings = \"allow\"", ""]).collect::<Vec<_>>().join("\n")
}

/// A source file without its modules of tests. It relies on what rustfmt and clippy hold us to: such
/// a module's attribute has a line to itself, and one with a body is the last item of its file.
fn without_tests(source: &str) -> String {
    let is_for_tests = |line: &str| {
        let condition = line.strip_prefix("#[cfg(").unwrap_or_default();
        let starts = ["test)", "doctest)", "all(test,", "all(doctest,", "any(test, fuzzing)"];
        starts.iter().any(|start| condition.starts_with(start))
    };
    let (mut kept, mut lines) = (String::new(), source.lines());
    while let Some(line) = lines.next() {
        if !is_for_tests(line) {
            kept.extend([line, "\n"]);
            continue;
        }
        // The item's own comment stands above the attribute.
        while kept.lines().next_back().is_some_and(|line| line.starts_with("///")) {
            kept.truncate(kept.trim_end().rfind('\n').map_or(0, |end| end + 1));
        }
        if lines.find(|line| !line.starts_with("#[")).is_some_and(|item| item.ends_with('{')) {
            break;
        }
    }
    kept.trim_end().to_owned() + "\n"
}

#[cfg(test)]
mod tests {
    use quote::ToTokens;

    use super::*;

    #[test]
    fn the_copy_has_every_item_but_those_for_tests() {
        let items = |source: &str| {
            let items = syn::parse_file(source).unwrap().items;
            Vec::from_iter(items.iter().map(|item| item.to_token_stream().to_string()))
        };
        let is_for_tests = |item: &String| {
            let conditions = item.split("# [cfg (").skip(1).filter_map(|it| it.split(']').next());
            let mut words = conditions.flat_map(|it| it.split(|c: char| !c.is_alphabetic()));
            words.any(|word| matches!(word, "test" | "doctest"))
        };
        for (library, path, source) in SOURCES.iter().filter(|(_, path, _)| path.ends_with(".rs")) {
            let mut wanted = items(source);
            wanted.retain(|item| !is_for_tests(item));
            assert!(items(&without_tests(source)) == wanted, "{library}/{path}");
        }
    }
}
