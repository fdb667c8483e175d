//! Path values whose slashes are part of the route, such as `shelves/3/books/7`.
//!
//! Each function gives a [shape](mcpgen_catalog::Parameter::shape), or nothing for other values.

/// Of a template's own rule, as in `{name=shelves/*}`.
pub(super) fn of_rule(rule: &str) -> Option<String> {
    joined(rule.split('/').map(|it| (is_word(it) || matches!(it, "*" | "**")).then_some(it)))
}

/// Of a pattern as gRPC gateways write one: `shelves/[^/]+`. Any other pattern with a slash, such
/// as an ARN's, more likely describes one segment in which the slash is escaped.
pub(super) fn of_pattern(pattern: &str) -> Option<String> {
    let pattern = pattern.trim_start_matches('^').trim_end_matches('$').replace("\\/", "/");
    let pattern = pattern.replace("[^/]+", "*").replace("[^/]*", "*");
    let is_choice = |segment: &str| {
        let words = segment.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        words.is_some_and(|words| words.trim_start_matches("?:").split('|').all(is_word))
    };
    let segments = pattern.split('/').map(|segment| match segment {
        ".+" | ".*" => Some("**"),
        _ if segment == "*" || is_choice(segment) => Some("*"),
        _ => is_word(segment).then_some(segment),
    });
    joined(segments).filter(|shape| !shape.starts_with("**"))
}

/// Of a placeholder that starts a path in place of its slash, and so stands for a resource's whole
/// address: `{book_href}` or `{book_href}loans/`. In `{shelf}/books`, the slash was only forgotten.
pub(super) fn of_href(text_after: &str) -> Option<String> {
    (!text_after.starts_with(['/', '.', ':'])).then(|| "**".to_owned())
}

fn joined<'a>(segments: impl Iterator<Item = Option<&'a str>>) -> Option<String> {
    let segments: Vec<_> = segments.collect::<Option<_>>()?;
    (segments.len() > 1).then(|| segments.join("/"))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}
