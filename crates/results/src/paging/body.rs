//! What a reply's body says around its items.

use mcpgen_catalog::spelling::fold;
use mcpgen_core::json_text::scan;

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
    &["data", "items", "results", "value", "values", "records", "hits", "content", "page"];

/// Lists that stand beside the items.
const SIDE_LISTS: &[&str] = &["errors", "warnings", "links", "included", "schemas"];

/// Only this many members of an object are read. One with more holds data, not facts about a page.
const MAX_MEMBERS: usize = 64;
const MAX_DEPTH: usize = 3;
const MAX_FACT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct PageBody<'j> {
    /// Values that are not containers, by folded name. `{"next": {"href": ..}}` gives `nexthref`.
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

impl<'j> PageBody<'j> {
    pub(super) fn read(json: &'j str) -> Self {
        let mut body = Self::default();
        if json.starts_with('[') {
            body.lists.push(List { path: String::new(), json, depth: 0 });
        }
        body.visit(json, "", Some(""), 0);
        body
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

    /// The list that is being paged, unless several are equally likely.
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
    /// Whether its name is one that only the lists of an API have, and no record.
    pub(super) fn is_named_as_results(&self) -> bool {
        let name = fold(self.path.rsplit('.').next().unwrap_or_default());
        LISTS.contains(&name.as_str()) && !matches!(name.as_str(), "items" | "content" | "values")
    }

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
