//! Fields that would fill one key of the result, and cannot: the standard's "Field Selection Merging".

use mcpgen_catalog::GraphqlTypeKind;
use mcpgen_core::Result;

use super::{Checked, Item, refusal};
use crate::graphql::GraphqlSchema;

pub(super) fn check(schema: &GraphqlSchema, items: &[Item<Checked<'_>>]) -> Result<()> {
    let fields = Item::fields(items);
    for (at, a) in fields.iter().enumerate() {
        fields[..at].iter().try_for_each(|b| pair(schema, b, a, false))?;
        check(schema, &a.items)?;
    }
    Ok(())
}

/// Fields `are_apart` if no value can have both, since they belong to different objects.
fn pair(schema: &GraphqlSchema, a: &Checked<'_>, b: &Checked<'_>, are_apart: bool) -> Result<()> {
    if a.key != b.key {
        return Ok(());
    }
    let is_object = |field: &Checked<'_>| schema.kind(&field.owner) == GraphqlTypeKind::Object;
    let are_apart = are_apart || (a.owner != b.owner && is_object(a) && is_object(b));
    let [given, other] = [a, b].map(|it| it.arguments.iter().map(|(it, value)| (&it.name, value)));
    let difference = if !are_apart && a.name != b.name {
        format!("`{}` and `{}`", a.name, b.name)
    } else if !are_apart && !given.eq(other) {
        "two sets of arguments".to_owned()
    } else if shape(a) != shape(b) {
        format!("a `{}` and a `{}`", a.ty, b.ty)
    } else {
        let (inner, others) = (Item::fields(&a.items), Item::fields(&b.items));
        return (inner.iter())
            .try_for_each(|a| others.iter().try_for_each(|b| pair(schema, a, b, are_apart)));
    };
    let (key, name) = (a.key, b.name);
    Err(refusal(format!(
        "`{key}` stands for {difference}; give one an alias, as in `other: {name}`"
    )))
}

/// Its type, without the name if that is of a type with fields.
fn shape(field: &Checked<'_>) -> String {
    match field.items.is_empty() {
        true => field.ty.to_owned(),
        false => field.ty.replace(|c| !matches!(c, '[' | ']' | '!'), ""),
    }
}
