//! Bearer tokens from `mcpgen token`, their roles, and callers' own backend credentials.

use std::fs;

use super::support::*;

#[test]
fn only_a_token_that_was_issued_and_has_not_expired_is_taken() {
    let desk = Desk::new("");
    let token = desk.token("ci", "read");
    let expired = desk.run(&["token", "old", "--expires", "1ms"]);
    let config = fs::read_to_string(desk.deployment.0.path().join("mcpgen.toml")).unwrap();
    assert_lacks(&config, &[&token]);
    let config: toml::Table = config.parse().unwrap();
    let hash = config["auth"]["tokens"]["ci"]["hash"].as_str().unwrap();

    let server = desk.serve();
    let refusal = server.anonymous().request("tools/call", &read());
    assert_eq!(refusal.status, 401);
    assert_eq!(refusal.headers["www-authenticate"], r#"Bearer realm="mcp""#);
    for wrong in [&token[..token.len() - 1], &format!("{token}0"), hash, expired.trim()] {
        let refusal = server.bearer(wrong).request("tools/call", &read());
        assert_eq!(refusal.status, 401, "{wrong}");
        assert_has(&refusal.headers["www-authenticate"], &[r#"error="invalid_token""#]);
    }
    assert_eq!(desk.backend.take(), []);

    assert_eq!(server.bearer(&token).data(&read()), done());
    assert_lacks(&format!("{:?}", desk.backend.take()), &[&token]);
}

#[test]
fn a_role_decides_what_is_listed_and_called_and_lifts_no_policy() {
    let desk = Desk::new("policy.deny = ['tag:admin']");
    let (reader, writer) = (desk.token("reader", "read"), desk.token("writer", "write"));
    let server = desk.serve();
    let (reader, writer) = (server.bearer(&reader), server.bearer(&writer));
    assert_has(&writer.names().join(" "), &["list_tickets", "open_ticket"]);
    assert_eq!(reader.names(), ["get_export", "list_tickets"]);

    let refusal = reader.request("tools/call", &write("Jam"));
    assert_eq!(refusal.status, 403);
    let challenge = &refusal.headers["www-authenticate"];
    assert_has(challenge, &[r#"error="insufficient_scope""#, r#"scope="read write""#]);
    writer.fails(&tool("delete_tenants", json!({})), "blocked");
    assert_eq!(desk.backend.take(), []);
    assert_eq!(writer.data(&write("Jam")), done());
}

#[test]
fn a_role_of_ones_own_holds_in_search_and_through_call_tool() {
    let desk = Desk::new("server.tools = 'search'\nauth.roles.support.tools = ['tag:tickets']");
    let token = desk.token("bot", "support");
    let server = desk.serve();
    let bot = server.bearer(&token);
    let search = tool("find_tools", json!({"query": "select:list_tickets,open_ticket,get_export"}));
    assert_includes(&bot.data(&search)["tools"], json!([{"name": "list_tickets"}]));

    let export = tool("get_export", json!({"tenant": "acme", "id": 1}));
    let blocked = json!({"error": {"code": "blocked"}});
    let results = &bot.data(&batch(&[read(), write("Jam"), export]))["results"];
    assert_includes(results, json!([{"result": done()}, blocked, blocked]));
    assert_eq!(desk.backend.take().len(), 1);
}

#[test]
fn metrics_need_their_role_and_health_needs_none() {
    let desk = Desk::new("");
    let (writer, monitor) = (desk.token("writer", "write"), desk.token("monitor", "metrics"));
    let server = desk.serve();
    let callers = [server.anonymous(), server.bearer(&writer), server.bearer(&monitor)];
    assert_eq!(callers.each_ref().map(|it| it.get("/metrics").status), [401, 403, 200]);
    assert_eq!(callers.each_ref().map(|it| it.get("/healthz").status), [200; 3]);
}

#[test]
fn a_callers_own_backend_credential_replaces_the_operators() {
    let settings = "backend.token = 'from-the-operator'\nauth.backend_token_header = 'X-Backend'";
    let desk = Desk::with_backend(settings, |request| {
        Reply::json(json!({"echo": request.headers["authorization"]}))
    });
    let (plain, own) = (desk.token("plain", "read"), desk.token("own", "read"));
    // The file ends with the table of the last token.
    let file = desk.deployment.0.path().join("mcpgen.toml");
    fs::write(&file, fs::read_to_string(&file).unwrap() + "backend_token = 'from-the-table'\n")
        .unwrap();

    let server = desk.serve();
    for (caller, credential) in [
        (server.bearer(&own), "from-the-table"),
        (server.bearer(&plain).header("x-backend", "from-the-header"), "from-the-header"),
        (server.bearer(&plain), "from-the-operator"),
    ] {
        let result = caller.call(&read()).to_string();
        assert_eq!(desk.backend.take()[0].headers["authorization"], format!("Bearer {credential}"));
        assert_has(&result, &["[redacted]"]);
        assert_lacks(&result, &[credential]);
    }
    let passing_on = server.bearer(&plain).header("x-backend", &plain);
    assert_eq!(passing_on.request("tools/call", &read()).status, 400);
    assert_eq!(desk.backend.take(), []);
}

const OWN_HEADER: &str =
    "backend.token = 'from-the-operator'\nauth.backend_token_header = 'X-Backend'";

#[test]
fn the_fallback_to_the_operators_credential_is_warned_of_unless_it_is_chosen() {
    let warns =
        |settings: &str| Desk::new(settings).serve().stop().contains("require_own_credential");
    assert!(warns(OWN_HEADER));
    assert!(!warns(&format!("{OWN_HEADER}\nauth.require_own_credential = false")));
    assert!(!warns(&format!("{OWN_HEADER}\nauth.require_own_credential = true")));
    assert!(!warns("backend.token = 'from-the-operator'"));

    let useless = Desk::new("auth.require_own_credential = true");
    let refusal = useless.deployment.mcpgen(&["serve", "--http", "0"]).exits(2);
    assert_has(&refusal.err, &["require_own_credential", "backend_token_header"]);
}

#[test]
fn a_caller_without_a_required_credential_reaches_neither_the_backend_nor_an_approver() {
    let desk = Desk::new(&format!(
        "{OWN_HEADER}\nauth.require_own_credential = true\npolicy.approve = ['open_ticket']"
    ));
    let server = desk.serve();
    let (without, with) =
        (server.anonymous(), server.anonymous().header("x-backend", "its-own-key"));
    without.fails(&read(), "unauthenticated");
    without.fails(&write("Jam"), "unauthenticated");
    let results = &without.data(&batch(&[read()]))["results"];
    assert_includes(results, json!([{"error": {"code": "unauthenticated"}}]));
    assert_eq!(desk.backend.take(), []);

    assert_eq!(with.data(&read()), done());
    assert_eq!(desk.backend.take()[0].headers["authorization"], "Bearer its-own-key");
}

#[test]
fn a_job_is_not_looked_at_without_a_required_credential() {
    let settings = format!("{OWN_HEADER}\nauth.require_own_credential = true");
    let desk = Desk::with_backend(&settings, |_| {
        let mut reply = Reply::new(202, "application/json", r#"{"status": "running"}"#);
        // So the first call takes no look, which the backend might record late.
        reply.headers.extend([("location", "/job".into()), ("retry-after", "60".into())]);
        reply
    });
    let token = desk.token("ci", "write");
    let server = desk.serve();
    let started = server.bearer(&token).header("x-backend", "its-own-key").data(&write("Jam"));
    assert_eq!(desk.backend.take().len(), 1);
    let wait = tool("operation_wait", json!({"operation_id": started["operation_id"]}));
    assert_has(&server.bearer(&token).call(&wait).to_string(), &["caller's own credential"]);
    assert_eq!(desk.backend.take(), []);
}

#[test]
fn a_deployments_own_tools_need_a_required_credential_too() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let settings = format!("{OWN_HEADER}\nauth.require_own_credential = true");
    let deployment = crate::support::Deployment::new("lunora.json", &backend, &settings);
    let mut serve = deployment.mcpgen(&["serve", "--allow-writes"]);
    serve.env("LUNORA_URL", &backend.url).env("LUNORA_ADMIN_TOKEN", "admin-token");
    serve.env("LUNORA_MCP_ALLOW_AGENTS", "1").env("LUNORA_MCP_AGENTS", "cook:Plans meals");
    serve.args(["--config", "mcpgen.toml"]);
    let server = Server::start(serve);
    backend.take();
    for (name, arguments) in [
        ("lunora_list_tables", json!({})),
        ("lunora_list_functions", json!({})),
        ("lunora_run_query", json!({"functionPath": "jars:list"})),
        ("agent_cook", json!({"prompt": "Soup"})),
    ] {
        server.anonymous().fails(&tool(name, arguments), "unauthenticated");
    }
    assert_eq!(backend.take(), []);
}

#[test]
fn a_file_of_tokens_that_is_not_read_stops_an_open_server() {
    let desk = Desk::new("");
    desk.token("ci", "read");
    // For a description from elsewhere, the working folder's file is passed over.
    let spec = crate::support::fixture("desk.yaml");
    let serve =
        || desk.deployment.mcpgen(&["serve", "--spec", &spec, "--base-url", &desk.backend.url]);
    assert_has(&serve().args(["--http", "0"]).exits(2).err, &["mcpgen.toml says who may call"]);
    let mut open = serve();
    open.arg("--allow-anonymous");
    assert_eq!(Server::start(open).anonymous().list().status, 200);
}
