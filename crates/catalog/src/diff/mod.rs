//! What changed between two catalogs, and whether it breaks the users of the older one.

mod alternatives;
mod graph;
mod graphql;
mod keywords;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::Hash;

use serde::Serialize;
use serde_json::Value;

use self::graph::{Direction, Graph};
use crate::{Binding, Catalog, Edition, Effect, Operation, Schema};

/// One difference between two catalogs. It serializes as an item of `mcpgen diff --json`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The tool's name, the newer if it has two. A change to the whole backend has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// What it is a change to.
    pub kind: ChangeKind,
    /// The place in a schema, such as `arguments.body.labels[]` or `result.id`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub at: String,
    /// The same place from the nearest named type, such as `Issue.labels[]`. Every tool that
    /// reaches that type has this change.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub in_type: String,
    /// Whether a call that worked, or code that read its result, may now fail.
    pub breaking: bool,
    /// The change, in words.
    pub message: String,
}

/// What a [`Change`] is a change to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// The tool is new.
    Added,
    /// The tool is gone.
    Removed,
    /// The operation has another name.
    Renamed,
    /// What the tool does to data, and so who may call it.
    Effect,
    /// Words that a model reads, and may obey.
    Description,
    /// The values that it takes or gives.
    Schema,
    /// Where or how requests are sent.
    Request,
    /// Anything else.
    Other,
}

impl Change {
    fn new(kind: ChangeKind, breaking: bool, message: impl Into<String>) -> Self {
        let (at, in_type) = Default::default();
        Self { tool: None, kind, at, in_type, breaking, message: message.into() }
    }

    fn of(self, operation: &Operation) -> Self {
        Self { tool: Some(operation.name.clone()), ..self }
    }
}

impl Catalog {
    /// The changes from this catalog to a newer one, by tool. Only equal catalogs have none,
    /// and a lock of 0.1 that lacks nothing but the open marks, since its backend is unchanged.
    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        if self == new {
            return Vec::new();
        }
        let mut operations = Pairing::new(&self.operations, &new.operations);
        operations.by(|operation| Some((&operation.name, operation.binding.address())));
        operations.by(|operation| Some(operation.binding.address()));
        operations.by(|operation| Some(&operation.name));

        let mut changes = of_backend(self, new);
        changes.extend(operations.old.iter().map(|gone| presence(gone, ChangeKind::Removed)));
        changes.extend(operations.new.iter().map(|added| presence(added, ChangeKind::Added)));
        for (old, new) in &operations.pairs {
            changes.extend(of_operation(old, new).map(|change| change.of(new)));
        }
        changes.extend(of_schemas(self, new, &operations.pairs));
        changes.extend(graphql::of_types(self, new));
        let lacks_only_marks =
            || self.edition == Edition::FIRST && *self == new.clone().map_schemas(Schema::unmarked);
        if changes.is_empty() && !lacks_only_marks() {
            let message = "the locks differ only in details that no caller sees";
            changes.push(Change::new(ChangeKind::Other, false, message));
        }
        changes.sort_by(|a, b| (&a.tool, !a.breaking).cmp(&(&b.tool, !b.breaking)));
        changes
    }
}

fn presence(operation: &Operation, kind: ChangeKind) -> Change {
    let is_removed = kind == ChangeKind::Removed;
    let verb = if is_removed { "removed" } else { "added" };
    let (effect, address) = (operation.effect.as_str(), operation.binding.address());
    Change::new(kind, is_removed, format!("{verb}: {address} ({effect})")).of(operation)
}

fn of_backend(old: &Catalog, new: &Catalog) -> Vec<Change> {
    let address = |catalog: &Catalog| catalog.base_url.clone().unwrap_or_else(|| "none".into());
    let lost_scheme = (old.security_schemes.iter()).any(|(name, scheme)| {
        !new.security_schemes.get(name).is_some_and(|it| it.agrees_with(scheme))
    });
    let other_schemes = lost_scheme || old.security_schemes.len() != new.security_schemes.len();
    let reworded_tag =
        old.tags.iter().any(|(tag, text)| new.tags.get(tag).is_some_and(|now| now != text));
    let changes = [
        (old.edition != new.edition).then(|| {
            let message = format!("the edition was {} and is now {}", old.edition, new.edition);
            Change::new(ChangeKind::Other, false, message)
        }),
        (old.base_url != new.base_url).then(|| {
            let message = format!("the address was {} and is now {}", address(old), address(new));
            Change::new(ChangeKind::Request, true, message)
        }),
        (old.security != new.security || other_schemes).then(|| {
            let breaking = lost_scheme || asks_for_more(&old.security, &new.security);
            Change::new(ChangeKind::Request, breaking, "the ways to present a credential changed")
        }),
        reworded("title", &old.title, &new.title),
        reworded("description", &old.description, &new.description),
        reworded_tag
            .then(|| Change::new(ChangeKind::Description, false, "a tag's description changed")),
    ];
    changes.into_iter().flatten().collect()
}

