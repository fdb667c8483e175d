//! What the common clients are known to refuse or cut. `docs/guides/clients.md` says how it is known.

use std::fmt;

use clap::ValueEnum;
use mcpgen_runtime::Listing;
use mcpgen_runtime::internal::size_in_codex;
use serde_json::{Map, Value};

const MAX_NAMED: usize = 3;
const MAX_KEY_CHARS: usize = 64;
/// Where Codex cuts a result for a model that it does not know.
const CODEX_FALLBACK_CHARS: usize = 12_000;

/// An MCP client.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Client {
    /// Claude Code
    ClaudeCode,
    /// Claude Desktop
    ClaudeDesktop,
    /// Cursor
    Cursor,
    /// Visual Studio Code
    Vscode,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
}

/// What a server shows its clients.
pub(super) struct ListedTools<'a> {
    pub server: &'a str,
    pub tools: &'a [Listing],
    /// The characters of the largest result.
    pub result_chars: usize,
}

enum ClientLimit {
    /// The most characters in a tool's name, and how many of them the client's prefix takes.
    Name(usize, usize),
    Tools(usize),
    /// The most bytes in a schema, and how the client counts them.
    SchemaBytes(usize, fn(&Map<String, Value>) -> usize),
    ResultChars(usize),
    PlainKeys,
    PlainRoot,
    ArrayItems,
}

impl Client {
    /// The client's limits for a server whose name has this length, each with what the client does
    /// past it. Only `refuses` loses tools.
    fn limits(self, server: usize) -> Vec<(ClientLimit, &'static str)> {
        use ClientLimit::*;
        match self {
            Self::ClaudeCode => vec![
                (Name(128, "mcp____".len() + server), "refuses"),
                (PlainKeys, "refuses"),
                (PlainRoot, "refuses"),
                (ResultChars(50_000), "moves to a file"),
            ],
            Self::ClaudeDesktop => vec![
                (PlainKeys, "refuses"),
                (PlainRoot, "refuses"),
                (SchemaBytes(16_384, size), "refuses"),
                (Tools(256), "refuses"),
                (ResultChars(150_000), "cuts"),
            ],
            Self::Cursor => vec![(Name(60, server), "refuses")],
            Self::Vscode => vec![
                (Name(64, ("mcp__".len() + server).min(18)), "shortens"),
                (ArrayItems, "refuses"),
                (PlainRoot, "simplifies"),
                (Tools(128), "groups"),
            ],
            Self::Codex => vec![
                (Name(128, "mcp____".len() + server), "shortens"),
                (PlainRoot, "refuses"),
                (SchemaBytes(5_000, size_in_codex), "simplifies"),
                (ResultChars(40_000), "cuts"),
            ],
            Self::Gemini => vec![
                (Name(63, "mcp__".len() + server), "shortens"),
                (ArrayItems, "refuses"),
                (Tools(512), "refuses"),
                (ResultChars(40_000), "cuts"),
            ],
        }
    }

    /// For each limit that is passed: what the client does, and to what.
    pub(super) fn review(self, listed: &ListedTools<'_>) -> Vec<(&'static str, String)> {
        let limits = self.limits(listed.server.len()).into_iter();
        limits.filter_map(|(limit, verb)| Some((verb, limit.exceeded_by(listed)?))).collect()
    }

    /// What may be cut by a choice in the client, which no server can see.
    pub(super) fn caveat(self, listed: &ListedTools<'_>) -> Option<String> {
        let is_past = listed.result_chars > CODEX_FALLBACK_CHARS;
        (self == Self::Codex && is_past).then(|| {
            format!(
                "with a model that it does not know, cuts results over {CODEX_FALLBACK_CHARS} \
                 characters; then set tool_output_token_limit = 10000 in its config.toml"
            )
        })
    }
}

impl ClientLimit {
    /// What is past the limit, if anything, and what to do about it.
    fn exceeded_by(&self, listed: &ListedTools<'_>) -> Option<String> {
        let tools = |what: &str, advice: &str, is_past: &dyn Fn(&Listing) -> bool| {
            let names = listed.tools.iter().filter(|tool| is_past(tool)).map(Listing::name);
            Some(format!("{what} ({}); {advice}", some_of(&names.collect::<Vec<_>>())?))
        };
        const RESHAPE: &str = "change the schema, or use --tools search";
        match *self {
            Self::Name(limit, prefix) => {
                let room = limit.saturating_sub(prefix);
                let advice = "rename them under [tools], or give the server a shorter name";
                tools(&format!("names over {room} characters"), advice, &|it| {
                    it.name().len() > room
                })
            }
            Self::Tools(limit) => (listed.tools.len() > limit)
                .then(|| format!("a list of over {limit} tools; use --tools search or --include")),
            Self::SchemaBytes(limit, size) => {
                tools(&format!("schemas over {limit} bytes"), RESHAPE, &|it| {
                    size(it.input_schema()) > limit
                })
            }
            Self::ResultChars(limit) => (listed.result_chars > limit)
                .then(|| format!("results over {limit} characters; lower max_result_chars")),
            Self::PlainKeys => tools("unusual names of arguments", RESHAPE, &|it| {
                let arguments = it.input_schema().get("properties").and_then(Value::as_object);
                arguments.is_some_and(|arguments| !arguments.keys().all(|key| is_plain(key)))
            }),
            Self::PlainRoot => tools("alternatives at the top of a schema", RESHAPE, &|it| {
                ["oneOf", "anyOf", "allOf"].iter().any(|key| it.input_schema().contains_key(*key))
            }),
            Self::ArrayItems => {
                tools("arrays without `items`", RESHAPE, &|it| has_bare_array(it.input_schema()))
            }
        }
    }
}

fn size(schema: &Map<String, Value>) -> usize {
    serde_json::to_vec(schema).map_or(0, |text| text.len())
}

fn some_of(names: &[&str]) -> Option<String> {
    let (named, rest) = names.split_at(names.len().min(MAX_NAMED));
    let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!named.is_empty()).then(|| named.join(", ") + &rest)
}

fn is_plain(key: &str) -> bool {
    (1..=MAX_KEY_CHARS).contains(&key.len())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn has_bare_array(schema: &Map<String, Value>) -> bool {
    let list = |key| schema.get(key).and_then(Value::as_array).into_iter().flatten();
    let is_array = schema.get("type").into_iter().chain(list("type")).any(|kind| kind == "array");
    let properties = schema.get("properties").and_then(Value::as_object).into_iter();
    let inner = (properties.flat_map(Map::values))
        .chain(["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key)))
        .chain(["anyOf", "oneOf", "allOf", "prefixItems"].into_iter().flat_map(list));
    (is_array && !schema.contains_key("items"))
        || inner.filter_map(Value::as_object).any(has_bare_array)
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}
