//! A field of the query or the mutation type, as a tool.

use std::collections::HashSet;

use apollo_compiler::ast::FieldDefinition;
use mcpgen_catalog::names::snake_case;
use mcpgen_catalog::{GraphqlConnection, GraphqlKind, GraphqlRequest, GraphqlRoot, Schema};
use serde_json::{Map, json};

use super::Tool;
use super::definitions::{Definitions, wrapped};
use super::prose::{deprecation, is_deprecated, paragraphs};
use super::results::{Results, TYPENAME};
use super::schema::{TypeSystem, type_name};
use crate::source::verbs::{Action, Verb, action_of, words};

const IS_GROUP: &str = "It groups other mutations, and runs those that `_select` names.";

pub(super) struct Roots<'a> {
    types: &'a TypeSystem,
    results: Results<'a>,
    /// The types that have an `id`, in snake case.
    subjects: HashSet<String>,
}

impl<'a> Roots<'a> {
    pub(super) fn new(
        types: &'a TypeSystem,
        fields: impl Iterator<Item = &'a FieldDefinition>,
    ) -> Self {
        let subjects =
            types.schema.types.keys().filter(|it| types.has_id(it) && !types.is_root(it));
        let subjects = subjects.map(|name| snake_case(name)).collect();
        Self { types, results: Results::new(types, fields), subjects }
    }

    pub(super) fn tool(
        &mut self,
        kind: GraphqlKind,
        field: &'a FieldDefinition,
        definitions: &mut Definitions<'_, '_>,
    ) -> Tool {
        let (types, ty) = (self.types, type_name(field));
        let (arguments, input) =
            definitions.arguments(&Vec::from_iter(field.arguments.iter().map(|it| &**it)));
        let is_group = kind == GraphqlKind::Mutation && self.is_group(field);
        let (selection, result) = if is_group {
            let only = Map::from_iter([(TYPENAME.to_owned(), json!({ "type": "string" }))]);
            (TYPENAME.to_owned(), wrapped(&field.ty, Schema::object(only, Vec::new())))
        } else {
            self.results.of(field, definitions)
        };
        let is_paged = kind == GraphqlKind::Query && !field.ty.is_list() && types.is_connection(ty);
        let takes = |name: &str| field.argument_by_name(name).map(|_| name.to_owned());
        let info = types.field(ty, "pageInfo").map(type_name).unwrap_or_default();
        let tells = |name: &str| types.field(info, name).is_some();
        Tool {
            kind,
            description: paragraphs(&[
                field.description.as_deref().unwrap_or_default(),
                if is_group { IS_GROUP } else { "" },
                &deprecation(&field.directives),
            ]),
            tag: self.subject(field),
            deletes: deletes(&field.name)
                || (is_group && types.fields(ty).any(|inner| deletes(&inner.name))),
            deprecated: is_deprecated(&field.directives),
            connection: connection(Vec::new(), takes, tells).filter(|_| is_paged),
            request: GraphqlRequest::Field(GraphqlRoot {
                name: field.name.to_string(),
                arguments,
                type_name: ty.to_owned(),
                selection,
            }),
            input,
            result,
        }
    }

    /// Whether a mutation is only a namespace, as in `pages { flushCache }`. To select one of its
    /// fields is to run it, so none is selected by default.
    fn is_group(&self, root: &FieldDefinition) -> bool {
        let ty = type_name(root);
        if self.types.is_leaf(ty) || self.types.has_id(ty) {
            return false;
        }
        let orders = |field: &FieldDefinition| {
            let first = words(&field.name).into_iter().next();
            first.and_then(|word| action_of(&word)).is_some_and(|it| it != Action::Read)
        };
        let has_orders = self.types.fields(ty).any(orders);
        let has_arguments = self.types.fields(ty).any(|field| !field.arguments.is_empty());
        let is_called_so = ["Mutations", "Ops", "Operations"].iter().any(|end| ty.ends_with(end));
        let is_likely = match root.arguments.is_empty() {
            true => has_orders || has_arguments || ty.ends_with("Mutation"),
            false => has_orders && has_arguments,
        };
        is_likely || is_called_so
    }

    /// The thing that a field is about: the first that its name mentions, or else that it returns.
    fn subject(&self, field: &FieldDefinition) -> Option<String> {
        let (types, ty) = (self.types, type_name(field));
        let name = snake_case(&field.name);
        let words: Vec<_> = name.split('_').take(16).collect();
        let runs = (0..words.len()).flat_map(|from| (from..words.len()).map(move |to| from..=to));
        let mentioned = runs.map(|run| words[run].join("_")).flat_map(|phrase| {
            let endings = [("", ""), ("s", ""), ("es", ""), ("ies", "y")];
            endings.map(|(end, instead)| Some(format!("{}{instead}", phrase.strip_suffix(end)?)))
        });
        let held = types.fields(ty).map(type_name);
        let nodes = types.field(ty, "edges").and_then(|it| types.field(type_name(it), "node"));
        let returned = [ty].into_iter().chain(nodes.map(type_name)).chain(held);
        // `RunOrError` is about a run, but an interface is not about the first that implements it.
        let is_union = types.get(ty).is_some_and(|it| it.is_union());
        let returned =
            returned.chain(types.possible(ty).into_iter().filter(|_| is_union)).map(snake_case);
        mentioned.flatten().chain(returned).find(|it| self.subjects.contains(it))
    }
}

/// How a connection is paged, if it can be. `argument` gives the tool's argument for one of the
/// field's, and `tells` whether a field of `pageInfo` is selected.
pub(super) fn connection(
    path: Vec<String>,
    argument: impl Fn(&str) -> Option<String>,
    tells: impl Fn(&str) -> bool,
) -> Option<GraphqlConnection> {
    let after = argument("after").filter(|_| tells("hasNextPage") && tells("endCursor"));
    let before = argument("before").filter(|_| tells("hasPreviousPage") && tells("startCursor"));
    let (first, last) = (argument("first"), argument("last"));
    (after.is_some() || before.is_some()).then_some(GraphqlConnection {
        path,
        after,
        first,
        before,
        last,
        ..GraphqlConnection::default()
    })
}

/// Many schemas put the verb last, as in `productDelete`.
pub(super) fn deletes(field: &str) -> bool {
    let last = words(field).last().and_then(|word| action_of(word));
    [Verb::of_name(field).map(|verb| verb.action), last].contains(&Some(Action::Delete))
}
