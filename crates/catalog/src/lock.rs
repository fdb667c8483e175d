//! The catalog as a file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{BodyFormat, Catalog, Edition, Schema, UnknownEdition};

/// The lock's name in a generated crate.
pub const LOCK_FILE: &str = "mcpgen.lock.json";

/// The newest format that this version reads and writes.
const FORMAT_VERSION: u32 = 2;

/// Values that fit in this many columns stay on one line, which halves the file and its diffs.
const LINE_WIDTH: usize = 120;

/// Why a text is not a usable lock.
#[derive(Debug, thiserror::Error)]
pub enum LockError {
    /// It is not JSON, or not of the lock's shape.
    #[error("not a valid lock: {0}; restore it from version control, or delete it and pull again")]
    Malformed(serde_json::Error),
    /// A later mcpgen wrote it, in this format.
    #[error("the lock has format {0} and this mcpgen reads up to {FORMAT_VERSION}; upgrade mcpgen")]
    TooNew(u32),
    /// A later mcpgen shaped its types, by rules that this one cannot keep.
    #[error("the lock is too new: {0}; upgrade mcpgen")]
    Edition(UnknownEdition),
}

#[derive(Deserialize)]
struct Header {
    mcpgen_lock: u32,
    edition: Option<u32>,
}

#[derive(Serialize)]
struct Versioned<'a> {
    mcpgen_lock: u32,
    #[serde(flatten)]
    catalog: &'a Catalog,
}

impl Catalog {
    /// Reads a lock.
    pub fn from_lock(text: &str) -> Result<Self, LockError> {
        Ok(read(text)?.map_schemas(|schema: &RawValue| Schema(schema.get().to_owned().into())))
    }

    /// Reads a lock that is part of the program, from `include_str!` or from `include_lock!`, whose
    /// module describes its form. The schemas, which are most of a lock, are not copied.
    pub fn from_static_lock(text: &'static str) -> Result<Self, LockError> {
        if let Some(packed) = text.strip_prefix('\0') {
            return unpack(packed);
        }
        // `include_str!` keeps a byte order mark.
        let text = text.trim_start_matches('\u{feff}');
        Ok(read(text)?.map_schemas(|schema: &RawValue| Schema(schema.get().into())))
    }

    /// Writes the lock. The same catalog always gives the same bytes.
    pub fn to_lock(&self) -> serde_json::Result<String> {
        let lock =
            serde_json::to_value(Versioned { mcpgen_lock: self.lowest_format(), catalog: self })?;
        let mut text = String::new();
        write_spread(&mut text, &lock, 0, LINE_WIDTH);
        Ok(text + "\n")
    }

    /// The oldest format whose readers serve this catalog rightly. They ignore keys that they do
    /// not know, so only what they cannot parse, or would send wrongly, calls for a newer one.
    fn lowest_format(&self) -> u32 {
        let mut bodies = self.operations.iter().filter_map(|it| it.binding.http()?.body.as_ref());
        if bodies.any(|body| matches!(body.format, BodyFormat::Xml | BodyFormat::Parts))
            || self.operations.iter().any(|it| it.binding.graphql().is_some())
        {
            2
        } else {
            1
        }
    }
}

fn read<'a, S: Deserialize<'a>>(text: &'a str) -> Result<Catalog<S>, LockError> {
    // The version is read first, since a newer lock need not parse at all. Where the file
    // starts as we write it, that takes no second pass over megabytes.
    let version = match leading_version(text) {
        Some(version) => version,
        None => serde_json::from_str::<Header>(text).map_err(LockError::Malformed)?.mcpgen_lock,
    };
    if version > FORMAT_VERSION {
        return Err(LockError::TooNew(version));
    }
    serde_json::from_str(text).map_err(|cause| {
        let edition = serde_json::from_str::<Header>(text).ok().and_then(|header| header.edition);
        let unknown = edition.and_then(|number| Edition::try_from(number).err());
        unknown.map_or(LockError::Malformed(cause), LockError::Edition)
    })
}

fn unpack(packed: &'static str) -> Result<Catalog, LockError> {
    let mut parts = packed.splitn(3, '\0');
    let [outline, descriptions, texts] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let find = |[start, end]: [usize; 2]| Cow::Borrowed(texts.get(start..end).unwrap_or_default());
    let mut catalog = read(outline)?.map_schemas(|place| Schema(find(place)));
    let places: Vec<_> = serde_json::from_str(descriptions).map_err(LockError::Malformed)?;
    for (operation, place) in catalog.operations.iter_mut().zip(places) {
        operation.description = find(place);
    }
    Ok(catalog)
}

fn leading_version(text: &str) -> Option<u32> {
    let rest = text.strip_prefix('{')?.trim_start().strip_prefix("\"mcpgen_lock\":")?;
    rest.split(',').next()?.trim().parse().ok()
}

