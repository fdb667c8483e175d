//! The schema: read, checked as far as tools depend on it, and asked about its types.

use std::collections::{BTreeMap, HashSet};

use apollo_compiler::ast::{self, Definition, FieldDefinition, OperationType, Type};
use apollo_compiler::collections::HashMap;
use apollo_compiler::schema::{ExtendedType, Implementers};
use apollo_compiler::validation::{Valid, WithErrors};
use apollo_compiler::{Name, Schema};
use serde_json::Value;

use super::syntax::{self, Place};
use super::{introspection, warn};
use crate::source::documents::Documents;
use crate::source::error::PullError;
use crate::source::kinds::graphql::introspected;
use crate::source::parse::SDL;

/// Each list is two levels of JSON Schema, and a lock is only so deep.
const MAX_LISTS: usize = 16;
/// A habit of a schema's generator may break one rule thousands of times.
const MAX_FLAWS: usize = 10;

/// A schema in which every type that is named exists, and is of a kind that may stand there.
pub(super) struct TypeSystem {
    pub(super) schema: Valid<Schema>,
    implementers: HashMap<Name, Implementers>,
}

impl TypeSystem {
    /// `scalars` declares those that the schema only uses, as AppSync's does.
    pub(super) fn read(
        documents: &Documents<'_>,
        scalars: &BTreeMap<String, Value>,
    ) -> Result<Self, PullError> {
        let root = documents.root().document;
        let mut document = match introspected(&root.value) {
            Some(schema) => introspection::document(schema)
                .map_err(|cause| syntax::fault(None, &root.name, cause))?,
            None => syntax::parse(root.value[SDL].as_str().unwrap_or_default(), &root.name)?,
        };
        declare_implied(&mut document, scalars);
        let builder = Schema::builder().adopt_orphan_extensions().ignore_builtin_redefinitions();
        let mut told = HashSet::new();
        let mut tolerate = |flawed: WithErrors<Schema>, outcome: &str| {
            for (message, place) in syntax::diagnoses(&flawed.errors) {
                if told.len() < MAX_FLAWS && told.insert(message.clone()) {
                    warn(documents, syntax::placed(&format!("{message}; {outcome}"), place()));
                }
            }
            flawed.partial
        };
        let built = builder.add_ast(&document).build();
        let schema = built.unwrap_or_else(|flawed| tolerate(flawed, "this one is ignored"));
        check(&schema).map_err(|(cause, place)| syntax::fault(place, &root.name, cause))?;
        let schema = schema.validate().unwrap_or_else(|flawed| {
            Valid::assume_valid(tolerate(flawed, "the schema is read as it stands"))
        });
        Ok(Self { implementers: schema.implementers_map(), schema })
    }

    pub(super) fn get(&self, name: &str) -> Option<&ExtendedType> {
        self.schema.types.get(name)
    }

    /// The fields of an object or an interface.
    pub(super) fn fields(&self, name: &str) -> impl Iterator<Item = &FieldDefinition> + use<'_> {
        self.get(name).into_iter().flat_map(fields_of)
    }

    pub(super) fn field(&self, ty: &str, name: &str) -> Option<&FieldDefinition> {
        self.schema.type_field(ty, name).ok().map(|field| &***field)
    }

    pub(super) fn root_fields(&self, kind: OperationType) -> Vec<&FieldDefinition> {
        self.schema.root_operation(kind).into_iter().flat_map(|root| self.fields(root)).collect()
    }

    /// The objects that a value of an interface or a union may be.
    pub(super) fn possible(&self, name: &str) -> Vec<&str> {
        match self.get(name) {
            Some(ExtendedType::Union(union)) => {
                union.members.iter().map(|it| it.as_str()).collect()
            }
            // Sorted, since SDL and introspection list types in different orders.
            _ => {
                let objects = self.implementers.get(name).into_iter().flat_map(|it| &it.objects);
                let mut objects: Vec<_> = objects.map(Name::as_str).collect();
                objects.sort_unstable();
                objects
            }
        }
    }

    pub(super) fn is_leaf(&self, name: &str) -> bool {
        self.get(name).is_none_or(ExtendedType::is_leaf)
    }

    pub(super) fn is_abstract(&self, name: &str) -> bool {
        self.get(name).is_some_and(|ty| ty.is_union() || ty.is_interface())
    }

    pub(super) fn is_root(&self, name: &str) -> bool {
        self.schema.schema_definition.iter_root_operations().any(|(_, root)| root.name == name)
    }

    /// Whether it is a thing of its own, and not a wrapper or a value.
    pub(super) fn has_id(&self, name: &str) -> bool {
        self.field(name, "id").is_some()
    }

    pub(super) fn is_connection(&self, name: &str) -> bool {
        let has = |field| self.field(name, field).is_some();
        has("pageInfo") && (has("nodes") || has("edges"))
    }

    pub(super) fn description(&self, name: &str) -> Option<&str> {
        self.get(name)?.description().map(|text| &**text)
    }
}

