//! A named operation from the user's files, as a tool.

use std::collections::HashSet;
use std::path::Path;

use apollo_compiler::ast::{InputValueDefinition, VariableDefinition};
use apollo_compiler::executable::{Field, Operation, SelectionSet};
use apollo_compiler::parser::SourceSpan;
use apollo_compiler::{ExecutableDocument, Node};
use mcpgen_catalog::{GraphqlConnection, GraphqlDocument, GraphqlKind, GraphqlRequest};

use super::definitions::Definitions;
use super::prose::is_deprecated;
use super::schema::{TypeSystem, too_many_lists};
use super::shapes::{Fragments, Shapes};
use super::syntax::{self, Place};
use super::{Tool, files, roots, warn};
use crate::source::error::PullError;

pub(super) fn tool(
    all: &ExecutableDocument,
    operation: &Node<Operation>,
    fragments: &mut Fragments,
    definitions: &mut Definitions<'_, '_>,
) -> Result<Tool, PullError> {
    let place = |span| Place::of(span, &all.sources);
    let fault = |span, cause| syntax::fault(place(span), "the operations", cause);
    let document = &files::single(all, operation, definitions.types)?;
    let span = operation.location();
    let operation = document.operations.iter().next().unwrap_or(operation);
    for field in
        operation.all_fields(document).filter(|it| is_deprecated(&it.definition.directives))
    {
        let message = format!("the field `{}` is deprecated", field.name);
        warn(definitions.documents, syntax::placed(&message, place(field.name.location())));
    }
    for variable in &operation.variables {
        too_many_lists(&variable.ty).map_or(Ok(()), |it| Err(fault(variable.location(), it)))?;
    }
    let inputs = operation.variables.iter().map(|it| as_input(it, operation, document));
    let inputs: Vec<_> = inputs.collect();
    let (variables, input) = definitions.arguments(&Vec::from_iter(&inputs));
    let mut shapes = Shapes { document, fragments, definitions };
    let (result, outline) = shapes.of(operation).map_err(|cause| fault(span, cause))?;
    let argument = |variable: &str| {
        Some(variables.iter().find(|it| it.name == variable)?.argument().to_owned())
    };
    let name = operation.name.as_deref().unwrap_or_default();
    let connection = connection(operation, document, &argument).filter(|_| operation.is_query());
    if connection.is_none()
        && operation.is_query()
        && operation.all_fields(document).any(|field| takes_cursor(field, definitions.types))
    {
        warn(definitions.documents, syntax::placed(&format!("`{name}` {NOT_PAGED}"), place(span)));
    }
    let file = place(span).unwrap_or_default().file;
    Ok(Tool {
        kind: if operation.is_query() { GraphqlKind::Query } else { GraphqlKind::Mutation },
        description: comment(span, document),
        tag: Path::new(&file).file_stem().map(|stem| stem.to_string_lossy().into_owned()),
        // A namespace has its mutations inside.
        deletes: operation.root_fields(document).any(|root| {
            let inner = root.selection_set.root_fields(document);
            let mut orders = inner.filter(|_| root.arguments.is_empty()).chain([root]);
            orders.any(|field| roots::deletes(&field.name))
        }),
        deprecated: false,
        connection,
        request: GraphqlRequest::Document(GraphqlDocument {
            name: name.to_owned(),
            text: document.serialize().no_indent().to_string(),
            type_name: operation.object_type().to_string(),
            outline,
            variables,
        }),
        input,
        result,
    })
}

/// A variable is described by its comment, or else by an argument that it is given to.
fn as_input(
    variable: &Node<VariableDefinition>,
    operation: &Operation,
    document: &ExecutableDocument,
) -> InputValueDefinition {
    let of_argument = |field: &Node<Field>| {
        let mut given = field.arguments.iter();
        let given = given.find(|it| it.value.as_variable() == Some(&variable.name))?;
        field.definition.argument_by_name(&given.name)?.description.clone()
    };
    let description = match comment(variable.location(), document) {
        own if own.is_empty() => operation.all_fields(document).find_map(of_argument),
        own => Some(Node::new_str(&own)),
    };
    InputValueDefinition {
        description,
        name: variable.name.clone(),
        ty: variable.ty.clone(),
        default_value: variable.default_value.clone(),
        directives: Default::default(),
    }
}

