//! The type of a value, and the objects that types mention.

use std::collections::HashMap;

use mcpgen_catalog::Types;
use serde_json::Value;

use super::text::{MAX_SAFE_INTEGER, comment, key, literal, type_name};
use crate::portable::view::{Identity, View};
use crate::portable::{Purpose, prose};
use crate::{Document, Part, size};

pub(super) const INT: &str = "Int";
pub(super) const MORE: &str = "More";
const RESERVED: [&str; 4] = [INT, MORE, "Part", "Promise"];

/// Objects from this level on have no comments. A minor tool's arguments start here.
pub(super) const MINOR_LEVEL: usize = 2;
const MAX_LEVEL: usize = 32;
const MAX_COMMENT_BYTES: usize = 100;

/// Bounds on the work for one type, since arrays of unions can nest without end.
const MAX_NESTED_ARRAYS: usize = 4;
const MAX_NODES: usize = 20_000;

#[derive(Clone, PartialEq)]
pub(super) enum Piece {
    Code(String),
    /// One of our own types.
    Word(&'static str),
    /// An object, by its position in [`Shapes::all`].
    Shape(usize),
}

/// Code in which objects are not yet written out.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Text(pub Vec<Piece>);

pub(super) struct Shape<'d> {
    pub name: String,
    pub body: Text,
    view: View<'d>,
    place: Place<'d>,
}

/// Where a value stands.
#[derive(Clone, Copy)]
struct Place<'d> {
    document: &'d Document,
    purpose: Purpose,
    level: usize,
    arrays: usize,
    is_arguments_root: bool,
}

pub(super) struct Shapes<'d> {
    pub all: Vec<Shape<'d>>,
    /// Whether comments, or the values of a long list, had no room.
    pub has_lost_detail: bool,
    /// An object has other fields in arguments than in a result.
    known: HashMap<(Identity<'d>, bool), usize>,
    max_values_bytes: usize,
    nodes_left: usize,
    tidy: &'d dyn Fn(&str) -> String,
}

impl Text {
    pub(super) fn push(&mut self, code: impl Into<String>) {
        self.0.push(Piece::Code(code.into()));
    }

    pub(super) fn append(&mut self, text: Self) {
        self.0.extend(text.0);
    }

    fn code(code: impl Into<String>) -> Self {
        Self(vec![Piece::Code(code.into())])
    }

    fn union(members: Vec<Self>) -> Self {
        let mut members = members.into_iter();
        let mut union = members.next().unwrap_or_else(|| Self::code("never"));
        for member in members {
            union.push(" | ");
            union.append(member);
        }
        union
    }

    /// A union that `[]` or `?` can follow.
    fn operand(members: Vec<Self>) -> Self {
        if members.len() < 2 {
            return Self::union(members);
        }
        let mut text = Self::code("(");
        text.append(Self::union(members));
        text.push(")");
        text
    }
}

impl Shape<'_> {
    /// Whether it is a stub that says nothing, and so needs no name.
    pub(super) fn is_bare(&self) -> bool {
        self.body.0 == [Piece::Word(MORE)]
    }
}

impl<'d> Shapes<'d> {
    pub(super) fn new(room: usize, tidy: &'d dyn Fn(&str) -> String) -> Self {
        let (all, known, max_values_bytes) = (Vec::new(), HashMap::new(), room / 8);
        Self { all, known, has_lost_detail: false, max_values_bytes, nodes_left: MAX_NODES, tidy }
    }

    pub(super) fn of(&mut self, part: &Part<'d>, level: usize) -> Text {
        let (Part { document, purpose, .. }, is_arguments_root) = (part, part.is_arguments_root());
        let place = Place { document, purpose: *purpose, level, arrays: 0, is_arguments_root };
        Text::union(self.members(&part.views, place))
    }

    /// Fills in stubs while `module` and all that it mentions fit. Fails if the stubs do not.
    pub(super) fn fill(&mut self, module: &Text, room: usize) -> Option<()> {
        let mut room = room.checked_sub(self.cost(module, 0))?;
        for level in 0..MAX_LEVEL {
            // What a shape adds is deeper, and waits for a later round.
            for at in 0..self.all.len() {
                if self.all[at].place.level == level {
                    room = self.fill_one(at, room);
                }
            }
        }
        Some(())
    }

