//! What the sources that list functions share.

use std::collections::HashSet;

use mcpgen_catalog::{Catalog, Operation, Scalar, Schema};
use serde_json::{Value, json};

use super::documents::Documents;
use super::error::Problem;
use super::limits::{Limit, MAX_OPERATIONS};
use super::site::Site;

/// The schemas that many functions use, which get one Rust type each.
#[derive(Clone, Copy)]
pub(super) enum Shared {
    BigInt,
    /// A number, or the word for one that is not finite.
    Float64,
}

impl Shared {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::BigInt => "BigInt",
            Self::Float64 => "Float64",
        }
    }

    pub(super) fn reference(self) -> Value {
        Schema::reference(self.name())
    }

    fn schema(self) -> Value {
        match self {
            Self::BigInt => Scalar::BigInt.schema(),
            Self::Float64 => json!({ "anyOf": [{ "type": "number" }, Scalar::NonFinite.schema()] }),
        }
    }

    /// Adds it to a catalog that refers to it.
    pub(super) fn define(self, catalog: &mut Catalog) {
        let reference = self.reference()["$ref"].to_string();
        let of_operations =
            catalog.operations.iter().flat_map(|it| it.result.iter().chain([&it.input]));
        let refers = |schema: &Schema| schema.text().contains(&reference);
        if of_operations.chain(catalog.definitions.values()).any(refers) {
            catalog.definitions.entry(self.name().into()).or_insert(Schema::new(&self.schema()));
        }
    }
}

/// An integer as a result has it.
pub(super) fn decimal_string() -> Value {
    json!({ "type": "string", "format": "int64" })
}

/// The entries that `read` takes, each once. It gives the function's address, or why it has no tool.
pub(super) fn distinct<'d, T>(
    documents: &Documents<'d>,
    entries: impl Iterator<Item = Site<'d>>,
    read: impl Fn(Site<'d>) -> Result<(&'d str, T), String>,
) -> Result<Vec<T>, Problem> {
    let (mut functions, mut addresses) = (Vec::new(), HashSet::new());
    for entry in entries {
        match read(entry) {
            Ok((address, function)) if addresses.insert(address) => functions.push(function),
            Ok((address, _)) => {
                documents.warn(entry, format!("`{address}` is listed twice; the first is used"));
            }
            Err(warning) => documents.warn(entry, warning),
        }
        if functions.len() > MAX_OPERATIONS {
            return Err(Limit::Operations.into());
        }
    }
    Ok(functions)
}

pub(super) fn left_out(name: Option<&str>, reason: &str) -> String {
    let entry = name.map_or_else(|| "an entry".to_owned(), |name| format!("`{name}`"));
    format!("{entry} gets no tool: {reason}")
}

pub(super) fn sorted(operations: impl Iterator<Item = Operation>) -> Vec<Operation> {
    let mut operations = Vec::from_iter(operations);
    operations.sort_by(|a, b| a.name.cmp(&b.name));
    operations
}
