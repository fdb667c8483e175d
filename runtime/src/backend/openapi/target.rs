//! The URL of a request.

use mcpgen_catalog::{HttpBinding, Location, Parameter, Style};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};
use url::Url;

use super::given;
use super::names::Names;
use super::style::{self, Escape, Writer};
use crate::{Error, Result};

/// URL parsers drop tabs and line breaks, and read a backslash as a slash.
const LITERAL: &AsciiSet = &CONTROLS.add(b'\\');

/// A piece of a path template.
enum Token<'a> {
    Literal(&'a str),
    Placeholder(&'a Parameter),
}

pub(super) fn url(
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
    mut url: Url,
) -> Result<Url> {
    let template = binding.path.split('#').next().unwrap_or_default();
    let (path, fixed_query) = template.split_once('?').unwrap_or((template, ""));

    let mut full_path = url.path().trim_end_matches('/').to_owned();
    for segment in path.strip_prefix('/').unwrap_or(path).split('/') {
        // The URL parser would keep a segment before `..` that looks like a drive, such as `c:`.
        if percent_decode_str(segment).eq(*b"..") {
            full_path.truncate(full_path.rfind('/').unwrap_or(0));
            continue;
        }
        full_path.push('/');
        push_segment(&mut full_path, segment, binding, arguments)?;
    }
    url.set_path(&full_path);

    let mut query = url.query().unwrap_or_default().to_owned();
    if !query.is_empty() && !fixed_query.is_empty() {
        query.push('&');
    }
    for token in tokens(fixed_query, binding) {
        match token {
            Token::Literal(text) => query += text,
            Token::Placeholder(parameter) => {
                query += &fill(parameter, arguments, Escape::Component)?
            }
        }
    }
    push_parameters(&mut query, binding, arguments)?;
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    Ok(url)
}

fn push_segment(
    path: &mut String,
    template: &str,
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
) -> Result<()> {
    let (start, mut filled) = (path.len(), None);
    for token in tokens(template, binding) {
        match token {
            Token::Literal(text) => path.extend(utf8_percent_encode(text, LITERAL)),
            Token::Placeholder(parameter) => {
                let escape = if parameter.allow_reserved {
                    Escape::ReservedInPath
                } else {
                    Escape::Component
                };
                let mut text = fill(parameter, arguments, escape)?;
                if parameter.greedy {
                    text = text.trim_start_matches("%2F").replace("%2F", "/");
                }
                if text.is_empty() {
                    return Err(Error::invalid_argument(
                        parameter.argument(),
                        "must not be empty, since it is part of the path",
                    ));
                }
                *path += &text;
                filled = Some(parameter);
            }
        }
    }
    match filled {
        Some(parameter) if climbs(&path[start..]) => Err(Error::invalid_argument(
            parameter.argument(),
            "must not be `.` or `..`, alone or between slashes, since that names another route",
        )),
        _ => Ok(()),
    }
}

/// Slashes in a value are escaped, but gateways such as nginx decode them and then resolve dots.
fn climbs(segment: &str) -> bool {
    let decoded = percent_decode_str(segment).decode_utf8_lossy();
    decoded.split(['/', '\\']).any(|piece| matches!(piece.split(';').next(), Some("." | "..")))
}

fn fill(parameter: &Parameter, arguments: &Map<String, Value>, escape: Escape) -> Result<String> {
    match arguments.get(parameter.argument()).filter(|value| !value.is_null()) {
        Some(value) => Ok(Writer::new(parameter, escape).text(value)),
        None => Err(Error::invalid_argument(
            parameter.argument(),
            "is required, since it is part of the path",
        )),
    }
}

/// Braces that name no path parameter are literal.
fn tokens<'a>(mut rest: &'a str, binding: &'a HttpBinding) -> impl Iterator<Item = Token<'a>> {
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let placeholder = rest.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        if let Some((name, after)) = placeholder
            && let Some(parameter) =
                binding.parameters.iter().find(|p| p.location == Location::Path && p.name == name)
        {
            rest = after;
            return Some(Token::Placeholder(parameter));
        }
        let skip = first.len_utf8();
        let literal;
        (literal, rest) = rest.split_at(rest[skip..].find('{').map_or(rest.len(), |at| skip + at));
        Some(Token::Literal(literal))
    })
}

fn push_parameters(
    query: &mut String,
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
) -> Result<()> {
    let mut names = Names::default();
    for (parameter, value) in given(binding, arguments) {
        let escape =
            if parameter.allow_reserved { Escape::ReservedInQuery } else { Escape::Component };
        let writer = Writer::new(parameter, escape);
        match (parameter.location, value) {
            (Location::Query, _) => {
                style::append(query, names.spell(parameter.argument(), &writer, value)?);
            }
            (Location::QueryString, Value::Object(members)) if parameter.style != Style::Json => {
                for (name, member) in members {
                    let pairs = Writer { name, ..writer }.field_pairs(member);
                    names.take(parameter.argument(), pairs.iter().map(|(name, _)| &**name))?;
                    style::append(query, pairs);
                }
            }
            (Location::QueryString, _) => {
                query.extend([if query.is_empty() { "" } else { "&" }, &writer.text(value)]);
            }
            _ => {}
        }
    }
    Ok(())
}
