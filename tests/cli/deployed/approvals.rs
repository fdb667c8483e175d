//! Calls that wait for a person, who decides at a terminal or through the API.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::hmac;

use super::support::*;

pub(super) const API_TOKEN: &str = "the-token-of-the-approvals-api";

pub(super) fn desk(settings: &str) -> Desk {
    Desk::new(&format!("policy.approve = ['effect:write']\n{settings}"))
}

pub(super) fn approved(title: &str, id: &str) -> Value {
    with(write(title), "_approval", id)
}

#[test]
fn an_approval_is_for_one_caller_one_call_and_one_use() {
    let desk = desk("");
    let (ours, theirs) = (desk.token("ours", "write"), desk.token("theirs", "write"));
    let server = desk.serve();
    let agent = server.bearer(&ours);
    let id = agent.approval_for(&write("Jam"));
    assert_eq!(agent.approval_for(&write("Jam")), id);
    assert_eq!(agent.approval_for(&approved("Jam", &id)), id);
    assert_includes(
        &json_lines(&desk.run(&["approvals", "list", "--json"])),
        json!([{"id": id, "caller": "token:ours", "arguments": write("Jam")["arguments"]}]),
    );

    desk.run(&["approvals", "allow", &id]);
    assert_ne!(agent.approval_for(&approved("Another", &id)), id);
    assert_ne!(server.bearer(&theirs).approval_for(&approved("Jam", &id)), id);
    assert_eq!(desk.backend.take(), []);

    assert_eq!(agent.data(&approved("Jam", &id)), done());
    agent.fails(&approved("Jam", &id), "denied");
    let sent: Vec<_> = desk.backend.take().into_iter().map(|it| (it.target, it.body)).collect();
    assert_eq!(sent, [("/acme/tickets".into(), r#"{"queue":1,"title":"Jam"}"#.into())]);
    let spent = desk.journal(&["--type", "approval.spent"]);
    assert_includes(&spent, json!([{"caller": "token:ours", "payload": {"approval": id}}]));
}

#[test]
fn of_calls_that_race_on_two_replicas_one_spends_the_approval() {
    let desk = desk("");
    let replicas = [desk.serve(), desk.serve()];
    let id = replicas[0].anonymous().approval_for(&write("Jam"));
    desk.run(&["approvals", "allow", &id]);
    assert_eq!(race(&replicas, &approved("Jam", &id)).len(), 1);
    assert_eq!(desk.backend.take().len(), 1);
}

#[test]
fn a_person_can_take_an_approval_back_and_the_agent_is_told_why() {
    let desk = desk("");
    let server = desk.serve();
    let id = server.anonymous().approval_for(&write("Jam"));
    desk.run(&["approvals", "allow", &id]);
    desk.run(&["approvals", "deny", &id, "--reason", "Wrong queue"]);
    for call in [approved("Jam", &id), write("Jam")] {
        let refusal = server.anonymous().fails(&call, "denied");
        assert_has(&refusal["message"].to_string(), &["Wrong queue"]);
    }
    assert_eq!(desk.backend.take(), []);
    let rejected = json!({"payload": {"approval": id}});
    assert_includes(&desk.journal(&["--type", "tool.rejected"]), json!(vec![rejected; 3]));
}

#[test]
fn an_approval_is_given_back_while_the_backend_is_down() {
    let desk = desk("backend.retries = 0");
    // The port stays ours, and nothing listens on it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    let server = Server::start(desk.deployment.mcpgen(&["serve", "--base-url", &url]));
    let id = server.anonymous().approval_for(&write("Jam"));
    desk.run(&["approvals", "allow", &id]);
    for _ in 0..2 {
        server.anonymous().fails(&approved("Jam", &id), "unavailable");
    }
    let [spent, restored] = ["approval.spent", "approval.restored"].map(|it| json!({"type": it}));
    let events = json!([{}, {"type": "approval.allowed"}, spent, restored, spent, restored]);
    assert_includes(&desk.journal(&["--type", "approval.*"]), events);

    desk.run(&["approvals", "undo", &id]);
    assert_has(&desk.run(&["approvals", "list"]), &[r#""title": "Jam""#]);
}

#[test]
fn an_approval_is_spent_by_a_request_that_arrived_whatever_the_reply() {
    let replies: [fn(&Request) -> Reply; 3] = [
        |_| Reply::new(429, "text/plain", "Slow down"),
        |_| Reply::new(503, "text/plain", "Down"),
        // The second hop cannot connect, and the first has arrived.
        |_| Reply {
            headers: vec![("location", "http://127.0.0.1:0/".into())],
            ..Reply::new(307, "", "")
        },
    ];
    for reply in replies {
        let desk =
            Desk::with_backend("policy.approve = ['open_ticket']\nbackend.retries = 0", reply);
        let server = desk.serve();
        let id = server.anonymous().approval_for(&write("Jam"));
        desk.run(&["approvals", "allow", &id]);
        assert_eq!(server.anonymous().call(&approved("Jam", &id))["isError"], true);
        server.anonymous().fails(&approved("Jam", &id), "denied");
        assert_eq!(desk.backend.take().len(), 1);
    }
}

#[test]
fn the_agent_gets_a_link_where_there_is_a_page() {
    let page = format!("approvals.token = '{API_TOKEN}'\n");
    for (settings, address) in [
        (String::new(), None),
        (page.clone(), Some("http://OWN/approvals/")),
        (
            page.clone() + "http.public_url = 'https://desk.test/team/mcp?key=secret'",
            Some("https://desk.test/team/approvals/"),
        ),
        (page + "approvals.url = 'https://desk.test/decide'", Some("https://desk.test/decide/")),
    ] {
        let desk = desk(&settings);
        let token = desk.token("agent", "write");
        let server = desk.serve();
        let error = server.bearer(&token).fails(&write("Jam"), "needs_approval");
        let id = error["approval"].as_str().unwrap();
        let link = address.map(|it| format!("{}?id={id}", it.replace("OWN", &server.address)));
        assert_eq!(error["approval_url"], json!(link));
        assert_has(&error["message"].to_string(), &[link.as_deref().unwrap_or("for them. Once")]);
    }
    let desk = desk("approvals.url = 'https://desk.test/approvals/?token=secret'");
    assert_has(&desk.deployment.mcpgen(&["serve"]).exits(2).err, &["no user or query"]);
}

#[test]
fn an_approval_that_nobody_decides_expires_as_a_denial() {
    let desk = desk("approvals.expire_after = '1ms'");
    let server = desk.serve();
    let id = server.anonymous().approval_for(&write("Jam"));
    eventually(|| desk.run(&["approvals", "list"]).is_empty().then_some(()));
    assert_has(&desk.deployment.mcpgen(&["approvals", "allow", &id]).exits(1).err, &["expired"]);
    server.anonymous().fails(&approved("Jam", &id), "denied");
    assert_eq!(desk.backend.take(), []);
}

#[test]
fn call_tool_is_no_way_around_an_approval() {
    let desk = desk("server.tools = 'search'");
    let server = desk.serve();
    let mut calls = batch(&[write("Jam"), read()]);
    let results = &server.anonymous().data(&calls)["results"];
    assert_includes(results, json!([{"error": {"code": "needs_approval"}}, {"result": done()}]));
    assert_eq!(desk.backend.take().len(), 1);

    let id = results[0]["error"]["approval"].as_str().unwrap();
    desk.run(&["approvals", "allow", id]);
    calls["arguments"]["calls"][0]["approval"] = id.into();
    assert_eq!(server.anonymous().data(&calls)["results"][0]["result"], done());
}

#[test]
fn a_bot_decides_through_the_api_with_a_token_that_no_agent_has() {
    let desk = desk(&format!("approvals.token = '{API_TOKEN}'"));
    let token = desk.token("agent", "write");
    let server = desk.serve();
    let (agent, bot) = (server.bearer(&token), server.bearer(API_TOKEN));
    let [good, bad] = ["Good", "Bad"].map(|title| agent.approval_for(&write(title)));
    let decide = |caller: &Caller<'_>, id: &str, decision: &str| {
        let body = json!({"decision": decision, "by": "the chat"}).to_string();
        caller.send(&format!("POST /approvals/api/approvals/{id}"), &body).status
    };
    for stranger in [&server.anonymous(), &agent] {
        assert_eq!(stranger.get("/approvals/api/pending").status, 401);
        assert_eq!(decide(stranger, &good, "allow"), 401);
    }
    let other_site = server.bearer(API_TOKEN).header("sec-fetch-site", "cross-site");
    assert_eq!(decide(&other_site, &good, "allow"), 403);
    assert_eq!(bot.list().status, 401);
    let by_cookie = server.anonymous().header("cookie", &format!("token={API_TOKEN}"));
    assert_eq!(decide(&by_cookie, &good, "allow"), 401);

    assert_eq!(decide(&bot, &bad, "deny"), 200);
    let pending = bot.get("/approvals/api/pending").json();
    assert_includes(&pending["approvals"], json!([{"id": good, "tool": "open_ticket"}]));
    assert_eq!(decide(&bot, &good, "allow"), 200);
    agent.fails(&approved("Bad", &bad), "denied");
    assert_eq!(desk.backend.take(), []);

    assert_eq!(agent.data(&approved("Good", &good)), done());
    assert_eq!((decide(&bot, &good, "deny"), decide(&bot, "unknown", "deny")), (409, 404));
    let allowed = bot.get("/approvals/api/journal?type=approval.allowed").json();
    assert_includes(
        &allowed["records"],
        json!([{"payload": {"approval": good, "by": "the chat"}}]),
    );
}

#[test]
fn the_webhook_gets_a_signed_preview_without_secrets() {
    let (bot, secret) = (Backend::start(|_| Reply::json("{}")), "sixteen-bytes-or-more");
    let desk = desk(&format!(
        "approvals.url = 'https://desk.test/'\napprovals.webhook = {{ url = '{}', secret = '{secret}' }}",
        bot.url
    ));
    let server = desk.serve();
    let body = json!({"queue": 1, "password": "open-sesame", "title": "long ".repeat(1000)});
    let call = tool("open_ticket", json!({"tenant": "acme", "body": body}));
    let id = server.anonymous().approval_for(&call);

    let Request { headers, body, .. } = eventually(|| bot.take().pop());
    let signed = format!("{}.{}.{body}", headers["webhook-id"], headers["webhook-timestamp"]);
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let signature = BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes()));
    assert_eq!(headers["webhook-signature"], format!("v1,{signature}"));
    assert_includes(
        &json_lines(&body),
        json!([{"type": "approval.requested", "data": {"id": id, "url": format!("https://desk.test/?id={id}")}}]),
    );
    assert_has(&body, &["[redacted]", "long long"]);
    assert_lacks(&body, &["open-sesame", &"long ".repeat(101)]);

    desk.run(&["approvals", "deny", &id]);
    desk.run(&["approvals", "undo", &id]);
    assert_eq!(eventually(|| bot.take().pop()).headers["webhook-id"], format!("msg_{id}_3"));
}
