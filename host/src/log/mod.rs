//! Logs on standard error: one JSON object a line, or plain text on a terminal.

mod known;
mod queue;

use std::fmt::{self, Write as _};
use std::io::{IsTerminal, Write as _};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use mcpgen_config::LogLevel;
use mcpgen_core::text::printable;
use mcpgen_runtime::Server;
use serde_json::{Map, Value, json};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{Registry, Scope};

pub(crate) use self::known::KNOWN;
use self::known::Known;
use self::queue::Queue;

/// Their events and spans quote whole messages and headers, so only their errors are logged.
const LIBRARIES: &[&str] = &["rmcp", "hyper", "hyper_util", "h2", "reqwest", "rustls", "axum"];

/// How long the end of the process waits for the log's reader.
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// Present in a server whose log has a reader, who must not be able to stall it.
static QUEUE: OnceLock<Arc<Queue>> = OnceLock::new();

/// Starts logging, panics included, unless the program has a subscriber of its own.
pub(crate) fn start(level: LogLevel, server: &Server, is_serving: bool) {
    let json = !std::io::stderr().is_terminal();
    KNOWN.add(server);
    KNOWN.set_level(level);
    let log = Log { json, known: KNOWN.clone(), write };
    if tracing::subscriber::set_global_default(Registry::default().with(log)).is_err() {
        return;
    }
    let note = move |count: u64| {
        let message = "lines of the log were dropped here, because they were not read in time";
        line(
            json,
            Level::WARN,
            &Fields::from_iter([
                ("message".into(), message.into()),
                ("dropped".into(), count.into()),
            ]),
        )
    };
    if is_serving
        && !is_file()
        && let Ok(queue) = Queue::start(write_now, note)
    {
        QUEUE.get_or_init(|| queue);
    }
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!("{panic}");
        if cfg!(panic = "abort") {
            flush();
        }
    }));
}

/// Writes a whole line to standard error, in its place among those of the log.
pub(crate) fn write(line: &str) {
    QUEUE.get().map_or_else(|| write_now(line), |queue| queue.push(line));
}

/// Comes before the end of the process.
pub(crate) fn flush() {
    QUEUE.get().inspect(|queue| queue.flush(FLUSH_TIME));
}

fn write_now(line: &str) {
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// A file waits for no reader, and written directly it loses nothing in a crash.
fn is_file() -> bool {
    cfg!(unix) && std::fs::metadata("/dev/fd/2").is_ok_and(|it| it.is_file())
}

/// Writes each event as a line, with the spans that it happened in.
///
/// Each value is redacted before it is quoted. A writer that redacted the finished line could cut
/// an escape in half, and leave JSON that does not parse.
struct Log<W> {
    json: bool,
    known: Arc<Known>,
    write: W,
}

impl<W: Fn(&str) + Send + Sync + 'static> Log<W> {
    fn is_wanted(&self, it: &Metadata<'_>) -> bool {
        let origin = it.target().split("::").next().unwrap_or_default();
        let is_error = it.is_event() && *it.level() == Level::ERROR;
        *it.level() <= self.known.most_detail() && (is_error || !LIBRARIES.contains(&origin))
    }

    fn fields(&self, record: impl FnOnce(&mut dyn Visit)) -> Fields {
        let mut visitor = Redacting { known: &self.known, fields: Fields::new() };
        record(&mut visitor);
        visitor.fields
    }
}

impl<W: Fn(&str) + Send + Sync + 'static> Layer<Registry> for Log<W> {
    fn enabled(&self, it: &Metadata<'_>, _: Context<'_, Registry>) -> bool {
        self.is_wanted(it)
    }

    fn register_callsite(&self, it: &'static Metadata<'static>) -> Interest {
        if self.is_wanted(it) { Interest::always() } else { Interest::never() }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.known.most_detail())
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, Registry>) {
        self.on_record(id, &Record::new(attributes.values()), cx);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, cx: Context<'_, Registry>) {
        let (added, Some(span)) = (self.fields(|it| values.record(it)), cx.span(id)) else {
            return;
        };
        let mut extensions = span.extensions_mut();
        let mut fields = extensions.remove::<Fields>().unwrap_or_default();
        fields.extend(added);
        extensions.insert(fields);
    }

    fn on_event(&self, event: &Event<'_>, cx: Context<'_, Registry>) {
        let mut fields = self.fields(|it| event.record(it));
        if let Some(scope) = cx.event_scope(event) {
            fields.insert("spans".into(), spans(scope));
        }
        (self.write)(&printable(&line(self.json, *event.metadata().level(), &fields)));
    }
}