/// The name of a field's type.
pub(super) fn type_name(field: &FieldDefinition) -> &str {
    field.ty.inner_named_type()
}

/// Whether a type has so many lists that a lock could not hold its schema.
pub(super) fn too_many_lists(ty: &Type) -> Option<String> {
    let lists = std::iter::successors(Some(ty), |it| it.is_list().then(|| it.item_type()));
    (lists.count() > MAX_LISTS + 1).then(|| format!("lists nest past the limit of {MAX_LISTS}"))
}

fn fields_of(ty: &ExtendedType) -> impl Iterator<Item = &FieldDefinition> {
    let fields = match ty {
        ExtendedType::Object(object) => Some(&object.fields),
        ExtendedType::Interface(interface) => Some(&interface.fields),
        _ => None,
    };
    fields.into_iter().flat_map(|fields| fields.values()).map(|field| &***field)
}

/// Adds `@oneOf`, which is built in since 2025, and the scalars that only the settings name.
fn declare_implied(document: &mut ast::Document, scalars: &BTreeMap<String, Value>) {
    let named: HashSet<_> = document.definitions.iter().filter_map(Definition::name).collect();
    let names = scalars.keys().filter_map(|name| Name::new(name).ok());
    let scalars = names.filter(|name| !named.contains(name)).map(|name| format!("scalar {name} "));
    let one_of = named.iter().all(|name| *name != "oneOf");
    let one_of = one_of.then(|| "directive @oneOf on INPUT_OBJECT".to_owned());
    let implied = ast::Document::parse(String::from_iter(scalars.chain(one_of)), "");
    document.definitions.extend(implied.into_iter().flat_map(|it| it.definitions));
}

/// The flaws with which a tool would be wrong. No other stops a pull, since real schemas have them.
fn check(schema: &Schema) -> Result<(), (String, Option<Place>)> {
    let expect = |name: &Name, fits: fn(&ExtendedType) -> bool, wanted: &str| {
        let cause = match schema.types.get(name) {
            Some(found) if fits(found) => return Ok(()),
            Some(_) => format!("`{name}` stands where {wanted} must"),
            None => format!(
                "the type `{name}` is not defined (a scalar may be, under [source.scalars])"
            ),
        };
        Err((cause, Place::of(name.location(), &schema.sources)))
    };
    let expect_type = |ty: &Type, fits, wanted| {
        let name = ty.inner_named_type();
        let place = || Place::of(name.location(), &schema.sources);
        too_many_lists(ty).map_or_else(|| expect(name, fits, wanted), |it| Err((it, place())))
    };
    let expect_input = |ty: &Type| expect_type(ty, ExtendedType::is_input_type, "an input type");
    let roots = &schema.schema_definition;
    if roots.query.is_none() && roots.mutation.is_none() {
        return Err(("it has no type `Query` or `Mutation`, and names no other".into(), None));
    }
    for (_, root) in roots.iter_root_operations() {
        expect(root, ExtendedType::is_object, "an object type")?;
    }
    for ty in schema.types.values() {
        for field in fields_of(ty) {
            expect_type(&field.ty, ExtendedType::is_output_type, "an output type")?;
            field.arguments.iter().try_for_each(|argument| expect_input(&argument.ty))?;
        }
        for field in ty.as_input_object().into_iter().flat_map(|it| it.fields.values()) {
            expect_input(&field.ty)?;
        }
        for member in ty.as_union().into_iter().flat_map(|it| &it.members) {
            expect(member, ExtendedType::is_object, "an object type")?;
        }
    }
    Ok(())
}