    /// Gives the room that is left.
    fn fill_one(&mut self, at: usize, room: usize) -> usize {
        let (view, place) = (self.all[at].view.clone(), self.all[at].place);
        let (count, room_for_body) = (self.all.len(), room + self.bytes(&self.all[at].body));
        let wants_comments = place.level < MINOR_LEVEL && is_arguments(place);
        for has_comments in [true, false].into_iter().filter(|&it| wants_comments || !it) {
            self.nodes_left = MAX_NODES;
            let body = self.object(&view, place, has_comments);
            // Comments must not crowd out the fields of what comes later.
            let allowed = if has_comments { room_for_body / 2 } else { room_for_body };
            let cost = self.cost(&body, count);
            if cost <= allowed {
                self.all[at].body = body;
                return room_for_body - cost;
            }
            self.has_lost_detail = true;
            self.all.truncate(count);
            self.known.retain(|_, at| *at < count);
        }
        room
    }

    /// The most bytes that a text and the shapes from `first_new` on can come to.
    fn cost(&self, text: &Text, first_new: usize) -> usize {
        let declared =
            |shape: &Shape| r"type  = ;\n".len() + shape.name.len() + self.bytes(&shape.body);
        self.bytes(text) + self.all[first_new..].iter().map(declared).sum::<usize>()
    }

    fn bytes(&self, text: &Text) -> usize {
        let bytes = |piece: &Piece| match piece {
            Piece::Code(code) => size(code) - 2,
            Piece::Word(word) => word.len(),
            Piece::Shape(at) => self.all[*at].name.len().max(MORE.len()),
        };
        text.0.iter().map(bytes).sum()
    }

