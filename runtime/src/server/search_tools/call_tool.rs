//! `call_tool`, which runs a batch of the tools that are not listed.

use std::cmp::Reverse;
use std::time::Duration;

use mcpgen_catalog::Effect;
use mcpgen_core::output::{OutputParts, Payload};
use mcpgen_core::{Content, Output, Result};
use mcpgen_results::cut_json;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::context::call::Audience;
use crate::context::{Arguments, Context};
use crate::hooks::Demand;
use crate::pipeline::Pipeline;
use crate::pipeline::delivery::Unfitted;
use crate::server::Server;
use crate::tool::{Tool, ToolKind, panicked};

/// A result keeps this many characters however small the budget is, since its notes need them.
const MIN_ROOM: usize = 400;

pub(super) fn tool() -> Tool {
    (ToolKind::BuiltIn { is_recorded: false }.builder("call_tool"))
        .description(
            "Runs tools that find_tools returned. The calls run at the same time, so they must \
             not depend on each other. Results come in order, and one failure does not fail the \
             rest.",
        )
        .effect(Effect::Read)
        .input_schema(json!({"type": "object", "required": ["calls"], "properties": {"calls": {
            "type": "array", "minItems": 1, "maxItems": 10,
            "items": {"type": "object", "required": ["tool"], "additionalProperties": false, "properties": {
                "tool": {"type": "string"},
                "arguments": {"type": "object"},
                "approval": {"type": "string", "description": "The id, once a person allowed it."},
            }},
        }}}))
        .handler(call_tool)
}

#[derive(Deserialize)]
struct BatchedCall {
    tool: String,
    #[serde(default)]
    arguments: Arguments,
    approval: Option<String>,
}

async fn call_tool(cx: Context, mut arguments: Arguments) -> Result<Output> {
    let requests: Vec<BatchedCall> = serde_json::from_value(arguments["calls"].take())?;
    let is_alone = requests.len() == 1;
    // Spawned, so that each call reaches the end of the pipeline even if this one is dropped.
    let start = |BatchedCall { tool, mut arguments, approval }| {
        let name = cx.server().ok().and_then(|server| approval_argument(server, &tool));
        arguments.extend(name.zip(approval.map(Value::from)));
        let call = cx.call(&tool, arguments.into()).for_audience(Audience::BATCH);
        (Value::from(tool), tokio::spawn(call.into_future()))
    };
    let running: Vec<_> = requests.into_iter().map(start).collect();

    let mut answers = Vec::new();
    for (tool, call) in running {
        match call.await.unwrap_or_else(|_| Err(panicked())) {
            // A client that pays by itself looks for the demand in the whole result.
            Err(error) if is_alone && Demand::of(&error).is_some() => return Err(error),
            outcome => {
                answers.push(Answer { tool, outcome: outcome.map(Into::into), cut_error: None })
            }
        }
    }
    let pipeline = &cx.server()?.0.pipeline;
    let bytes = answers.iter().filter_map(Answer::unfitted).map(|it| it.output.size()).sum();
    // The calls have been made, so their answers go out even if no turn is to be had.
    let deadline = Instant::now() + pipeline.timeout.min(Duration::from_secs(5));
    let _ = cx.share().turn_for_reply(bytes, true, deadline).await;
    share_room(&mut answers, pipeline, &cx);

    let mut attachments = Vec::new();
    let results = Vec::from_iter(answers.iter().map(|answer| answer.write(&mut attachments)));
    let results = Payload::Json(format!(r#"{{"results":[{}]}}"#, results.join(",")));
    Ok(OutputParts { attachments, ..results.into() }.into())
}

/// Brings the answers within one budget, the largest that any of their tools has. The shortest go
/// first, and what each leaves of an even share goes to the longer ones.
fn share_room(answers: &mut [Answer], pipeline: &Pipeline, cx: &Context) {
    let budgets = answers.iter().filter_map(Answer::unfitted).map(|it| it.budget);
    let mut left = budgets.fold(pipeline.budget(None), usize::max) - r#"{"results":[]}"#.len();
    let mut waiting = Vec::from_iter(answers.iter_mut().map(|answer| (answer.size(), answer)));
    waiting.sort_by_key(|(size, _)| Reverse(*size));
    while let Some((mut size, answer)) = waiting.pop() {
        let share = left / (waiting.len() + 1);
        if size > share {
            size = answer.shorten(share, pipeline, cx);
        }
        left = left.saturating_sub(size);
    }
}

struct Answer {
    tool: Value,
    outcome: Result<OutputParts>,
    /// What is shown of an error that is too long.
    cut_error: Option<String>,
}

impl Answer {
    fn unfitted(&self) -> Option<&Unfitted> {
        self.outcome.as_ref().ok()?.extension.get()
    }

    fn write(&self, attachments: &mut Vec<Content>) -> String {
        let outcome = match (&self.outcome, &self.cut_error) {
            (Ok(output), _) => format!(r#""result":{}"#, embed(output.clone(), attachments)),
            (Err(_), Some(json)) => {
                format!(r#""error":{json},"_mcpgen":{{"cut":"The error is cut."}}"#)
            }
            (Err(error), None) => format!(r#""error":{}"#, json!(error)),
        };
        format!(r#"{{"tool":{},{outcome}}}"#, self.tool)
    }

    /// The characters that it adds to the batch's answer, with a comma.
    fn size(&self) -> usize {
        let mut attachments = Vec::new();
        let json = self.write(&mut attachments);
        let texts = attachments.iter().filter_map(Content::as_text).chain([json.as_str()]);
        texts.map(|text| text.chars().count()).sum::<usize>() + 1
    }

    /// Returns its new size. That is more than its result's: it names a tool, and escapes any text.
    fn shorten(&mut self, share: usize, pipeline: &Pipeline, cx: &Context) -> usize {
        let (whole, mut room) = (self.outcome.clone(), share.max(MIN_ROOM));
        room = self.unfitted().map_or(room, |it| room.min(it.budget));
        loop {
            match &whole {
                Ok(output) => self.outcome = Ok(pipeline.refit(output, cx, room)),
                Err(error) => self.cut_error = Some(cut_json(&json!(error).to_string(), room)),
            }
            let size = self.size();
            if size <= share || room == MIN_ROOM {
                return size;
            }
            // At least a fiftieth, so that few tries are needed.
            let fitting = (room as f64 * share as f64 / size as f64) as usize;
            room = fitting.min(room - room / 50).max(MIN_ROOM);
        }
    }
}

fn approval_argument(server: &Server, tool: &str) -> Option<String> {
    server.directory().registry().get(tool)?.prepared().ok()?.own.approval.clone()
}

/// A result as JSON. Bytes would be noise there, so they follow as content of their own.
fn embed(mut output: OutputParts, attachments: &mut Vec<Content>) -> String {
    output.drop_repeats();
    let mut pieces = std::mem::take(&mut output.attachments);
    if let Payload::Content(content) = &mut output.payload {
        pieces.splice(..0, std::mem::take(content));
        let describe = |piece: Content| match piece.as_text() {
            Some(text) => json!({ "type": "text", "text": text }),
            None => {
                let mention =
                    json!({ "mimeType": piece.media_type(), "attachment": attachments.len() + 1 });
                attachments.push(piece);
                mention
            }
        };
        let content: Vec<_> = pieces.drain(..).map(describe).collect();
        output.payload = Payload::Json(json!({ "content": content }).to_string());
    }
    attachments.append(&mut pieces);
    output.into_object().unwrap_or_default()
}
