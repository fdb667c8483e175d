//! `find_tools` and `call_tool`, which stand in for a list that is too long for a model.

use std::sync::{Arc, OnceLock};

use mcpgen_catalog::Effect;
use serde::Deserialize;
use serde_json::{Value, json};

use super::delivery::Audience;
use super::entry::Entry;
use super::registry::Registry;
use super::rules::ToolMode;
use super::{Listing, Server};
use crate::output::Payload;
use crate::rank::{self, Candidate, Index};
use crate::tool::{Arguments, Dynamic, Kind, Written};
use crate::{Caller, Content, Context, Error, Output, Result};

/// The most tools that every common client takes.
const MAX_LISTED_TOOLS: usize = 128;
/// About 50,000 tokens.
const MAX_LISTED_BYTES: usize = 200_000;
const MAX_AREAS_BYTES: usize = 900;

const FIND_TOOLS: &str = "find_tools";
const CALL_TOOL: &str = "call_tool";

/// What is worked out once for a registry.
#[derive(Default)]
pub(super) struct Cache {
    is_too_long: OnceLock<bool>,
    index: OnceLock<(Index, Vec<Arc<Entry>>)>,
}

pub(super) fn tools() -> [Box<Written>; 2] {
    let find = Dynamic::new(
        FIND_TOOLS,
        Effect::Read,
        "Finds this server's tools, and gives their arguments. Search with a few keywords; +word \
         requires that word in the name. select:a,b fetches exact names, with their full schemas. \
         Then run them with call_tool.",
        json!({"type": "object", "required": ["query"], "properties": {
            "query": {"type": "string", "minLength": 1, "maxLength": 500},
            "max_results": {"type": "integer", "minimum": 1, "maximum": 20, "default": 5},
        }}),
    );
    let call = Dynamic::new(
        CALL_TOOL,
        Effect::Read,
        "Runs tools that find_tools returned. The calls run at the same time, so they must not \
         depend on each other. Results come in order, and one failure does not fail the rest.",
        json!({"type": "object", "required": ["calls"], "properties": {"calls": {
            "type": "array", "minItems": 1, "maxItems": 10,
            "items": {"type": "object", "required": ["tool"], "additionalProperties": false, "properties": {
                "tool": {"type": "string"},
                "arguments": {"type": "object"},
                "approval": {"type": "string", "description": "The id, once a person allowed it."},
            }},
        }}}),
    );
    [
        find.plumbing().written(|cx, arguments| async move { find_tools(&cx, &arguments) }),
        call.plumbing().written(call_tool),
    ]
}

impl Server {
    /// Whether clients get `find_tools` and `call_tool` in place of the list.
    pub(super) fn is_searched(&self, registry: &Registry) -> bool {
        match self.0.curation.rules.mode {
            ToolMode::All => false,
            ToolMode::Search => true,
            ToolMode::Auto => *registry.cache.is_too_long.get_or_init(|| {
                let anyone = Caller::default();
                let bytes = |entry: &Arc<Entry>| {
                    serde_json::to_vec(&self.listing(entry)).map_or(0, |listed| listed.len())
                };
                self.usable(registry, &anyone).count() > MAX_LISTED_TOOLS
                    || self.usable(registry, &anyone).map(bytes).sum::<usize>() > MAX_LISTED_BYTES
            }),
        }
    }

    /// The two tools as this caller sees them: with the areas that it may use, and their hints.
    pub(super) fn search_listings(&self, registry: &Registry, caller: &Caller) -> [Listing; 2] {
        let [mut find, mut call] = self.0.search.each_ref().map(|entry| self.listing(entry));
        let found = || self.usable(registry, caller).filter(|entry| entry.kind() != Kind::Plumbing);
        let areas = rank::areas(found().map(|entry| candidate(entry)), MAX_AREAS_BYTES);
        find.description += &format!("\n\nThere are {} tools. Areas: {areas}", found().count());
        call.set_effect(found().map(|entry| entry.effect).max().unwrap_or(Effect::Read));
        [find, call]
    }
}

fn candidate(entry: &Entry) -> Candidate<'_> {
    let subject = entry.subject();
    let (title, description) = entry.texts();
    let (tags, method, path) = (subject.tags, subject.method, subject.path);
    Candidate { name: &entry.name, title, description, tags, method, path, effect: entry.effect }
}

