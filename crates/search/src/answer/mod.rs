//! What `find_tools` says of the tools that it found, in as few bytes as a right call allows.

mod boilerplate;
mod entry;
#[cfg(test)]
mod tests;
mod twins;

use std::collections::HashSet;

use mcpgen_catalog::Effect;
use mcpgen_schema::{Document, Fitted, ListOptions, Signature, declarations, list_within, size};
use serde_json::{Map, Value, json};

pub use self::boilerplate::Boilerplate;
use self::entry::Entry;

/// How many matches to offer [`Form::matches`] for each that is wanted, since twins take no place.
pub const MATCHES_PER_PLACE: usize = 6;

/// The most that the best match may take, and all matches as TypeScript.
const BEST_BYTES: usize = 4_500;
const TYPESCRIPT_BYTES: usize = 5_000;

/// What the notes and the frame around the tools take at most, apart from the unknown names.
const FRAME_BYTES: usize = 450;
const MAX_NAMES_BYTES: usize = 120;

const HOW_TO_SEE_MORE: &str = "Only the first is detailed. select:NAME gives a tool in full.";
const HOW_TO_SEE_A_PART: &str =
    "Ask for a part: select:NAME with a path such as arguments.body.x or result.x.";

/// A tool, as one caller may use it.
pub struct Found<'a> {
    /// What it is called by.
    pub name: &'a str,
    /// A short name for people.
    pub title: String,
    /// What the backend says of it.
    pub description: String,
    /// What the operator or the tool's author says of it, price included. It is never boilerplate.
    pub preface: String,
    /// What it does to data.
    pub effect: Effect,
    /// Its annotations, as `tools/list` has them.
    pub annotations: Value,
    /// Its arguments, without those that are pinned and those that are the server's own.
    pub input: Document,
    /// The server's own arguments, such as `_fields`, with their schemas.
    pub own_arguments: Map<String, Value>,
    /// What the server's settings change in its arguments.
    pub options: ListOptions,
    /// Its result, without what is masked.
    pub result: Option<Document>,
    /// Present for an HTTP operation in the backend's own words, since only those can be twins.
    pub route: Option<Route<'a>>,
}

/// Where an operation's request goes.
#[derive(Debug, Clone, Copy)]
pub struct Route<'a> {
    /// The mount that it belongs to.
    pub mount: Option<&'a str>,
    /// In capitals.
    pub method: &'a str,
    /// Such as `/repos/{owner}`.
    pub path: &'a str,
}

/// How an answer is written.
#[derive(Clone, Copy)]
pub struct Form<'a> {
    /// The most bytes of an answer, notes included.
    pub budget: usize,
    /// Whether declarations take the place of schemas.
    pub is_typescript: bool,
    /// What is left out of descriptions.
    pub boilerplate: &'a Boilerplate,
}

/// The result of `find_tools`.
#[derive(Debug, Default)]
pub struct Answer {
    /// `tools`, and perhaps `typescript`.
    pub body: Map<String, Value>,
    /// What is left out, and how to get it.
    pub notes: Map<String, Value>,
}

