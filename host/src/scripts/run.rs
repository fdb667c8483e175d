//! One script, from its start to its end.

use std::io;

use mcpgen_core::json_text::{long_numbers, without_lone_surrogates};
use mcpgen_core::output::{OutputParts, WITHHELD};
use mcpgen_core::text::{Length, head};
use mcpgen_core::{Error, ErrorCode, Result, heavy};
use mcpgen_rules::RUN_SCRIPT;
use mcpgen_runtime::Context;
use mcpgen_runtime::internal::{ScriptCalls, share_of};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::Limits;
use super::messages::{self, Call, MAX_LOG_CHARS, Message, PARALLEL_CALLS, Start, Thrown};
use super::notes::ReplyNotes;
use super::process::{MAX_LINE_BYTES, Process};

/// All that is known of a script once it has ended.
pub(super) struct Ended {
    pub ending: Ending,
    pub calls: Vec<MadeCall>,
    pub log: String,
    pub notes: ReplyNotes,
}

pub(super) enum Ending {
    Returned(Box<RawValue>),
    Threw(Thrown),
    NeedsApproval,
    /// The server stopped it.
    Stopped(Error),
}

pub(super) struct MadeCall {
    pub tool: String,
    /// As JSON, and no more of it than an answer can show.
    pub arguments: String,
    pub line: Option<u32>,
    pub is_write: bool,
    pub error: Option<Error>,
    /// Whether it started a job that had not ended by its reply.
    pub is_running: bool,
}

pub(super) struct Run<'a> {
    cx: &'a Context,
    tools: ScriptCalls,
    limits: Limits,
    deadline: Instant,
    calls: Vec<MadeCall>,
    running: usize,
    log: String,
    notes: ReplyNotes,
}

/// A call's number and its outcome.
type Finished = (usize, Result<OutputParts>);

impl<'a> Run<'a> {
    pub(super) fn new(cx: &'a Context, tools: ScriptCalls, limits: Limits) -> Self {
        let (calls, log, notes) = Default::default();
        let deadline = Instant::now() + limits.timeout;
        Self { cx, tools, limits, deadline, calls, running: 0, log, notes }
    }

    pub(super) async fn finish(mut self, code: &str) -> Ended {
        let (sender, mut finished) = mpsc::unbounded_channel();
        let ending = match timeout_at(self.deadline, self.serve(code, sender, &mut finished)).await
        {
            Ok(ending) => ending.unwrap_or_else(Ending::Stopped),
            Err(_) => Ending::Stopped(self.out_of_time()),
        };
        // The engine is gone, but the answer must say what came of each write that it started.
        self.tools.cancel_reads();
        while let Some((number, outcome)) = finished.recv().await {
            self.record(number, &outcome);
        }
        Ended { ending, calls: self.calls, log: self.log, notes: self.notes }
    }

    /// Starts the engine, and makes the calls that it asks for.
    async fn serve(
        &mut self,
        code: &str,
        sender: mpsc::UnboundedSender<Finished>,
        finished: &mut mpsc::UnboundedReceiver<Finished>,
    ) -> Result<Ending> {
        let mut engine = Process::start()
            .map_err(|cause| Error::internal(format!("Its process could not start: {cause}.")))?;
        let start = Start { code: code.to_owned(), memory: self.limits.memory };
        engine.send(&(serde_json::to_string(&start)? + "\n")).await;
        loop {
            tokio::select! {
                // A call that needs approval must end the script before it starts another.
                biased;
                Some((number, outcome)) = finished.recv() => {
                    self.running -= 1;
                    self.record(number, &outcome);
                    match &outcome {
                        Err(error) if error.code() == ErrorCode::NeedsApproval => {
                            return Ok(Ending::NeedsApproval);
                        }
                        Err(_) => {}
                        Ok(output) => self.take_turn(output.size()).await?,
                    }
                    engine.send(&messages::reply(number, outcome.as_ref())).await;
                }
                line = engine.receive() => match self.read(line).await? {
                    Message::Call(call) => self.start(call, sender.clone())?,
                    Message::Log(text) => self.add_to_log(&text),
                    Message::Returned(value) => return Ok(Ending::Returned(value)),
                    Message::Threw(thrown) => return Ok(Ending::Threw(thrown)),
                    Message::OutOfMemory => return Err(self.out_of_memory()),
                }
            }
        }
    }