fn members(value: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let items = value.as_array().into_iter().flatten().map(|item| (None, item));
    let fields = value.as_object().into_iter().flatten();
    items.chain(fields.map(|(key, field)| (Some(key.as_str()), field)))
}

fn brackets(value: &Value) -> Option<(char, char)> {
    match value {
        Value::Array(_) => Some(('[', ']')),
        Value::Object(_) => Some(('{', '}')),
        _ => None,
    }
}

fn write_key(out: &mut String, key: Option<&str>) {
    if let Some(key) = key {
        *out += &Value::from(key).to_string();
        *out += ": ";
    }
}

/// Writes one member a line, and spreads those that are wider than `width` in turn.
fn write_spread(out: &mut String, value: &Value, depth: usize, width: usize) {
    let Some((open, close)) = brackets(value).filter(|_| members(value).next().is_some()) else {
        return *out += &value.to_string();
    };
    out.push(open);
    for (index, (key, member)) in members(value).enumerate() {
        *out += if index == 0 { "\n" } else { ",\n" };
        let line_start = out.len();
        out.extend(std::iter::repeat_n("  ", depth + 1));
        write_key(out, key);
        let value_start = out.len();
        if !write_inline(out, member, line_start.saturating_add(width)) {
            out.truncate(value_start);
            // Spread out, the types of a large GraphQL schema would be most of the lock's lines.
            let width = if (depth, key) == (0, Some("graphql")) { usize::MAX } else { width };
            write_spread(out, member, depth + 1, width);
        }
    }
    out.push('\n');
    out.extend(std::iter::repeat_n("  ", depth));
    out.push(close);
}

/// Writes a value on one line, and gives up as soon as `out` grows past `limit`.
fn write_inline(out: &mut String, value: &Value, limit: usize) -> bool {
    let Some((open, close)) = brackets(value) else {
        *out += &value.to_string();
        return out.len() <= limit;
    };
    out.push(open);
    for (index, (key, member)) in members(value).enumerate() {
        *out += if index == 0 { "" } else { ", " };
        write_key(out, key);
        if out.len() > limit || !write_inline(out, member, limit) {
            return false;
        }
    }
    out.push(close);
    out.len() <= limit
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Binding, Effect, HttpBinding, Operation};

    fn catalog() -> Catalog {
        let long = json!({"type": "string", "description": "a \"long\"\n".repeat(30), "enum": []});
        let operation = Operation {
            name: "ping".into(),
            title: String::new(),
            description: "".into(),
            tags: Vec::new(),
            effect: Effect::Read,
            idempotent: true,
            likely_read: false,
            deprecated: false,
            binding: Binding::Http(HttpBinding::default()),
            input: Schema::new(&json!({"type": "object", "properties": {"z": long, "a": {}}})),
            result: None,
        };
        Catalog { operations: vec![operation], ..Catalog::default() }
    }

    #[test]
    fn a_lock_reads_back_and_rewrites_to_the_same_bytes() {
        let lock = catalog().to_lock().unwrap();
        let read = Catalog::from_lock(&lock).unwrap();
        assert_eq!(read, catalog());
        assert_eq!(read.to_lock().unwrap(), lock);
    }

    #[test]
    fn a_static_lock_lends_its_schemas() {
        let lock: &str = catalog().to_lock().unwrap().leak();
        let read = Catalog::from_static_lock(lock).unwrap();
        assert_eq!(read, catalog());
        assert!(lock.as_bytes().as_ptr_range().contains(&read.operations[0].input.text().as_ptr()));
    }

    #[test]
    fn a_lock_saved_on_windows_reads_the_same() {
        let saved = format!("\u{feff}{}", catalog().to_lock().unwrap().replace('\n', "\r\n"));
        assert_eq!(Catalog::from_static_lock(saved.leak()).unwrap(), catalog());
    }

    #[test]
    fn a_newer_format_is_refused_wherever_its_version_stands() {
        for lock in [r#"{"mcpgen_lock": 9, "tools": 1}"#, r#"{"tools": 1, "mcpgen_lock": 9}"#] {
            assert!(matches!(Catalog::from_lock(lock), Err(LockError::TooNew(9))));
        }
    }

    #[test]
    fn a_lock_without_an_edition_has_the_first_and_an_unknown_one_is_refused() {
        let read =
            |key| Catalog::from_lock(&format!(r#"{{"mcpgen_lock": 1, {key} "operations": []}}"#));
        assert_eq!(read("").unwrap().edition, Edition::FIRST);
        assert_eq!(read(r#""edition": 2,"#).unwrap().edition, Edition::SECOND);
        assert!(matches!(read(r#""edition": 99,"#), Err(LockError::Edition(_))));
    }

    #[test]
    fn other_json_is_not_a_lock() {
        assert!(matches!(
            Catalog::from_lock(r#"{"operations": []}"#),
            Err(LockError::Malformed(_))
        ));
    }
}