impl Form<'_> {
    /// The first `limit` operations among these tools, which come best first.
    pub fn matches<'a>(self, tools: impl Iterator<Item = Found<'a>>, limit: usize) -> Answer {
        let mut entries: Vec<Entry> = Vec::new();
        for tool in tools {
            match entries.iter().position(|entry| twins::are_twins(&entry.tool, &tool)) {
                Some(first) => entries[first].twins.push(tool.name),
                None if entries.len() < limit => entries.push(Entry::new(tool, self)),
                None => {}
            }
        }
        let mut answer = Answer::default();
        if entries.is_empty() {
            answer.note("advice", "Nothing matches. Try other or fewer words.");
        } else {
            answer.note("abridged", HOW_TO_SEE_MORE);
        }
        let (mut shown, spare) = self.admit(&mut entries, &mut answer);
        if self.is_typescript {
            self.declare(&entries, 1, spare.min(TYPESCRIPT_BYTES), &mut answer);
        } else if let (Some(best), Some(brief)) = (entries.first(), shown.first_mut())
            && let Some(detailed) = best.detailed((spare + size(brief)).min(BEST_BYTES))
        {
            *brief = detailed;
        }
        answer.with_tools(shown)
    }

    /// Tools that were asked for by name, and a sentence for each name that is unknown.
    pub fn selection(self, tools: Vec<Found>, unknown: Vec<String>) -> Answer {
        let mut answer = Answer::default();
        let form = self.after_unknown(unknown, &mut answer);
        let mut entries: Vec<_> = tools.into_iter().map(|tool| Entry::new(tool, form)).collect();
        let (mut shown, mut spare) = form.admit(&mut entries, &mut answer);
        if self.is_typescript {
            // Half of the room is enough for descriptions, which only `select:` gives whole.
            let share = spare / 2 / entries.len().max(1);
            for (entry, shown) in entries.iter().zip(&mut shown) {
                if let Some(described) = entry.described(size(shown) + share) {
                    spare = spare + size(shown) - size(&described);
                    *shown = described;
                }
            }
            form.declare(&entries, entries.len(), spare, &mut answer);
            return answer.with_tools(shown);
        }
        // Small tools first, so that what they leave goes to the large.
        let mut wholes: Vec<_> = entries.iter().map(Entry::whole).enumerate().collect();
        wholes.sort_by_cached_key(|(_, whole)| size(whole));
        let mut abridged = Vec::new();
        for (done, (at, whole)) in wholes.into_iter().enumerate() {
            let room = size(&shown[at]) + spare / (entries.len() - done);
            let fitted = Some(whole).filter(|whole| size(whole) <= room).or_else(|| {
                abridged.push(entries[at].tool.name);
                entries[at].selected(room)
            });
            if let Some(fitted) = fitted {
                spare = spare + size(&shown[at]) - size(&fitted);
                shown[at] = fitted;
            }
        }
        describe_own_arguments_once(&entries, &mut shown);
        if !abridged.is_empty() {
            let names = list_within(abridged, MAX_NAMES_BYTES);
            answer.note("abridged", format!("{names}. {HOW_TO_SEE_A_PART}"));
        }
        answer.with_tools(shown)
    }

    /// What lies at a path such as `arguments.body.spec` or `result.user`. The error is for the
    /// model that gave the path.
    pub fn part(self, tool: &Found, path: &str) -> Result<Answer, String> {
        let (side, rest) = path.split_once('.').unwrap_or((path, ""));
        let part = match (side, &tool.result) {
            ("result", Some(result)) => result.as_result().at(rest),
            ("result", None) => Err(format!("the result of `{}` is not described", tool.name)),
            ("arguments", _) => tool.input.as_arguments(tool.options).at(rest),
            _ => tool.input.as_arguments(tool.options).at(path),
        }?;
        let mut shown = json!({ "name": tool.name, "path": path });
        let room = self.budget.saturating_sub(FRAME_BYTES + size(&shown));
        let too_large = || "that part does not fit the budget; give a longer path".to_owned();
        let mut answer = Answer::default();
        let is_abridged = if self.is_typescript {
            let fitted = declarations(&[Signature::Part(part)], room, &str::to_owned);
            let fitted = fitted.ok_or_else(too_large)?;
            answer.body.insert("typescript".into(), fitted.shown.into());
            fitted.is_abridged
        } else {
            let fitted = part.schema(room, room, &str::to_owned).ok_or_else(too_large)?;
            shown["schema"] = fitted.shown.into();
            fitted.is_abridged
        };
        if is_abridged {
            answer.note("abridged", "A longer path gives more of its part.");
        }
        Ok(answer.with_tools(vec![shown]))
    }

    /// Notes the unknown names in a quarter of the budget, and leaves the rest.
    fn after_unknown(self, mut unknown: Vec<String>, answer: &mut Answer) -> Self {
        if unknown.is_empty() {
            return self;
        }
        let count = unknown.len();
        while size(&unknown) > self.budget / 4 && unknown.pop().is_some() {}
        if unknown.len() < count {
            unknown.push(format!("{} more names are unknown.", count - unknown.len()));
        }
        let budget = self.budget.saturating_sub(size(&unknown));
        answer.note("unknown", unknown);
        Self { budget, ..self }
    }

    /// Keeps as many tools as fit in brief. Gives them so, and the bytes that are left.
    fn admit(self, entries: &mut Vec<Entry>, answer: &mut Answer) -> (Vec<Value>, usize) {
        let mut spare = self.budget.saturating_sub(FRAME_BYTES);
        // Declarations need most of the room.
        let reserve = if self.is_typescript { spare * 2 / 3 } else { 0 };
        let fit = |entry: &Entry| {
            let brief = entry.brief();
            spare = spare.checked_sub(size(&brief) + 1).filter(|&left| left >= reserve)?;
            Some(brief)
        };
        let shown: Vec<_> = entries.iter().map_while(fit).collect();
        if shown.len() < entries.len() {
            let names = entries.drain(shown.len()..).map(|entry| entry.tool.name);
            answer.note("no_room_for", list_within(names, MAX_NAMES_BYTES));
        }
        (shown, spare)
    }

    /// Declares the tools. Those after the first `major` get the room that is left over.
    fn declare(self, entries: &[Entry], major: usize, room: usize, answer: &mut Answer) {
        let signatures =
            entries.iter().enumerate().map(|(at, Entry { tool, .. })| Signature::Function {
                name: tool.name,
                arguments: tool.input.as_arguments(tool.options),
                result: tool.result.as_ref().filter(|_| at < major).map(Document::as_result),
                is_minor: at >= major,
            });
        let (signatures, tidy) =
            (Vec::from_iter(signatures), |text: &str| self.boilerplate.tidy(text));
        match declarations(&signatures, room, &tidy).filter(|_| !entries.is_empty()) {
            Some(Fitted { shown, is_abridged }) => {
                answer.body.insert("typescript".into(), shown.into());
                if is_abridged && !answer.notes.contains_key("abridged") {
                    answer.note("abridged", HOW_TO_SEE_A_PART);
                }
            }
            None if entries.is_empty() => {}
            None => answer.note("abridged", "The declarations do not fit. Ask for fewer tools."),
        }
    }
}

fn describe_own_arguments_once(entries: &[Entry], shown: &mut [Value]) {
    let mut described = HashSet::new();
    for (entry, shown) in entries.iter().zip(shown) {
        for name in entry.tool.own_arguments.keys() {
            let schema = shown.pointer_mut(&format!("/inputSchema/properties/{name}"));
            if let Some(Value::Object(schema)) = schema
                && !described.insert(name)
            {
                schema.shift_remove("description");
            }
        }
    }
}

impl Answer {
    fn note(&mut self, key: &str, note: impl Into<Value>) {
        self.notes.insert(key.to_owned(), note.into());
    }

    fn with_tools(mut self, tools: Vec<Value>) -> Self {
        self.body.shift_insert(0, "tools".into(), tools.into());
        self
    }
}
