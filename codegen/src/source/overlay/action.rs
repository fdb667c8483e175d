//! Reads an overlay. It is strict, since a misspelt `remove` would leave an operation exposed.

use std::collections::HashMap;

use serde_json::Value;

use super::target::TargetPath;

const MAX_ACTIONS: usize = 100_000;

pub(super) struct OverlayAction<'a> {
    pub(super) target: TargetPath<'a>,
    pub(super) edit: Edit<'a>,
    pub(super) version: Version,
}

pub(super) enum Edit<'a> {
    Nothing,
    Remove,
    Update(&'a Value),
    Copy(TargetPath<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    V1_0,
    V1_1,
}

/// What a key may hold.
#[derive(Clone, Copy)]
struct Expected(&'static str, fn(&Value) -> bool);

const TEXT: Expected = Expected("a string", Value::is_string);
const ANY: Expected = Expected("any value", |_| true);
/// YAML makes a number of `1.0`.
const LABEL: Expected = Expected("a string", |value| value.is_string() || value.is_number());
const FLAG: Expected = Expected("true or false", Value::is_boolean);

pub(super) fn read(overlay: &Value) -> Result<Vec<OverlayAction<'_>>, String> {
    let version = version(overlay)?;
    let keys = [("overlay", TEXT), ("info", ANY), ("actions", ANY), ("extends", TEXT)];
    check(overlay, &keys, &["info", "actions"])?;
    let keys = [("title", TEXT), ("version", LABEL), ("description", TEXT)];
    check(&overlay["info"], &keys, &["title", "version"])
        .map_err(|cause| format!("in `info`, {cause}"))?;

    let written = (overlay["actions"].as_array())
        .filter(|actions| (1..=MAX_ACTIONS).contains(&actions.len()))
        .ok_or(format!("`actions` must be a list of 1 to {MAX_ACTIONS} actions"))?;
    let mut seen = HashMap::new();
    let actions = written.iter().enumerate().map(|(index, written)| {
        let action = match seen.insert(written, index) {
            Some(first) => Err(format!("#/actions/{first} is repeated; remove one")),
            None => action(written, version),
        };
        action.map_err(|cause| format!("in #/actions/{index}, {cause}"))
    });
    actions.collect()
}

fn version(overlay: &Value) -> Result<Version, &'static str> {
    let stated =
        overlay.get("overlay").ok_or("not an overlay: it has no `overlay` key at its top")?;
    let parts = stated.as_str().and_then(|text| text.rsplit_once('.'));
    match parts.filter(|(_, patch)| patch.parse::<u32>().is_ok()) {
        Some(("1.0", _)) => Ok(Version::V1_0),
        Some(("1.1", _)) => Ok(Version::V1_1),
        _ => Err("this version is not supported; write `overlay: 1.0.0` or `overlay: 1.1.0`"),
    }
}

fn action(written: &Value, version: Version) -> Result<OverlayAction<'_>, String> {
    let keys = [
        ("target", TEXT),
        ("description", TEXT),
        ("update", ANY),
        ("copy", TEXT),
        ("remove", FLAG),
    ];
    check(written, &keys, &["target"])?;
    let edit = match (written.get("update"), written["copy"].as_str()) {
        _ if written["remove"] == true => Edit::Remove,
        (_, Some(_)) if version == Version::V1_0 => {
            return Err("`copy` needs `overlay: 1.1.0`".into());
        }
        (Some(_), Some(_)) => return Err("give either `update` or `copy`, not both".into()),
        (Some(update), None) => Edit::Update(update),
        (None, Some(source)) => Edit::Copy(TargetPath::parse(source)?),
        (None, None) => Edit::Nothing,
    };
    let target = TargetPath::parse(written["target"].as_str().unwrap_or_default())?;
    Ok(OverlayAction { target, edit, version })
}

fn check(object: &Value, keys: &[(&str, Expected)], required: &[&str]) -> Result<(), String> {
    let object = object.as_object().ok_or("an object is expected")?;
    for (key, value) in object.iter().filter(|(key, _)| !key.starts_with("x-")) {
        match keys.iter().find(|(known, _)| known == key) {
            Some((_, Expected(_, fits))) if fits(value) => {}
            Some((_, Expected(words, _))) => return Err(format!("`{key}` must be {words}")),
            None => {
                let known: Vec<_> = keys.iter().map(|(known, _)| *known).collect();
                return Err(format!("`{key}` is unknown; the keys here are {}", known.join(", ")));
            }
        }
    }
    let missing = required.iter().find(|key| !object.contains_key(**key));
    missing.map_or(Ok(()), |key| Err(format!("`{key}` is missing; add it")))
}