    fn record(&mut self, number: usize, outcome: &Result<OutputParts>) {
        let call = &mut self.calls[number];
        match outcome {
            Ok(output) => {
                call.is_running = output.is_interim;
                self.notes.add_reply(&call.tool, &output.notes);
            }
            Err(error) => call.error = Some(error.clone()),
        }
    }

    async fn read(&self, line: io::Result<Vec<u8>>) -> Result<Message> {
        let line = line.map_err(|cause| match cause.kind() {
            io::ErrorKind::FileTooLarge => {
                let most = MAX_LINE_BYTES >> 20;
                let message = format!("It sent or returned a value of over {most} MiB. Use less.");
                Error::new(ErrorCode::TooLarge, message)
            }
            _ => crashed(),
        })?;
        self.take_turn(line.len()).await?;
        let line = without_lone_surrogates(String::from_utf8(line).map_err(|_| crashed())?);
        serde_json::from_str(&line).map_err(|_| crashed())
    }

    /// Large data is handled off the serving thread, as any call's is.
    async fn take_turn(&self, bytes: usize) -> Result<()> {
        if bytes <= heavy::SMALL_BYTES {
            return Ok(());
        }
        share_of(self.cx.server()?, self.cx.caller()).turn(self.deadline).await
    }

    fn start(&mut self, call: Call, sender: mpsc::UnboundedSender<Finished>) -> Result<()> {
        let (number, Call { tool, arguments, line }) = (self.calls.len(), call);
        if number >= self.limits.calls {
            let message = format!("It may make {number} calls. Ask for larger pages, or split it.");
            return Err(Error::new(ErrorCode::LimitReached, message));
        }
        if self.running >= PARALLEL_CALLS {
            return Err(crashed());
        }
        let checked = self.checked(&tool, &arguments);
        let is_write = self.tools.is_write(&tool, checked.as_ref().unwrap_or(&Map::new()));
        let call = checked.map(|it| self.tools.call(&tool, it));
        // Spawned, so that it reaches the end of the pipeline even if the script is dropped.
        tokio::spawn(async move {
            let _ = sender.send((number, async { readable(call?.await?.into()) }.await));
        });
        self.running += 1;
        self.calls.push(MadeCall {
            is_write,
            tool: head(&tool, Length::Chars(200)).to_owned(),
            arguments: head(arguments.get(), Length::Chars(self.limits.result_chars)).to_owned(),
            line,
            error: None,
            is_running: false,
        });
        Ok(())
    }

    fn checked(&mut self, tool: &str, arguments: &RawValue) -> Result<Map<String, Value>> {
        if tool == RUN_SCRIPT {
            return Err(Error::new(ErrorCode::Blocked, "A script cannot run another script."));
        }
        let arguments = long_numbers::parse(arguments.get())
            .map_err(|cause| Error::invalid_argument("", cause.to_string()))?;
        self.notes.add_call(tool, &arguments);
        match arguments {
            Value::Object(arguments) => Ok(arguments),
            _ => Err(Error::invalid_argument("", "the arguments must be one object")),
        }
    }

    /// Keeps a little more than is shown, so that the answer can tell that there was more.
    fn add_to_log(&mut self, text: &str) {
        let room = (MAX_LOG_CHARS + 2).saturating_sub(self.log.chars().count());
        self.log += head(&format!("{text}\n"), Length::Chars(room));
    }

    fn out_of_time(&self) -> Error {
        let timeout = humantime::format_duration(self.limits.timeout);
        let message = format!("It ran for over {timeout}. Look for an endless loop, or do less.");
        Error::new(ErrorCode::Timeout, message)
    }

    fn out_of_memory(&self) -> Error {
        let most = self.limits.memory as f64 / f64::from(1 << 20);
        let message = format!(
            "It used up its {most:.0} MiB of memory. Keep less of each page, or ask for `_fields`."
        );
        Error::new(ErrorCode::LimitReached, message)
    }
}

/// A script would take a reply that a guard withheld for an empty one.
fn readable(output: OutputParts) -> Result<OutputParts> {
    match output.notes.get(WITHHELD).and_then(Value::as_str).filter(|_| output.size() == 0) {
        Some(reason) => {
            let message = format!("The call was made, but its reply is withheld. {reason}");
            Err(Error::new(ErrorCode::Blocked, message).in_doubt())
        }
        None => Ok(output),
    }
}

fn crashed() -> Error {
    Error::internal("Its process ended unexpectedly.")
}
