//! OpenAPI's styles: how a JSON value is spelled outside JSON.

use std::borrow::Cow;

use mcpgen_catalog::{Parameter, Style};
use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;

use crate::backend::json;
use crate::backend::request::COMPONENT;
use crate::{Error, ErrorCode, Result};

const MAX_NAME_BYTES: usize = 16 << 20;

/// The reserved characters that mean nothing in a path segment or a query stay as they are.
const RESERVED_IN_PATH: &AsciiSet = &COMPONENT
    .remove(b':')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b'=');
const RESERVED_IN_QUERY: &AsciiSet =
    &RESERVED_IN_PATH.remove(b'/').remove(b'?').remove(b'[').remove(b']');

/// Which characters of names and values are percent-encoded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escape {
    Nothing,
    Component,
    ReservedInPath,
    ReservedInQuery,
}

/// A name and a value, both escaped.
pub(super) type Pair = (String, String);

pub(super) struct Writer<'a> {
    pub name: &'a str,
    pub style: Style,
    pub explode: bool,
    pub escape: Escape,
}

impl<'a> Writer<'a> {
    pub(super) fn new(parameter: &'a Parameter, escape: Escape) -> Self {
        Self { name: &parameter.name, style: parameter.style, explode: parameter.explode, escape }
    }

    /// The value as one text, for a path or a header.
    pub(super) fn text(&self, value: &Value) -> String {
        match self.style {
            Style::Json => self.escaped(&json::write(value)).into_owned(),
            Style::Matrix => {
                (self.pairs(value).iter())
                    .map(|(name, text)| {
                        if text.is_empty() { format!(";{name}") } else { format!(";{name}={text}") }
                    })
                    .collect()
            }
            Style::Label if self.explode => format!(".{}", self.joined(value, ".", "=")),
            Style::Label => format!(".{}", self.joined(value, ",", ",")),
            _ if self.explode => self.joined(value, self.delimiter(), "="),
            _ => self.joined(value, self.delimiter(), self.delimiter()),
        }
    }

    /// The value as named texts, for a query, a form or cookies.
    pub(super) fn pairs(&self, value: &Value) -> Vec<Pair> {
        let mut pairs = Vec::new();
        match (self.style, value) {
            (Style::Json, _) => pairs.push((self.key(self.name), self.text(value))),
            // A name such as `ids[]` brings its own brackets.
            (Style::DeepObject, Value::Array(_)) => {
                self.nest(self.name.trim_end_matches("[]"), value, &mut pairs)
            }
            (Style::DeepObject, _) => self.nest(self.name, value, &mut pairs),
            (_, Value::Object(members)) if self.explode => {
                members.iter().for_each(|(key, member)| self.repeat(key, member, &mut pairs));
            }
            _ if self.explode => self.repeat(self.name, value, &mut pairs),
            (_, Value::Null) => {}
            _ => {
                let delimiter = self.delimiter();
                pairs.push((self.key(self.name), self.joined(value, delimiter, delimiter)));
            }
        }
        pairs
    }

    /// The value as a field of a form with no style of its own: an object is one JSON text.
    pub(super) fn field_pairs(&self, value: &Value) -> Vec<Pair> {
        if self.style == Style::DeepObject {
            return self.pairs(value);
        }
        let mut pairs = Vec::new();
        self.repeat(self.name, value, &mut pairs);
        pairs
    }

    fn repeat(&self, name: &str, value: &Value, pairs: &mut Vec<Pair>) {
        pairs.extend(items(value).map(|item| (self.key(name), self.atom(item))));
    }

    fn nest(&self, name: &str, value: &Value, pairs: &mut Vec<Pair>) {
        match value {
            Value::Object(members) => {
                members
                    .iter()
                    .for_each(|(key, member)| self.nest(&format!("{name}[{key}]"), member, pairs));
            }
            Value::Array(_) => {
                for (index, item) in items(value).enumerate() {
                    self.nest(&format!("{name}[{index}]"), item, pairs);
                }
            }
            _ => self.repeat(name, value, pairs),
        }
    }

    fn joined(&self, value: &Value, between: &str, after_key: &str) -> String {
        let texts: Vec<_> = match value {
            Value::Object(members) => (members.iter().filter(|(_, member)| !member.is_null()))
                .map(|(key, member)| format!("{}{after_key}{}", self.key(key), self.atom(member)))
                .collect(),
            _ => items(value).map(|item| self.atom(item)).collect(),
        };
        texts.join(between)
    }

    fn delimiter(&self) -> &'static str {
        let (plain, escaped) = match self.style {
            Style::SpaceDelimited => (" ", "%20"),
            Style::PipeDelimited => ("|", "%7C"),
            Style::TabDelimited => ("\t", "%09"),
            _ => (",", ","),
        };
        if self.escape == Escape::Nothing { plain } else { escaped }
    }

    fn key(&self, name: &str) -> String {
        match self.escape {
            Escape::Nothing => name.to_owned(),
            _ => utf8_percent_encode(name, COMPONENT).to_string(),
        }
    }

    fn atom(&self, value: &Value) -> String {
        self.escaped(&plain(value)).into_owned()
    }

    fn escaped<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let set = match self.escape {
            Escape::Nothing => return text.into(),
            Escape::Component => COMPONENT,
            Escape::ReservedInPath => RESERVED_IN_PATH,
            Escape::ReservedInQuery => RESERVED_IN_QUERY,
        };
        utf8_percent_encode(text, set).into()
    }
}

/// Refuses a value whose keys would swell the request: outside JSON, each is written again for
/// every item under it, so a long key over a long array multiplies.
pub(super) fn check_size(argument: &str, value: &Value) -> Result<()> {
    fn name_bytes(value: &Value, name: usize) -> usize {
        let items = value.as_array().into_iter().flatten().map(|item| (0, item));
        let members = value.as_object().into_iter().flatten().map(|(key, one)| (key.len(), one));
        let below = items.chain(members).map(|(key, one)| name_bytes(one, name + key + "[]".len()));
        below.fold(name, usize::saturating_add)
    }
    if name_bytes(value, argument.len()) <= MAX_NAME_BYTES {
        return Ok(());
    }
    let limit = MAX_NAME_BYTES >> 20;
    let message = format!(
        "The field names of `{argument}` would take over {limit} MiB. Send less in one call."
    );
    Err(Error::new(ErrorCode::TooLarge, message))
}

/// A string as it is, a number in plain digits, and what a style cannot spell as JSON.
pub(super) fn plain(value: &Value) -> Cow<'_, str> {
    match (value, value.as_f64()) {
        (Value::String(text), _) => text.into(),
        (_, Some(float)) if value.is_f64() => float.to_string().into(),
        _ => json::write(value).into(),
    }
}

/// The items of an array, or else the value alone. No style can spell null.
pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter(|item| !item.is_null())
}

/// Adds escaped pairs to a query or a form.
pub(super) fn append(query: &mut String, pairs: impl IntoIterator<Item = Pair>) {
    for (name, text) in pairs {
        query.extend([if query.is_empty() { "" } else { "&" }, &name, "=", &text]);
    }
}
