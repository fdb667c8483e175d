//! What the model is told of a script that has ended.

use std::collections::BTreeSet;

use mcpgen_core::error::ErrorExt;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::output::{OutputParts, Payload};
use mcpgen_core::text::{Length, cut};
use mcpgen_runtime::{Error, ErrorCode, Output, Result};
use serde_json::{Map, Value, json};

use super::Limits;
use super::messages::{MAX_LOG_CHARS, Thrown};
use super::run::{Ended, Ending, MadeCall};

const MAX_MESSAGE: Length = Length::Chars(1000);
/// Enough to tell which thing a write was for.
const MAX_ARGUMENTS: Length = Length::Chars(200);
/// Further writes are counted, by tool and outcome.
const MAX_LISTED_WRITES: usize = 50;

pub(super) fn of(Ended { ending, calls, log, notes }: Ended, limits: Limits) -> Result<Output> {
    let mut report = Map::new();
    let writes = calls.iter().filter(|call| call.is_write);
    let (made, failed): (Vec<_>, Vec<_>) = writes.partition(|call| may_have_changed_data(call));
    report.insert("writes".into(), listed(&made).into());
    if !failed.is_empty() {
        report.insert("failed_writes".into(), listed(&failed).into());
    }
    if let Some(log) = log.strip_suffix('\n').or(Some(log.as_str())).filter(|it| !it.is_empty()) {
        report.insert("log".into(), cut(log, Length::Chars(MAX_LOG_CHARS), "… (cut)").into());
    }

    let error = match ending {
        Ending::Returned(value) if value.get().chars().count() <= limits.result_chars => {
            return Ok(success(value.get(), report, notes.for_answer()));
        }
        Ending::Returned(value) => too_large(value.get(), limits, &mut report),
        Ending::Threw(thrown) => uncaught(&thrown, &calls, &mut report),
        Ending::NeedsApproval => needs_approval(&calls, &mut report),
        Ending::Stopped(why) => {
            Error::new(why.code(), format!("The script was stopped. {why}")).with_retryable(false)
        }
    };
    let error = match made.len() {
        0 => error,
        _ => (error.with_retryable(false))
            .with_advice("The writes in details.writes stand, so do not repeat them."),
    };
    Err(error.with_details(report.into()))
}

fn success(result: &str, report: Map<String, Value>, notes: Map<String, Value>) -> Output {
    let says_nothing = result == "null" && report.len() == 1 && report["writes"] == json!([]);
    let report = long_numbers::to_string(&report.into());
    let members = report.strip_prefix('{').unwrap_or("}");
    let answer = Payload::Json(format!(r#"{{"result":{result},{members}"#));
    let mut answer = OutputParts { notes, ..answer.into() };
    if says_nothing {
        answer = answer.with_note("advice", "The code is a function's body; give it a `return`.");
    }
    answer.into()
}

fn too_large(result: &str, limits: Limits, report: &mut Map<String, Value>) -> Error {
    report.insert("start".into(), cut(result, MAX_MESSAGE, "…").into());
    let message = format!(
        "The script ran to its end, but returned {} characters where {} are allowed. \
         Return only what you need.",
        result.chars().count(),
        limits.result_chars,
    );
    Error::new(ErrorCode::TooLarge, message)
}

fn uncaught(thrown: &Thrown, calls: &[MadeCall], report: &mut Map<String, Value>) -> Error {
    report.extend(thrown.line.map(|line| ("line".into(), line.into())));
    let place = place(thrown.line);
    let call = thrown.call.and_then(|number| calls.get(number));
    let Some((call, cause)) = call.and_then(|call| Some((call, call.error.as_ref()?))) else {
        let message = cut(thrown.message.trim_end_matches('.'), MAX_MESSAGE, "…");
        let message = format!("The script failed{place}: {message}.");
        return Error::new(ErrorCode::InvalidArguments, message);
    };
    report.insert("call".into(), abridged(call));
    report.extend(cause.details().map(|details| ("cause".into(), details.clone())));
    let message = format!("The script failed{place}, in `{}`: {cause}", call.tool);
    // A client that saw the demand for payment would pay, and run the whole script again.
    let error = cause.clone().reworded(cause.code(), message).with_extension(Default::default());
    match cause.code() {
        ErrorCode::PaymentRequired => error.with_advice("A script cannot pay; call it directly."),
        _ => error,
    }
}

/// Calls that ran side by side may each have asked for an approval.
fn needs_approval(calls: &[MadeCall], report: &mut Map<String, Value>) -> Error {
    let held: Vec<_> = (calls.iter())
        .filter_map(|call| Some((call, call.error.as_ref()?)))
        .filter(|(_, error)| error.code() == ErrorCode::NeedsApproval)
        .collect();
    let to_make = held.iter().map(|(call, error)| {
        let arguments = long_numbers::parse(&call.arguments)
            .unwrap_or_else(|_| "(too long to repeat here)".into());
        let mut held =
            json!({"tool": call.tool, "arguments": arguments, "approval": error.approval()});
        error.approval_url().inspect(|url| held["approval_url"] = json!(url));
        held
    });
    report.insert("calls".into(), to_make.collect());
    let Some((call, cause)) = held.first() else { return Error::internal("The script ended.") };
    report.extend(call.line.map(|line| ("line".into(), line.into())));
    let message = format!(
        "The script ended{}, because a script cannot use an approval. Make each call in \
         details.calls directly. The first one's answer was: {cause}",
        place(call.line)
    );
    (*cause).clone().reworded(ErrorCode::NeedsApproval, message)
}

fn place(line: Option<u32>) -> String {
    line.map(|line| format!(" at line {line}")).unwrap_or_default()
}

fn may_have_changed_data(call: &MadeCall) -> bool {
    let stopped_part_way =
        |error: &Error| error.details().is_some_and(|it| it["writes"].is_array());
    (call.error.as_ref()).is_none_or(|it| {
        it.is_in_doubt() || it.code() == ErrorCode::Timeout || stopped_part_way(it)
    })
}

fn listed(writes: &[&MadeCall]) -> Vec<Value> {
    let outcome = |call: &MadeCall| match &call.error {
        None if call.is_running => "running",
        None => "ok",
        Some(_) if may_have_changed_data(call) => "unknown",
        Some(error) => error.code().as_str(),
    };
    let (first, rest) = writes.split_at(writes.len().min(MAX_LISTED_WRITES));
    let first = first.iter().map(|call| {
        let mut write = abridged(call);
        write["outcome"] = outcome(call).into();
        write
    });
    let kinds = BTreeSet::from_iter(rest.iter().map(|call| (&call.tool, outcome(call))));
    let counts = kinds.into_iter().map(|kind| {
        let more = rest.iter().filter(|call| (&call.tool, outcome(call)) == kind).count();
        json!({"tool": kind.0, "more_calls": more, "outcome": kind.1})
    });
    first.chain(counts).collect()
}

/// Long arguments become a text that is cut short.
fn abridged(call: &MadeCall) -> Value {
    let arguments = cut(&call.arguments, MAX_ARGUMENTS, "…");
    let arguments = long_numbers::parse(&arguments).unwrap_or_else(|_| arguments.into());
    json!({"tool": call.tool, "arguments": arguments})
}
