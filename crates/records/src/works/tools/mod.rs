//! The tools by which an agent keeps its works, as a model is told of them.

mod actions;

use std::sync::Arc;

use mcpgen_runtime::internal::{BoxFuture, ToolKind};
use mcpgen_runtime::{Context, Effect, Output, Result, Tool};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use self::actions::Invocation;
use super::Works;

/// The events that only a client can know of. All others are the server's word.
const CLIENT_EVENTS: [&str; 6] = [
    "human.message",
    "prompt.expanded",
    "model.requested",
    "model.completed",
    "model.failed",
    "usage.recorded",
];

const MAX_TEXT_CHARS: usize = 10_000;
const MAX_NAME_CHARS: usize = 200;

pub(crate) fn tools(works: &Arc<Works>) -> [Tool; 9] {
    let text = json!({"type": "string", "minLength": 1, "maxLength": MAX_TEXT_CHARS});
    let name = json!({"type": "string", "minLength": 1, "maxLength": MAX_NAME_CHARS});
    let work =
        json!({"type": "string", "maxLength": MAX_NAME_CHARS, "description": "The work's id."});
    let path = json!({"type": "string", "maxLength": 1024});
    let hashed = json!({"type": "object", "required": ["path"], "properties": {"path": path}});
    let tool = |name: &str, effect, description: &str, required: &[&str], properties: Value| {
        let input = json!({"type": "object", "required": required, "properties": properties});
        // The events that these tools add say all that a record of their calls would.
        let kind = ToolKind::BuiltIn { is_recorded: false };
        kind.builder(name).effect(effect).description(description).input_schema(input)
    };
    [
        tool(
            "work_create",
            Effect::Write,
            "Starts a work: a job with an objective, whose calls are kept so that it can be \
             picked up later. Pass its id as `_work` on each call. A work of type `session` \
             records a conversation and runs no tools; give it as the `parent` of real works.",
            &["objective"],
            json!({"objective": text, "type": name, "parent": work, "agent_name": name}),
        ).handler(bind(works, Invocation::create)),
        tool(
            "work_list",
            Effect::Read,
            "Lists your works, unfinished ones first. Look here for a job to resume.",
            &[],
            json!({"offset": {"type": "integer", "minimum": 0, "maximum": u32::MAX}}),
        ).handler(bind(works, Invocation::list)),
        tool(
            "work_get",
            Effect::Read,
            "Shows a work: its calls so far, those that never got a result, and its questions. \
             With `history`, also its events, from the one after the `seq` in `after`.",
            &["id"],
            json!({"id": work, "history": {"type": "boolean"},
                   "after": {"type": "integer", "minimum": 0, "maximum": u32::MAX}}),
        ).handler(bind(works, Invocation::get)),
        tool(
            "work_select",
            Effect::Read,
            "Resumes an unfinished work, and shows where it stands. Go on passing its id as \
             `_work`. An unfinished call may or may not have taken effect: check before repeating it.",
            &["id"],
            json!({"id": work}),
        ).handler(bind(works, Invocation::select)),
        tool(
            "ask_user",
            Effect::Write,
            "Records a question for the user. The work then runs no tools until it is answered. \
             Put the question to the user too, and pass on what they say with `work_answer`.",
            &["_work", "question"],
            json!({"_work": work, "question": text}),
        ).handler(bind(works, Invocation::ask)),
        tool(
            "work_answer",
            Effect::Write,
            "Records the user's answer to a question, so that its work goes on. An answer does \
             not approve any call.",
            &["call_id", "answer"],
            json!({"call_id": name, "answer": text, "_work": work}),
        ).handler(bind(works, Invocation::answer)),
        tool(
            "work_record",
            Effect::Write,
            "For clients: adds one of the client's own events to a work.",
            &["work_id", "type", "payload"],
            json!({"work_id": work, "type": {"type": "string", "enum": CLIENT_EVENTS},
                   "payload": {"type": "object"}}),
        ).handler(bind(works, Invocation::record)),
        tool(
            "work_complete",
            Effect::Write,
            "Ends a work that met its objective. `artifacts` are the paths of files that it made; \
             the server hashes them.",
            &["_work", "summary"],
            json!({"_work": work, "summary": text,
                   "artifacts": {"type": "array", "maxItems": 100, "items": {"anyOf": [path, hashed]}}}),
        ).handler(bind(works, Invocation::complete)),
        tool(
            "work_fail",
            Effect::Write,
            "Ends a work that cannot meet its objective.",
            &["_work", "reason"],
            json!({"_work": work, "reason": text, "detail": {"type": "string", "maxLength": MAX_TEXT_CHARS}}),
        ).handler(bind(works, Invocation::fail)),
    ]
}

fn bind<A, F>(
    works: &Arc<Works>,
    act: fn(Invocation, A) -> F,
) -> impl Fn(Context, Map<String, Value>) -> BoxFuture<'static, Result<Output>> + use<A, F>
where
    A: DeserializeOwned + Send + 'static,
    F: Future<Output = Result<Value>> + Send + 'static,
{
    let works = works.clone();
    move |cx, arguments| {
        let works = works.clone();
        Box::pin(async move {
            (works.approvals.catch_up)(&works.recorder.store).await;
            let arguments = crate::journal::without_secrets(&cx, arguments.into());
            let request = Invocation { scope: works.recorder.scope(&cx)?, works, cx };
            Output::json(&act(request, serde_json::from_value(arguments)?).await?)
        })
    }
}
