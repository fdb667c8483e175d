//! What is added to a caller's selection, so that no result looks better than it is.

use super::parse::{Field, Item, Literal};
use crate::graphql::{GraphqlSchema, payload};

type Items<'a> = Vec<Item<Field<'a>>>;

/// Adds `__typename` where a value may be of several types, and `pageInfo` beside a page's rows.
pub(super) fn set(schema: &GraphqlSchema, owner: &str, items: &mut Items<'_>, is_backward: bool) {
    if schema.is_abstract(owner) {
        field(items, "__typename");
    }
    inside(schema, owner, items, is_backward);
}

fn inside(schema: &GraphqlSchema, owner: &str, items: &mut Items<'_>, is_backward: bool) {
    for item in items.iter_mut() {
        match item {
            Item::Fragment { on, items } => inside(schema, on, items, is_backward),
            Item::Field(field) if field.items.is_empty() => {}
            Item::Field(field) => {
                let Some(declared) = schema.field(owner, field.name) else { continue };
                let is_backward = goes_backwards(field);
                set(schema, declared.type_name(), &mut field.items, is_backward);
            }
        }
    }
    let has_rows = Item::fields(items).iter().any(|field| matches!(field.name, "nodes" | "edges"));
    let Some(info) = schema.field(owner, "pageInfo").filter(|_| has_rows) else { return };
    let wanted = match is_backward {
        true => ["hasPreviousPage", "startCursor"],
        false => ["hasNextPage", "endCursor"],
    };
    for name in wanted.into_iter().filter(|name| schema.field(info.type_name(), name).is_some()) {
        field(items, "pageInfo").map(|info| field(&mut info.items, name));
    }
}

pub(super) fn goes_backwards(field: &Field<'_>) -> bool {
    let has = |name| is_given(field, name);
    !has("first") && (has("last") || (has("before") && !has("after")))
}

pub(super) fn is_given(field: &Field<'_>, argument: &str) -> bool {
    field.arguments.iter().any(|(name, value)| *name == argument && !matches!(value, Literal::Null))
}

/// Adds the fields of the tool's `usual` selection in which a mutation says how it went.
pub(super) fn verdict<'a>(items: &mut Items<'a>, usual: Items<'a>) {
    for item in usual {
        match item {
            Item::Field(field) => {
                let is_it = |it: &Item<Field>| matches!(it, Item::Field(it) if (it.key, it.name) == (field.key, field.name));
                if payload::is_verdict(field.name) && !items.iter().any(is_it) {
                    items.push(Item::Field(field));
                }
            }
            Item::Fragment { on, items: usual } => {
                let own = items.iter_mut().find_map(|item| match item {
                    Item::Fragment { on: own, items } if *own == on => Some(items),
                    _ => None,
                });
                let mut added = Vec::new();
                verdict(own.unwrap_or(&mut added), usual);
                items.extend((!added.is_empty()).then_some(Item::Fragment { on, items: added }));
            }
        }
    }
}

/// The field of this name that has no alias, which is added if need be.
fn field<'i, 'a>(items: &'i mut Items<'a>, name: &'a str) -> Option<&'i mut Field<'a>> {
    let is_it = |field: &Field| field.key == name && field.name == name;
    if !items.iter().any(|item| matches!(item, Item::Field(field) if is_it(field))) {
        items.push(Item::Field(Field::named(name)));
    }
    items.iter_mut().find_map(|item| match item {
        Item::Field(field) if is_it(field) => Some(field),
        _ => None,
    })
}
