//! `_select`: the fields that a caller wants of a root field's value.
//!
//! Its text is never sent. It is parsed, completed and checked, and the query is printed from the
//! checked tree. A tool's default selection takes the same way, so pins hold in both.

mod check;
mod clashes;
mod complete;
mod look_up;
mod masks;
mod parse;
mod values;

use mcpgen_catalog::names::SELECT;
use mcpgen_catalog::spelling::nearest;
use mcpgen_catalog::{
    GraphqlArgument, GraphqlBinding, GraphqlKind, GraphqlRequest, GraphqlRoot, GraphqlTypeKind,
    Operation,
};
use mcpgen_core::pins::Pin;
use mcpgen_core::{Error, Output, Result};
use serde_json::{Map, Value, json};

pub(super) use self::check::Checked;
use self::check::Checker;
use self::parse::Limits;
pub(super) use self::parse::{Field, Item};
use super::GraphqlSchema;

type Arguments = Map<String, Value>;

impl GraphqlSchema {
    /// The schema of `_select`, if the operation has fields to choose from. `is_allowed` is what
    /// the operator says.
    pub fn select_schema(&self, operation: &Operation, is_allowed: Option<bool>) -> Option<Value> {
        let binding = operation.binding.graphql()?;
        let root = binding.field().filter(|root| !root.selection.is_empty())?;
        let name = &root.type_name;
        if self.is_root(name) || has_own_select(root) {
            return None;
        }
        let description = format!(
            "GraphQL fields of {name} to return, as in `a b(first: 5) {{ c }}`. \
             `?{name}` only lists a type's fields."
        );
        (is_allowed.unwrap_or_else(|| !self.is_namespace(binding, root)))
            .then(|| json!({ "type": "string", "description": description }))
    }

    /// In `mutation { users { delete(id: 1) } }` the selection chooses what is done.
    fn is_namespace(&self, binding: &GraphqlBinding, root: &GraphqlRoot) -> bool {
        let mut arguments = self.fields(&root.type_name).iter().flat_map(|it| &it.arguments);
        binding.kind == GraphqlKind::Mutation
            && (root.arguments.is_empty() || arguments.any(GraphqlArgument::is_required))
    }

    /// Fails if a call's `_select` could not be sent.
    pub fn check(&self, operation: &Operation, arguments: &Arguments, pins: &[Pin]) -> Result<()> {
        match operation.binding.graphql().and_then(|binding| Some((binding, binding.field()?))) {
            Some((binding, root)) if asked(root, arguments).is_some() => {
                checked(self, binding, root, arguments, pins).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// The other paths at which a call's result has the fields that these masks name.
    pub fn masked_paths(
        &self,
        operation: &Operation,
        arguments: &Arguments,
        masks: &[String],
    ) -> Result<Vec<String>> {
        let Some(binding) = operation.binding.graphql() else { return Ok(Vec::new()) };
        let type_name = match &binding.request {
            GraphqlRequest::Field(root) => &root.type_name,
            GraphqlRequest::Document(document) => &document.type_name,
        };
        let (usual, root) = (usual(binding)?, binding.field());
        let chosen = root.map(|root| chosen(self, binding, root, arguments)).transpose()?;
        let result =
            masks::Selected { type_name, root_field: root.map(|it| &*it.name), usual: &usual };
        Ok(masks::paths(self, &result, chosen.as_ref().unwrap_or(&usual), masks))
    }

    /// Answers `?Type`, or `?Type word`, within a number of characters.
    pub fn look_up(&self, operation: &Operation, question: &str, budget: usize) -> Result<Output> {
        let root = operation.binding.graphql().and_then(GraphqlBinding::field);
        look_up::answer(self, root.map_or("", |root| &root.type_name), question, budget)
    }

    /// Whether some field has an argument of this name, which a pin could be meant for.
    pub fn has_argument(&self, name: &str) -> bool {
        let fields = self.names().flat_map(|owner| self.fields(owner));
        fields.flat_map(|field| &field.arguments).any(|argument| argument.name == name)
    }

    /// What to try in place of a name that is no type which a selection can hold.
    fn type_advice(&self, name: &str, fits: impl Fn(GraphqlTypeKind) -> bool) -> String {
        let known = self.names().filter(|it| !self.is_root(it) && fits(self.kind(it)));
        did_you_mean(name, known).unwrap_or_default()
    }
}

/// What a call selects, ready to be printed.
pub(super) fn checked<'a>(
    schema: &'a GraphqlSchema,
    binding: &GraphqlBinding,
    root: &'a GraphqlRoot,
    arguments: &'a Arguments,
    pins: &'a [Pin],
) -> Result<Vec<Item<Checked<'a>>>> {
    let items = chosen(schema, binding, root, arguments)?;
    let items = Checker { schema, pins }.set(&root.type_name, &items)?;
    if asked(root, arguments).is_some() {
        clashes::check(schema, &items)?;
    }
    Ok(items)
}

/// The caller's selection with what it must not lack, or else the tool's own.
fn chosen<'a>(
    schema: &'a GraphqlSchema,
    binding: &GraphqlBinding,
    root: &'a GraphqlRoot,
    arguments: &'a Arguments,
) -> Result<Vec<Item<Field<'a>>>> {
    let Some(text) = asked(root, arguments) else { return stored(&root.selection) };
    let mut items = parse::selection(text, Limits::CALLER).map_err(refusal)?;
    let is_backward = binding.connection.as_ref().is_some_and(|it| it.goes_backwards(arguments));
    complete::set(schema, &root.type_name, &mut items, is_backward);
    if binding.kind == GraphqlKind::Mutation {
        complete::verdict(&mut items, stored(&root.selection)?);
    }
    Ok(items)
}

fn asked<'a>(root: &GraphqlRoot, arguments: &'a Arguments) -> Option<&'a str> {
    arguments.get(SELECT)?.as_str().filter(|text| !text.trim().is_empty() && !has_own_select(root))
}

/// A field that has an argument of that name keeps it, and takes no selection.
fn has_own_select(root: &GraphqlRoot) -> bool {
    root.arguments.iter().any(|it| it.argument() == SELECT)
}

/// What a tool selects unless the caller says otherwise.
pub(super) fn usual(binding: &GraphqlBinding) -> Result<Vec<Item<Field<'_>>>> {
    stored(match &binding.request {
        GraphqlRequest::Field(root) => &root.selection,
        GraphqlRequest::Document(document) => &document.outline,
    })
}

fn stored(text: &str) -> Result<Vec<Item<Field<'_>>>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    parse::selection(text, Limits::STORED).map_err(|cause| {
        Error::internal(format!("The selection in the lock is unreadable: {cause}. Pull again."))
    })
}

fn refusal(reason: impl Into<String>) -> Error {
    Error::invalid_argument(SELECT, reason)
}

fn did_you_mean<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Option<String> {
    nearest(name, known).map(|nearest| format!("; did you mean `{nearest}`?"))
}
