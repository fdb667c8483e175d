//! Failures that a mutation reports as data, with no word in `errors`.

use mcpgen_core::json_text::scan::{self, Member};

use super::{GraphqlOperation, GraphqlSchema};

/// How the names of a union's failing members end, and those of the interfaces that they share.
const ERROR_TYPES: [&str; 7] =
    ["Error", "Errors", "Exception", "Failure", "Invalid", "NotFound", "Problem"];
const ERROR_INTERFACES: [&str; 4] = ["Error", "UserError", "MutationError", "DisplayableError"];

/// The note for a result that says that its mutation failed. It quotes no value, since the masks
/// have not seen them.
pub(super) fn failure(operation: &GraphqlOperation<'_>, result: &str) -> Option<String> {
    let in_payload = |payload| {
        let is_sign = |member: &Member| shows_failure(operation.schema, member);
        scan::members(payload).find(is_sign).map(|member| member.name())
    };
    let field = match operation.binding.field() {
        Some(_) => in_payload(result)?.into_owned(),
        None => scan::members(result)
            .find_map(|root| Some(format!("{}.{}", root.name(), in_payload(root.value)?)))?,
    };
    Some(format!("The mutation ran, and reports in `{field}` that all or part of it failed."))
}

/// Whether a payload's field of this name says how its mutation went.
pub(super) fn is_verdict(name: &str) -> bool {
    holds_errors(name) || is_flag(name)
}

fn holds_errors(name: &str) -> bool {
    matches!(name, "error" | "errors") || name.ends_with("Errors") || name.ends_with("_errors")
}

fn is_flag(name: &str) -> bool {
    matches!(name, "success" | "ok" | "succeeded")
}

fn shows_failure(schema: &GraphqlSchema, member: &Member) -> bool {
    match &*member.name() {
        "__typename" => is_error_type(schema, member.value.trim_matches('"')),
        name if is_flag(name) => member.value == "false",
        name => {
            holds_errors(name)
                && !["null", "[]", "{}", "\"\"", "false", "0"].contains(&member.value)
        }
    }
}

fn is_error_type(schema: &GraphqlSchema, name: &str) -> bool {
    ERROR_TYPES.iter().any(|ending| name.ends_with(ending))
        || ERROR_INTERFACES.iter().any(|shared| schema.forms(shared).any(|form| form == name))
}
