//! What one caller, or whoever started the server, can do without stalling it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::support::*;
use crate::support::program;

const MIB: usize = 1 << 20;

fn long_text() -> Reply {
    Reply::json(json!({"text": "x".repeat(MIB)}))
}

#[test]
fn a_burst_of_bodies_that_are_each_over_the_bound_is_served_whole() {
    let desk = Desk::with_backend("limits.body_memory = '512 KiB'", |_| long_text());
    let server = desk.serve();
    let large = write(&"y".repeat(MIB / 4));
    // The batch's calls wait for memory while its own request holds some.
    for call in [large.clone(), batch(&[large, read(), read()])] {
        let results = race(std::slice::from_ref(&server), &call);
        assert_eq!(results.len(), 8);
        assert!(results.iter().all(|it| !it.to_string().contains(r#""error""#)), "{results:?}");
    }
}

#[test]
fn a_caller_who_sends_slowly_holds_up_nobody_else() {
    let desk = Desk::new("limits.body_memory = '8 MiB'");
    let [slow, other] = ["slow", "other"].map(|name| desk.token(name, "write"));
    let server = desk.serve();
    let begin = || {
        let mut socket = TcpStream::connect(&server.address).unwrap();
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {slow}\r\n\
             expect: 100-continue\r\ncontent-length: {MIB}\r\n\r\n"
        );
        socket.write_all(head.as_bytes()).unwrap();
        socket
    };
    // The server asks for a body once it has room for it: two in the caller's share, and one more.
    let invited = [(); 3].map(|()| {
        let mut socket = begin();
        socket.read_exact(&mut [0; 12]).unwrap();
        socket
    });
    let waiting = [(); 8].map(|()| begin());
    assert_eq!(server.bearer(&other).data(&write(&"y".repeat(MIB / 2))), done());
    assert_eq!(server.bearer(&slow).data(&write("Small")), done());
    for mut socket in &waiting {
        socket.set_nonblocking(true).unwrap();
        assert!(socket.read(&mut [0; 12]).is_err(), "invited past the caller's share");
    }
    drop(invited);
}

#[test]
fn a_result_that_is_not_read_holds_back_only_its_callers_large_replies() {
    let settings = "limits.body_memory = '8 MiB'\nserver.max_result_chars = 99_000_000\n\
                    tools.get_export.timeout = '300ms'";
    let desk = Desk::with_backend(settings, |request| match request.target.contains("export") {
        true => long_text(),
        // More than the sockets between the two can hold.
        false => Reply::json(json!({"text": "x".repeat(12 * MIB)})),
    });
    let [slow, other] = ["slow", "other"].map(|name| desk.token(name, "write"));
    let server = desk.serve();
    let (mut socket, body) =
        (TcpStream::connect(&server.address).unwrap(), message("tools/call", &read()));
    let request = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {slow}\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    socket.write_all(request.as_bytes()).unwrap();
    socket.read_exact(&mut [0; 12]).unwrap();

    let export = tool("get_export", json!({"tenant": "a", "id": 1}));
    assert_has(&server.bearer(&slow).fails(&export, "timeout").to_string(), &["`body_memory`"]);
    let listed = server.bearer(&other).data(&read());
    assert_eq!(listed["text"].as_str().unwrap().len(), 12 * MIB);
}

#[test]
fn more_callers_are_served_than_the_shell_allows_files() {
    let desk = Desk::new("");
    let script = r#"ulimit -Sn 64 && exec "$0" serve "$@""#;
    let mut shell = program("sh", &["-c", script, env!("CARGO_BIN_EXE_mcpgen")]);
    shell.current_dir(&desk.deployment.0);
    let server = Server::start(shell);
    let _idle = [(); 100].map(|()| TcpStream::connect(&server.address).unwrap());
    assert_eq!(server.anonymous().data(&read()), done());
    assert_lacks(&server.stop(), &["cannot accept"]);
}

/// Over stdio, with every stream a pipe, and the handshake sent.
fn piped(desk: &Desk) -> Child {
    let mut command = desk.deployment.mcpgen(&["serve", "--state", ""]);
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let child = child.unwrap();
    send(&child, "initialize", &hello);
    child
}

fn send(child: &Child, method: &str, params: &Value) {
    let line = message(method, params) + "\n";
    child.stdin.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
}

#[test]
fn a_log_that_is_not_read_stalls_neither_calls_nor_the_exit() {
    let desk = Desk::new("");
    let mut child = piped(&desk);
    let answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let calls = std::thread::spawn(move || {
        // Each is a line of the log, and together they are several times what a pipe holds.
        for answer in answers.take(1500) {
            answer.unwrap();
            send(&child, "tools/call", &tool(&"x".repeat(64), json!({})));
        }
        drop(child.stdin.take());
        child
    });
    eventually(|| calls.is_finished().then_some(()));
    let mut child = calls.join().unwrap();
    assert!(eventually(|| child.try_wait().unwrap()).success());
}

#[test]
fn a_second_signal_ends_a_server_whose_output_is_not_read() {
    let desk = Desk::with_backend("server.max_result_chars = 9_000_000", |_| long_text());
    let mut child = piped(&desk);
    send(&child, "tools/call", &read());
    eventually(|| desk.backend.take().pop());
    // Two signals that come at the same moment are one, so they are sent until it ends.
    let status = eventually(|| {
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        child.try_wait().unwrap()
    });
    assert_eq!(status.code(), Some(1));
}
