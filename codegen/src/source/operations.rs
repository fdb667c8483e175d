//! From the entries of a description to operations: the steps that several kinds share.

use std::collections::HashSet;

use mcpgen_catalog::names::{Naming, Unnamed};
use mcpgen_catalog::{Catalog, Operation, Scalar, Schema};
use serde_json::{Value, json};

use super::documents::Documents;
use super::error::Problem;
use super::limits::{Limit, MAX_OPERATIONS};
use super::node::Node;

/// Clients refuse an argument with a longer name.
pub(super) const MAX_ARGUMENT_LENGTH: usize = 64;
/// Leaves room for a number within that length.
const MAX_STEM: usize = 56;

/// A schema that many functions use, which gets one Rust type.
#[derive(Clone, Copy)]
pub(super) struct SharedSchema {
    pub(super) name: &'static str,
    schema: fn() -> Value,
}

pub(super) const BIG_INT: SharedSchema =
    SharedSchema { name: "BigInt", schema: || Scalar::BigInt.schema() };
/// A number, or the word for one that is not finite.
pub(super) const FLOAT64: SharedSchema = SharedSchema {
    name: "Float64",
    schema: || json!({ "anyOf": [{ "type": "number" }, Scalar::NonFinite.schema()] }),
};

impl SharedSchema {
    pub(super) fn reference(self) -> Value {
        Schema::reference(self.name)
    }

    /// Adds it to a catalog that refers to it.
    pub(super) fn define(self, catalog: &mut Catalog) {
        let reference = self.reference()["$ref"].to_string();
        let of_operations = catalog.operations.iter().flat_map(Operation::schemas);
        let refers = |schema: &Schema| schema.text().contains(&reference);
        if of_operations.chain(catalog.definitions.values()).any(refers) {
            catalog.definitions.entry(self.name.into()).or_insert(Schema::new(&(self.schema)()));
        }
    }
}

/// The schema of a big integer in a result, where it is always a string.
pub(super) fn decimal_string() -> Value {
    json!({ "type": "string", "format": "int64" })
}

/// Keeps the entries that could be read, and warns of the rest. Each comes with its address, which
/// must be unique, and with what was read from it or the reason why it gets no tool.
pub(super) fn distinct<'d, T>(
    documents: &Documents<'d>,
    entries: impl Iterator<Item = (Node<'d>, Option<&'d str>, Result<T, &'static str>)>,
) -> Result<Vec<T>, Problem> {
    let (mut functions, mut addresses) = (Vec::new(), HashSet::new());
    for (entry, address, function) in entries {
        let shown = address.map_or_else(|| "an entry".to_owned(), |address| format!("`{address}`"));
        match function {
            Ok(function) if addresses.insert(address) => functions.push(function),
            Ok(_) => documents.warn(entry, format!("{shown} is listed twice; the first is used")),
            Err(reason) => documents.warn(entry, format!("{shown} gets no tool: {reason}")),
        }
        if functions.len() > MAX_OPERATIONS {
            return Err(Limit::Operations.into());
        }
    }
    Ok(functions)
}

/// The entries that have a `name` of their own, each with its tool's name.
pub(super) fn by_name<'d>(
    documents: &Documents<'d>,
    entries: impl Iterator<Item = Node<'d>>,
    naming: &Naming,
) -> Result<Vec<(Node<'d>, String)>, Problem> {
    let read = |entry: Node<'d>| {
        let id = entry.str("name").filter(|id| !id.is_empty());
        (entry, id, id.map(|id| (id, entry)).ok_or("it has no name"))
    };
    let listed = distinct(documents, entries.map(read))?;
    let unnamed = listed.iter().map(|(id, _)| Unnamed { id: Some(id), address: id });
    let names = naming.assign(&Vec::from_iter(unnamed));
    Ok(listed.into_iter().map(|(_, entry)| entry).zip(names).collect())
}

/// Lowers each entry, with its warnings under its tool's name, and sorts the operations by name.
pub(super) fn lower_each<T>(
    documents: &Documents<'_>,
    named: impl IntoIterator<Item = (T, String)>,
    mut lower: impl FnMut(T, String) -> Option<Operation>,
) -> Vec<Operation> {
    let mut operations = Vec::new();
    for (entry, name) in named.into_iter().take_while(|_| !documents.has_failed()) {
        documents.enter(Some(&name));
        operations.extend(lower(entry, name));
    }
    documents.enter(None);
    operations.sort_by(|a, b| a.name.cmp(&b.name));
    operations
}

/// A parameter's name with only the characters that every client takes in an argument's.
pub(super) fn argument_name(name: &str) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    let kept = name.trim_end_matches(|c| !is_allowed(c)).chars().take(MAX_ARGUMENT_LENGTH);
    kept.map(|c| if is_allowed(c) { c } else { '_' }).collect()
}

/// A distinct argument for each parameter. A name that is usable as it stands is never given to
/// another.
pub(super) fn argument_names(wire_names: &[&str]) -> Vec<String> {
    let reserved: HashSet<&str> = wire_names.iter().copied().collect();
    let mut taken = HashSet::new();
    let argument = |(name, position): (&&str, usize)| {
        let plain = argument_name(name);
        let stem = if plain.is_empty() { "param" } else { &plain[..plain.len().min(MAX_STEM)] };
        let numbered = (position..).map(|number| format!("{stem}_{number}"));
        let is_free = |candidate: &String| {
            !candidate.is_empty()
                && (candidate == name || !reserved.contains(candidate.as_str()))
                && taken.insert(candidate.clone())
        };
        [plain.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    };
    wire_names.iter().zip(1..).map(argument).collect()
}
