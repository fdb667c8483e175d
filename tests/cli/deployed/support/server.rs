//! A running server, and its callers.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::wire::{self, Response, exchange};
use super::{error_of, eventually};

/// It is killed when dropped.
pub(crate) struct Server {
    /// The host and the port.
    pub address: String,
    process: Child,
    log: Arc<Mutex<String>>,
    log_reader: JoinHandle<()>,
}

impl Server {
    pub(crate) fn start(command: Command) -> Self {
        let (log, stderr) = std::io::pipe().unwrap();
        Self::start_logging_to(command, stderr.into(), log)
    }

    /// What the server writes to `stderr` must come out of `output`.
    pub(crate) fn start_logging_to(
        mut command: Command,
        stderr: Stdio,
        output: impl Read + Send + 'static,
    ) -> Self {
        // The system chooses the port and the log names it, so no two tests can want the same one.
        command.args(["--http", "0"]).stdin(Stdio::null()).stderr(stderr);
        let process = command.spawn().unwrap();
        // The command holds `stderr` open, which would hide the end of the log.
        drop(command);

        let log = Arc::<Mutex<String>>::default();
        let written = log.clone();
        let log_reader = std::thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                *written.lock().unwrap() += &format!("{line}\n");
            }
        });
        let mut server = Self { address: String::new(), process, log, log_reader };
        let line = server.logged("listening");
        let url = line.split_once("http://").and_then(|(_, url)| url.split_once("/mcp"));
        server.address = url.expect(&line).0.to_owned();
        server
    }

    pub(crate) fn anonymous(&self) -> Caller<'_> {
        Caller::at(&self.address)
    }

    pub(crate) fn bearer(&self, token: &str) -> Caller<'_> {
        self.anonymous().header("authorization", &format!("Bearer {token}"))
    }

    /// Waits for a line of the log that has this text.
    pub(crate) fn logged(&self, text: &str) -> String {
        eventually(|| {
            let has_ended = self.log_reader.is_finished();
            let log = self.log.lock().unwrap().clone();
            let line = log.lines().find(|line| line.contains(text));
            assert!(line.is_some() || !has_ended, "the server ended without {text:?}:\n{log}");
            line.map(str::to_owned)
        })
    }

    /// How many lines of the log have this text so far.
    pub(crate) fn count(&self, text: &str) -> usize {
        self.log.lock().unwrap().lines().filter(|line| line.contains(text)).count()
    }

    /// Has it read its settings again, which must succeed.
    #[track_caller]
    pub(crate) fn reload(&self) {
        let line = self.outcome_of_hangup();
        assert!(line.contains("settings reloaded"), "{line}");
    }

    /// The same where it must fail. Gives the line of the log that says why.
    #[track_caller]
    pub(crate) fn reload_fails(&self) -> String {
        let line = self.outcome_of_hangup();
        assert!(line.contains("reload failed"), "{line}");
        line
    }

    fn outcome_of_hangup(&self) -> String {
        let seen = self.log.lock().unwrap().len();
        self.signal(Signal::HUP);
        let is_outcome =
            |it: &&str| it.contains("settings reloaded") || it.contains("reload failed");
        eventually(|| self.log.lock().unwrap()[seen..].lines().find(is_outcome).map(str::to_owned))
    }

    /// How many threads (`task`) or open files (`fd`) it has.
    #[cfg(target_os = "linux")]
    pub(crate) fn entries(&self, kind: &str) -> usize {
        std::fs::read_dir(format!("/proc/{}/{kind}", self.process.id())).unwrap().count()
    }

    /// The ids of the processes that it has started, from any of its threads.
    #[cfg(target_os = "linux")]
    pub(crate) fn children(&self) -> Vec<String> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.process.id())).unwrap();
        let lists =
            threads.flatten().flat_map(|it| std::fs::read_to_string(it.path().join("children")));
        String::from_iter(lists).split_whitespace().map(str::to_owned).collect()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Waits for the server to exit, asserts that it does so cleanly, and gives its whole log.
    pub(crate) fn exited(mut self) -> String {
        let status = eventually(|| self.process.try_wait().unwrap());
        eventually(|| self.log_reader.is_finished().then_some(()));
        let log = self.log.lock().unwrap().clone();
        assert!(status.success(), "{status}\n{log}");
        log
    }

    /// Stops the server as a service manager would, and gives its whole log.
    pub(crate) fn stop(self) -> String {
        self.signal(Signal::TERM);
        self.exited()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// A client that sends the same headers with every request.
pub(crate) struct Caller<'a> {
    address: &'a str,
    headers: Vec<(&'static str, String)>,
}

impl<'a> Caller<'a> {
    pub(crate) fn at(address: &'a str) -> Self {
        Self { address, headers: Vec::new() }
    }

    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// `request` is a method and a path, such as `GET /healthz`.
    pub(crate) fn send(&self, request: &str, body: &str) -> Response {
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| (*name, &**value)).collect();
        exchange(self.address, request, &headers, body)
    }

    /// Starts a call, which runs for as long as the connection is kept.
    pub(crate) fn start(&self, call: &Value) -> TcpStream {
        self.open("tools/call", call)
    }

    /// The same for any request.
    pub(crate) fn open(&self, method: &str, params: &Value) -> TcpStream {
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| (*name, &**value)).collect();
        wire::start(self.address, "POST /mcp", &headers, &message(method, params))
    }

    pub(crate) fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {path}"), "")
    }

    pub(crate) fn request(&self, method: &str, params: &Value) -> Response {
        self.send("POST /mcp", &message(method, params))
    }

    pub(crate) fn list(&self) -> Response {
        self.request("tools/list", &json!({}))
    }

    /// The names of the listed tools, sorted.
    pub(crate) fn names(&self) -> Vec<String> {
        let listed = self.list().json();
        let tools = listed["result"]["tools"].as_array().unwrap().iter();
        let mut names: Vec<_> = tools.map(|tool| tool["name"].as_str().unwrap().into()).collect();
        names.sort();
        names
    }

    /// The whole result of a call.
    #[track_caller]
    pub(crate) fn call(&self, call: &Value) -> Value {
        let response = self.request("tools/call", call);
        assert_eq!((response.status, response.json().get("error")), (200, None), "{response:?}");
        response.json()["result"].take()
    }

    /// The structured content of a call that must succeed.
    #[track_caller]
    pub(crate) fn data(&self, call: &Value) -> Value {
        let mut result = self.call(call);
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    }

    /// Makes a call that must be held back, and gives the id of its approval.
    #[track_caller]
    pub(crate) fn approval_for(&self, call: &Value) -> String {
        self.fails(call, "needs_approval")["approval"].as_str().unwrap().to_owned()
    }

    /// The error of a call that must fail with this code.
    #[track_caller]
    pub(crate) fn fails(&self, call: &Value, code: &str) -> Value {
        let error = error_of(&self.call(call));
        assert_eq!(error["code"], code, "{error}");
        error
    }
}

pub(crate) fn message(method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}
