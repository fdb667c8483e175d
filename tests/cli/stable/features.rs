//! The features that a manifest may name.

use std::fs;

use crate::support::CHECKOUT;

fn features(library: &str) -> toml::Value {
    let manifest = fs::read_to_string(format!("{CHECKOUT}/{library}/Cargo.toml")).unwrap();
    manifest.parse::<toml::Table>().unwrap()["features"].clone()
}

#[test]
fn every_feature_keeps_its_name() {
    for (library, names) in [
        ("runtime", "http backend search"),
        ("host", "http mounts sqlite postgres payments otlp"),
        ("host", "aws cookies install login scripts sign-in"),
        ("codegen", "graphql"),
    ] {
        let known = features(library);
        for name in names.split(' ') {
            assert!(known.get(name).is_some(), "{name} of {library}");
        }
    }
}

#[test]
fn the_default_features_stay_on() {
    for (library, names) in
        [("runtime", "backend search"), ("host", "http install login mounts sqlite")]
    {
        let default = &features(library)["default"];
        for name in names.split(' ') {
            assert!(default.as_array().unwrap().contains(&name.into()), "{name} of {library}");
        }
    }
}
