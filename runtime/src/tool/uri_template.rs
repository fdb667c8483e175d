//! The URI of a resource, in which `{name}` stands for one segment and `{+name}` for any text.

use percent_encoding::percent_decode_str;

use crate::context::Arguments;

/// What the URIs of mounted servers' resources start with, and no others may.
const MOUNTED: &str = "mount+";

/// What goes before the URIs of one mount. It lengthens their scheme, which cannot hold a `_`.
pub fn mounted_uri_prefix(mount: &str) -> String {
    format!("{MOUNTED}{}+", mount.replace('_', "-"))
}

/// Why this cannot be a template. It is `const`, so that one can be checked while compiling.
pub(crate) const fn fault(template: &str) -> Option<&'static str> {
    let mut rest = template.as_bytes();
    if let [b'm', b'o', b'u', b'n', b't', b'+', ..] = rest {
        return Some("URIs that start with `mount+` are those of mounted servers");
    }
    while let [b'a'..=b'z' | b'0'..=b'9' | b'+' | b'-' | b'.', tail @ ..] = rest {
        rest = tail;
    }
    if !matches!((template.as_bytes(), rest), ([b'a'..=b'z', ..], [b':', ..])) {
        return Some("a URI starts with a scheme in lower case, as `team://readme` does");
    }
    loop {
        rest = match rest {
            [] => return None,
            [b'{', b'+', name @ ..] | [b'{', name @ ..] => {
                let mut tail = name;
                while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_', more @ ..] = tail {
                    tail = more;
                }
                match tail {
                    [b'}', b'{', ..] => return Some("two variables need some text between them"),
                    [b'}', more @ ..] if tail.len() < name.len() => more,
                    _ => return Some("a variable is `{name}`, or `{+name}` if it may hold a `/`"),
                }
            }
            [b'}', ..] => return Some("a `}` has no `{`"),
            [b'!'..=b'~', tail @ ..] => tail,
            _ => return Some("percent-encode spaces, and characters that are not ASCII"),
        };
    }
}

/// A variable, and the text that follows it.
struct Part<'a> {
    name: &'a str,
    spans_segments: bool,
    then: &'a str,
}

fn parts(template: &str) -> impl Iterator<Item = Part<'_>> {
    template.split('{').skip(1).filter_map(|part| {
        let (name, then) = part.split_once('}')?;
        let spans_segments = name.starts_with('+');
        Some(Part { name: name.trim_start_matches('+'), spans_segments, then })
    })
}

pub(crate) fn variables(template: &str) -> impl Iterator<Item = &str> {
    parts(template).map(|part| part.name)
}

/// The template without the names of its variables. Two with one outline match the same URIs.
pub(crate) fn outline(template: &str) -> Vec<&str> {
    template.split('{').take(1).chain(parts(template).map(|part| part.then)).collect()
}

/// The value of each variable, if the URI fits. Nothing is tried twice, so the time is linear.
pub(crate) fn read(template: &str, uri: &str) -> Option<Arguments> {
    let mut rest = uri.strip_prefix(template.split('{').next()?)?;
    let (mut parts, mut values) = (parts(template).peekable(), Arguments::new());
    while let Some(Part { name, spans_segments, then }) = parts.next() {
        let value;
        (value, rest) = match parts.peek() {
            Some(_) => rest.split_once(then)?,
            None => (rest.strip_suffix(then)?, ""),
        };
        if value.is_empty() || (!spans_segments && value.contains(['/', '?', '#'])) {
            return None;
        }
        values.insert(name.to_owned(), percent_decode_str(value).decode_utf8().ok()?.into());
    }
    rest.is_empty().then_some(values)
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn what_a_client_fills_in_is_read_back() {
        let (mut rng, alphabet) =
            (fastrand::Rng::with_seed(4), Vec::from_iter("a/.%?#{ é+".chars()));
        for _ in 0..500 {
            let mut text =
                || String::from_iter((0..rng.usize(1..9)).flat_map(|_| rng.choice(&alphabet)));
            let (a, b) = (text(), text());
            let [x, y] = [&a, &b].map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC));
            let read = read("t://r/{a}/{+b}.json", &format!("t://r/{x}/{y}.json"));
            assert_eq!(read.map(Value::from), Some(json!({"a": a, "b": b})));
        }
    }

    #[test]
    fn a_uri_must_fit_whole() {
        for uri in ["t://a/b/x", "t:///x", "t://a/x/", "t://a?b/x", "t://%ff/x", "u://a/x", "t://a"]
        {
            assert_eq!(read("t://{a}/x", uri), None, "{uri}");
        }
        assert_eq!(read("t://x", "t://xy"), None);
        assert_eq!(read("t://{+a}/x", "t://a/x/x").unwrap()["a"], "a/x");
    }

    #[test]
    fn only_what_can_be_read_is_a_template() {
        for good in ["t:x", "git+ssh://{a}/{+b}", "t://x?q={q}"] {
            assert_eq!(fault(good), None, "{good}");
        }
        let bad =
            ["", "x", "{a}:", "t:{", "t:{}", "t:}", "t:{a}{b}", "t:{?q}", "t: ", "mount+a+t:x"];
        assert_eq!(bad.into_iter().find(|it| fault(it).is_none()), None);
    }
}
