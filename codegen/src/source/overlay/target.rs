//! JSONPath (RFC 9535), within limits, and with the dotted names that overlays are written with.

use std::collections::BTreeSet;

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

const MAX_BYTES: usize = 4096;
/// The JSONPath parser's time grows exponentially with the nesting of brackets.
const MAX_NESTING: usize = 6;
/// Each `..` multiplies the work by the description's depth.
const MAX_DESCENTS: usize = 3;
/// The product of the lengths of lists such as `['get', 'put']`.
const MAX_COMBINATIONS: usize = 1024;

pub(super) struct TargetPath<'a> {
    pub(super) text: &'a str,
    path: JsonPath,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PathStep {
    Key(String),
    Index(usize),
}

impl<'a> TargetPath<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a path is over the limit of {MAX_BYTES} bytes; split the action"));
        }
        let standard = standard(text.trim())
            .map_err(|limit| format!("`{text}` passes the limit of {limit}; split the action"))?;
        let path = JsonPath::parse(&standard)
            .map_err(|cause| format!("`{text}` is not a JSONPath: {}", cause.message()))?;
        Ok(Self { text, path })
    }

    /// Each place once. The last comes first, so that no edit moves a place that is still to come.
    pub(super) fn places(&self, document: &Value) -> Vec<Vec<PathStep>> {
        let step = |element: &PathElement<'_>| match *element {
            PathElement::Name(key) => PathStep::Key(key.to_owned()),
            PathElement::Index(index) => PathStep::Index(index),
        };
        let found = self.path.query_located(document);
        let places: BTreeSet<_> =
            found.locations().map(|at| at.iter().map(step).collect()).collect();
        places.into_iter().rev().collect()
    }

    pub(super) fn only_value<'d>(&self, document: &'d Value) -> Result<&'d Value, String> {
        let text = self.text;
        match self.path.query(document).all()[..] {
            [value] => Ok(value),
            ref all => Err(format!("`{text}` must match one value to copy, not {}", all.len())),
        }
    }
}

/// Rewrites `.x-mcp` and `./pets/{id}` as names in brackets, or gives the limit that is passed.
fn standard(mut rest: &str) -> Result<String, String> {
    let mut out = String::new();
    // For each open bracket or parenthesis, the items that it has so far.
    let (mut open, mut descents, mut combinations) = (Vec::new(), 0, 1);
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '\'' | '"' => length = quoted_length(rest, c),
            '[' | '(' => open.push(1),
            ']' => combinations *= open.pop().unwrap_or(1),
            ')' => drop(open.pop()),
            ',' => open.last_mut().into_iter().for_each(|items| *items += 1),
            '.' => {
                let is_descent = rest.starts_with("..");
                let (dots, after) = rest.split_at(1 + usize::from(is_descent));
                let name = after.split(|c| !is_in_name(c)).next().unwrap_or_default();
                let is_number = !open.is_empty() && name.starts_with(|c: char| c.is_ascii_digit());
                descents += usize::from(is_descent);
                length = dots.len();
                if !name.is_empty() && !is_number {
                    out.extend([if is_descent { dots } else { "" }, "['", name, "']"]);
                    (rest, length) = (&after[name.len()..], 0);
                }
            }
            _ => {}
        }
        out += &rest[..length];
        rest = &rest[length..];
        for (count, limit, what) in [
            (open.len(), MAX_NESTING, "nested brackets"),
            (descents, MAX_DESCENTS, "uses of `..`"),
            (combinations, MAX_COMBINATIONS, "combinations of listed names"),
        ] {
            if count > limit {
                return Err(format!("{limit} {what}"));
            }
        }
    }
    Ok(out)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-/{}$+".contains(c)
}

/// With both quotes, or all of the text if the string never ends.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let end = text.char_indices().skip(1).find(|&(_, c)| {
        let ends = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    end.map_or(text.len(), |(at, _)| at + 1)
}
