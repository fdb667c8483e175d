//! A number in an argument keeps its value, on every route and in every place.

use super::support::*;
use crate::support::Deployment;

/// Each tool, its arguments, and how many numbers its request then holds.
const CALLS: [(&str, &str, usize); 4] = [
    (
        "json",
        r#"{"path":N,"query":N,"deep":{"n":N},"header":N,"cookie":N,"body":{"n":N,"m":[N]}}"#,
        7,
    ),
    ("json", r#"{"path":"N","body":"{\"n\":N}"}"#, 2),
    ("form", r#"{"body":{"n":N,"m":{"n":N}}}"#, 2),
    ("multipart", r#"{"body":{"n":N}}"#, 1),
];

fn desk(settings: &str) -> Desk {
    let backend = Backend::start(|_| Reply::json(done()));
    let settings =
        format!("state.url = 'sqlite://state.db'\npolicy.allow_writes = true\n{settings}");
    Desk { deployment: Deployment::new("amounts.yaml", &backend, &settings), backend }
}

/// It has 16 to 40 digits and no zero at either end, so there is one plain way to write it.
fn any_number(rng: &mut fastrand::Rng) -> String {
    let mut digits: String = (0..rng.usize(14..39)).map(|_| rng.digit(10)).collect();
    if rng.bool() {
        digits.insert(rng.usize(..digits.len()), '.');
    }
    format!("{}{}{digits}{}", if rng.bool() { "-" } else { "" }, rng.u8(1..10), rng.u8(1..10))
}

fn call(tool: &str, arguments: &str) -> String {
    message("tools/call", &json!({"name": tool, "arguments": "ARGUMENTS"}))
        .replace(r#""ARGUMENTS""#, arguments)
}

#[test]
fn any_number_reaches_the_backend_and_the_journal_as_it_was_written() {
    let (desk, mut rng) = (desk(""), fastrand::Rng::with_seed(17));
    let (server, mut client) = (desk.serve(), desk.deployment.serve(&[]));
    let mut sent = Vec::new();
    for turn in 0..100 {
        let (number, (tool, arguments, places)) = (any_number(&mut rng), CALLS[turn % 4]);
        let arguments = arguments.replace('N', &number);
        let post = |body: String| server.anonymous().send("POST /mcp", &body).body;
        let answer = match turn % 5 {
            0 if turn < 20 => desk.run(&["call", tool, &arguments]),
            0 | 1 => client.exchange(&call(tool, &arguments)),
            2 => post(call(tool, &arguments)),
            3 => post(format!("[{}]", call(tool, &arguments))),
            _ => post(call(
                "call_tool",
                &format!(r#"{{"calls":[{{"tool":"{tool}","arguments":{arguments}}}]}}"#),
            )),
        };
        let request = desk.backend.take().pop().expect(&answer);
        let request = format!("{} {:?} {}", request.target, request.headers, request.body);
        assert_eq!(request.matches(&number).count(), places, "{number} in {request}");
        assert!(request.is_ascii() && !request.contains("%F3"), "a mark is left in {request}");
        sent.push(number);
    }
    let journal = desk.run(&["journal", "--json", "--type", "tool.called"]);
    sent.iter().for_each(|number| assert_has(&journal, &[&format!(r#""n":{number}"#)]));
}

#[test]
fn the_call_for_the_next_page_repeats_every_digit() {
    let backend = Backend::start(|_| {
        let mut reply = Reply::json("[1]");
        let next = "</list?query=99999999999999.99&page=2>; rel=\"next\"";
        reply.headers.push(("link", next.into()));
        reply
    });
    let deployment = Deployment::new("amounts.yaml", &backend, "");
    let printed = deployment.mcpgen(&["call", "list", r#"{"query":99999999999999.99}"#]).exits(0);
    assert_has(&printed.out, &[r#""arguments":{"query":99999999999999.99,"page":2}"#]);
}

#[test]
fn another_process_goes_on_waiting_with_every_digit() {
    let backend =
        Backend::start(|_| Reply::json(r#"{"id":1000000000000000000001,"status":"busy"}"#));
    let settings =
        "tools.json.wait = { tool = 'status', done = ['ready'], budget = '1m', interval = '2m' }";
    let deployment = Deployment::new("amounts.yaml", &backend, settings);
    let run = |tool, arguments: &str| {
        deployment.mcpgen(&["call", "--allow-writes", tool, arguments]).exits(0).out
    };
    let running: Value = run("json", r#"{"path":99999999999999.99}"#).parse().unwrap();
    backend.take();
    run("operation_wait", &json!({"operation_id": running["operation_id"]}).to_string());
    assert_eq!(backend.take()[0].target, "/jobs/99999999999999.99/1000000000000000000001");
}

#[test]
fn a_long_number_is_no_text_for_our_own_arguments() {
    let arguments = r#"{"_fields":[99999999999999.99]}"#;
    let refusal = desk("").deployment.mcpgen(&["call", "list", arguments]).exits(1).out;
    assert_has(&refusal, &["invalid_arguments", "dotted paths"]);
}

#[test]
fn an_approval_shows_and_binds_every_digit() {
    const TOKEN: &str = "the-token-of-the-approvals-api";
    let desk = desk(&format!("policy.approve = ['form']\napprovals.token = '{TOKEN}'"));
    let server = desk.serve();
    let ask = |number: &str, approval: &str| {
        let call = call("form", &format!(r#"{{"body":{{"n":{number},"m":1e400}}{approval}}}"#));
        server.anonymous().send("POST /mcp", &call).json()["result"].take()
    };
    let id = error_of(&ask("99999999999999.99", ""))["approval"].as_str().unwrap().to_owned();
    assert_has(&desk.run(&["approvals", "list"]), &[r#""n": 99999999999999.99,"#]);
    let exact = r#"{"body":{"n":99999999999999.99,"m":1e400}}"#;
    for shown in [
        desk.run(&["approvals", "list", "--json"]),
        desk.run(&["journal", "--json"]),
        desk.run(&["journal"]),
        server.bearer(TOKEN).get("/approvals/api/pending").body,
        server.bearer(TOKEN).get("/approvals/api/journal").body,
    ] {
        assert!(shown.contains(exact) && !shown.contains(|c| c >= '\u{f0000}'), "{shown}");
    }

    desk.run(&["approvals", "allow", &id]);
    let approval = format!(r#","_approval":"{id}""#);
    // As doubles, all three are the same.
    for other in ["99999999999999.98", "99999999999999.985"] {
        assert_eq!(error_of(&ask(other, &approval))["code"], "needs_approval");
    }
    // Another process has another mark.
    let approved = call("form", &format!("{}{approval}}}", &exact[..exact.len() - 1]));
    desk.serve().anonymous().send("POST /mcp", &approved);
    let bodies: Vec<_> = desk.backend.take().into_iter().map(|request| request.body).collect();
    assert_eq!(bodies, ["n=99999999999999.99&m=1e400"]);
}
