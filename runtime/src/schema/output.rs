//! A tool's `outputSchema`.

use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value, json};

use super::{Checker, Document, list};

/// The listed schema of a tool's `structuredContent`.
///
/// Official clients throw away a result that breaks it, and real backends break their own schemas,
/// so it keeps only names, types and prose, and allows null everywhere.
#[derive(Debug)]
pub(crate) struct OutputShape {
    schema: Map<String, Value>,
    checker: OnceLock<Option<Checker>>,
}

impl OutputShape {
    pub(crate) fn new(result: &Document) -> Self {
        Self { schema: list::loosened(result), checker: OnceLock::new() }
    }

    pub(crate) fn schema(&self) -> &Map<String, Value> {
        &self.schema
    }

    /// Whether clients will accept a result. What is not an object counts as `{"result": value}`.
    pub(crate) fn admits(&self, result: &Value) -> bool {
        let compile =
            || Checker::new(&Document::new(self.schema.clone().into(), Arc::default())).ok();
        self.checker.get_or_init(compile).as_ref().is_some_and(|checker| match result {
            Value::Object(_) => checker.accepts(result),
            _ => checker.accepts(&json!({ "result": result })),
        })
    }
}
