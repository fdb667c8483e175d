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
    let sizes = page_sizes(binding, arguments);
    let given = binding.arguments().iter().filter_map(|declared| {
        let value = match sizes.iter().find(|(size, _)| size.name == declared.name) {
            Some((_, value)) => value.as_ref(),
            None => arguments.get(declared.argument()),
        };
        Some(Variable { name: declared.name.clone(), ty: &declared.ty, value: value?.clone() })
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

/// What is sent for `first` and `last` in place of what the call has. `None` leaves one out.
fn page_sizes<'a>(
    binding: &'a GraphqlBinding,
    given: &Map<String, Value>,
) -> Vec<(&'a GraphqlArgument, Option<Value>)> {
    let Some(connection) = &binding.connection else { return Vec::new() };
    let mut names = [&connection.first, &connection.last];
    if connection.goes_backwards(given) {
        names.reverse();
    }
    let declared = |name: &String| binding.arguments().iter().find(|it| it.argument() == name);
    let mut sizes = names.into_iter().flatten().filter_map(declared);
    let (Some(size), opposite) = (sizes.next(), sizes.next()) else { return Vec::new() };
    let is_given = |it: &GraphqlArgument| given.get(it.argument()).is_some_and(|it| !it.is_null());
    let mut sent = Vec::new();
    match opposite {
        Some(it) if is_given(it) || (it.has_default && it.ty.ends_with('!')) => return sent,
        // Its default would count from the other end, and the rows between would be lost.
        Some(it) if it.has_default => sent.push((it, Some(Value::Null))),
        _ => {}
    }
    if !is_given(size) {
        sent.push((size, (!size.has_default).then(|| PAGE_SIZE.into())));
    }
    sent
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
