//! SIGHUP: new settings for a server that keeps running.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;

use rustix::process::Signal;

use super::support::*;

/// The file of a desk, which a test rewrites.
struct Settings {
    path: PathBuf,
    first: String,
}

impl Settings {
    fn of(desk: &Desk) -> Self {
        let path = desk.deployment.0.path().join("mcpgen.toml");
        Self { first: fs::read_to_string(&path).unwrap(), path }
    }

    /// The first settings, between some dotted keys and some tables.
    fn write(&self, keys: &str, tables: &str) {
        fs::write(&self.path, format!("{keys}\n{}\n{tables}\n", self.first)).unwrap();
    }
}

/// Lets a request of a held backend go on.
fn release(replies: &mpsc::Sender<Reply>) {
    replies.send(Reply::json(done())).unwrap();
}

/// Reads up to a line with this text, and says whether one came before the end.
fn reaches(stream: &mut impl BufRead, text: &str) -> bool {
    stream.lines().any(|line| line.unwrap().contains(text))
}

#[test]
fn a_reload_adds_and_revokes_tokens_and_ends_the_streams_of_a_revoked_one() {
    let desk = Desk::new("");
    let stays = desk.token("stays", "read");
    let (settings, goes) = (Settings::of(&desk), desk.token("goes", "read"));
    let server = desk.serve();
    let listen = |token: &str| {
        let params = json!({"notifications": {"toolsListChanged": true}, "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }});
        let caller = server.bearer(token).header("mcp-protocol-version", "2026-07-28");
        let caller = caller.header("mcp-method", "subscriptions/listen");
        let mut stream = BufReader::new(caller.open("subscriptions/listen", &params));
        assert!(reaches(&mut stream, "acknowledged"));
        stream
    };
    let (mut kept, mut revoked) = (listen(&stays), listen(&goes));
    let mut open = BufReader::new(TcpStream::connect(&server.address).unwrap());
    let mut status_on_open_connection = || {
        let head = format!("host: localhost\r\nauthorization: Bearer {goes}");
        write!(open.get_mut(), "HEAD /mcp HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
        let head = (&mut open).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        Vec::from_iter(head).remove(0)
    };
    assert_has(&status_on_open_connection(), &["405"]);

    settings.write("", "");
    let added = desk.token("added", "write");
    assert_eq!(server.bearer(&added).list().status, 401);
    server.reload();
    assert_eq!(server.bearer(&added).data(&write("Jam")), done());
    assert_eq!(server.bearer(&stays).data(&read()), done());
    assert_eq!(server.bearer(&goes).list().status, 401);
    assert_has(&status_on_open_connection(), &["401"]);
    revoked.read_to_end(&mut Vec::new()).unwrap();

    assert!(reaches(&mut kept, "notifications/tools/list_changed"));
    server.reload();
    assert!(reaches(&mut kept, "notifications/tools/list_changed"));
    server.stop();
}

#[test]
fn rules_credentials_origins_and_the_level_of_the_log_change() {
    let desk = Desk::with_backend("", |_| Reply::json(json!({"id": 1, "email": "a@example.com"})));
    let settings = Settings::of(&desk);
    settings.write("backend.token = 'the-first-backend-key'", "");
    let server = desk.serve();
    let (agent, page) = (server.anonymous(), server.anonymous().header("origin", "https://a.test"));
    assert_eq!(agent.data(&write("Jam"))["email"], "a@example.com");
    assert_eq!(page.list().status, 403);

    let keys = "backend.token = 'the-second-backend-key'\npolicy.deny = ['open_ticket']\n\
                http.allowed_origins = ['https://a.test']\nhttp.threads = 3";
    settings.write(keys, "[tools.list_tickets]\nmask = ['email']\npin.tenant_path = 'east'");
    server.reload();
    server.logged("a restart is needed for the change of `http.threads`");
    agent.fails(&write("Jam"), "blocked");
    let masked = json!({"id": 1, "_mcpgen": {"masked": ["email"]}});
    assert_eq!(page.data(&tool("list_tickets", json!({}))), masked);
    let sent = desk.backend.take().pop().unwrap();
    assert!(sent.target.starts_with("/east/"), "{}", sent.target);
    assert_eq!(sent.headers["authorization"], "Bearer the-second-backend-key");

    // The name of an unknown tool is the one thing that a caller can put into the log.
    server.reload();
    agent.request("tools/call", &tool("the-first-backend-key the-second-backend-key", json!({})));
    server.logged("[redacted] [redacted]");

    settings.write("server.log = 'warn'\nhttp.threads = 1", "");
    server.signal(Signal::HUP);
    eventually(|| (server.count("`http.threads`") == 3).then_some(()));
    agent.request("tools/call", &tool("too_quiet_for_the_log", json!({})));
    assert_lacks(&server.stop(), &["-backend-key", "too_quiet_for_the_log"]);
}

#[test]
fn bad_settings_leave_the_old_ones_wholly_in_force() {
    let desk = Desk::new("");
    let without_token = Settings::of(&desk).first;
    let token = desk.token("ci", "write");
    let (settings, server) = (Settings::of(&desk), desk.serve());
    let refused = |cause: &str| {
        assert_has(&server.reload_fails(), &[cause]);
        assert_eq!(server.bearer(&token).data(&write("Jam")), done(), "{cause}");
        assert_eq!(server.anonymous().list().status, 401, "{cause}");
    };
    let taken = format!("telemetry.metrics_listen = '{}'", server.address);
    for (keys, tables, cause) in [
        ("", "[auth.tokens.half", "mcpgen.toml:"),
        ("backend.token = '${MCPGEN_TEST_UNSET}'", "", "MCPGEN_TEST_UNSET is not set"),
        ("backend.ca_file = 'missing.pem'", "", "missing.pem"),
        ("", "[tools.no_such_tool]\npin.tenant = 'a'", "no_such_tool"),
        ("", "[mounts.m]\nargs = ['x']", "no `command`"),
        ("", "[mounts.m]\ncommand = 'no-such-program'", "the mount `m`"),
        ("source.kind = 'openapi'\nbackend.token = 'of-another'", "", "restart the server"),
        (&taken, "", "cannot listen"),
    ] {
        settings
            .write(&format!("policy.deny = ['open_ticket']\nlimits.rate = '1/h'\n{keys}"), tables);
        refused(cause);
    }
    fs::write(&settings.path, without_token).unwrap();
    refused("no authentication");
    fs::write(&settings.path, "").unwrap();
    refused("is empty");
    fs::remove_file(&settings.path).unwrap();
    refused("is gone");

    settings.write("policy.deny = ['open_ticket']", "");
    server.reload();
    server.bearer(&token).fails(&write("Jam"), "blocked");
    server.stop();
}

#[test]
fn a_hundred_reloads_drop_no_call_and_leak_nothing() {
    let desk = Desk::new("");
    let token = desk.token("ci", "read,metrics");
    let (settings, server) = (Settings::of(&desk), desk.serve());
    let (is_over, calls) = (AtomicBool::new(false), AtomicUsize::new(0));
    #[cfg(target_os = "linux")]
    let (threads, files) = (server.entries("task"), server.entries("fd"));
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !is_over.load(SeqCst) {
                    assert_eq!(server.bearer(&token).data(&read()), done());
                    calls.fetch_add(1, SeqCst);
                }
            });
        }
        let reloads = scope.spawn(|| {
            for round in 0..100 {
                // Each brings a new backend, with connections of its own.
                settings.write(&format!("backend.token = 'the-key-of-round-{round}'"), "");
                server.reload();
                server.bearer(&token).data(&read());
                calls.fetch_add(1, SeqCst);
            }
        });
        let outcome = reloads.join();
        is_over.store(true, SeqCst);
        outcome.unwrap();
    });
    let counted = format!(r#"tool="list_tickets",outcome="ok"}} {}"#, calls.into_inner());
    assert_has(&server.bearer(&token).get("/metrics").body, &[&counted]);
    #[cfg(target_os = "linux")]
    eventually(|| {
        (server.entries("task") <= threads + 4 && server.entries("fd") <= files + 8).then_some(())
    });
    server.stop();
}

