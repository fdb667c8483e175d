//! The log on standard error: JSON Lines, or text on a terminal.

use std::fs::File;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

use super::support::*;

const BACKEND_KEY: &str = "the-backends-key";

/// Makes three calls at the most detailed level, and gives the log, which must hold no secret.
fn log_of_calls(start: fn(Command) -> Server) -> String {
    let desk = Desk::with_backend(&format!("backend.token = '{BACKEND_KEY}'"), failing_reads);
    let token = desk.token("ci", "write");
    let server = start(desk.deployment.mcpgen(&["serve", "--log", "debug"]));
    let ci = server.bearer(&token);
    ci.data(&write("A private title"));
    ci.fails(&read(), "not_found");
    // The name of an unknown tool is the one thing that a caller can put into the log.
    ci.request("tools/call", &tool(&format!("{BACKEND_KEY}\n\u{1b}[2J"), json!({})));
    assert_eq!(server.bearer("a-mistyped-token").list().status, 401);

    let log = server.stop();
    assert_lacks(&log, &[BACKEND_KEY, &token, "a-mistyped-token", "A private title", "\u{1b}[2J"]);
    log
}

/// What a new terminal shows, and the end that a program writes to.
pub(super) fn terminal() -> (File, File) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&screen, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let path = pty::ptsname(&screen, Vec::new()).unwrap();
    let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(path, flags, Mode::empty()).unwrap();
    (screen.into(), terminal.into())
}

fn start_on_a_terminal(command: Command) -> Server {
    let (screen, terminal) = terminal();
    Server::start_logging_to(command, terminal.into(), screen)
}

#[test]
fn each_call_is_one_json_object() {
    let mut lines = json_lines(&log_of_calls(Server::start));
    lines.as_array_mut().unwrap().retain(|line| line["message"] == "call");
    assert_includes(
        &lines,
        json!([
            {"level": "info", "tool": "open_ticket", "caller": "token:ci", "outcome": "ok"},
            {"level": "info", "tool": "list_tickets", "caller": "token:ci", "outcome": "not_found"},
            {"level": "info", "caller": "token:ci", "outcome": "not_found"},
        ]),
    );
    assert!(lines[0]["duration_ms"].as_f64().unwrap() > 0.0);
    lines[0]["time"].as_str().unwrap().parse::<toml::value::Datetime>().unwrap();
}

#[test]
fn on_a_terminal_each_call_is_one_line_of_text() {
    let log = log_of_calls(start_on_a_terminal);
    let calls: Vec<_> = log.lines().filter(|line| line.contains(" call ")).collect();
    let [written, failed, unknown] = calls[..] else { panic!("expected three calls in:\n{log}") };
    let caller = r#"caller="token:ci""#;
    assert_has(written, &[r#"tool="open_ticket""#, caller, r#"outcome="ok""#, "duration_ms="]);
    assert_has(failed, &[r#"tool="list_tickets""#, caller, r#"outcome="not_found""#]);
    assert_has(unknown, &["[redacted]", caller, r#"outcome="not_found""#]);
}
