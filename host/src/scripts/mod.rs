//! `run_script`: a model's JavaScript over the tools.
//!
//! The script runs in a child process, the [`engine`], which can only ask this process for calls.

mod answer;
mod engine;
mod messages;
mod notes;
mod process;
mod run;
mod slots;

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_config::Config;
use mcpgen_rules::{MAX_RESULT_CHARS, RUN_SCRIPT};
use mcpgen_runtime::internal::{ScriptCalls, Settings, ToolKind};
use mcpgen_runtime::{Context, Effect, Output, Result, ServerBuilder};
use serde_json::{Map, Value, json};

pub use self::engine::run_script_if_asked;
use self::run::Run;
use self::slots::Slots;
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::kept::Kept;

const MAX_CODE_CHARS: usize = 100_000;
const USUAL_TIMEOUT: Duration = Duration::from_secs(60);
const USUAL_MEMORY: usize = 128 << 20;
/// The engine needs some of this to start.
const MIN_MEMORY: usize = 4 << 20;
const USUAL_CALLS: usize = 1000;
const USUAL_CONCURRENCY: usize = 8;

/// What one script may use.
#[derive(Clone, Copy)]
struct Limits {
    timeout: Duration,
    memory: usize,
    calls: usize,
    result_chars: usize,
}

/// Adds the tool, if the settings ask for it.
pub(crate) fn attach(
    server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
    kept: &Kept,
) -> Result<ServerBuilder, Failure> {
    if !flags.has_scripts(config) {
        return Ok(server);
    }
    if !engine::can_be_started() {
        return Err(Failure::usage(
            "scripts run in a copy of this program; \
             call `mcpgen_host::run_script_if_asked()` at the start of `main`",
        ));
    }
    let scripts = &config.scripts;
    let limits = Limits {
        timeout: scripts.timeout.map_or(USUAL_TIMEOUT, |seconds| seconds.0),
        memory: scripts.memory.map_or(USUAL_MEMORY, |size| size.0),
        calls: scripts.max_calls.map_or(USUAL_CALLS, NonZero::get),
        result_chars: config.server.max_result_chars.unwrap_or(MAX_RESULT_CHARS),
    };
    if limits.memory < MIN_MEMORY {
        return Err(config.error("`scripts.memory` must be at least \"4 MiB\"").into());
    }
    let count = scripts.concurrency.map_or(USUAL_CONCURRENCY, NonZero::get);
    let slots = Arc::new(Slots::new(count, kept));

    let code = json!({"type": "string", "minLength": 1, "maxLength": MAX_CODE_CHARS});
    let mut input = json!({"type": "object", "required": ["code"], "properties": {"code": code}});
    if Settings::of(&server).hooks.as_ref().is_some_and(|hooks| hooks.offers_work()) {
        let description = "The id of the work that the script's calls are part of.";
        input["properties"]["_work"] =
            json!({"type": "string", "maxLength": 200, "description": description});
    }
    let tool = (ToolKind::BuiltIn { is_recorded: true }.builder(RUN_SCRIPT))
        .description(description(limits))
        .effect(Effect::Read)
        .input_schema(input)
        .handler(move |cx, arguments| run_script(cx, arguments, limits, slots.clone()));
    Ok(server.tool(tool))
}

fn description(Limits { timeout, calls, .. }: Limits) -> String {
    format!(
        "Runs the body of an async JavaScript function, and gives only what it returns. Use it to \
         filter, join or count over many calls. `await tools.NAME(arguments)` gives a tool's whole \
         result (an array stays an array), or throws an error with a `code`. \
         `for await (const page of pages('NAME', arguments))` reads every page of a list. \
         Integers past 2^53 are BigInts. toBase64(text) and fromBase64(text) exist, and \
         console.log comes back. No type annotations, imports, \
         timers or network. At most {calls} calls and {}.",
        humantime::format_duration(timeout)
    )
}

async fn run_script(
    cx: Context,
    arguments: Map<String, Value>,
    limits: Limits,
    slots: Arc<Slots>,
) -> Result<Output> {
    let _slot = slots.take(cx.caller().id())?;
    let text = |name| arguments.get(name).and_then(Value::as_str);
    let work = text("_work").filter(|id| !id.is_empty()).map(str::to_owned);
    let run = Run::new(&cx, ScriptCalls::new(&cx, work), limits);
    answer::of(run.finish(text("code").unwrap_or_default()).await, limits)
}
