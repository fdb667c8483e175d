//! An MCP client over a process's standard streams, which shows exactly what is sent.

use std::fs::File;
use std::io::{BufRead, BufReader, Lines, Read, Seek, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::misfit;

pub(crate) struct Client {
    pub process: Child,
    /// The result of `initialize`.
    pub hello: Value,
    output: Lines<BufReader<ChildStdout>>,
    log: File,
}

impl Client {
    pub(crate) fn start(command: &mut Command) -> Self {
        let log = tempfile::tempfile().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone().unwrap());
        let mut process = misfit::keep_visible(command).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut client = Self { process, hello: Value::Null, output, log };
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        });
        client.hello = client.request("initialize", hello);
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    pub(crate) fn tools(&mut self) -> Vec<Value> {
        serde_json::from_value(self.request("tools/list", json!({}))["tools"].take()).unwrap()
    }

    pub(crate) fn names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        // Timing differs from one call to the next.
        result.as_object_mut().unwrap().shift_remove("_meta");
        result
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params}));
        let mut answer = self.receive();
        while answer.get("id").is_none() {
            answer = self.receive();
        }
        assert_eq!(answer.get("error"), None);
        answer["result"].take()
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // A server that has exited is reported, with its log, by the next `receive`.
        let _ = writeln!(self.process.stdin.as_ref().unwrap(), "{message}");
    }

    /// Sends a line as it is, and gives the next answer.
    pub(crate) fn exchange(&mut self, line: &str) -> String {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
        self.output.by_ref().map(Result::unwrap).find(|line| line.contains(r#""id":"#)).unwrap()
    }

    pub(crate) fn receive(&mut self) -> Value {
        let line = self.output.next().unwrap_or_else(|| panic!("the server ended: {}", self.log()));
        serde_json::from_str(&line.unwrap()).unwrap()
    }

    /// Ends the input, asserts that the server exits cleanly, and gives its log.
    pub(crate) fn finish(mut self) -> String {
        drop(self.process.stdin.take());
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
        self.log()
    }

    pub(crate) fn log(&mut self) -> String {
        let mut text = String::new();
        self.log.rewind().and_then(|()| self.log.read_to_string(&mut text)).unwrap();
        text
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
        if !std::thread::panicking() {
            misfit::assert_absent(&self.log());
        }
    }
}

/// The `error` object of a failed result.
#[track_caller]
pub(crate) fn error_of(result: &Value) -> Value {
    assert_eq!(result["isError"], true, "{result}");
    let text = result["content"][0]["text"].as_str().unwrap();
    serde_json::from_str::<Value>(text).unwrap()["error"].take()
}