#[test]
fn a_call_in_flight_finishes_under_the_old_settings_or_is_cancelled() {
    let (desk, replies) = Desk::with_held_backend();
    let (settings, server) = (Settings::of(&desk), desk.serve());
    std::thread::scope(|threads| {
        let call = threads.spawn(|| server.anonymous().data(&write("Jam")));
        eventually(|| desk.backend.take().pop());
        settings.write("policy.deny = ['open_ticket']", "");
        server.reload();
        server.reload();
        server.anonymous().fails(&write("Jam"), "blocked");
        release(&replies);
        assert_eq!(call.join().unwrap(), done());
    });

    let _call = server.anonymous().start(&read());
    eventually(|| desk.backend.take().pop());
    server.reload();
    let params = json!({"requestId": 1});
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
    assert_eq!(server.anonymous().send("POST /mcp", &cancel.to_string()).status, 202);
    server.logged(r#""outcome":"cancelled""#);
    release(&replies);
    server.stop();
}

#[test]
fn calls_in_flight_count_against_the_concurrency_of_new_settings() {
    let (desk, replies) = Desk::with_held_backend();
    let (settings, server) = (Settings::of(&desk), desk.serve());
    let agent = server.anonymous();
    let allow = |calls: usize, time: &str| {
        settings.write(&format!("limits.concurrency = {calls}\nbackend.timeout = '{time}'"), "");
        server.reload();
    };
    let is_full_at = |calls| {
        allow(calls, "50ms");
        agent.fails(&read(), "rate_limited");
    };
    std::thread::scope(|threads| {
        let hold_one_of = |calls| {
            allow(calls, "1m");
            threads.spawn(|| agent.data(&write("Jam")));
            eventually(|| desk.backend.take().pop());
        };
        hold_one_of(1);
        hold_one_of(2);
        is_full_at(2);
        is_full_at(1);
        release(&replies);
        server.logged(r#""outcome":"ok""#);
        is_full_at(1);
        hold_one_of(2);
        is_full_at(2);
        (0..2).for_each(|_| release(&replies));
    });
}

#[test]
fn recent_calls_count_against_the_rate_of_new_settings() {
    let desk = Desk::new("limits.caller_rate = '2/h'");
    let (settings, server) = (Settings::of(&desk), desk.serve());
    let is_limited = || server.anonymous().call(&read())["isError"] == true;
    assert_eq!([is_limited(), is_limited(), is_limited()], [false, false, true]);
    server.reload();
    assert!(is_limited());
    fs::write(&settings.path, settings.first.replace("2/h", "3/h")).unwrap();
    server.reload();
    assert_eq!([is_limited(), is_limited()], [false, true]);
}

#[test]
fn approvals_go_on_and_their_page_takes_its_new_token() {
    let desk = Desk::new("policy.approve = ['effect:write']");
    let settings = Settings::of(&desk);
    let page = |token: &str| format!("[approvals]\nlisten = '0'\ntoken = '{token}'");
    let [first, second] = ["the-first-token-of-the-page", "the-second-token-of-the-page"];
    settings.write("", &page(first));
    let server = desk.serve();
    let line = server.logged("serving the approvals page");
    let address = line.split_once("http://").unwrap().1.split_once('/').unwrap().0;
    let bot = |token: &str| Caller::at(address).header("authorization", &format!("Bearer {token}"));
    let id = server.anonymous().fails(&write("Jam"), "needs_approval")["approval"].take();
    let id = id.as_str().unwrap();

    settings.write("", &page(second));
    let moved = fs::read_to_string(&settings.path).unwrap().replace("state.db", "other.db");
    fs::write(&settings.path, moved).unwrap();
    server.reload();
    server.logged("a restart is needed for the change of `state.url`");
    assert_eq!(bot(first).get("/approvals/api/pending").status, 401);
    assert_has(&bot(second).get("/approvals/api/pending").body, &[id]);
    desk.run(&["approvals", "allow", id, "--state", "sqlite://state.db"]);
    assert_eq!(server.anonymous().data(&with(write("Jam"), "_approval", id)), done());

    settings.write("", "");
    server.reload();
    eventually(|| TcpStream::connect(address).err());
}

#[test]
fn an_unchanged_backend_keeps_its_token_and_a_long_operation_its_id() {
    let is_done = std::sync::Arc::new(AtomicBool::new(false));
    let seen = is_done.clone();
    let keys = "backend.auth.command = ['sh', '-c', 'echo run >> runs; echo the-fetched-token']\n\
                tools.start_export.wait.budget = '10ms'";
    let desk = Desk::with_backend(keys, move |_| match seen.load(SeqCst) {
        true => Reply::json(done()),
        false => {
            Reply { status: 202, headers: vec![("location", "/jobs/7".into())], body: "".into() }
        }
    });
    let mut command = desk.deployment.mcpgen(&["serve"]);
    // With no folder for a key, the server has to make one up.
    command.env_remove("XDG_STATE_HOME").env_remove("HOME");
    let server = Server::start(command);
    let running = server.anonymous().data(&tool("start_export", json!({"tenant": "a"})));
    Settings::of(&desk).write("policy.deny = ['open_ticket']", "");
    server.reload();
    is_done.store(true, SeqCst);
    let wait = tool("operation_wait", json!({"operation_id": running["operation_id"]}));
    eventually(|| (server.anonymous().data(&wait) == done()).then_some(()));
    assert_eq!(fs::read_to_string(desk.deployment.0.path().join("runs")).unwrap(), "run\n");
}

#[cfg(target_os = "linux")]
#[test]
fn an_unchanged_mount_keeps_its_process_and_another_stops_after_its_calls() {
    let (desk, replies) = Desk::with_held_backend();
    let mount = |name: &str, flag: &str| {
        let (program, spec) = (env!("CARGO_BIN_EXE_mcpgen"), crate::support::fixture("desk.yaml"));
        let args = json!(["serve", "--spec", spec, "--base-url", desk.backend.url, flag]);
        format!("[mounts.{name}]\ncommand = '{program}'\nargs = {args}\nconnect_timeout = '1m'\n")
    };
    let (settings, server) = (Settings::of(&desk), desk.serve());
    let of = |mount: &str| tool(&format!("{mount}_list_tickets"), read()["arguments"].take());
    let answers = |mount: &str| {
        release(&replies);
        assert_eq!(server.anonymous().data(&of(mount)), done());
        desk.backend.take();
    };
    let stays = mount("stays", "--log=off");
    settings.write("", &stays);
    server.reload();
    let [first] = &server.children()[..] else { panic!("expected one child") };

    settings.write("", &(stays.clone() + &mount("goes", "--log=off")));
    server.reload();
    let before = server.children();
    settings.write("", &(stays.clone() + &mount("goes", "--log=error")));
    server.reload();
    eventually(|| Some(server.children()).filter(|now| now.len() == 2 && *now != before));

    // Rules that do not fit are refused, and the mount that came with them is stopped again.
    let unfit = "[tools.stays_list_tickets]\npin.nothing = 1";
    settings.write("", &(stays.clone() + &mount("new", "--log=off") + unfit));
    assert_has(&server.reload_fails(), &["nothing"]);
    eventually(|| (server.children().len() == 2).then_some(()));
    answers("stays");

    std::thread::scope(|threads| {
        let call = threads.spawn(|| server.anonymous().data(&of("goes")));
        eventually(|| desk.backend.take().pop());
        settings.write("", &(stays.clone() + &mount("goes", "--log=error")));
        server.reload();
        settings.write("", &stays);
        server.reload();
        assert_lacks(&server.anonymous().names().join(" "), &["goes_"]);
        assert_eq!(server.children().len(), 2);
        release(&replies);
        assert_eq!(call.join().unwrap(), done());
    });
    eventually(|| (server.children() == [first.clone()]).then_some(()));
    answers("stays");
    server.stop();
    assert!(!fs::exists(format!("/proc/{first}")).unwrap());
}

#[test]
fn on_a_terminal_a_hangup_reloads_unless_the_terminal_has_closed() {
    let desk = Desk::new("");
    let (screen, terminal) = super::log::terminal();
    let (log, mut copy) = std::io::pipe().unwrap();
    // The terminal closes once it has shown three reloads.
    let closing = std::thread::spawn(move || {
        let mut reloads = 0;
        for line in BufReader::new(screen).lines().map(Result::unwrap) {
            writeln!(copy, "{line}").unwrap();
            reloads += usize::from(line.contains("settings reloaded"));
            if reloads == 3 {
                break;
            }
        }
    });
    let server = Server::start_logging_to(desk.deployment.mcpgen(&["serve"]), terminal.into(), log);
    server.reload();
    server.reload();
    assert_eq!(server.anonymous().data(&read()), done());
    server.signal(Signal::HUP);
    closing.join().unwrap();
    server.signal(Signal::HUP);
    server.exited();
}
