//! Tells a GraphQL schema from YAML. Its text stays whole, for the kind that can parse it.

/// The one key of such a document's value.
pub(in crate::source) const SDL: &str = "graphql_sdl";

/// Whether a line at the margin opens a definition. In YAML only keys stand there.
pub(super) fn is_sdl(text: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_code = |line: &&str| !line.trim_start().starts_with('#') && !line.trim().is_empty();
    let mut lines = text.split(['\n', '\r']).filter(is_code).peekable();
    let margin = lines.peek().map_or(0, |line| indent(line));
    lines.any(|line| indent(line) <= margin && opens_definition(line.trim_start()))
}

fn opens_definition(line: &str) -> bool {
    let after_description = (line.strip_prefix('"'))
        .and_then(|rest| rest.trim_start_matches('"').split_once('"'))
        .map_or(line, |(_, rest)| rest.trim_start_matches('"').trim_start());
    let (keyword, rest) = word(after_description.trim_start_matches("extend "));
    match (keyword, word(rest)) {
        ("schema", ("", rest)) => rest.starts_with(['{', '@']),
        ("directive", ("", rest)) => rest.starts_with('@'),
        (_, ("", _)) => false,
        ("type", ("Query", "")) => true,
        ("type" | "interface" | "input" | "enum" | "union", (_, rest)) => {
            rest.starts_with(['{', '@', '=']) || word(rest).0 == "implements"
        }
        ("scalar", (name, rest)) => name.starts_with(char::is_uppercase) && !rest.starts_with(':'),
        _ => false,
    }
}

/// The name that a text starts with, and what follows it.
fn word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    (&text[..end], text[end..].trim_start())
}

#[cfg(test)]
mod tests {
    use super::is_sdl;

    #[test]
    fn a_schema_is_known_however_it_starts_and_yaml_that_quotes_one_is_not() {
        for text in [
            "type Query{a:Int}",
            "schema{query:Q}type Q{a:Int}",
            "# a\n\n    type Query {\n      a: Int\n    }",
            "\"\"\"\nnote: this\n\"\"\"\ntype Query\n{ a: Int }",
            "\"\"\"The root\"\"\" extend type Q implements R { a: Int }",
            "scalar Date type Query { a: Date }",
            "typ Query { a: Int }\renum Color { RED }",
        ] {
            assert!(is_sdl(text), "{text}");
        }
        for text in [
            "openapi: 3.1.0\ninfo:\n  description: |\n    type Query {\n      a: Int\n    }",
            "type: object\nschema: {}\ninput : a\n\"enum\": type A {",
            "schema not found",
            "input required",
        ] {
            assert!(!is_sdl(text), "{text}");
        }
    }
}
