//! The query for one call. No value is ever written into it: each travels as a variable.

use mcpgen_catalog::{GraphqlArgument, GraphqlBinding, GraphqlRequest, GraphqlRoot};
use mcpgen_core::Result;
use mcpgen_core::pins::Pin;
use serde_json::{Map, Value, json};

use super::GraphqlSchema;
use super::selection::{self, Checked, Item};

/// The size of a page where nobody names one. Some servers demand a size that their schema does not.
const PAGE_SIZE: u8 = 25;

pub(super) fn body(
    binding: &GraphqlBinding,
    schema: &GraphqlSchema,
    arguments: &Map<String, Value>,
    pins: &[Pin],
) -> Result<Value> {
    let unsized_argument = missing_size(binding, arguments);
    let given = binding.arguments().iter().filter_map(|declared| {
        let value = match unsized_argument == Some(declared.argument()) {
            true => PAGE_SIZE.into(),
            false => arguments.get(declared.argument())?.clone(),
        };
        Some(Variable { name: declared.name.clone(), ty: &declared.ty, value })
    });
    let mut query = Query { text: String::new(), variables: given.collect() };
    let mut body = match &binding.request {
        GraphqlRequest::Document(document) => {
            json!({ "query": document.text, "operationName": document.name })
        }
        GraphqlRequest::Field(root) => {
            query.root(root, &selection::checked(schema, binding, root, arguments, pins)?);
            let declared = query.variables.iter().map(|it| format!("${}: {}", it.name, it.ty));
            let (kind, declared) = (binding.kind.as_str(), in_brackets(declared));
            json!({ "query": format!("{kind}{declared} {{ {} }}", query.text) })
        }
    };
    body["variables"] = query.variables.into_iter().map(|it| (it.name, it.value)).collect();
    Ok(body)
}

/// The argument that must be given a page size, if neither the call nor the schema has one.
fn missing_size<'a>(binding: &'a GraphqlBinding, given: &Map<String, Value>) -> Option<&'a str> {
    let connection = binding.connection.as_ref()?;
    let has_value = |declared: &GraphqlArgument| {
        given.get(declared.argument()).map_or(declared.has_default, |value| !value.is_null())
    };
    let sizes = [connection.first.as_deref(), connection.last.as_deref()];
    let declared = binding.arguments().iter();
    if declared.filter(|it| sizes.contains(&Some(it.argument()))).any(has_value) {
        return None;
    }
    let [first, last] = sizes;
    if connection.goes_backwards(given) { last.or(first) } else { first.or(last) }
}

struct Query<'a> {
    text: String,
    variables: Vec<Variable<'a>>,
}

struct Variable<'a> {
    name: String,
    ty: &'a str,
    value: Value,
}

impl<'a> Query<'a> {
    fn root(&mut self, root: &GraphqlRoot, items: &[Item<Checked<'a>>]) {
        let arguments = self.variables.iter().map(|it| format!("{0}: ${0}", it.name));
        self.text = format!("{}{}", root.name, in_brackets(arguments));
        self.set(items);
    }

    fn set(&mut self, items: &[Item<Checked<'a>>]) {
        if items.is_empty() {
            return;
        }
        self.text += " {";
        for item in items {
            match item {
                Item::Field(field) => self.field(field),
                Item::Fragment { on, items } => {
                    self.text.extend([" ... on ", on]);
                    self.set(items);
                }
            }
        }
        self.text += " }";
    }

    fn field(&mut self, field: &Checked<'a>) {
        if field.key != field.name {
            self.text.extend([" ", field.key, ":"]);
        }
        let arguments = field.arguments.iter();
        let arguments = in_brackets(arguments.map(|(declared, value)| {
            format!("{}: ${}", declared.name, self.variable(&declared.ty, value))
        }));
        self.text.extend([" ", field.name, &arguments]);
        self.set(&field.items);
    }

    /// Equal values share a variable, since a field that is selected twice must be the same text.
    fn variable(&mut self, ty: &'a str, value: &Value) -> String {
        if let Some(same) = self.variables.iter().find(|it| it.ty == ty && it.value == *value) {
            return same.name.clone();
        }
        let mut name = format!("v{}", self.variables.len() + 1);
        while self.variables.iter().any(|it| it.name == name) {
            name.push('_');
        }
        self.variables.push(Variable { name: name.clone(), ty, value: value.clone() });
        name
    }
}

/// `(a, b)`, or nothing for an empty list.
pub(super) fn in_brackets(parts: impl Iterator<Item = String>) -> String {
    let parts = Vec::from_iter(parts);
    if parts.is_empty() { String::new() } else { format!("({})", parts.join(", ")) }
}
