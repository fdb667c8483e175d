//! The features that a manifest may name.

use std::fs;

use crate::support::CHECKOUT;

fn features(library: &str) -> toml::Value {
    let manifest = fs::read_to_string(format!("{CHECKOUT}/{library}/Cargo.toml")).unwrap();
    manifest.parse::<toml::Table>().unwrap()["features"].clone()
}

#[test]
fn every_feature_keeps_its_name() {
    assert!(features("runtime").get("http").is_some());
    let host = features("host");
    for name in ["http", "mounts", "sqlite", "postgres", "payments", "otlp"] {
        assert!(host.get(name).is_some(), "{name}");
    }
}

#[test]
fn the_default_features_stay_on() {
    let host = features("host");
    for name in ["http", "login", "mounts", "sqlite"] {
        assert!(host["default"].as_array().unwrap().contains(&name.into()), "{name}");
    }
}
