//! One operation that a description lists more than once.
//!
//! Equal words prove nothing: "Delete a hook" may be said of a user's and of an administrator's. So
//! the routes must agree too, and in doubt both tools are shown.

use std::collections::BTreeSet;

use super::Found;

/// Whether a call to one does what a call to the other does.
pub(super) fn are_twins(a: &Found, b: &Found) -> bool {
    let (Some(first), Some(second)) = (a.route, b.route) else { return false };
    if first.mount != second.mount || a.preface != b.preface || words(a) != words(b) {
        return false;
    }
    let (path_a, path_b) = (segments(first.path), segments(second.path));
    let has_same_result =
        a.result.as_ref().map(|it| it.root()) == b.result.as_ref().map(|it| it.root());
    let is_same_route = match (first.method, second.method) {
        ("GET", "POST") | ("POST", "GET") => first.path == second.path && has_same_result,
        (one, other) if one != other => false,
        _ if path_a == path_b => true,
        _ => {
            let is_moved = is_within(&path_a, &path_b) || is_within(&path_b, &path_a);
            is_moved && has_same_result && stem(a.name) == stem(b.name)
        }
    };
    is_same_route
        && argument_names(a) == argument_names(b)
        && (first.method != second.method || inner_names(a) == inner_names(b))
}

fn words<'t>(tool: &'t Found) -> &'t str {
    tool.description.trim_start_matches("Deprecated. ")
}

/// The words of a path, apart from versions such as `v2` and `v1beta1`.
fn segments(path: &str) -> Vec<&str> {
    let is_version = |word: &str| {
        let Some(number) = word.strip_prefix('v') else { return false };
        number.starts_with(|c: char| c.is_ascii_digit())
            && ["", "alpha", "beta"].contains(&number.trim_matches(|c: char| c.is_ascii_digit()))
    };
    path.split(['/', '.', '-']).filter(|word| !is_version(word)).collect()
}

/// Whether the long path has the words of the short one, in their order.
fn is_within(short: &[&str], long: &[&str]) -> bool {
    let mut long = long.iter();
    short.iter().all(|word| long.any(|other| singular(other) == singular(word)))
}

/// A name without what was added to tell it from its twin's.
fn stem(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').trim_end_matches("_deprecated")
}

/// What a GET takes in its query, a POST takes in its body.
fn argument_names(tool: &Found) -> BTreeSet<String> {
    let arguments = tool.input.as_arguments(tool.options);
    let in_body = arguments.clone().at("body").map(|body| body.names()).unwrap_or_default();
    let beside = arguments.names().into_iter().filter(|&name| name != "body" || in_body.is_empty());
    beside.chain(in_body.iter().copied()).map(|name| singular(name).to_lowercase()).collect()
}

/// The fields of the body's fields. Two versions of a resource often differ only in its `spec`.
fn inner_names(tool: &Found) -> BTreeSet<String> {
    let Ok(body) = tool.input.as_arguments(tool.options).at("body") else { return BTreeSet::new() };
    let fields = body.names().into_iter().filter_map(|name| body.clone().at(name).ok());
    fields.flat_map(|field| field.names()).map(str::to_owned).collect()
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').unwrap_or(word)
}
