//! OpenAPI's styles: how a JSON value is spelled outside JSON.

use std::borrow::Cow;
use std::collections::BTreeSet;

use mcpgen_catalog::{HttpBinding, Parameter, Style};
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::{Error, ErrorCode, Result, json_text};
use mcpgen_net::COMPONENT;
use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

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
    /// `allowReserved`, under which an escape such as `%41` stays as it is.
    ReservedInPath,
    ReservedInQuery,
    /// In a value that spans segments, such as a file's name, `%` is a character like any other.
    ReservedInSegments,
}

/// A name and a value, both escaped.
pub(super) type Pair = (String, String);

pub(super) struct StyleWriter<'a> {
    pub name: &'a str,
    pub style: Style,
    pub explode: bool,
    pub escape: Escape,
}

impl<'a> StyleWriter<'a> {
    pub(super) fn new(parameter: &'a Parameter, escape: Escape) -> Self {
        Self { name: &parameter.name, style: parameter.style, explode: parameter.explode, escape }
    }

    /// The value as one text, for a path or a header.
    pub(super) fn text(&self, value: &Value) -> String {
        let matrix_pair = |(name, text): &Pair| {
            if text.is_empty() { format!(";{name}") } else { format!(";{name}={text}") }
        };
        match self.style {
            Style::Json => self.escaped(&json_text::write(value)),
            Style::Matrix => self.pairs(value).iter().map(matrix_pair).collect(),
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
        pairs.extend(items(value).map(|item| (self.key(name), self.escaped(&plain(item)))));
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
        let entry = |(key, member): (&String, &Value)| {
            format!("{}{after_key}{}", self.key(key), self.escaped(&plain(member)))
        };
        let texts: Vec<_> = match value {
            Value::Object(all) => all.iter().filter(|(_, it)| !it.is_null()).map(entry).collect(),
            Value::Array(_) | Value::Null => {
                items(value).map(|item| self.escaped(&plain(item))).collect()
            }
            single => return self.escaped(&plain(single)),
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

    fn escaped(&self, text: &str) -> String {
        match self.escape {
            Escape::Nothing => text.into(),
            Escape::Component => utf8_percent_encode(text, COMPONENT).collect(),
            Escape::ReservedInSegments => utf8_percent_encode(text, RESERVED_IN_PATH).to_string(),
            Escape::ReservedInPath => escaped_once(text, RESERVED_IN_PATH),
            Escape::ReservedInQuery => escaped_once(text, RESERVED_IN_QUERY),
        }
    }
}

/// Leaves alone what is escaped already, as RFC 6570's reserved expansion does.
fn escaped_once(text: &str, set: &'static AsciiSet) -> String {
    let mut pieces = text.split('%');
    let mut escaped = utf8_percent_encode(pieces.next().unwrap_or_default(), set).to_string();
    for piece in pieces {
        let is_escape = piece.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        escaped += if is_escape { "%" } else { "%25" };
        escaped.extend(utf8_percent_encode(piece, set));
    }
    escaped
}

/// The names in one query, form or `Cookie` header.
///
/// The keys of an object argument become names in the request, so the caller chooses those. None
/// may repeat the name of another argument: given a name twice, a backend takes whichever value it
/// pleases.
#[derive(Default)]
pub(super) struct UsedNames(BTreeSet<String>);

impl UsedNames {
    /// The value as [`StyleWriter::pairs`] gives it, unless that repeats a name.
    pub(super) fn spell(
        &mut self,
        argument: &str,
        writer: &StyleWriter<'_>,
        value: &Value,
    ) -> Result<Vec<Pair>> {
        let pairs = writer.pairs(value);
        let names = pairs.iter().map(|(name, _)| name.as_str());
        match writer.style {
            // Its items have indexes, so a name comes twice only through a key such as `a][b`.
            Style::DeepObject => names.clone().try_for_each(|name| self.take(argument, [name])),
            _ => self.take(argument, names),
        }?;
        Ok(pairs)
    }

    /// Takes the names of one argument, whose items may share one.
    pub(super) fn take<'n>(
        &mut self,
        argument: &str,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<()> {
        let names: BTreeSet<_> = names.into_iter().collect();
        match names.into_iter().find(|&name| !self.0.insert(name.to_owned())) {
            None => Ok(()),
            Some(name) => {
                let name = percent_decode_str(name).decode_utf8_lossy();
                let reason = format!("would send `{name}`, which the request has already");
                Err(Error::invalid_argument(argument, reason))
            }
        }
    }
}

/// The parameters that have a value to send. Only JSON has a way to write null.
pub(super) fn given<'a>(
    binding: &'a HttpBinding,
    arguments: &'a Map<String, Value>,
) -> impl Iterator<Item = (&'a Parameter, &'a Value)> {
    binding.parameters.iter().filter_map(|parameter| {
        let value = arguments.get(parameter.argument())?;
        (!value.is_null() || parameter.style == Style::Json).then_some((parameter, value))
    })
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
        (Value::String(text), _) => long_numbers::digits(value).unwrap_or(text).into(),
        // In a build with `arbitrary_precision`, a program's own number may hold more than a double.
        (_, Some(float)) if value.is_f64() && long_numbers::fits(&value.to_string()) => {
            float.to_string().into()
        }
        _ => json_text::write(value).into(),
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
