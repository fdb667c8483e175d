//! The schema as the catalog keeps it, for checking a caller's own selection.

use std::collections::{BTreeMap, HashMap};

use apollo_compiler::ast::{FieldDefinition, InputValueDefinition};
use apollo_compiler::schema::ExtendedType;
use mcpgen_catalog::{GraphqlArgument, GraphqlField, GraphqlType, GraphqlTypeKind, Schema};

use super::prose::{is_deprecated, summary};
use super::schema::TypeSystem;

pub(super) fn all(types: &TypeSystem) -> BTreeMap<String, Schema> {
    let own = || types.schema.types.iter().filter(|(_, ty)| !ty.is_built_in());
    let mut within = HashMap::<&str, Vec<String>>::new();
    for (name, _) in own() {
        for member in types.possible(name) {
            within.entry(member).or_default().push(name.to_string());
        }
    }
    let stored = own().map(|(name, ty)| {
        let mut within = within.remove(name.as_str()).unwrap_or_default();
        within.sort();
        let values = ty.as_enum().into_iter().flat_map(|it| it.values.keys());
        let inputs = ty.as_input_object().into_iter().flat_map(|it| it.fields.values());
        let stored = GraphqlType {
            kind: kind(ty),
            description: summary(types.description(name)),
            fields: types.fields(name).map(field).collect(),
            possible: types.possible(name).into_iter().map(String::from).collect(),
            within,
            is_root: types.is_root(name),
            values: values.map(ToString::to_string).collect(),
            inputs: inputs.map(|input| argument(input)).collect(),
            one_of: ty.directives().has("oneOf"),
        };
        (name.to_string(), stored.stored())
    });
    stored.collect()
}

pub(super) fn argument(input: &InputValueDefinition) -> GraphqlArgument {
    GraphqlArgument {
        name: input.name.to_string(),
        ty: input.ty.to_string(),
        // Strawberry writes `= null` after every optional argument.
        has_default: input.default_value.as_ref().is_some_and(|value| !value.is_null()),
        argument: None,
    }
}

fn field(field: &FieldDefinition) -> GraphqlField {
    GraphqlField {
        name: field.name.to_string(),
        ty: field.ty.to_string(),
        arguments: field.arguments.iter().map(|input| argument(input)).collect(),
        deprecated: is_deprecated(&field.directives),
        description: summary(field.description.as_deref()),
    }
}

fn kind(ty: &ExtendedType) -> GraphqlTypeKind {
    match ty {
        ExtendedType::Scalar(_) => GraphqlTypeKind::Scalar,
        ExtendedType::Object(_) => GraphqlTypeKind::Object,
        ExtendedType::Interface(_) => GraphqlTypeKind::Interface,
        ExtendedType::Union(_) => GraphqlTypeKind::Union,
        ExtendedType::Enum(_) => GraphqlTypeKind::Enum,
        ExtendedType::InputObject(_) => GraphqlTypeKind::Input,
    }
}
