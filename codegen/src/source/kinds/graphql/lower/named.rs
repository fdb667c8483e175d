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
use super::schema::too_many_lists;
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
        connection: connection(operation, document, &argument).filter(|_| operation.is_query()),
        request: GraphqlRequest::Document(GraphqlDocument {
            name: operation.name.as_deref().unwrap_or_default().to_owned(),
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
            let has = |name| plain(inner, name, document).next().is_some();
            let tells = |name: &str| {
                let mut infos = plain(inner, "pageInfo", document);
                infos.any(|info| plain(&info.selection_set, name, document).next().is_some())
            };
            let variable =
                |name: &str| argument(field.specified_argument_by_name(name)?.as_variable()?);
            if has("nodes") || has("edges") {
                found.extend(roots::connection(path.clone(), variable, tells));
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

/// The fields of this name that stand under it too.
fn plain<'a>(
    set: &'a SelectionSet,
    name: &'a str,
    document: &'a ExecutableDocument,
) -> impl Iterator<Item = &'a Node<Field>> {
    set.root_fields(document).filter(move |it| it.name == name && it.response_key() == name)
}
