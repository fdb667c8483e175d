//! Logs on standard error: one JSON object a line, or plain text on a terminal.

use std::fmt::{self, Write as _};
use std::io::{IsTerminal, Write as _};
use std::time::SystemTime;

use mcpgen_config::LogLevel;
use mcpgen_runtime::Server;
use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::terminal::printable;

/// Their events quote whole messages and headers, so only their errors are logged.
const LIBRARIES: &[&str] = &["rmcp", "hyper", "hyper_util", "h2", "reqwest", "rustls", "axum"];

/// Starts logging, panics included, unless the program has a subscriber of its own.
pub(crate) fn start(level: LogLevel, server: &Server) {
    let most_detail = match level {
        LogLevel::Off => LevelFilter::OFF,
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
    };
    let log = Log { most_detail, json: !std::io::stderr().is_terminal(), server: server.clone() };
    if tracing::subscriber::set_global_default(log).is_ok() {
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    }
}

struct Log {
    most_detail: LevelFilter,
    json: bool,
    /// It knows the secrets.
    server: Server,
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let origin = metadata.target().split("::").next().unwrap_or_default();
        let wanted = *metadata.level() == Level::ERROR || !LIBRARIES.contains(&origin);
        metadata.is_event() && wanted && *metadata.level() <= self.most_detail
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.most_detail)
    }

    fn event(&self, event: &Event<'_>) {
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        let level = event.metadata().level().as_str().to_ascii_lowercase();
        let mut line = Line { log: self, text: String::with_capacity(256) };
        let _ = match self.json {
            true => write!(line.text, r#"{{"time":"{time}","level":"{level}""#),
            false => write!(line.text, "{time} {level:5}"),
        };
        event.record(&mut line);
        line.text += if self.json { "}\n" } else { "\n" };
        let _ = std::io::stderr().write_all(printable(&line.text).as_bytes());
    }

    // Spans are never enabled.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

struct Line<'a> {
    log: &'a Log,
    text: String,
}

impl Line<'_> {
    fn push(&mut self, field: &Field, value: Value) {
        let _ = match (self.log.json, field.name(), &value) {
            (true, name, _) => write!(self.text, r#","{name}":{value}"#),
            (false, "message", Value::String(text)) => {
                write!(self.text, " {}", text.replace('\n', " "))
            }
            (false, name, _) => write!(self.text, " {name}={value}"),
        };
    }
}

impl Visit for Line<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.push(field, self.log.server.redact(value).into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.push(field, value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.push(field, value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.push(field, value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.push(field, value.into());
    }
}
