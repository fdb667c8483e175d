//! The seam for a backend whose callers choose the fields of a result, in `_select`.

use std::panic::RefUnwindSafe;

use mcpgen_catalog::Operation;
use mcpgen_core::pins::Pin;
use mcpgen_core::{Output, Result};
use serde_json::Value;

use crate::context::Arguments;

/// Knows the language of the selections. `_select` stays among a call's arguments, so approvals,
/// the journal and the call for the next page treat it as they do any other.
pub(crate) trait Selections: Send + Sync + RefUnwindSafe {
    /// The schema of `_select`, if the operation takes it, given what the operator says.
    fn schema(&self, operation: &Operation, is_allowed: Option<bool>) -> Option<Value>;

    /// Fails if the call's selection could not be sent.
    fn check(&self, operation: &Operation, arguments: &Arguments, pins: &[Pin]) -> Result<()>;

    /// The other paths at which the call's result has the fields that these masks name.
    fn masked_paths(
        &self,
        operation: &Operation,
        arguments: &Arguments,
        masks: &[String],
    ) -> Result<Vec<String>>;

    /// Says what can be selected, within a number of characters.
    fn look_up(&self, operation: &Operation, question: &str, budget: usize) -> Result<Output>;

    /// Whether a selection could hold an argument of this name.
    fn has_argument(&self, name: &str) -> bool;
}
