//! The schemas that the settings give to custom scalars.

use std::collections::BTreeMap;

use serde_json::Value;

use super::schema::{TypeSystem, type_name};
use super::warn;
use crate::source::documents::Documents;
use crate::source::error::{Problem, PullError};
use crate::source::node::Document;
use crate::source::schema::{Normalizer, Siblings};

/// Each schema in the spelling that a catalog has.
pub(super) fn lower(
    documents: &Documents<'_>,
    types: &TypeSystem,
    given: &BTreeMap<String, Value>,
) -> Result<BTreeMap<String, Value>, PullError> {
    let mut lowered = BTreeMap::new();
    for (name, schema) in given {
        let place = format!("`{name}` under [source.scalars]");
        let refuse = |cause: &str| Err(Problem::Setting(cause.into()).at(&place));
        if !types.get(name).is_some_and(|ty| ty.is_scalar() && !ty.is_built_in()) {
            return refuse("this is not a custom scalar; remove it");
        }
        if !is_used(types, name) {
            warn(documents, format!("{place} is used nowhere in the schema"));
        }
        let document = Document { value: schema.clone(), ..Document::default() };
        let own = Documents::new(&[], &document, None, Default::default());
        let mut normalizer = Normalizer::new(&own, Siblings::Apply, None);
        let plain = normalizer.lower(document.root(), name);
        normalizer.keep(&plain);
        if !schema.is_object() || !normalizer.finish().is_empty() {
            return refuse("give a JSON Schema without `$ref`, such as { type = \"string\" }");
        }
        own.finish()?.0.iter().for_each(|it| warn(documents, format!("{place}: {}", it.message)));
        lowered.insert(name.clone(), plain);
    }
    Ok(lowered)
}

fn is_used(types: &TypeSystem, scalar: &str) -> bool {
    types.schema.types.iter().any(|(name, ty)| {
        let inputs = ty.as_input_object().into_iter().flat_map(|it| it.fields.values());
        let arguments = types.fields(name).flat_map(|field| &field.arguments);
        let mut inputs = inputs.map(|input| &**input).chain(arguments);
        inputs.any(|input| input.ty.inner_named_type() == scalar)
            || types.fields(name).any(|field| type_name(field) == scalar)
    })
}
