//! The help desk of `tests/fixtures/desk.yaml`, served over HTTP in front of a mock backend.

mod server;
mod wire;

use std::sync::{Barrier, Mutex, mpsc};
use std::time::{Duration, Instant};

pub(super) use serde_json::{Value, json};

pub(super) use self::server::message;
pub(crate) use self::server::{Caller, Server};
pub(super) use self::wire::Response;
use crate::support::Deployment;
pub(super) use crate::support::{Backend, Reply, Request, Run, assert_has, error_of};

/// How long a test waits for something that should happen at once. Only a failure uses it up.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Desk {
    pub backend: Backend,
    pub deployment: Deployment,
}

impl Desk {
    /// The backend answers every request with [`done`].
    pub(super) fn new(settings: &str) -> Self {
        Self::with_backend(settings, |_| Reply::json(done()))
    }

    pub(super) fn with_backend(
        settings: &str,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let backend = Backend::start(answer);
        let settings =
            format!("state.url = 'sqlite://state.db'\npolicy.allow_writes = true\n{settings}\n");
        Self { deployment: Deployment::new("desk.yaml", &backend, &settings), backend }
    }

    /// The backend holds each request until the test sends it a reply.
    pub(super) fn with_held_backend() -> (Self, mpsc::Sender<Reply>) {
        let (sender, replies) = mpsc::channel();
        let replies = Mutex::new(replies);
        let answer = move |_: &Request| replies.lock().unwrap().recv_timeout(PATIENCE).unwrap();
        (Self::with_backend("", answer), sender)
    }

    pub(super) fn serve(&self) -> Server {
        Server::start(self.deployment.mcpgen(&["serve"]))
    }

    /// Runs a command that must succeed, and gives its output.
    #[track_caller]
    pub(super) fn run(&self, arguments: &[&str]) -> String {
        self.deployment.mcpgen(arguments).exits(0).out
    }

    pub(super) fn token(&self, name: &str, role: &str) -> String {
        self.run(&["token", name, "--role", role]).trim().to_owned()
    }

    /// The journal's records, as an array.
    pub(super) fn journal(&self, filters: &[&str]) -> Value {
        json_lines(&self.run(&[&["journal", "--json"], filters].concat()))
    }
}

pub(super) fn done() -> Value {
    json!({"done": true})
}

/// A backend that takes writes, and finds nothing to read.
pub(super) fn failing_reads(request: &Request) -> Reply {
    match request.method.as_str() {
        "GET" => Reply::new(404, "application/json", "{}"),
        _ => Reply::json(done()),
    }
}

/// The `params` of a `tools/call`.
pub(super) fn tool(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

pub(super) fn read() -> Value {
    tool("list_tickets", json!({"tenant_path": "acme"}))
}

pub(super) fn write(title: &str) -> Value {
    tool("open_ticket", json!({"tenant": "acme", "body": {"queue": 1, "title": title}}))
}

/// The same call with one more argument.
pub(super) fn with(mut call: Value, argument: &str, value: &str) -> Value {
    call["arguments"][argument] = value.into();
    call
}

/// The same calls, made through `call_tool`.
pub(super) fn batch(calls: &[Value]) -> Value {
    let entry = |call: &Value| json!({"tool": call["name"], "arguments": call["arguments"]});
    tool("call_tool", json!({"calls": calls.iter().map(entry).collect::<Value>()}))
}

pub(super) fn json_lines(text: &str) -> Value {
    text.lines().map(|line| serde_json::from_str::<Value>(line).expect(line)).collect()
}

/// The first value that `look` finds.
#[track_caller]
pub(super) fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "what the test waits for never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Makes a call from eight threads at once, spread over the servers, and gives those results that
/// are not failures.
pub(super) fn race(servers: &[Server], call: &Value) -> Vec<Value> {
    let start = Barrier::new(8);
    let racer = |server: &Server| {
        start.wait();
        server.anonymous().call(call)
    };
    std::thread::scope(|threads| {
        let spawn = |server| threads.spawn(move || racer(server));
        let racers: Vec<_> = servers.iter().cycle().take(8).map(spawn).collect();
        let results = racers.into_iter().map(|racer| racer.join().unwrap());
        results.filter(|result| result["isError"] != true).collect()
    })
}

/// Like `assert_eq!`, except that an object in `actual` may have more keys than expected.
#[track_caller]
pub(super) fn assert_includes(actual: &Value, expected: Value) {
    fn includes(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(_), Value::Object(keys)) => {
                keys.iter().all(|(key, value)| includes(&actual[key], value))
            }
            (Value::Array(items), Value::Array(expected)) => {
                items.len() == expected.len()
                    && items.iter().zip(expected).all(|(item, expected)| includes(item, expected))
            }
            _ => actual == expected,
        }
    }
    assert!(includes(actual, &expected), "{actual:#}\ndoes not include\n{expected:#}");
}

#[track_caller]
pub(super) fn assert_lacks(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(!text.contains(piece), "{piece:?} is in:\n{text}");
    }
}
