//! What each crate may know of the others.

use std::fs;
use std::path::Path;

use crate::support::{CHECKOUT, files};

#[test]
fn crates_depend_only_on_those_below_them() {
    for (name, ours, never) in [
        ("catalog", &[][..], &["reqwest", "tokio"][..]),
        ("config", &["catalog"], &["reqwest", "tokio"]),
        ("macros", &[], &["serde"]),
        ("codegen", &["catalog", "config"], &["rmcp", "clap"]),
        ("runtime", &["catalog", "macros"], &["clap", "axum", "toml", "rusqlite"]),
        ("host", &["catalog", "config", "runtime"], &["syn"]),
    ] {
        let manifest = fs::read_to_string(format!("{CHECKOUT}/{name}/Cargo.toml")).unwrap();
        let manifest: toml::Table = manifest.parse().unwrap();
        let used = manifest["dependencies"].as_table().unwrap();
        let siblings = used.keys().filter_map(|it| it.strip_prefix("mcpgen-"));
        assert_eq!(Vec::from_iter(siblings), ours, "{name}");
        assert!(never.iter().all(|it| !used.contains_key(*it)), "{name}");
    }
}

#[test]
fn one_folder_of_each_crate_names_rmcp() {
    for (name, folder) in [("runtime", "mcp/"), ("host", "mounts/")] {
        let mut sources = files(&Path::new(CHECKOUT).join(name).join("src"));
        sources.retain(|_, text| text.contains("rmcp::"));
        assert!(!sources.is_empty());
        assert_eq!(sources.keys().find(|path| !path.starts_with(folder)), None, "{name}");
    }
}