fn find_tools(cx: &Context, arguments: &Arguments) -> Result<Output> {
    let (server, caller) = (cx.server()?, cx.caller());
    let registry = server.registry();
    let query = arguments.get("query").and_then(Value::as_str).unwrap_or_default().trim();
    if let Some(names) = query.strip_prefix("select:") {
        return select(server, &registry, names, caller);
    }
    let limit = arguments.get("max_results").and_then(Value::as_u64).unwrap_or(5) as usize;
    let (index, entries) = registry.cache.index.get_or_init(|| {
        let entries: Vec<_> = registry.served().cloned().collect();
        (Index::new(entries.iter().map(|entry| candidate(entry))), entries)
    });
    let admit = |at: usize| server.refusal(&entries[at], caller).is_none();
    let found = index.search(query, limit, &admit).into_iter();
    let tools: Vec<_> = found.map(|at| server.listing(&entries[at])).collect();
    let output = Output::json(&json!({ "tools": tools }))?;
    Ok(match tools.is_empty() {
        true => output.with_note("advice", "Nothing matches. Try other or fewer words."),
        false => output,
    })
}

fn select(server: &Server, registry: &Registry, names: &str, caller: &Caller) -> Result<Output> {
    let (mut tools, mut unknown) = (Vec::<Listing>::new(), Vec::new());
    for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
        match registry.get(name).filter(|entry| server.refusal(entry, caller).is_none()) {
            Some(entry) if tools.iter().any(|tool| tool.name == entry.name) => {}
            Some(entry) => tools.push(server.unabridged_listing(entry)),
            None => unknown.push(server.unknown(name, caller).to_string()),
        }
    }
    let output = Output::json(&json!({ "tools": tools }))?;
    Ok(if unknown.is_empty() { output } else { output.with_note("unknown", unknown) })
}

#[derive(Deserialize)]
struct Request {
    tool: String,
    #[serde(default)]
    arguments: Arguments,
    approval: Option<String>,
}

async fn call_tool(cx: Context, mut arguments: Arguments) -> Result<Output> {
    let requests: Vec<Request> = serde_json::from_value(arguments["calls"].take())?;
    let (audience, is_alone) = (Audience::Model { share: requests.len() }, requests.len() == 1);
    // Spawned, so that each call ends through its own pipeline even if this one is dropped.
    let start = |Request { tool, mut arguments, approval }| {
        let name = cx.server().ok().and_then(|server| approval_argument(server, &tool));
        arguments.extend(name.zip(approval.map(Value::from)));
        let call = cx.call(&tool, arguments.into()).for_audience(audience);
        (Value::from(tool), tokio::spawn(call.into_future()))
    };
    let running: Vec<_> = requests.into_iter().map(start).collect();

    let (mut results, mut attachments) = (Vec::new(), Vec::new());
    for (tool, call) in running {
        results.push(match call.await.unwrap_or_else(|_| Err(Error::panicked())) {
            Ok(output) => {
                format!(r#"{{"tool":{tool},"result":{}}}"#, embed(output, &mut attachments))
            }
            // A client that pays by itself looks for the demand in the whole result.
            Err(error) if is_alone && error.demand().is_some() => return Err(error),
            Err(error) => json!({ "tool": tool, "error": error }).to_string(),
        });
    }
    let results = Payload::Json(format!(r#"{{"results":[{}]}}"#, results.join(",")));
    Ok(Output { attachments, ..results.into() })
}

fn approval_argument(server: &Server, tool: &str) -> Option<String> {
    server.registry().get(tool)?.plan().ok()?.own.approval.clone()
}

/// A result as JSON. Bytes would be noise there, so they follow as content of their own.
fn embed(mut output: Output, attachments: &mut Vec<Content>) -> String {
    output.drop_repeats();
    let mut pieces = std::mem::take(&mut output.attachments);
    if let Payload::Content(content) = &mut output.payload {
        pieces.splice(..0, std::mem::take(content));
        let describe = |piece: Content| match piece.as_text() {
            Some(text) => json!({ "type": "text", "text": text }),
            None => {
                let mention =
                    json!({ "mimeType": piece.media_type(), "attachment": attachments.len() + 1 });
                attachments.push(piece);
                mention
            }
        };
        let content: Vec<_> = pieces.drain(..).map(describe).collect();
        output.payload = Payload::Json(json!({ "content": content }).to_string());
    }
    attachments.append(&mut pieces);
    output.into_object().unwrap_or_default()
}