/// Whether a credential that met one of the old alternatives may meet none of the new.
fn asks_for_more<T: PartialEq>(old: &Option<Vec<T>>, new: &Option<Vec<T>>) -> bool {
    let (old, new) = (old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default());
    !new.is_empty() && (old.is_empty() || old.iter().any(|way| !new.contains(way)))
}

fn of_operation(old: &Operation, new: &Operation) -> impl Iterator<Item = Change> {
    let other = |message: &str| Change::new(ChangeKind::Other, false, message);
    let changes = [
        (old.name != new.name)
            .then(|| Change::new(ChangeKind::Renamed, true, format!("was called {}", old.name))),
        (old.effect != new.effect).then(|| of_effect(old.effect, new.effect)),
        (old.likely_read != new.likely_read && old.effect == new.effect).then(|| {
            let message = match new.likely_read {
                true => "is now a likely read, which --allow-likely-reads offers",
                false => "is no longer a likely read, so --allow-likely-reads withholds it",
            };
            Change::new(ChangeKind::Effect, old.likely_read, message)
        }),
        reworded("title", &old.title, &new.title),
        reworded("description", &old.description, &new.description),
        of_binding(&old.binding, &new.binding),
        (old.tags != new.tags)
            .then(|| other(&format!("its tags were {:?} and are now {:?}", old.tags, new.tags))),
        (old.deprecated != new.deprecated).then(|| {
            other(if new.deprecated { "is now deprecated" } else { "is no longer deprecated" })
        }),
        (old.idempotent != new.idempotent && old.effect == new.effect).then(|| {
            other(if new.idempotent { "is now idempotent" } else { "is no longer idempotent" })
        }),
    ];
    changes.into_iter().flatten()
}

fn of_effect(old: Effect, new: Effect) -> Change {
    let words = |effect| match effect {
        Effect::Read => "a read",
        Effect::Write => "a write",
        Effect::Destructive => "a destructive write",
    };
    let consequence = match (old, new) {
        (Effect::Read, _) => ", which a read-only server withholds",
        (_, Effect::Read) => ", which even a read-only server offers",
        _ => "",
    };
    let message = format!("was {} and is now {}{consequence}", words(old), words(new));
    Change::new(ChangeKind::Effect, new > old, message)
}

/// Added and removed arguments are left out here, since the comparison of schemas reports them.
fn of_binding(old: &Binding, new: &Binding) -> Option<Change> {
    let change =
        |breaking, message: &str| Some(Change::new(ChangeKind::Request, breaking, message));
    if old.address() != new.address() {
        return change(true, &format!("moved from {} to {}", old.address(), new.address()));
    }
    if old.base_url() != new.base_url() {
        return change(true, "moved to another server");
    }
    let places: HashMap<_, _> = new.parameters().iter().map(|it| (it.argument(), it)).collect();
    let mut parameters = old.parameters().iter();
    if let Some(moved) =
        parameters.find(|it| places.get(it.argument()).is_some_and(|now| !it.is_kept_by(now)))
    {
        return change(true, &format!("`{}` is sent in another way", moved.argument()));
    }
    if let (Binding::Graphql(old), Binding::Graphql(new)) = (old, new) {
        return graphql::of_binding(old, new);
    }
    if let (Binding::JsonRpc(old), Binding::JsonRpc(new)) = (old, new)
        && new.extends(old)
    {
        return None;
    }
    let (Some(old), Some(new)) = (old.http(), new.http()) else {
        return change(true, "is called in another way").filter(|_| old != new);
    };
    let bodies = old.body.as_ref().zip(new.body.as_ref());
    if let Some((old, new)) = bodies {
        let (was, is) = (&old.media_type, &new.media_type);
        if was != is {
            return change(true, &format!("its body was {was} and is now {is}"));
        }
        let differs =
            |name: &&String| new.fields.get(*name).is_some_and(|is| *is != old.fields[*name]);
        if let Some(name) = old.fields.keys().find(differs) {
            return change(true, &format!("`body.{name}` is sent in another way"));
        }
    }
    if old.security != new.security {
        // Stating none falls back on the backend's own, which may be anything.
        let breaking = new.security.is_none() || asks_for_more(&old.security, &new.security);
        return change(breaking, "the credentials that it takes changed");
    }
    if bodies.is_some_and(|(old, new)| old.format != new.format || old.xml != new.xml) {
        // Its schema says whether a caller is affected.
        return change(false, "its body is built in another way");
    }
    let gained_shape =
        |it: &&crate::Parameter| places.get(it.argument()).is_some_and(|now| now != it);
    if let Some(shaped) = old.parameters.iter().find(gained_shape) {
        return change(false, &format!("`{}` now keeps its slashes", shaped.argument()));
    }
    if bodies.is_some_and(|(old, new)| old != new) {
        return change(false, "the fields of its body that have an encoding of their own changed");
    }
    let [old, new] =
        [old, new].map(|it| (&it.accept, it.accepted, &it.reply_headers, it.next_link));
    change(false, "the kinds of reply that it gives changed").filter(|_| old != new)
}

