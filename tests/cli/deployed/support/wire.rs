//! HTTP/1.1 on a bare socket, so that a test can send what a well-behaved client would not.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::PATIENCE;

#[derive(Debug)]
pub(crate) struct Response {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Response {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect(&self.body)
    }
}

/// Sends one request, such as `GET /healthz`. Its `headers` replace the usual ones of their name.
pub(super) fn exchange(
    address: &str,
    request: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Response {
    let mut response = String::new();
    start(address, request, headers, body).read_to_string(&mut response).unwrap();
    parse(&response)
}

/// The same, without waiting for the response.
pub(super) fn start(
    address: &str,
    request: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> TcpStream {
    let length = body.len().to_string();
    let mut all = BTreeMap::from([
        ("host", address),
        ("connection", "close"),
        ("accept", "application/json, text/event-stream"),
        ("content-type", "application/json"),
        ("content-length", &length),
    ]);
    all.extend(headers.iter().copied());
    if all.contains_key("transfer-encoding") {
        all.remove("content-length");
    }
    let head: String = all.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();

    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    // One write, because a server that refuses the head may close before a second one.
    socket.write_all(format!("{request} HTTP/1.1\r\n{head}\r\n{body}").as_bytes()).unwrap();
    socket
}

fn parse(response: &str) -> Response {
    let (head, body) = response.split_once("\r\n\r\n").expect(response);
    let status = head.split(' ').nth(1).unwrap().parse().unwrap();
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> =
        headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let is_chunked = headers.contains_key("transfer-encoding");
    Response { status, headers, body: if is_chunked { join_chunks(body) } else { body.into() } }
}

fn join_chunks(mut chunks: &str) -> String {
    let mut body = String::new();
    while let Some((size, rest)) = chunks.split_once("\r\n") {
        let (chunk, rest) = rest.split_at(usize::from_str_radix(size, 16).unwrap());
        body += chunk;
        chunks = &rest["\r\n".len()..];
    }
    body
}
