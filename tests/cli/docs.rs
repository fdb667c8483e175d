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
