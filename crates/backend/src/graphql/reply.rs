//! From `data` and `errors` to a result, a result with a note, or a failure.

use mcpgen_catalog::{GraphqlBinding, GraphqlKind};
use mcpgen_core::error::{ErrorExt, Quote};
use mcpgen_core::json_text::{self, scan};
use mcpgen_core::output::{ERRORS_NOTE, OutputParts, Payload};
use mcpgen_core::{Error, ErrorCode, Output, Result};
use serde_json::{Value, json};

use super::errors::{Errors, remove_traces};
use super::{GraphqlOperation, payload};
use crate::functions::ReplyObject;
use crate::protocol::OperationCall;
use crate::transport::HttpReply;
use crate::transport::failure::QUOTE_BYTES;

const PROTOCOL: &str = "a GraphQL server";

const RAN: &str = "The mutation ran, and may have done all or part of its work. Check before \
    calling it again.";

/// Whether it has both errors and data. Dagster, for one, sends that with 500.
pub(super) fn is_partial(reply: &HttpReply) -> bool {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let mut fields = body["data"].as_object().into_iter().flat_map(|data| data.values());
    body["errors"][0].is_object() && fields.any(|value| !value.is_null())
}

/// Reads a reply whose status is a success, or that is partial.
pub(super) fn read(
    operation: &GraphqlOperation<'_>,
    reply: HttpReply,
    call: OperationCall<'_>,
) -> Result<Output> {
    let (binding, retry_after) = (operation.binding, reply.retry_after());
    let object = ReplyObject::read(reply, PROTOCOL, call).map_err(without_traces)?;
    let errors = object.value("errors").and_then(|it| Errors::read(&it, binding));
    let data = object.raw("data").map(|data| json_text::compact(data.to_owned()));
    let data = data.and_then(Result::ok);
    if let Some(errors) = &errors
        && scan::members(data.as_deref().unwrap_or_default()).all(|it| it.value == "null")
    {
        let is_refused = errors.came_before_execution(data.as_deref(), false);
        let error = failure(errors, ErrorCode::BackendError, !is_refused, call);
        return Err(retry_after.into_iter().fold(error, Error::with_retry_after));
    }
    let data = data.filter(|data| data.starts_with('{'));
    let result = match binding.field() {
        Some(root) => data.and_then(|data| Some(scan::find(&data, &root.name)?.to_owned())),
        None => data,
    };
    let result = result.ok_or_else(|| without_traces(object.malformed(PROTOCOL, call)))?;
    let is_mutation = binding.kind == GraphqlKind::Mutation;
    let failed = is_mutation.then(|| payload::failure(operation, &result)).flatten();
    let mut output = OutputParts::from(Payload::Json(result));
    if let Some(errors) = errors {
        output = output.with_note(ERRORS_NOTE, errors.listed());
        output.notes.extend(call.is_write().then(|| ("ran".into(), RAN.into())));
    }
    output.notes.extend(failed.map(|note| ("failed".into(), note.into())));
    Ok(output.into())
}

/// Servers choose the status of their errors freely, so the body says more than it does.
pub(super) fn improve(binding: &GraphqlBinding, error: Error, call: OperationCall<'_>) -> Error {
    let body = error.details().map_or(&Value::Null, |details| &details["body"]);
    let Some((status, errors)) = error.status().zip(Errors::read(&body["errors"], binding)) else {
        return without_traces(error);
    };
    let data = body.get("data").map(Value::to_string);
    let is_refused = errors.came_before_execution(data.as_deref(), (400..500).contains(&status));
    let may_have_run = error.is_in_doubt() || !is_refused;
    // The advice for these statuses knows which credential was sent, and what it lacks.
    let is_about_credential = matches!(status, 401 | 403)
        && errors.code().is_none_or(|code| code == error.code())
        && !(may_have_run && call.is_write());
    let mut better = match is_about_credential {
        true => without_traces(error.clone()).with_details(errors.details()),
        false => failure(&errors, error.code(), may_have_run, call).with_status(status),
    };
    better = error.retry_after().into_iter().fold(better, Error::with_retry_after);
    error.request_id().into_iter().fold(better, Error::with_request_id)
}

/// `otherwise` is the code for errors that name none that is known.
fn failure(
    errors: &Errors,
    otherwise: ErrorCode,
    may_have_run: bool,
    call: OperationCall<'_>,
) -> Error {
    let code = errors.code().unwrap_or(otherwise);
    let next_step = match code {
        ErrorCode::InvalidArguments => "Correct the arguments and call again.",
        ErrorCode::Unauthenticated => {
            "The credential is missing, wrong or has expired; ask the user for another."
        }
        ErrorCode::Denied => "The credential does not permit this; ask the user for access.",
        ErrorCode::NotFound => "Check the names and ids in the arguments.",
        ErrorCode::RateLimited => "Wait, then call again.",
        ErrorCode::TooLarge => "Ask for fewer fields, or for smaller pages.",
        ErrorCode::Timeout | ErrorCode::Unavailable => "Try again later.",
        _ => "The same call is unlikely to succeed.",
    };
    let after = match (call.is_write(), may_have_run) {
        (false, _) => format!(". {next_step}"),
        (true, false) => format!(". It was refused before it ran, so nothing changed. {next_step}"),
        (true, true) => {
            ". It may have run, in whole or in part. Check before calling again.".into()
        }
    };
    let before = format!("`{}` failed", call.operation.binding.route().1);
    let quote = Quote::set_off(errors.first_message(), QUOTE_BYTES);
    let error = Error::quoting(code, &before, quote, &after).with_details(errors.details());
    if call.is_write() && may_have_run { error.in_doubt() } else { error }
}

/// For an error that quotes a reply which is not GraphQL's, such as a framework's own page.
fn without_traces(mut error: Error) -> Error {
    if let Some(quote) = error.reply_mut().and_then(|reply| reply.quote.as_mut()) {
        let mut words = json!(quote.words);
        remove_traces(&mut words);
        quote.words = words.as_str().unwrap_or_default().to_owned();
    }
    error.details_mut().into_iter().for_each(remove_traces);
    error
}