    /// The members of the union that a value belongs to.
    fn members(&mut self, views: &[View<'d>], place: Place<'d>) -> Vec<Text> {
        let mut members = Vec::new();
        for variant in views.iter().flat_map(|view| view.variants(place.document)) {
            let Some(more) = self.variant(&variant, place) else {
                return vec![Text::code("unknown")];
            };
            for member in more {
                if !members.contains(&member) {
                    members.push(member);
                }
            }
        }
        members
    }

    /// Nothing, if it can be anything.
    fn variant(&mut self, view: &View<'d>, place: Place<'d>) -> Option<Vec<Text>> {
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        let types = match view.types() {
            _ if place.is_arguments_root => view.types() & Types::OBJECT,
            Types::ANY if view.has_fields() => Types::OBJECT,
            Types::ANY if view.items.is_some() => Types::ARRAY,
            Types::ANY => return None,
            types => types,
        };
        if let Some(values) = view.values {
            if size(&values) <= self.max_values_bytes {
                let values = values.iter().filter(|value| types.admits(value));
                return Some(values.map(|value| Text::code(literal(value))).collect());
            }
            self.has_lost_detail = true;
        }
        let member = |(name, member)| match member {
            Types::OBJECT => Text(vec![Piece::Shape(self.shape(view, place))]),
            Types::ARRAY => self.array(view, place),
            Types::INTEGER if is_small(view) => Text::code("number"),
            Types::INTEGER => Text(vec![Piece::Word(INT)]),
            _ => Text::code(name),
        };
        Some(types.named().map(member).collect())
    }

    fn inner(&mut self, schema: Option<&'d Value>, place: Place<'d>) -> Vec<Text> {
        match schema.filter(|_| place.arrays <= MAX_NESTED_ARRAYS) {
            Some(schema) => self.members(&[View::of(place.document, &[schema])], place),
            None => vec![Text::code("unknown")],
        }
    }

    fn array(&mut self, view: &View<'d>, place: Place<'d>) -> Text {
        let place = Place { arrays: place.arrays + 1, ..place };
        let mut items = Text::operand(self.inner(view.items, place));
        items.push("[]");
        if view.prefix.is_empty() {
            return items;
        }
        let required = view.get("minItems").and_then(Value::as_u64).unwrap_or(0);
        let mut tuple = Text::code("[");
        for (at, schema) in (0..).zip(view.prefix) {
            tuple.append(Text::operand(self.inner(Some(schema), place)));
            tuple.push(if at < required { ", " } else { "?, " });
        }
        tuple.push("...");
        tuple.append(items);
        tuple.push("]");
        tuple
    }

    /// Finds the object, or adds its stub. A stub keeps the fields that select a variant.
    fn shape(&mut self, view: &View<'d>, place: Place<'d>) -> usize {
        let identity = (view.identity(), is_arguments(place));
        if let Some(&at) = self.known.get(&identity) {
            return at;
        }
        let tag = |(name, value): (&str, _)| {
            format!("{}{}: {}; ", key(name), optional_mark(view, name), literal(value))
        };
        let shown = fields(view, place);
        let tags = view.tags(place.document).into_iter();
        let tags: String =
            tags.filter(|(name, _)| shown.iter().any(|it| it.0 == *name)).map(tag).collect();
        let mut body = Text(vec![Piece::Word(MORE)]);
        if !tags.is_empty() {
            body = Text::code(format!("({{{}}} & ", tags.trim_end_matches([';', ' '])));
            body.0.push(Piece::Word(MORE));
            body.push(")");
        }
        let usual = type_name(view.references.last().map_or("", |reference| reference.text));
        let is_free = |name: &String| {
            !RESERVED.contains(&name.as_str()) && self.all.iter().all(|it| it.name != *name)
        };
        let numbered = (self.all.len()..).map(|number| format!("{usual}{number}"));
        let name = [usual.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        self.known.insert(identity, self.all.len());
        self.all.push(Shape { name, body, view: view.clone(), place });
        self.all.len() - 1
    }

    fn object(&mut self, view: &View<'d>, place: Place<'d>, has_comments: bool) -> Text {
        let inside = Place { level: place.level + 1, arrays: 0, is_arguments_root: false, ..place };
        let (mut text, mut separator) = (Text::code("{"), "");
        for (name, field) in fields(view, place) {
            let remark = if has_comments { self.remark(&field) } else { String::new() };
            text.push(format!("{separator}{remark}{}{}: ", key(name), optional_mark(view, name)));
            text.append(Text::union(self.members(&[field], inside)));
            separator = "; ";
        }
        let others = view.others();
        if separator.is_empty() && !place.is_arguments_root {
            text.push("[key: string]: ");
            text.append(Text::union(self.inner(others, inside)));
        } else if others.is_some_and(|others| others != false) {
            // The type of the other keys must also admit the declared ones.
            text.push(format!("{separator}[key: string]: unknown"));
        }
        text.push("}");
        text
    }

    fn remark(&self, field: &View) -> String {
        let written = (self.tidy)(field.text("description").unwrap_or_default());
        let mut text = prose::shorten(&written, MAX_COMMENT_BYTES);
        prose::append(&mut text, &prose::facts(field).unwrap_or_default());
        comment(&text)
    }
}

/// The fields that are shown. One that a call must give is among them even if it is not declared.
fn fields<'d>(view: &View<'d>, place: Place<'d>) -> Vec<(&'d str, View<'d>)> {
    let mut fields = view.fields();
    for &name in view.required.iter().filter(|_| is_arguments(place)) {
        if fields.iter().all(|(declared, _)| *declared != name) {
            fields.push((name, Vec::new()));
        }
    }
    let fields = fields.into_iter().map(|(name, all)| (name, View::of(place.document, &all)));
    let is_shown = |(name, field): &(&str, View)| {
        place.is_arguments_root || !place.purpose.hides(view, name, field)
    };
    fields.filter(is_shown).collect()
}

fn optional_mark(owner: &View, name: &str) -> &'static str {
    if owner.required.contains(&name) { "" } else { "?" }
}

fn is_arguments(place: Place) -> bool {
    matches!(place.purpose, Purpose::Arguments(_))
}

/// Whether an integer is known never to become a BigInt.
fn is_small(view: &View) -> bool {
    let is_safe = |keyword| {
        let bound = view.get(keyword).and_then(Value::as_f64);
        bound.is_some_and(|bound| bound.abs() <= MAX_SAFE_INTEGER as f64)
    };
    view.text("format") == Some("int32") || (is_safe("minimum") && is_safe("maximum"))
}
