//! `run_script` over HTTP: what a script may do, what it is given, and what it answers.

use super::support::*;

const ON: &str = "scripts.enabled = true";
const OPEN: &str = "tools.open_ticket({tenant: 'acme', body: {queue: 1, title}})";

pub(super) fn script(code: &str) -> Value {
    tool("run_script", json!({"code": code}))
}

fn methods(desk: &Desk) -> Vec<String> {
    desk.backend.take().into_iter().map(|request| request.method).collect()
}

/// Three pages of 100 tickets, each page four times the budget of a result.
fn three_pages(request: &Request) -> Reply {
    let page = request.target.split_once("page=").map_or(1, |(_, page)| page.parse().unwrap());
    let ticket = |id: usize| json!({"id": id, "queue": id % 2, "text": "x".repeat(1000)});
    let mut reply = Reply::json(Value::from_iter((page * 100..page * 100 + 100).map(ticket)));
    let link = format!(r#"</acme/tickets?page={}>; rel="next""#, page + 1);
    reply.headers.extend((page < 3).then_some(("link", link)));
    reply
}

#[test]
fn the_manuals_script_reads_every_page_and_one_that_does_not_is_told() {
    let desk = Desk::with_backend(ON, three_pages);
    let server = desk.serve();
    let page = include_str!("../../../docs/guides/scripts.md");
    let [code, answer] = ["```js\n", "```json\n"]
        .map(|fence| page.split_once(fence).unwrap().1.split_once("```").unwrap().0);
    assert_eq!(server.anonymous().data(&script(code)), answer.parse::<Value>().unwrap());

    let code = "const page = await tools.list_tickets({tenant_path: 'acme'});
                return [page.length, page._mcpgen.next.arguments.page]";
    let answer = server.anonymous().data(&script(code));
    assert_eq!(answer["result"], json!([100, 2]));
    assert_has(&answer["_mcpgen"]["more"].to_string(), &["list_tickets", "pages()"]);
}

#[test]
fn a_script_has_its_callers_role_pins_and_masks_and_each_call_is_in_the_journal() {
    let rules = "tools.open_ticket.pin = { tenant = 'acme' }\ntools.'*'.mask = ['done']\n\
                 policy.deny = ['delete_tenants']\njournal.enabled = true";
    let desk = Desk::new(&format!("{ON}\n{rules}"));
    let (reader, writer) = (desk.token("reader", "read"), desk.token("writer", "write"));
    let server = desk.serve();
    let attempts = script(
        "const body = {queue: 1};
         const calls = [tools.open_ticket({body}), tools.open_ticket({tenant: 'other', body}),
                        tools.delete_tenants(), tools.run_script({code: '1'}), tools.open_tickit()];
         return Promise.all(calls.map(call => call.catch(error => error.code)))",
    );
    for (token, only_reads) in [(&reader, true), (&writer, false)] {
        let listed = server.bearer(token).list().json()["result"]["tools"].take();
        let listing = listed.as_array().unwrap().iter().find(|tool| tool["name"] == "run_script");
        assert_eq!(listing.unwrap()["annotations"]["readOnlyHint"], only_reads);
    }
    let refused = json!(["blocked", "blocked", "blocked", "blocked", "not_found"]);
    assert_includes(
        &server.bearer(&reader).data(&attempts),
        json!({"result": refused, "writes": []}),
    );
    assert_eq!(desk.backend.take(), []);

    let answer = server.bearer(&writer).data(&attempts);
    assert_eq!(answer["result"], json!([{}, "blocked", "blocked", "blocked", "not_found"]));
    let made = json!({"tool": "open_ticket", "arguments": {"body": {"queue": 1}}, "outcome": "ok"});
    assert_eq!(answer["writes"], json!([made]));
    assert_includes(
        &answer["failed_writes"],
        json!([{"outcome": "blocked"}, {"outcome": "blocked"}]),
    );
    assert_eq!(
        Vec::from_iter(desk.backend.take().into_iter().map(|it| it.target)),
        ["/acme/tickets"]
    );
    let called = desk.journal(&["--type", "tool.called", "--caller", "token:writer"]);
    assert_includes(&called, json!([{"tool": "run_script"}, {"tool": "open_ticket"}]));
}

#[test]
fn a_call_that_needs_approval_ends_the_script_and_no_script_can_use_the_approval() {
    let desk = Desk::new(&format!("{ON}\npolicy.approve = ['delete_tenants']"));
    let server = desk.serve();
    let agent = server.anonymous();
    let code = format!(
        "let title = 'before'; await {OPEN};
         try {{ await tools.delete_tenants() }} catch {{}}
         title = 'after'; await {OPEN};"
    );
    let error = agent.fails(&script(&code), "needs_approval");
    let id = error["approval"].as_str().unwrap();
    let calls = json!([{"tool": "delete_tenants", "arguments": {}, "approval": id}]);
    let writes = json!([{"arguments": write("before")["arguments"], "outcome": "ok"}]);
    assert_includes(&error["details"], json!({"line": 2, "calls": calls, "writes": writes}));
    assert_eq!(methods(&desk), ["POST"]);

    desk.run(&["approvals", "allow", id]);
    let brought = format!("await tools.delete_tenants({{_approval: '{id}'}})");
    agent.fails(&script(&brought), "needs_approval");
    assert_eq!(desk.backend.take(), []);
    agent.data(&with(tool("delete_tenants", json!({})), "_approval", id));
    assert_eq!(methods(&desk), ["DELETE"]);
}

#[test]
fn a_scripts_calls_count_towards_its_work() {
    let desk = Desk::new(&format!("{ON}\nworks = {{ required = true, max_calls = 2 }}"));
    let server = desk.serve();
    let agent = server.anonymous();
    let three = script(&format!("for (const title of 'abc') await {OPEN}"));
    agent.fails(&three, "invalid_arguments");
    let work = agent.data(&tool("work_create", json!({"objective": "Open three"})));
    let error = agent.fails(&with(three, "_work", work["id"].as_str().unwrap()), "limit_reached");
    assert_includes(&error["details"]["writes"], json!([{"outcome": "ok"}, {"outcome": "ok"}]));
    assert_eq!(desk.backend.take().len(), 2);
}

#[test]
fn every_write_is_accounted_for_however_the_script_ends() {
    let desk = Desk::with_backend(ON, |request| match request.body.contains("lost") {
        true => Reply::new(504, "text/plain", "Gateway timeout"),
        false => Reply::json(done()),
    });
    let server = desk.serve();
    let agent = server.anonymous();

    let unawaited = format!("[...Array(60).keys()].map(String).forEach(title => {OPEN})");
    let writes = agent.data(&script(&unawaited))["writes"].take();
    assert_eq!(writes[50], json!({"tool": "open_ticket", "more_calls": 10, "outcome": "ok"}));
    assert_eq!(desk.backend.take().len(), 60);

    let code = format!("['a', 'lost'].forEach(title => {OPEN});\nawait tools.nothing()");
    let error = agent.fails(&script(&code), "not_found");
    let writes = json!([{"outcome": "ok"}, {"outcome": "unknown"}]);
    assert_includes(&error, json!({"retryable": false, "details": {"line": 2, "writes": writes}}));

    let code = format!("const title = 'a'; await {OPEN}; return 'x'.repeat(30000)");
    assert_includes(&agent.fails(&script(&code), "too_large")["details"]["writes"], json!([{}]));
}

#[test]
fn a_fault_is_named_with_its_line_and_the_log_comes_back_bounded() {
    let desk = Desk::new(ON);
    let server = desk.serve();
    for (code, words) in [
        ("\n\nnull.x", "line 3: TypeError"),
        ("\nconst n: number = 1", "line 2: SyntaxError"),
        ("```js\nreturn 1\n```", "Markdown fence"),
        ("[1].forEach(async () => {\nnull.x }); return 1", "line 2: TypeError"),
        ("throw {why: 1n}", r#"{"why":1}"#),
        ("await new Promise(() => {})", "nothing will settle"),
        ("const down = () => down() + 1; down()", "stack"),
        ("return {all: tools.delete_tenants}.all.x.y", "TypeError"),
        ("return {late: Promise.resolve(1)}", "`late` is a promise"),
        ("\nawait tools.open_ticket({body: {queue: 0 / 0}})", "line 2: RangeError: `queue` is NaN"),
        ("await tools.get_export({id: 9007199254740993})", "use a BigInt"),
        ("await tools.get_export(7)", "one object"),
        ("await tools.open_ticket({tenant: 'a', body: {queue: 1, titel: 'b'}})", "`title`"),
    ] {
        let error = server.anonymous().fails(&script(code), "invalid_arguments");
        assert_has(error["message"].as_str().unwrap(), &[words]);
    }
    assert_eq!(desk.backend.take(), []);

    let code = r"console.log('a', new Map([['b', new Set([1])]]), '\ud800');
                 for (let n = 0; n < 9999; n++) console.log(n)";
    let log = server.anonymous().data(&script(code))["log"].as_str().unwrap().to_owned();
    assert!(log.starts_with("a {\"b\":[1]} \u{fffd}\n0\n") && log.ends_with("(cut)"), "{log}");
    assert!(log.len() < 4100);
}

#[test]
fn a_script_reads_text_and_base64_and_one_without_a_return_is_told() {
    let desk = Desk::with_backend(ON, |_| Reply::new(200, "text/plain", "Z2xh\nw6d1cmU="));
    let server = desk.serve();
    let code = "const text = fromBase64(await tools.list_tickets({tenant_path: 'acme'}));
                return [text, toBase64(text)]";
    assert_eq!(
        server.anonymous().data(&script(code))["result"],
        json!(["glaçure", "Z2xhw6d1cmU="])
    );
    let answer = server.anonymous().data(&script("async () => 1"));
    assert_has(&answer["_mcpgen"]["advice"].to_string(), &["`return`"]);
}

#[test]
fn a_script_is_stopped_at_each_of_its_limits() {
    let limits = "scripts.memory = '16 MiB'\nscripts.max_calls = 3";
    let desk = Desk::new(&format!("{ON}\n{limits}"));
    let server = desk.serve();
    let hoard = "const all = []; for (;;) all.push('x'.repeat(1e6) + all.length)";
    let error = server.anonymous().fails(&script(hoard), "limit_reached");
    assert_has(&error["message"].to_string(), &["16 MiB"]);
    let endless = "for (;;) await tools.list_tickets({tenant_path: 'acme'}).catch(() => {})";
    server.anonymous().fails(&script(endless), "limit_reached");
    assert_eq!(desk.backend.take().len(), 3);

    let desk = Desk::new(&format!("{ON}\nscripts.timeout = '300ms'"));
    let ignores_interrupts = "for (;;) new Promise(() => { for (;;) {} })";
    desk.serve().anonymous().fails(&script(ignores_interrupts), "timeout");
}

#[test]
#[cfg(target_os = "linux")]
fn a_runaway_script_has_no_environment_holds_up_nobody_and_ends_with_the_server() {
    let desk = Desk::new(&format!("{ON}\nscripts.timeout = '1h'\nscripts.concurrency = 2"));
    let (wild, other) = (desk.token("wild", "write"), desk.token("other", "write"));
    let server = desk.serve();
    let runaway = script("await tools.list_tickets({tenant_path: 'acme'}); for (;;) {}");
    let _open = server.bearer(&wild).start(&runaway);
    eventually(|| desk.backend.take().pop());

    server.bearer(&wild).fails(&script("return 1"), "rate_limited");
    let [engine] = server.children().try_into().unwrap();
    let of_engine = |file| std::fs::read_to_string(format!("/proc/{engine}/{file}"));
    assert_eq!(of_engine("environ").unwrap(), "");
    assert_eq!(server.bearer(&other).data(&read()), done());
    assert_eq!(server.bearer(&other).data(&script("return 6 * 7"))["result"], 42);

    drop(server);
    // Nobody may be left to reap it, but a process that has ended has no command line.
    eventually(|| of_engine("cmdline").unwrap_or_default().is_empty().then_some(()));
}

#[test]
fn a_number_that_a_script_does_not_touch_is_passed_on_unchanged() {
    let mut rng = fastrand::Rng::with_seed(15);
    let mut number = || {
        let mut digits =
            |most| String::from_iter((0..rng.usize(1..most)).map(|_| rng.char('0'..='9')));
        let (whole, fraction, exponent) = (digits(25), digits(20), digits(3));
        let forms = [
            format!("1{whole}"),
            format!("-7{whole}.{fraction}"),
            format!("3.{fraction}e-{exponent}"),
        ];
        forms[rng.usize(..3)].clone()
    };
    let numbers = Vec::from_iter(std::iter::repeat_with(&mut number).take(300)).join(",");
    let json = format!(r#"{{"all":[{numbers},1.0,1.50,-0.0],"price":99999999999999.99}}"#);
    let reply = Reply::json(&json);
    let desk = Desk::with_backend(ON, move |_| reply.clone());
    let server = desk.serve();
    let code = "const got = await tools.list_tickets({tenant_path: 'acme'});
                await tools.open_ticket({tenant: 'acme', body: {queue: 2n ** 62n + 1n, copy: got.price}});
                return JSON.parse(JSON.stringify(got))";
    let answer = server.anonymous().call(&script(code));
    assert_has(answer["content"][0]["text"].as_str().unwrap(), &[&json]);
    let sent = desk.backend.take().pop().unwrap().body;
    assert_eq!(sent, r#"{"queue":4611686018427387905,"copy":99999999999999.99}"#);
}

#[test]
fn a_long_number_lends_its_digits_to_no_other() {
    let reply = "[0.999999999999999999,19.989999999999998,19.99,1e-400,1.0e18]";
    let desk = Desk::with_backend(ON, move |_| Reply::json(reply));
    let code = "await tools.list_tickets({tenant_path: 'acme'});
                const all = await tools.list_tickets({tenant_path: 'acme'});
                return [[...all], 1, 19.99, all[0] + 1]";
    let answer = desk.serve().anonymous().call(&script(code));
    assert_has(answer["content"][0]["text"].as_str().unwrap(), &[&format!("[{reply},1,19.99,2]")]);
}

#[test]
fn the_answer_warns_of_an_undeclared_key_and_not_of_pages_that_were_read_out_of_order() {
    let desk = Desk::with_backend(ON, three_pages);
    let code =
        "for (const page of [3, 2, 1]) await tools.list_tickets({tenant_path: 'acme', page});
                await tools.open_ticket({tenant: 'acme', body: {queue: 1, colour: 'red'}})";
    let notes = desk.serve().anonymous().data(&script(code))["_mcpgen"].take();
    assert_has(&notes["warnings"][0]["undeclared"].to_string(), &["body.colour"]);
    assert_eq!(notes.get("more"), None);
}

#[test]
fn a_mask_holds_inside_a_file_in_base64() {
    let content = "eyJlbWFpbCI6ImFAZXhhbXBsZS5jb20iLCJpZCI6MX0=";
    let file = Reply::json(json!({"encoding": "base64", "content": content}));
    let desk =
        Desk::with_backend(&format!("{ON}\ntools.'*'.mask = ['email']"), move |_| file.clone());
    let code = "return fromBase64((await tools.list_tickets({tenant_path: 'acme'})).content)";
    assert_eq!(desk.serve().anonymous().data(&script(code))["result"], r#"{"id":1}"#);
}
