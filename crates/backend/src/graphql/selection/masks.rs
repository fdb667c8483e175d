//! Where masked fields lie in one call's result.
//!
//! A mask is a path of keys, but a selection can give a field any key, and reach it by many paths.
//! So a mask is first read as the field of a type, and that field is then found wherever it is.

use std::collections::BTreeSet;

use super::parse::{Field, Item};
use crate::graphql::GraphqlSchema;

/// What a tool's result is.
pub(super) struct Selected<'a> {
    pub type_name: &'a str,
    pub root_field: Option<&'a str>,
    /// The tool's own selection, whose aliases the operator may have written masks for.
    pub usual: &'a [Item<Field<'a>>],
}

/// A field of a selection, with the type that it is selected on.
struct Placed<'a> {
    owner: &'a str,
    field: &'a Field<'a>,
    path: String,
}

/// A masked field. Without an owner, it is any field of that name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Masked<'a> {
    owner: Option<&'a str>,
    name: &'a str,
    /// The rest of a path that leads into a scalar, such as one of JSON.
    inside: &'a [&'a str],
}

pub(super) fn paths<'a>(
    schema: &'a GraphqlSchema,
    result: &Selected<'a>,
    items: &'a [Item<Field<'a>>],
    masks: &[String],
) -> Vec<String> {
    let [usual, placed] =
        [result.usual, items].map(|items| place(schema, result.type_name, items, ""));
    let masks = Vec::from_iter(masks.iter().map(|mask| Vec::from_iter(mask.split('.'))));
    let mut finder = Finder { schema, usual: &usual, found: BTreeSet::new() };
    // A rule for many tools may have been written for any of the types.
    let owners = placed.iter().chain(&usual).map(|it| it.owner);
    let owners = BTreeSet::from_iter(owners.chain([result.type_name]));
    for steps in &masks {
        finder.follow(owners.clone(), steps);
        match &steps[..] {
            [name] => _ = finder.found.insert(Masked { owner: None, name, inside: &[] }),
            [first, rest @ ..] if *first == "result" || Some(*first) == result.root_field => {
                finder.follow([result.type_name].into(), rest);
            }
            [first, rest @ ..] => finder.follow([*first].into(), rest),
            [] => {}
        }
    }
    let mut paths = BTreeSet::new();
    for Placed { owner, field, path } in &placed {
        let may_be_of = |masked: &str| !schema.is_composite(owner) || schema.overlap(masked, owner);
        let is_it = |it: &&Masked| it.name == field.name && it.owner.is_none_or(may_be_of);
        let masked = finder.found.iter().filter(is_it);
        paths.extend(masked.map(|it| [&[path.as_str()], it.inside].concat().join(".")));
    }
    paths.into_iter().collect()
}

fn place<'a>(
    schema: &'a GraphqlSchema,
    owner: &'a str,
    items: &'a [Item<Field<'a>>],
    above: &str,
) -> Vec<Placed<'a>> {
    let mut placed = Vec::new();
    for item in items {
        match item {
            Item::Fragment { on, items } => placed.extend(place(schema, on, items, above)),
            Item::Field(field) => {
                let path = [above, field.key].concat();
                let inner = schema.field(owner, field.name).map_or("", |it| it.type_name());
                placed.extend(place(schema, inner, &field.items, &format!("{path}.")));
                placed.push(Placed { owner, field, path });
            }
        }
    }
    placed
}

struct Finder<'a, 'u> {
    schema: &'a GraphqlSchema,
    usual: &'u [Placed<'a>],
    found: BTreeSet<Masked<'a>>,
}

impl<'a> Finder<'a, '_> {
    /// Finds the fields that a path names, if it starts at one of these types.
    fn follow(&mut self, owners: BTreeSet<&'a str>, steps: &'a [&'a str]) {
        let (schema, Some((step, inside))) = (self.schema, steps.split_first()) else { return };
        let aliased = self.usual.iter().filter(|it| it.field.key == *step);
        let names = BTreeSet::from_iter(aliased.map(|it| it.field.name).chain([*step]));
        let mut next = BTreeSet::new();
        for owner in BTreeSet::from_iter(owners.into_iter().flat_map(|it| schema.forms(it))) {
            for field in names.iter().filter_map(|name| schema.field(owner, name)) {
                if !inside.is_empty() && schema.is_composite(field.type_name()) {
                    next.insert(field.type_name());
                } else {
                    self.found.insert(Masked { owner: Some(owner), name: &field.name, inside });
                }
            }
        }
        if !next.is_empty() {
            self.follow(next, inside);
        }
    }
}
