//! A client that speaks raw lines, so that tests see exactly what is on the wire.

use mcpgen_runtime::Server;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};

pub(crate) struct Client {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
}

impl Client {
    /// Has sent nothing yet.
    pub(crate) fn connect(server: Server) -> Self {
        let ((input, read), (write, output)) = (duplex(1 << 16), duplex(1 << 16));
        tokio::spawn(
            async move { server.serve_streams(read, write, std::future::pending()).await },
        );
        Self { input, output: BufReader::new(output).lines() }
    }

    /// Also gives the result of `initialize`.
    pub(crate) async fn initialize(server: Server) -> (Self, Value) {
        Self::initialize_as(server, "2025-11-25").await
    }

    pub(crate) async fn initialize_as(server: Server, version: &str) -> (Self, Value) {
        let mut client = Self::connect(server);
        let hello = json!({
            "protocolVersion": version,
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        });
        let answer = client.request("initialize", hello).await["result"].take();
        client.send(json!({"method": "notifications/initialized"})).await;
        (client, answer)
    }

    pub(crate) async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let params = json!({"name": tool, "arguments": arguments});
        self.request("tools/call", params).await["result"].take()
    }

    pub(crate) async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params})).await;
        self.receive().await
    }

    pub(crate) async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(message.to_string().as_bytes()).await;
    }

    pub(crate) async fn send_line(&mut self, line: &[u8]) {
        self.write(&[line, b"\n"].concat()).await;
    }

    pub(crate) async fn write(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).await.expect("the server reads");
    }

    pub(crate) async fn receive(&mut self) -> Value {
        serde_json::from_str(&self.line().await.expect("a message")).expect("JSON")
    }

    pub(crate) async fn line(&mut self) -> Option<String> {
        self.output.next_line().await.expect("the pipe works")
    }

    pub(crate) async fn close_input(&mut self) {
        self.input.shutdown().await.expect("the pipe closes");
    }
}

/// The `error` object of a failed result.
pub(crate) fn error_of(result: &Value) -> Value {
    assert_eq!(result["isError"], true, "{result}");
    assert_eq!(result.get("structuredContent"), None);
    let text = result["content"][0]["text"].as_str().expect("one text block");
    serde_json::from_str::<Value>(text).expect("JSON")["error"].take()
}
