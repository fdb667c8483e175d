//! The child process in which a script runs: a copy of this program, with QuickJS and two pipes.

use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::process::exit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use rquickjs::context::{EvalOptions, intrinsic};
use rquickjs::{Context, Ctx, Exception, Function, Module, Object, Runtime};

use super::messages::{MAX_LOG_CHARS, PARALLEL_CALLS, Start};

/// The first argument, which makes the program an engine.
pub(super) const ARGUMENT: &str = "--run-script-engine";

/// The thread has twice this, since QuickJS looks at its stack only now and then.
const STACK_BYTES: usize = 4 << 20;

/// Typed arrays and `Atomics` are left out: scripts have no use for them, and most of QuickJS's
/// memory faults were there.
type Language = (
    intrinsic::Date,
    intrinsic::Eval,
    intrinsic::RegExpCompiler,
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::Proxy,
    intrinsic::MapSet,
    intrinsic::Promise,
);

static HAS_ENTRY: AtomicBool = AtomicBool::new(false);

/// Runs a script and ends the process, if it was started for that. Otherwise it does nothing.
///
/// Each script runs in a copy of the server's program, which has an empty environment.
/// [`Host::run`](crate::Host::run) calls this. Call it yourself, first in `main`, if your `main`
/// does other work before that or never calls it.
pub fn run_script_if_asked() {
    HAS_ENTRY.store(true, Ordering::Relaxed);
    if std::env::args_os().nth(1).is_none_or(|first| first != ARGUMENT) {
        return;
    }
    let (sender, lines) = mpsc::sync_channel(PARALLEL_CALLS);
    let engine = std::thread::Builder::new().stack_size(2 * STACK_BYTES);
    if engine.spawn(move || exit(run(&lines).is_err().into())).is_ok() {
        // The input ends when the server does, however it does, and so no script outlives it.
        let _ = stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
    }
    exit(1);
}

/// Whether a copy of this program would become an engine, and not start as whatever it is.
pub(super) fn can_be_started() -> bool {
    HAS_ENTRY.load(Ordering::Relaxed)
}

fn run(lines: &Receiver<String>) -> Result<(), Box<dyn Error>> {
    let Start { code, memory } = serde_json::from_str(&lines.recv()?)?;
    confine()?;
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(memory);
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|js, promise, error, is_handled| {
        let track = js.globals().get::<_, Function>("trackRejection");
        let _ = track.and_then(|track| track.call::<_, ()>((promise, error, is_handled)));
    })));
    // What the script throws is caught in JavaScript. Only a lack of memory gets past that.
    if Context::custom::<Language>(&runtime)?.with(|js| evaluate(&js, &code, lines)).is_err() {
        send(r#""out_of_memory""#.into());
    }
    Ok(())
}

fn evaluate(js: &Ctx<'_>, code: &str, lines: &Receiver<String>) -> rquickjs::Result<()> {
    let host = Object::new(js.clone())?;
    host.set("parallelCalls", PARALLEL_CALLS)?;
    host.set("maxLogChars", MAX_LOG_CHARS)?;
    host.set("send", Function::new(js.clone(), send)?)?;
    host.set("compile", Function::new(js.clone(), compile)?)?;
    js.globals().set("toBase64", Function::new(js.clone(), to_base64)?)?;
    js.globals().set("fromBase64", Function::new(js.clone(), from_base64)?)?;
    host.set("json", module(js, "exact-json", include_str!("exact-json.js"))?)?;
    let start: Function = module(js, "script-api", include_str!("script-api.js"))?.get("start")?;
    let script: Object = start.call((host, code))?;
    let (receive, is_waiting): (Function, Function) =
        (script.get("receive")?, script.get("isWaiting")?);
    loop {
        js.drain_jobs().map_err(|_| rquickjs::Error::Exception)?;
        if !is_waiting.call::<_, bool>(())? {
            return Ok(());
        }
        let Ok(line) = lines.recv() else { return Ok(()) };
        receive.call::<_, ()>((line,))?;
    }
}

fn module<'js>(js: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Object<'js>> {
    let (module, evaluated) = Module::declare(js.clone(), name, source)?.eval()?;
    evaluated.finish::<()>()?;
    module.namespace()
}

/// The code starts on the wrapper's own line, so that errors count its lines as its author does.
fn compile<'js>(js: Ctx<'js>, code: String) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some("your-script".into()));
    js.eval_with_options(format!("(async () => {{{code}\n}})"), options)
}

/// These two are for UTF-8 text. A browser's `atob` and `btoa` would garble it without a word.
fn to_base64(text: String) -> String {
    BASE64_STANDARD.encode(text)
}

fn from_base64(js: Ctx<'_>, encoded: String) -> rquickjs::Result<String> {
    let encoded = String::from_iter(encoded.split_ascii_whitespace());
    let bytes = BASE64_STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok();
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    text.ok_or_else(|| Exception::throw_type(&js, "fromBase64 takes the base64 of UTF-8 text"))
}

fn send(message: String) {
    if writeln!(stdout(), "{message}").is_err() {
        exit(1);
    }
}

/// A script has no function that would open a file or start a process. This also hinders one that
/// exploits a fault of QuickJS, and puts a busy one behind the server in the queue for a core.
#[cfg(unix)]
fn confine() -> std::io::Result<()> {
    use rustix::process::{Resource, Rlimit, nice, setrlimit};

    for resource in [Resource::Nofile, Resource::Nproc, Resource::Fsize, Resource::Core] {
        setrlimit(resource, Rlimit { current: Some(0), maximum: Some(0) })?;
    }
    nice(10)?;
    Ok(())
}

#[cfg(not(unix))]
fn confine() -> std::io::Result<()> {
    Ok(())
}
