//! Calls one tool over many connections, checks every reply, and prints the rate, the p99 and
//! how many calls it made in all.
//! Usage: load PORT CONNECTIONS SECONDS PARAMS EXPECTED_TEXT

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::os::linux::net::TcpStreamExt;
use std::time::{Duration, Instant};

use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const VERSION: &str = "2025-11-25";
const WARM_UP: Duration = Duration::from_secs(1);

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [port, connections, seconds, params, expected] = arguments.as_slice() else {
        return Err("expected five arguments".into());
    };
    let (port, seconds) = (port.parse()?, seconds.parse()?);
    let clients: Vec<_> =
        (0..connections.parse()?).map(|_| Client::open(port)).collect::<Result<_>>()?;
    let start = Instant::now() + WARM_UP;
    let end = start + Duration::from_secs(seconds);

    let calls = std::thread::scope(|threads| {
        let run = |client: Client| threads.spawn(|| client.run(params, expected, end));
        let running = Vec::from_iter(clients.into_iter().map(run));
        running.into_iter().map(|it| it.join().map_err(|_| "a panic")?).collect::<Result<Vec<_>>>()
    })?
    .concat();
    let measured = calls.iter().filter(|call| call.start >= start);
    let mut times = Vec::from_iter(measured.map(|call| call.end - call.start));
    times.sort();
    let p99 = times.get(times.len() * 99 / 100).ok_or("no call ended in time")?;
    let (rate, p99_ms) = (times.len() as u64 / seconds, p99.as_secs_f64() * 1e3);
    println!("{}", json!({"rate": rate, "p99_ms": p99_ms, "calls": calls.len()}));
    Ok(())
}

struct Client {
    stream: BufReader<TcpStream>,
    /// A header line, for a server that keeps sessions.
    session: String,
}

impl Client {
    fn open(port: u16) -> Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.set_nodelay(true)?;
        let mut client = Self { stream: BufReader::new(stream), session: String::new() };
        let identity = json!({"name": "load", "version": "1"});
        let hello = json!({"protocolVersion": VERSION, "capabilities": {}, "clientInfo": identity});
        client.post(&format!(r#""id":0,"method":"initialize","params":{hello}"#))?;
        client.post(r#""method":"notifications/initialized""#)?;
        Ok(client)
    }

    fn run(mut self, params: &str, expected: &str, end: Instant) -> Result<Vec<Range<Instant>>> {
        let mut calls = Vec::new();
        for id in 1.. {
            let sent = Instant::now();
            if sent >= end {
                break;
            }
            let reply =
                self.post(&format!(r#""id":{id},"method":"tools/call","params":{params}"#))?;
            let is_right =
                reply.contains(&format!(r#""id":{id},"result""#)) && reply.contains(expected);
            if !is_right || reply.contains(r#""isError":true"#) {
                return Err(format!("a wrong reply: {reply}").into());
            }
            calls.push(sent..Instant::now());
        }
        Ok(calls)
    }

    fn post(&mut self, members: &str) -> Result<String> {
        let body = format!(r#"{{"jsonrpc":"2.0",{members}}}"#);
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: {VERSION}\r\n\
             {}content-length: {}\r\n\r\n{body}",
            self.session,
            body.len(),
        );
        self.stream.get_mut().write_all(request.as_bytes())?;
        // A server without TCP_NODELAY would otherwise wait 40 ms for our acknowledgement.
        self.stream.get_ref().set_quickack(true)?;

        let mut length = None;
        while let Some(line) = Some(self.line()?).filter(|line| !line.is_empty()) {
            match line.split_once(": ") {
                Some(("content-length", value)) => length = Some(value.parse()?),
                Some(("mcp-session-id", _)) => self.session = format!("{line}\r\n"),
                _ => {}
            }
        }
        match length {
            Some(length) => self.text(length),
            None => self.chunks(),
        }
    }

    fn chunks(&mut self) -> Result<String> {
        let mut body = String::new();
        loop {
            let length = usize::from_str_radix(&self.line()?, 16)?;
            body += &self.text(length)?;
            self.line()?;
            if length == 0 {
                return Ok(body);
            }
        }
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        self.stream.read_line(&mut line)?;
        Ok(line.strip_suffix("\r\n").ok_or("the server hung up")?.to_owned())
    }

    fn text(&mut self, length: usize) -> Result<String> {
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes)?;
        Ok(String::from_utf8(bytes)?)
    }
}