/// Shows both texts from shortly before the first character that differs.
fn reworded(what: &str, old: &str, new: &str) -> Option<Change> {
    const BEFORE: usize = 20;
    const SHOWN: usize = 100;
    let excerpt = |text: &str| {
        let shared = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
        let start = shared.saturating_sub(BEFORE);
        let mut rest = text.chars().skip(start);
        let shown: String = rest.by_ref().take(SHOWN).collect();
        let dots = |is_cut| if is_cut { "…" } else { "" };
        format!("{}{shown:?}{}", dots(start > 0), dots(rest.next().is_some()))
    };
    (old != new).then(|| {
        let message = format!("the {what} changed from {} to {}", excerpt(old), excerpt(new));
        Change::new(ChangeKind::Description, false, message)
    })
}

type ParsedDefinitions<'a> = BTreeMap<&'a str, Value>;

fn of_schemas(old: &Catalog, new: &Catalog, pairs: &[(&Operation, &Operation)]) -> Vec<Change> {
    let parse = |schema: &Schema| schema.parse().unwrap_or_default();
    let definitions = [old, new].map(|catalog| {
        let named = catalog.definitions.iter();
        named.map(|(name, schema)| (name.as_str(), parse(schema))).collect()
    });
    let mut changes = Vec::new();
    for direction in [Direction::Arguments, Direction::Result] {
        let schema = |operation: &Operation| match direction {
            Direction::Arguments => parse(&operation.input),
            Direction::Result => operation.result.as_ref().map(parse).unwrap_or_default(),
        };
        let roots: Vec<_> = pairs.iter().map(|(old, new)| [schema(old), schema(new)]).collect();
        let mut graph = Graph::new(direction, &definitions, &roots);
        for (root, (_, operation)) in pairs.iter().enumerate() {
            changes.extend(graph.changes(root).into_iter().map(|change| change.of(operation)));
        }
    }
    changes
}

/// Matches the items of two lists, by ever looser keys.
struct Pairing<'a, T> {
    pairs: Vec<(&'a T, &'a T)>,
    old: Vec<&'a T>,
    new: Vec<&'a T>,
}

impl<'a, T> Pairing<'a, T> {
    fn new(old: &'a [T], new: &'a [T]) -> Self {
        Self { pairs: Vec::new(), old: old.iter().collect(), new: new.iter().collect() }
    }

    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a T) -> Option<K>) {
        let mut waiting = HashMap::<K, VecDeque<usize>>::new();
        for (index, key) in self.new.iter().enumerate().filter_map(|(i, it)| Some((i, key(it)?))) {
            waiting.entry(key).or_default().push_back(index);
        }
        let mut new: Vec<_> = self.new.drain(..).map(Some).collect();
        self.old.retain(|&old| {
            let partner = key(old).and_then(|key| new[waiting.get_mut(&key)?.pop_front()?].take());
            self.pairs.extend(partner.map(|new| (old, new)));
            partner.is_none()
        });
        self.new.extend(new.into_iter().flatten());
    }
}
