//! A second file, whose settings go on top of the first one's.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::{Config, ConfigError, with_line_feeds};

/// These lists only ever withhold something, so the second file's items join the first one's.
const LISTS_THAT_ADD_UP: [&str; 5] = ["approve", "deny", "exclude", "mask", "redact"];

#[derive(Debug, Clone)]
pub(crate) struct Addition {
    path: PathBuf,
    text: String,
}

impl Config {
    /// These settings, with those of a file added.
    pub fn with_file(&self, path: &Path) -> Result<Self, ConfigError> {
        self.with_text(&Self::text_of(path)?, path)
    }

    /// As [`with_file`](Self::with_file), for a text that stands for the file at `path`.
    /// It takes the place of any earlier addition.
    pub fn with_text(&self, text: &str, path: &Path) -> Result<Self, ConfigError> {
        let text = with_line_feeds(text.trim_start_matches('\u{feff}'));
        let addition = Addition { path: path.to_owned(), text };
        let (path, text) = (self.path.clone(), self.text.clone());
        Self { path, text, addition: Some(addition), ..Self::default() }.filled_in()
    }

    /// The path and the text of the file that was added.
    pub fn addition(&self) -> Option<(&Path, &str)> {
        self.addition.as_ref().map(|Addition { path, text }| (path.as_path(), text.as_str()))
    }

    /// Reads both files as one. The offsets of the second go on from the end of the first, so that
    /// a value's offset tells which file it is from.
    pub(crate) fn read_as<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let located = |cause: toml::de::Error| ConfigError::from_toml(self, &cause);
        let shifted = self.addition().map(|(_, text)| " ".repeat(self.second_start()) + text);
        let mut root = DeTable::parse(&self.text).map_err(located)?;
        if let Some(text) = &shifted {
            merge(root.get_mut(), DeTable::parse(text).map_err(located)?.into_inner());
        }
        T::deserialize(Deserializer::from(root)).map_err(located)
    }

    /// The path and the text of the file that an offset is in, and the offset within it.
    pub(crate) fn locate(&self, offset: usize) -> (&Path, &str, usize) {
        match self.addition().zip(offset.checked_sub(self.second_start())) {
            Some(((path, text), offset)) => (path, text, offset),
            None => (&self.path, &self.text, offset),
        }
    }

    fn second_start(&self) -> usize {
        self.text.len() + 1
    }
}

fn merge<'a>(first: &mut DeTable<'a>, second: DeTable<'a>) {
    for (key, value) in second {
        let Some(present) = first.get_mut(&key) else {
            first.insert(key, value);
            continue;
        };
        let (adds_up, span) = (LISTS_THAT_ADD_UP.contains(&&**key.get_ref()), value.span());
        match (present.get_mut(), value.into_inner()) {
            (DeValue::Table(first), DeValue::Table(second)) => merge(first, second),
            (DeValue::Array(first), DeValue::Array(second)) if adds_up => {
                second.into_iter().for_each(|item| first.push(item));
            }
            (_, value) => *present = toml::Spanned::new(span, value),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn both(first: &str, second: &str) -> Result<Config, String> {
        let first = Config::parse(first.to_owned(), Path::new("crate/mcpgen.toml")).unwrap();
        first.with_text(second, Path::new("etc/site.toml")).map_err(|error| error.to_string())
    }

    #[test]
    fn values_are_replaced_and_what_withholds_adds_up() {
        let config = both(
            "policy = { allow_writes = true, deny = ['a'], allow = ['b'] }\nbackend.retries = 1\n\
             [tools.z]\nmask = ['c']\npin = { tenant = 'east', shelf = 1 }",
            "[tools.y]\nmask = ['e']\r\n[tools.z]\nmask = ['d']\npin.shelf = 2\n\
             [policy]\nallow_writes = false\ndeny = []\nallow = []",
        )
        .unwrap();
        assert_eq!((config.policy.allow_writes, config.backend.retries), (Some(false), Some(1)));
        assert_eq!((config.policy.deny.len(), config.policy.allow.len()), (1, 0));
        let mut rules = config.tool_rules().unwrap();
        assert_eq!(rules[0].1.mask, ["c", "d"]);
        assert_eq!(rules[1].1.mask, ["e"]);
        rules[0].1.pins.sort_by_key(|(path, _)| path.clone());
        let pins = [(vec!["shelf".into()], json!(2)), (vec!["tenant".into()], json!("east"))];
        assert_eq!(rules[0].1.pins, pins);
    }

    #[test]
    fn a_path_and_an_error_belong_to_the_file_that_has_the_value() {
        let first = "backend.ca_file = 'ca.pem'\nbackend.cert_file = 'old.pem'";
        let config = both(first, "backend.cert_file = 'new.pem'").unwrap();
        let path = |text: &Option<_>| config.path(text.as_ref().unwrap()).unwrap();
        assert_eq!(path(&config.backend.ca_file), Path::new("crate/ca.pem"));
        assert_eq!(path(&config.backend.cert_file), Path::new("etc/new.pem"));

        for (second, place) in
            [("backnd = 1", "1:1"), ("\nbackend.retries = 'x'", "2:19"), ("=", "1:1")]
        {
            let error = both(first, second).unwrap_err();
            assert!(error.starts_with(&format!("etc/site.toml:{place}:")), "{error}");
        }
    }
}
