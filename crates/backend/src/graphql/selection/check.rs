//! Holds a selection against the schema.

use mcpgen_catalog::{GraphqlArgument, GraphqlField, GraphqlTypeKind};
use mcpgen_core::output::NOTES_KEY;
use mcpgen_core::pins::Pin;
use mcpgen_core::{Error, Result};
use serde_json::Value;

use super::parse::{Field, Item, Literal};
use super::values::{Pinned, Values};
use super::{complete, did_you_mean, refusal};
use crate::graphql::GraphqlSchema;

/// The size of a nested page where nobody names one. Sizes multiply, so it is small.
const NESTED_PAGE_SIZE: u8 = 10;

/// A field that its type has, with arguments that it takes.
pub(crate) struct Checked<'a> {
    pub key: &'a str,
    pub name: &'a str,
    /// In the schema's order, with the pins in them.
    pub arguments: Vec<(&'a GraphqlArgument, Value)>,
    pub items: Vec<Item<Checked<'a>>>,
    pub(super) owner: String,
    pub(super) ty: &'a str,
}

pub(super) struct Checker<'a> {
    pub schema: &'a GraphqlSchema,
    pub pins: &'a [Pin],
}

impl<'a> Checker<'a> {
    pub(super) fn set(
        &self,
        owner: &str,
        items: &[Item<Field<'a>>],
    ) -> Result<Vec<Item<Checked<'a>>>> {
        let check = |item: &Item<Field<'a>>| match item {
            Item::Field(field) => self.field(owner, field).map(Item::Field),
            Item::Fragment { on, items } => {
                self.check_condition(owner, on)?;
                Ok(Item::Fragment { on: on.clone(), items: self.set(on, items)? })
            }
        };
        items.iter().map(check).collect()
    }

    fn check_condition(&self, owner: &str, on: &str) -> Result<()> {
        let schema = self.schema;
        if !schema.is_composite(on) {
            let is_composite = |kind| {
                use GraphqlTypeKind::{Interface, Object, Union};
                matches!(kind, Object | Interface | Union)
            };
            let advice = did_you_mean(on, schema.forms(owner))
                .unwrap_or_else(|| schema.type_advice(on, is_composite));
            return Err(refusal(format!("`{on}` is no type with fields{advice}")));
        }
        match schema.overlap(owner, on) {
            true => Ok(()),
            false => Err(refusal(format!("a `{owner}` is never a `{on}`; see `?{owner}`"))),
        }
    }

    fn field(&self, owner: &str, field: &Field<'a>) -> Result<Checked<'a>> {
        let &Field { key, name, .. } = field;
        if key != name && (key.starts_with("__") || key.starts_with(NOTES_KEY)) {
            return Err(refusal(format!("the alias `{key}` is reserved; choose another")));
        }
        let (ty, declared, type_name) = match self.schema.field(owner, name) {
            _ if name == "__typename" => ("String!", &[][..], "String"),
            // It would offer every query, whatever the operator's rules say of their tools.
            _ if self.schema.is_root(owner) => {
                let reason = format!("it cannot enter `{owner}`; call the tool for that field");
                return Err(refusal(reason));
            }
            Some(found @ GraphqlField { ty, arguments, .. }) => {
                (ty.as_str(), arguments.as_slice(), found.type_name())
            }
            None => return Err(self.unknown_field(owner, name)),
        };
        match (self.schema.is_composite(type_name), field.items.is_empty()) {
            (true, true) => {
                let reason = format!("`{name}` is a `{ty}`, so it needs fields in braces");
                return Err(refusal(format!("{reason}; `?{type_name}` lists them")));
            }
            (false, false) => {
                return Err(refusal(format!("`{name}` is a `{ty}`, which has no fields")));
            }
            _ => {}
        }
        let arguments = self.arguments(field, declared, self.schema.is_connection(type_name))?;
        let items = self.set(type_name, &field.items)?;
        Ok(Checked { key, name, arguments, items, owner: owner.to_owned(), ty })
    }

    fn arguments(
        &self,
        field: &Field<'a>,
        declared: &'a [GraphqlArgument],
        is_connection: bool,
    ) -> Result<Vec<(&'a GraphqlArgument, Value)>> {
        let pins = Vec::from_iter(self.pins.iter().map(Pinned::of));
        let read = |given: &[_]| Values(self.schema).members(field.name, declared, given, &pins);
        let arguments = read(&field.arguments)?;
        let is_size = |it: &GraphqlArgument| matches!(&*it.name, "first" | "last");
        let has_size = arguments.iter().any(|(it, value)| is_size(it) && !value.is_null())
            || declared.iter().any(|it| is_size(it) && it.has_default);
        let size = if complete::goes_backwards(field) { "last" } else { "first" };
        let takes_size = declared.iter().any(|it| it.name == size && it.type_name() == "Int");
        if !is_connection || has_size || !takes_size {
            return Ok(arguments);
        }
        let others = field.arguments.iter().filter(|(name, _)| *name != size).cloned();
        read(&Vec::from_iter(others.chain([(size, Literal::Number(NESTED_PAGE_SIZE.into()))])))
    }

    fn unknown_field(&self, owner: &str, name: &str) -> Error {
        let schema = self.schema;
        let has_it = |form: &&str| !schema.is_root(form) && schema.field(form, name).is_some();
        let in_rows = |rows: &'static str| {
            let row = schema.field(owner, rows)?.type_name();
            schema.field(row, name).map(|_| format!("; write `{rows} {{ {name} }}`"))
        };
        let advice = (schema.forms(owner).find(has_it))
            .map(|form| format!("; write `... on {form} {{ {name} }}`"))
            .or_else(|| in_rows("nodes").or_else(|| in_rows("node")))
            .or_else(|| did_you_mean(name, schema.fields(owner).iter().map(|it| &*it.name)))
            .unwrap_or_else(|| format!("; `?{owner}` lists those that it has"));
        refusal(format!("`{owner}` has no field `{name}`{advice}"))
    }
}