fn line(json: bool, level: Level, fields: &Fields) -> String {
    let time = humantime::format_rfc3339_millis(SystemTime::now());
    let level = level.as_str().to_ascii_lowercase();
    let mut line = match json {
        true => format!(r#"{{"time":"{time}","level":"{level}""#),
        false => format!("{time} {level:5}"),
    };
    for (name, value) in fields {
        let _ = match (json, name.as_str(), value) {
            (true, ..) => write!(line, ",{name:?}:{value}"),
            (false, "message", Value::String(text)) => write!(line, " {}", text.replace('\n', " ")),
            (false, ..) => write!(line, " {name}={value}"),
        };
    }
    line + if json { "}\n" } else { "\n" }
}

/// The outermost comes first.
fn spans(scope: Scope<'_, Registry>) -> Value {
    let spans = scope.from_root();
    spans
        .map(|span| json!({"name": span.name(), "fields": span.extensions().get::<Fields>()}))
        .collect()
}

type Fields = Map<String, Value>;

struct Redacting<'a> {
    known: &'a Known,
    fields: Fields,
}

impl Visit for Redacting<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.fields.insert(field.name().into(), self.known.redact(value).into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.fields.insert(field.name().into(), value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.fields.insert(field.name().into(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.fields.insert(field.name().into(), value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.fields.insert(field.name().into(), value.into());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    const SECRET: &str = "hunter2\"hunter2";

    fn logged(json: bool, level: LogLevel, work: impl FnOnce()) -> Vec<String> {
        let server = Server::builder("shop").build().unwrap();
        server.add_secret(SECRET);
        let (sender, lines) = channel();
        let write = move |line: &str| sender.send(line.to_owned()).unwrap();
        let known = Arc::<Known>::default();
        known.add(&server);
        known.set_level(level);
        let log = Registry::default().with(Log { json, known, write });
        tracing::subscriber::with_default(log, work);
        lines.try_iter().collect()
    }

    #[test]
    fn an_event_shows_its_spans_without_secrets() {
        let lines = logged(true, LogLevel::Info, || {
            let _outer = tracing::info_span!("order", id = 7, key = SECRET).entered();
            let inner = tracing::info_span!("charge", step = "first").entered();
            inner.record("step", tracing::field::debug(SECRET));
            tracing::info!(paid = true, "sent {SECRET}");
        });
        let mut line: Value = serde_json::from_str(&lines.concat()).unwrap();
        assert!(humantime::parse_rfc3339(line["time"].take().as_str().unwrap()).is_ok());
        let spans = json!([
            {"name": "order", "fields": {"id": 7, "key": "[redacted]"}},
            {"name": "charge", "fields": {"step": "\"[redacted]\""}},
        ]);
        assert_eq!(
            line,
            json!({"time": null, "level": "info", "message": "sent [redacted]", "paid": true, "spans": spans})
        );
    }

    #[test]
    fn text_stays_on_one_line_and_cannot_steer_a_terminal() {
        let lines = logged(false, LogLevel::Warn, || tracing::warn!(by = "\u{202e}", "a\n\x1b[2J"));
        let (_time, rest) = lines[0].split_once(' ').unwrap();
        assert_eq!(rest, "warn  a \\u001b[2J by=\"\\u202e\"\n");
    }

    #[test]
    fn libraries_log_only_errors_and_the_level_holds() {
        let work = || {
            let _span = tracing::error_span!(target: "rmcp::service", "request").entered();
            tracing::warn!(target: "hyper::proto", "a header");
            tracing::debug!("a detail");
            tracing::error!(target: "rmcp::service", "broken");
        };
        let lines = logged(true, LogLevel::Info, work);
        assert_eq!(lines.len(), 1, "{lines:?}");
        assert!(lines[0].ends_with("\"level\":\"error\",\"message\":\"broken\"}\n"), "{lines:?}");
        assert_eq!(logged(true, LogLevel::Off, work), [""; 0]);
    }
}
