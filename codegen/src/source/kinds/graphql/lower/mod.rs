//! From a GraphQL schema and the user's operation files to a catalog.
//!
//! `schema` reads the types, from `syntax` or `introspection`. `roots` makes a tool of each root
//! field, with a selection from `defaults` and its schema from `results`. `named` makes one of each
//! operation in `files`, with its schema from `shapes`.

mod defaults;
mod definitions;
mod files;
mod introspection;
mod named;
mod prose;
mod results;
mod roots;
mod scalars;
mod schema;
mod shapes;
mod stored;
mod syntax;

use std::collections::{BTreeMap, HashSet};

use apollo_compiler::ExecutableDocument;
use apollo_compiler::ast::{FieldDefinition, OperationType};
use mcpgen_catalog::names::{Naming, Unnamed, snake_case};
use mcpgen_catalog::{
    Binding, Catalog, Effect, GraphqlBinding, GraphqlConnection, GraphqlKind, GraphqlRequest,
    Operation,
};
use serde_json::Value;

use self::definitions::Definitions;
use self::roots::Roots;
use self::schema::TypeSystem;
use self::syntax::Place;
use crate::source::documents::Documents;
use crate::source::error::{Problem, PullError};
use crate::source::limits::{Limit, MAX_OPERATIONS};
use crate::source::node::Node;
use crate::source::operations::lower_each;
use crate::source::servers::endpoint;

/// What becomes a tool.
#[derive(Clone, Copy)]
enum Entry<'a> {
    Named(&'a apollo_compiler::Node<apollo_compiler::executable::Operation>),
    Root(GraphqlKind, &'a FieldDefinition),
}

/// A lowered entry.
struct Tool {
    kind: GraphqlKind,
    request: GraphqlRequest,
    connection: Option<GraphqlConnection>,
    description: String,
    tag: Option<String>,
    /// Whether its verb says so. This counts only for a mutation.
    deletes: bool,
    deprecated: bool,
    input: Value,
    result: Value,
}

pub(in crate::source) fn lower(
    documents: &Documents<'_>,
    naming: &Naming,
) -> Result<Catalog, Problem> {
    // A fault may lie in another file than the schema, so it brings its own place.
    Ok(catalog(documents, naming).map_err(|error| documents.fail(error)).unwrap_or_default())
}

fn catalog(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, PullError> {
    let (root, none) = (documents.root().document, BTreeMap::new());
    let scalars = documents.loader.map_or(&none, |loader| &loader.pull.scalars);
    let types = &TypeSystem::read(documents, scalars)?;
    let mut definitions =
        Definitions::new(documents, types, scalars::lower(documents, types, scalars)?);
    let files = files::read(documents, types)?;

    let entries = entries(documents, types, &files);
    if entries.len() > MAX_OPERATIONS {
        return Err(Problem::from(Limit::Operations).at(&root.name));
    }
    let fields = entries.iter().filter_map(|entry| match entry {
        Entry::Root(_, field) => Some(*field),
        Entry::Named(_) => None,
    });
    let (mut roots, mut fragments) = (Roots::new(types, fields), Default::default());
    let named = entries.iter().copied().zip(names(&entries, naming));
    let operations = lower_each(documents, named, |entry, name| {
        let tool = match entry {
            Entry::Root(kind, field) => roots.tool(kind, field, &mut definitions),
            Entry::Named(operation) => {
                let tool = named::tool(&files, operation, &mut fragments, &mut definitions);
                tool.map_err(|error| documents.fail(error)).ok()?
            }
        };
        Some(tool.operation(name, &definitions))
    });
    let description = types.schema.schema_definition.description.as_deref();
    let mut catalog = Catalog {
        title: "GraphQL API".into(),
        description: prose::paragraphs(&[description.unwrap_or_default()]),
        base_url: root.backend.as_ref().map(endpoint),
        operations,
        definitions: definitions.finish(),
        graphql: stored::all(types),
        ..Catalog::default()
    };
    catalog.retain_graphql_types();
    Ok(catalog)
}

/// The user's operations come first, so that their fragments have the first claim to a name.
fn entries<'a>(
    documents: &Documents<'_>,
    types: &'a TypeSystem,
    files: &'a ExecutableDocument,
) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for (name, operation) in &files.operations.named {
        if operation.is_subscription() {
            let message = format!("`{name}` gets no tool, since it is a subscription");
            warn(documents, syntax::placed(&message, Place::of(name.location(), &files.sources)));
        } else {
            entries.push(Entry::Named(operation));
        }
    }
    for (kind, of) in [
        (GraphqlKind::Query, OperationType::Query),
        (GraphqlKind::Mutation, OperationType::Mutation),
    ] {
        entries.extend(types.root_fields(of).into_iter().map(|field| Entry::Root(kind, field)));
    }
    if let [first, others @ ..] = &*types.root_fields(OperationType::Subscription) {
        let others =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        warn(documents, format!("subscriptions get no tools: `{}`{others}", first.name));
    }
    entries
}

/// A root field yields its name to an operation of the user's, and goes by its address.
fn names(entries: &[Entry<'_>], naming: &Naming) -> Vec<String> {
    let mut chosen = HashSet::new();
    let ids = entries.iter().map(|entry| match entry {
        Entry::Named(operation) => {
            let name = operation.name.as_deref().unwrap_or_default();
            chosen.insert(snake_case(name));
            (Some(name), format!("operation {name}"))
        }
        Entry::Root(kind, FieldDefinition { name, .. }) => {
            let id = Some(name.as_str()).filter(|name| !chosen.contains(&snake_case(name)));
            (id, format!("{} {name}", kind.as_str()))
        }
    });
    let ids: Vec<_> = ids.collect();
    naming.assign(&Vec::from_iter(ids.iter().map(|(id, address)| Unnamed { id: *id, address })))
}

impl Tool {
    fn operation(self, name: String, definitions: &Definitions<'_, '_>) -> Operation {
        let Self { kind, request, connection, description, .. } = self;
        let (own_name, sizes) = match &request {
            GraphqlRequest::Field(it) => (&it.name, it.selection.len()),
            GraphqlRequest::Document(it) => (&it.name, it.text.len() + it.outline.len()),
        };
        definitions.documents.spend(sizes);
        let description = match description.is_empty() {
            true => format!("Runs the {} `{own_name}`.", kind.as_str()),
            false => description,
        };
        Operation {
            name,
            title: String::new(),
            description: description.into(),
            tags: Vec::from_iter(self.tag),
            effect: match kind {
                GraphqlKind::Query => Effect::Read,
                GraphqlKind::Mutation if self.deletes => Effect::Destructive,
                GraphqlKind::Mutation => Effect::Write,
            },
            likely_read: false,
            idempotent: kind == GraphqlKind::Query,
            deprecated: self.deprecated,
            binding: Binding::Graphql(GraphqlBinding { kind, request, connection }),
            input: definitions.keep(&self.input),
            result: Some(definitions.keep(&self.result)),
        }
    }
}

/// Warns without a JSON pointer, since places in GraphQL are lines.
fn warn(documents: &Documents<'_>, message: impl AsRef<str>) {
    static NOWHERE: Value = Value::Null;
    documents.warn(Node { value: &NOWHERE, ..documents.root() }, message);
}
