//! What a reply's body says around its items.

use super::fold;
use crate::shape::scan;

/// Objects that hold facts about the page, and not data. Names are as [`fold`] writes them.
const HOLDERS: &[&str] = &[
    "meta",
    "metadata",
    "responsemetadata",
    "pagination",
    "paging",
    "pageinfo",
    "page",
    "pages",
    "links",
    "cursor",
    "cursors",
    "next",
    "nextpage",
    "info",
    "result",
    "response",
    "data",
];

/// Of several lists, the one with such a name holds the items.
const LISTS: &[&str] =
    &["data", "items", "results", "value", "values", "records", "hits", "content"];

/// Lists that stand beside the items.
const SIDE_LISTS: &[&str] = &["errors", "warnings", "links", "included", "schemas"];

/// An object with more members than this is data.
const MAX_MEMBERS: usize = 64;
const MAX_DEPTH: usize = 3;
const MAX_FACT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Envelope<'j> {
    /// Values that are not containers, by folded name. Those in a `next` have that as a prefix.
    facts: Vec<(String, &'j str)>,
    lists: Vec<List<'j>>,
}

#[derive(Clone)]
pub(super) struct List<'j> {
    /// Dotted; empty for a reply that is an array.
    pub path: String,
    pub json: &'j str,
    depth: usize,
}

impl<'j> Envelope<'j> {
    pub(super) fn read(json: &'j str) -> Self {
        let mut envelope = Self::default();
        if json.starts_with('[') {
            envelope.lists.push(List { path: String::new(), json, depth: 0 });
        }
        envelope.visit(json, "", Some(""), 0);
        envelope
    }

    /// `prefix` is absent in an object that holds no facts.
    fn visit(&mut self, json: &'j str, path: &str, prefix: Option<&str>, depth: usize) {
        for member in scan::members(json).take(MAX_MEMBERS) {
            let (key, value) = (member.name(), member.value);
            let name = fold(&key);
            if value.starts_with('[') {
                self.lists.push(List { path: format!("{path}{key}"), json: value, depth });
            } else if value.starts_with('{') {
                let inner = if name.starts_with("next") { "next" } else { "" };
                let inner = prefix.filter(|_| HOLDERS.contains(&name.as_str())).and(Some(inner));
                if depth == 0 || (depth < MAX_DEPTH && inner.is_some()) {
                    self.visit(value, &format!("{path}{key}."), inner, depth + 1);
                }
            } else if let Some(prefix) = prefix.filter(|_| value.len() <= MAX_FACT_BYTES) {
                self.facts.push((format!("{prefix}{name}"), value));
            }
        }
    }

    /// The facts of these names as JSON, in the order of the names.
    pub(super) fn facts(&self, names: &[&str]) -> impl Iterator<Item = &'j str> {
        let named = |name| self.facts.iter().filter(move |fact| fact.0 == name).map(|fact| fact.1);
        names.iter().copied().flat_map(named)
    }

    pub(super) fn number(&self, names: &[&str]) -> Option<u64> {
        self.facts(names).find_map(|fact| fact.trim_matches('"').parse().ok())
    }

    pub(super) fn flag(&self, names: &[&str]) -> Option<bool> {
        self.facts(names).find_map(|fact| fact.parse().ok())
    }

    /// The list that is being paged, where only one can be meant.
    pub(super) fn items(&self) -> Option<List<'j>> {
        let is_among = |list: &List, names: &[&str]| {
            names.contains(&fold(list.path.rsplit('.').next().unwrap_or_default()).as_str())
        };
        let lists = self.lists.iter().filter(|list| !is_among(list, SIDE_LISTS));
        let depth = lists.clone().map(|list| list.depth).min()?;
        let outermost = lists.filter(|list| list.depth == depth);
        let tests: [&dyn Fn(&List) -> bool; 3] =
            [&|_| true, &|list| is_among(list, LISTS), &|list| list.json.starts_with("[{")];
        tests.into_iter().find_map(|test| {
            let mut passing = outermost.clone().filter(|list| test(list));
            passing.next().filter(|_| passing.next().is_none()).cloned()
        })
    }
}

impl<'j> List<'j> {
    pub(super) fn at(json: &'j str, path: &str) -> Option<Self> {
        let path = if json.starts_with('[') { "" } else { path };
        let json = scan::find(json, path).filter(|list| list.starts_with('['))?;
        Some(Self { path: path.to_owned(), json, depth: 0 })
    }
}

/// A string or a number as text. Null, `false` and the empty string are ways to say "none".
pub(super) fn text(json: &str) -> Option<String> {
    let text = match json.as_bytes().first()? {
        b'"' => serde_json::from_str(json).ok()?,
        b'-' | b'0'..=b'9' => json.to_owned(),
        _ => return None,
    };
    (!text.is_empty()).then_some(text)
}
