//! A tool's `outputSchema`.

use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value, json};

use crate::portable::{Purpose, fit};
use crate::{Document, Validator};

/// The listed schema of a tool's `structuredContent`.
///
/// Official clients throw away a result that breaks it, and real backends break their own schemas,
/// so it keeps only names, types and prose, and allows null everywhere.
#[derive(Debug)]
pub struct OutputShape {
    schema: Map<String, Value>,
    validator: OnceLock<Option<Validator>>,
}

impl OutputShape {
    /// Loosens the full schema of a result.
    pub fn new(result: &Document) -> Self {
        Self { schema: fit(result, Purpose::Result).tree().clone(), validator: OnceLock::new() }
    }

    /// The `outputSchema` that clients are shown.
    pub fn schema(&self) -> &Map<String, Value> {
        &self.schema
    }

    /// Whether clients will accept a result. What is not an object counts as `{"result": value}`.
    pub fn admits(&self, result: &Value) -> bool {
        let compile =
            || Validator::new(&Document::new(self.schema.clone().into(), Arc::default())).ok();
        self.validator.get_or_init(compile).as_ref().is_some_and(|validator| match result {
            Value::Object(_) => validator.accepts(result),
            _ => validator.accepts(&json!({ "result": result })),
        })
    }
}
