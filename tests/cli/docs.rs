//! The manual's settings are real. Its Rust examples are doctests of the libraries.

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
    let page = std::fs::read_to_string(Path::new(CHECKOUT).join("docs/security.md")).unwrap();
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
