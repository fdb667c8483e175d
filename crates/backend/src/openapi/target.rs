//! The URL of a request.

use std::borrow::Cow;

use mcpgen_catalog::{HttpBinding, Location, Parameter, Style};
use mcpgen_core::{Error, Result};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};
use url::Url;

use super::shape;
use super::style::{self, Escape, Pair, StyleWriter, UsedNames, given};

/// URL parsers drop tabs and line breaks, and read a backslash as a slash.
const LITERAL: &AsciiSet = &CONTROLS.add(b'\\');

pub(super) fn url(
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
    mut url: Url,
) -> Result<Url> {
    url.set_path(&path(binding, arguments, url.path())?);

    let (_, fixed_query) = split(binding);
    let mut query = url.query().unwrap_or_default().to_owned();
    if !query.is_empty() && !fixed_query.is_empty() {
        query.push('&');
    }
    for (literal, placeholder) in pieces(fixed_query, binding) {
        query += literal;
        if let Some(parameter) = placeholder {
            query += &fill(parameter, arguments, Escape::Component)?;
        }
    }
    let mut query = Query { fixed: query, given: String::new() };
    push_parameters(&mut query, binding, arguments)?;
    let query = query.into_text();
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    Ok(url)
}

/// The escaped path, after that of the base URL.
pub(super) fn path(
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
    base: &str,
) -> Result<String> {
    let (template, _) = split(binding);
    let mut path = String::with_capacity(base.len() + 2 * template.len());
    path += base.trim_end_matches('/');
    for segment in template.strip_prefix('/').unwrap_or(template).split('/') {
        // The URL parser would keep a segment before `..` that looks like a drive, such as `c:`.
        if percent_decode_str(segment).eq(*b"..") {
            path.truncate(path.rfind('/').unwrap_or(0));
            continue;
        }
        path.push('/');
        push_segment(&mut path, segment, binding, arguments)?;
    }
    Ok(path)
}

/// The template's path and its fixed query.
fn split(binding: &HttpBinding) -> (&str, &str) {
    let template = binding.path.split('#').next().unwrap_or_default();
    template.split_once('?').unwrap_or((template, ""))
}

fn push_segment(
    path: &mut String,
    template: &str,
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
) -> Result<()> {
    let has_odd_quotes = |text: &str| text.bytes().filter(|&byte| byte == b'\'').count() % 2 == 1;
    let (start, mut filled, mut is_quoted) = (path.len(), None, false);
    for (literal, placeholder) in pieces(template, binding) {
        path.extend(utf8_percent_encode(literal, LITERAL));
        let Some(parameter) = placeholder else { continue };
        is_quoted ^= has_odd_quotes(literal) && !has_odd_quotes(template);
        let text = path_value(parameter, arguments)?;
        // OData quotes a key, as in `People('{name}')`. A single apostrophe would end it.
        *path += &if is_quoted { text.replace("%27", "%27%27") } else { text };
        filled = Some(parameter);
    }
    match filled {
        Some(parameter) if has_dot_segment(&path[start..]) => Err(Error::invalid_argument(
            parameter.argument(),
            "must not be `.` or `..`, alone or between slashes, since that names another route",
        )),
        _ => Ok(()),
    }
}

fn path_value(parameter: &Parameter, arguments: &Map<String, Value>) -> Result<String> {
    let escape = match parameter {
        // A bare `:` after a resource's name would choose a method, as in `books/7:delete`.
        Parameter { shape: Some(_), .. } | Parameter { allow_reserved: false, .. } => {
            Escape::Component
        }
        Parameter { greedy: true, .. } => Escape::ReservedInSegments,
        _ => Escape::ReservedInPath,
    };
    let mut text = fill(parameter, arguments, escape)?;
    if parameter.greedy || parameter.shape.is_some() {
        text = text.trim_start_matches("%2F").replace("%2F", "/");
    }
    if text.is_empty() {
        let reason = "must not be empty, since it is part of the path";
        return Err(Error::invalid_argument(parameter.argument(), reason));
    }
    parameter.shape.as_ref().map_or(Ok(()), |shape| shape::check(parameter, shape, &text))?;
    Ok(text)
}