/// The `#` lines directly above something that starts its line.
fn comment(span: Option<SourceSpan>, document: &ExecutableDocument) -> String {
    let before = span.and_then(|span| {
        let text = document.sources.get(&span.file_id())?.source_text();
        text.get(..span.offset())?.trim_end_matches([' ', '\t']).strip_suffix('\n')
    });
    let lines = before.unwrap_or_default().rsplit('\n');
    let lines = lines.map_while(|line| line.trim_start().strip_prefix('#'));
    // Other tools want `#import "./file.graphql"` for a fragment from another file.
    let lines = lines.take_while(|line| !line.starts_with("import "));
    let mut lines = Vec::from_iter(lines.map(|it| it.strip_prefix(' ').unwrap_or(it).trim_end()));
    lines.reverse();
    lines.join("\n")
}

/// Why an operation that takes a cursor is not paged.
const NOT_PAGED: &str = "takes a cursor but is not paged; that needs exactly one connection \
    outside any list, with its rows and `pageInfo { hasNextPage endCursor }`, or with \
    `hasPreviousPage` and `startCursor` for `before`";

const PAGE_INFO: [&str; 4] = ["hasNextPage", "endCursor", "hasPreviousPage", "startCursor"];

/// The connection whose cursor is a variable, if there is just one and it is in no list.
fn connection(
    operation: &Operation,
    document: &ExecutableDocument,
    argument: &dyn Fn(&str) -> Option<String>,
) -> Option<GraphqlConnection> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut open = vec![(&operation.selection_set, Vec::new())];
    while let Some((set, path)) = open.pop() {
        for field in set.root_fields(document).filter(|field| !field.ty().is_list()) {
            let path = [&path[..], &[field.response_key().to_string()]].concat();
            let inner = &field.selection_set;
            let place = |name: &str| place_in_page_info(inner, name, document);
            let variable = |name: &str| argument(variable_of(field, name)?);
            if inner.root_fields(document).any(|it| matches!(it.name.as_str(), "nodes" | "edges"))
                && let Some(mut paged) =
                    roots::connection(path.clone(), variable, |name| place(name).is_some())
            {
                let places = PAGE_INFO.iter().filter_map(|&name| Some((name.into(), place(name)?)));
                let moved = places.filter(|(name, at): &(String, _)| *at != paged.page_info(name));
                paged.aliases = moved.collect();
                found.push(paged);
            }
            // A fragment may be spread in very many places.
            if seen.insert(std::ptr::from_ref(inner)) {
                open.push((inner, path));
            }
        }
    }
    found.dedup();
    found.pop().filter(|_| found.is_empty())
}

/// The dotted path at which a connection's selection puts a field of `pageInfo`.
fn place_in_page_info(
    connection: &SelectionSet,
    name: &str,
    document: &ExecutableDocument,
) -> Option<String> {
    connection.root_fields(document).filter(|it| it.name == "pageInfo").find_map(|info| {
        let field = info.selection_set.root_fields(document).find(|it| it.name == name)?;
        Some(format!("{}.{}", info.response_key(), field.response_key()))
    })
}

/// Whether a variable says where a page of this field starts.
fn takes_cursor(field: &Field, types: &TypeSystem) -> bool {
    types.is_connection(&field.selection_set.ty)
        && ["after", "before"].iter().any(|name| variable_of(field, name).is_some())
}

fn variable_of<'a>(field: &'a Field, argument: &str) -> Option<&'a str> {
    Some(field.specified_argument_by_name(argument)?.as_variable()?.as_str())
}
