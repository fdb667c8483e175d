//! The manual's settings and links are real. Its Rust examples are doctests of the libraries, and
//! the interoperability suite follows its tutorial and its recipes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use mcpgen_config::Config;

use crate::support::{CHECKOUT, files};

#[test]
fn every_example_of_mcpgen_toml_parses() {
    let mut examples = 0;
    for (name, page) in files(&Path::new(CHECKOUT).join("docs")) {
        for block in page.split("```toml\n").skip(1) {
            let example = block.split("```").next().unwrap().to_owned();
            Config::parse(example, Path::new(&name)).unwrap_or_else(|error| panic!("{error}"));
            examples += 1;
        }
    }
    assert!(examples > 0);
}

#[test]
fn every_row_of_the_security_page_names_tests_that_exist() {
    let folders = ["codegen/src", "crates", "runtime/tests", "tests/cli"];
    let sources = folders.iter().flat_map(|folder| files(&Path::new(CHECKOUT).join(folder)));
    let code = String::from_iter(sources.map(|(_, text)| text));
    let page = fs::read_to_string(Path::new(CHECKOUT).join("docs/reference/security.md")).unwrap();
    let is_heading = |row: &&str| row.starts_with("|-") || row.ends_with("| Test |");
    let rows = Vec::from_iter(page.lines().filter(|row| row.starts_with('|') && !is_heading(row)));
    assert!(rows.len() > 20);
    for row in rows {
        for test in row.rsplit('|').nth(1).unwrap().split(',') {
            let name = test.trim().trim_matches('`');
            assert!(code.contains(&format!("fn {name}()")), "no test `{name}` for:\n{row}");
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (mut checked, mut broken) = (0, Vec::new());
    for name in pages().into_iter().chain(["README.md".to_owned()]) {
        let page = Path::new(CHECKOUT).join(&name);
        for link in links(&page).into_iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).contains(anchor)) {
                broken.push(format!("{name}: {link}"));
            }
            checked += 1;
        }
    }
    assert!(checked > 100);
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_lists_every_page() {
    let listed = links(&Path::new(CHECKOUT).join("README.md"));
    let missing = Vec::from_iter(pages().into_iter().filter(|page| !listed.contains(page)));
    assert!(missing.is_empty(), "README.md does not link to {missing:?}");
}

/// The manual's pages, by their path in the checkout.
fn pages() -> Vec<String> {
    let names = files(&Path::new(CHECKOUT).join("docs")).into_keys();
    names.filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}")).collect()
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    let without_code = String::from_iter(prose(page).split('`').step_by(2));
    let starts = without_code.split("](").skip(1);
    starts.map(|rest| rest.split_once(')').unwrap().0.to_owned()).collect()
}

/// What GitHub makes of a page's headings. It numbers one that is repeated.
fn anchors(page: &Path) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    for line in prose(page).lines().filter(|line| line.starts_with('#')) {
        let heading = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        let plain = heading.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "");
        let (mut anchor, mut repeats) = (plain.clone(), 0);
        while !anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{plain}-{repeats}");
        }
    }
    anchors
}