/// Whether `.` or `..` stands alone or between slashes. Slashes in a value are escaped, but
/// gateways such as nginx decode them and then resolve the dots.
fn has_dot_segment(segment: &str) -> bool {
    let decoded = Cow::from(percent_decode_str(segment));
    let is_dots = |part: &[u8]| {
        matches!(part, [b'.'] | [b'.', b'.'] | [b'.', b';', ..] | [b'.', b'.', b';', ..])
    };
    decoded.split(|byte| matches!(byte, b'/' | b'\\')).any(is_dots)
}

fn fill(parameter: &Parameter, arguments: &Map<String, Value>, escape: Escape) -> Result<String> {
    let argument = parameter.argument();
    match arguments.get(argument).filter(|value| !value.is_null()) {
        Some(value) => Ok(StyleWriter::new(parameter, escape).text(value)),
        None => Err(Error::invalid_argument(argument, "is required, since it is part of the path")),
    }
}

/// Splits a template into literal texts, each with the path parameter that follows it, if one does.
/// Braces that name no path parameter are literal.
fn pieces<'a>(
    template: &'a str,
    binding: &'a HttpBinding,
) -> impl Iterator<Item = (&'a str, Option<&'a Parameter>)> {
    template.split_inclusive('}').map(move |piece| {
        let placeholder = piece.match_indices('{').find_map(|(at, _)| {
            let name = piece[at + 1..].strip_suffix('}')?;
            let is_named = |it: &&Parameter| it.location == Location::Path && it.name == name;
            Some((&piece[..at], Some(binding.parameters.iter().find(is_named)?)))
        });
        placeholder.unwrap_or((piece, None))
    })
}

/// A query in which no argument repeats a name that the route or the base URL has.
struct Query {
    fixed: String,
    given: String,
}

impl Query {
    /// An argument may agree with a fixed value, fill an empty one, or add items to it.
    fn add(&mut self, argument: &str, value: &Value, pairs: Vec<Pair>) -> Result<()> {
        let is_same = |a: &str, b: &str| percent_decode_str(a).eq(percent_decode_str(b));
        fn parts(pair: &str) -> (&str, &str) {
            pair.split_once('=').unwrap_or((pair, ""))
        }
        for (name, text) in pairs {
            let namesakes = || {
                let pairs = self.fixed.split_terminator('&').map(parts);
                pairs.filter(|(fixed, _)| is_same(fixed, &name)).map(|(_, fixed)| fixed)
            };
            if namesakes().any(|fixed| is_same(&fixed.replace('+', " "), &text)) {
                continue;
            }
            if namesakes().any(|fixed| !fixed.is_empty()) && !value.is_array() {
                let name = percent_decode_str(&name).decode_utf8_lossy();
                let reason = format!("would change `{name}`, which the tool's address fixes");
                return Err(Error::invalid_argument(argument, reason));
            }
            if namesakes().any(str::is_empty) {
                let others = self.fixed.split('&').filter(|it| !is_same(parts(it).0, &name));
                self.fixed = Vec::from_iter(others).join("&");
            }
            style::append(&mut self.given, [(name, text)]);
        }
        Ok(())
    }

    fn into_text(self) -> String {
        match (self.fixed.is_empty(), self.given.is_empty()) {
            (true, _) => self.given,
            (_, true) => self.fixed,
            _ => self.fixed + "&" + &self.given,
        }
    }
}

fn push_parameters(
    query: &mut Query,
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
) -> Result<()> {
    let mut names = UsedNames::default();
    for (parameter, value) in given(binding, arguments) {
        let escape =
            if parameter.allow_reserved { Escape::ReservedInQuery } else { Escape::Component };
        let writer = StyleWriter::new(parameter, escape);
        match (parameter.location, value) {
            (Location::Query, _) => {
                let pairs = names.spell(parameter.argument(), &writer, value)?;
                query.add(parameter.argument(), value, pairs)?;
            }
            (Location::QueryString, Value::Object(members)) if parameter.style != Style::Json => {
                for (name, member) in members {
                    let pairs = StyleWriter { name, ..writer }.field_pairs(member);
                    names.take(parameter.argument(), pairs.iter().map(|(name, _)| &**name))?;
                    query.add(parameter.argument(), value, pairs)?;
                }
            }
            (Location::QueryString, _) => {
                let separator = if query.given.is_empty() { "" } else { "&" };
                query.given.extend([separator, &writer.text(value)]);
            }
            _ => {}
        }
    }
    Ok(())
}
