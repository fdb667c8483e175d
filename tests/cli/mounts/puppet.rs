//! A child whose every message is written by the test, for what no real server does on demand.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::Gateway;
use crate::support::{Client, Run};

/// It passes its streams on to two named pipes.
const MOUNT: &str = "[mounts.p]\ncommand = 'sh'\nconnect_timeout = '1m'\nrestart = false\n\
                     args = ['-c', 'echo $$ > pid; cat said & exec cat > heard']\n";

pub(super) struct Puppet {
    heard: Lines<BufReader<File>>,
    said: File,
    pub gateway: Gateway,
}

impl Puppet {
    /// Mounts a legacy server `p` that lists these tools. `settings` go on its table.
    pub(super) fn with_tools(settings: &str, tools: Value) -> (Self, Client) {
        let (mut puppet, mut client) = Self::start(settings);
        puppet.answer("tools/list", json!({ "tools": tools }));
        super::eventually(|| !client.names().is_empty());
        (puppet, client)
    }

    /// The same, up to the end of the handshake.
    pub(super) fn start(settings: &str) -> (Self, Client) {
        Self::announcing(settings, json!({"tools": {"listChanged": true}}))
    }

    pub(super) fn announcing(settings: &str, capabilities: Value) -> (Self, Client) {
        let gateway = Gateway::new(&format!("{MOUNT}{settings}"));
        let pipe = |name| gateway.path().join(name);
        Command::new("mkfifo").args([pipe("heard"), pipe("said")]).exits(0);
        let mut command = gateway.mcpgen(&["serve", "--allow-writes"]);
        let client = Client::start(command.env("VAULT", "hunter2-hunter2"));
        let (heard, said) = (open(&pipe("heard"), false), open(&pipe("said"), true));
        let mut puppet = Self { heard: BufReader::new(heard).lines(), said, gateway };

        puppet.say_line("Listening on stdio...");
        puppet.say_line(r#"{"level": "info", "heard": {"jsonrpc": "2.0"}}"#);
        let probe = puppet.hear("server/discover");
        puppet.say(json!({"id": probe["id"], "error": {"code": -32601, "message": "What?"}}));
        puppet.answer(
            "initialize",
            json!({
                "protocolVersion": "2025-06-18",
                "capabilities": capabilities,
                "serverInfo": {"name": "puppet", "version": "7"},
            }),
        );
        puppet.hear("notifications/initialized");
        puppet.say_line(r#"{"level": "info"}"#);
        (puppet, client)
    }

    /// Has the client call a tool, which gives this result, and returns what the client gets.
    pub(super) fn relay(
        &mut self,
        client: &mut Client,
        call: (&str, Value),
        result: Value,
    ) -> Value {
        std::thread::scope(|threads| {
            threads.spawn(|| self.answer("tools/call", result));
            client.call(call.0, call.1)
        })
    }

    /// Answers the next request, and returns its parameters.
    pub(super) fn answer(&mut self, method: &str, result: Value) -> Value {
        let mut request = self.hear(method);
        self.say(json!({"id": request["id"], "result": result}));
        request["params"].take()
    }

    /// Answers one request for each of these methods, in whichever order they come.
    pub(super) fn answer_all(&mut self, results: &Value) {
        for _ in results.as_object().unwrap() {
            let request: Value = self.heard.next().unwrap().unwrap().parse().unwrap();
            let result = &results[request["method"].as_str().unwrap()];
            assert!(result.is_object(), "{request}");
            self.say(json!({"id": request["id"], "result": result}));
        }
    }

    pub(super) fn hear(&mut self, method: &str) -> Value {
        let message: Value = self.heard.next().unwrap().unwrap().parse().unwrap();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub(super) fn say(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.say_line(&message.to_string());
    }

    pub(super) fn say_line(&mut self, line: &str) {
        writeln!(self.said, "{line}").unwrap();
    }
}

fn open(pipe: &Path, writes: bool) -> File {
    OpenOptions::new().read(!writes).write(writes).open(pipe).unwrap()
}

pub(super) fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}})
}
