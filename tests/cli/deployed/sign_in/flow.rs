//! From a URL to a call, and what is left behind on the way.

use super::support::*;

#[test]
fn a_client_finds_the_endpoints_from_a_401_under_a_prefix() {
    let desk = team("");
    let server = desk.serve();
    let refusal = server.anonymous().list();
    let at = "https://mcp.example.com/.well-known/oauth-protected-resource/team/mcp";
    let challenge = format!(r#"Bearer realm="mcp", resource_metadata="{at}""#);
    assert_eq!((refusal.status, &refusal.headers["www-authenticate"]), (401, &challenge));
    let get = |path: &str| server.anonymous().get(&format!("/.well-known/{path}"));
    assert_includes(
        &get("oauth-protected-resource/team/mcp").json(),
        json!({"resource": RESOURCE, "authorization_servers": [ISSUER], "scopes_supported": ["read", "write"]}),
    );

    let metadata = get("oauth-authorization-server/team").json();
    assert_includes(
        &metadata,
        json!({
            "issuer": ISSUER,
            "authorization_endpoint": format!("{ISSUER}/oauth/authorize"),
            "token_endpoint": format!("{ISSUER}/oauth/token"),
            "registration_endpoint": format!("{ISSUER}/oauth/register"),
            "revocation_endpoint": format!("{ISSUER}/oauth/revoke"),
            "scopes_supported": ["read", "write", "offline_access"],
            "code_challenge_methods_supported": ["S256"],
            "client_id_metadata_document_supported": true,
            "authorization_response_iss_parameter_supported": true,
        }),
    );
    assert_eq!(get("oauth-authorization-server").json(), metadata);
    assert_eq!(get("oauth-authorization-server/other").status, 404);
    assert_eq!(get("openid-configuration").status, 404);
}

#[test]
fn any_web_page_may_use_the_endpoints_for_clients_and_none_the_pages() {
    let desk = team("");
    let server = desk.serve();
    let page = server.anonymous().header("origin", "https://app.example.com");
    let page = page.header("access-control-request-headers", "authorization");
    for path in [
        "/.well-known/oauth-authorization-server",
        "/oauth/token",
        "/oauth/register",
        "/oauth/revoke",
    ] {
        let asked = page.send(&format!("OPTIONS {path}"), "");
        assert_eq!(asked.headers["access-control-allow-origin"], "*", "{path}");
        assert_eq!(asked.headers["access-control-allow-headers"], "authorization", "{path}");
    }
    let refusal = page.send("POST /oauth/token", "");
    assert_eq!(refusal.headers["access-control-allow-origin"], "*");
    assert_eq!(refusal.headers["cache-control"], "no-store");
    assert!(!page.get("/oauth/account").headers.contains_key("access-control-allow-origin"));
}

#[test]
fn each_step_may_reach_another_replica_and_a_restart_loses_nothing() {
    let desk = team("");
    let [first, second] = [desk.serve(), desk.serve()];
    let (client, browser) = (Client::new(&first), Browser::new(&second));
    let page = browser.get(&client.authorization(&[]));
    let back = browser.through(&first).submit(&page, &[("decision", "allow"), ("key", ADMIN_KEY)]);
    assert!(back.headers["location"].starts_with(&format!("{REDIRECT}?")), "{back:?}");
    let reply = sent_on(&back);
    assert_eq!((&*reply["state"], &*reply["iss"]), ("a state & more", ISSUER));

    let issued = client.through(&second).redeem(&reply["code"], &[]);
    assert_includes(&issued.json(), json!({"token_type": "Bearer", "expires_in": 3600}));
    let (admin, guest) = (Tokens::of(&issued), client.sign_in(GUEST_KEY));
    assert_eq!([login_of(&first, &admin), login_of(&second, &guest)], ["admin", "guest"]);

    drop((first, second));
    let server = desk.serve();
    assert_eq!(login_of(&server, &admin), "admin");
    let renewed = Tokens::of(&client.through(&server).refresh(&admin.refresh, &[]));
    assert_eq!(login_of(&server, &renewed), "admin");
}

#[test]
fn scopes_only_narrow_and_a_step_up_is_offered_only_if_it_could_work() {
    let desk = team("");
    let server = desk.serve();
    let client = Client::new(&server);
    let with = |key, scope| Tokens::of(&client.redeem(&client.code(key, &[("scope", scope)]), &[]));
    let add_note = tool("add_note", json!({}));

    let whole = with(ADMIN_KEY, "read write offline_access");
    assert_eq!(whole.scope, "read write");
    assert_eq!(server.bearer(&whole.access).names(), ["add_note", "get_me"]);
    let less = Tokens::of(&client.refresh(&whole.refresh, &[("scope", "read")]));
    assert_eq!(server.bearer(&less.access).names(), ["get_me"]);

    let reading = with(ADMIN_KEY, "read");
    let refusal = server.bearer(&reading.access).request("tools/call", &add_note);
    assert_eq!(refusal.status, 403);
    assert_has(&refusal.headers["www-authenticate"], &[r#"scope="read write""#]);
    assert_refused(&client.refresh(&reading.refresh, &[("scope", "write")]), 400, "invalid_scope");

    let guest = with(GUEST_KEY, "read write");
    assert_eq!(guest.scope, "read");
    desk.backend.take();
    let refusal = server.bearer(&guest.access).request("tools/call", &add_note);
    assert_eq!((refusal.status, refusal.headers.get("www-authenticate")), (200, None));
    assert_eq!(desk.backend.take(), []);
    let asked = client.authorization(&[("scope", "write")]);
    assert_stopped(&Browser::new(&server).allow(&asked, GUEST_KEY), 403, "none of the roles");
}

#[test]
fn whoever_may_write_may_ask_only_to_read() {
    let desk = team("");
    edit(&desk, "{ roles = ['read'] }, ", "");
    let server = desk.serve();
    let client = Client::new(&server);
    let tokens = Tokens::of(&client.redeem(&client.code(ADMIN_KEY, &[("scope", "read")]), &[]));
    assert_eq!(server.bearer(&tokens.access).names(), ["get_me"]);
}

#[test]
fn no_token_is_readable_in_the_database_the_log_or_the_journal() {
    let desk = team("");
    edit(&desk, "server.secret_key", "server.log = 'debug'\nserver.secret_key");
    let server = desk.serve();
    let method = json!({"token_endpoint_auth_method": "client_secret_post"});
    let registered = register(&server.anonymous(), method).json();
    let [id, secret] = ["client_id", "client_secret"].map(|it| registered[it].as_str().unwrap());
    let (client, proof) = (Client::with_id(&server, id), [("client_secret", secret)]);
    let code = client.code(ADMIN_KEY, &[]);
    let first = Tokens::of(&client.redeem(&code, &proof));
    let second = Tokens::of(&client.refresh(&first.refresh, &proof));
    assert_eq!(login_of(&server, &second), "admin");
    let browser = Browser::new(&server);
    assert_eq!(browser.allow("/oauth/account", ADMIN_KEY).status, 303);
    assert_refused(&client.refresh(&first.refresh, &proof), 400, "invalid_grant");

    let cookies = browser.cookie_values();
    let mut secrets = vec![ADMIN_KEY, secret, &code, &first.access, &second.access];
    secrets.extend(first.refresh.split('.').chain(second.refresh.split('.')));
    secrets.extend(cookies.iter().map(String::as_str));
    // While the server runs, the write-ahead log still has the rows that were deleted.
    let files = crate::support::files(desk.deployment.0.path());
    let database: String =
        files.into_iter().filter(|it| it.0.starts_with("state")).map(|it| it.1).collect();
    let (log, journal) = (server.stop(), desk.journal(&[]).to_string());
    for text in [database, log, journal] {
        assert_has(&text, &["person:admin"]);
        assert_lacks(&text, &secrets);
    }
}

#[test]
fn a_database_of_version_0_1_migrates_whole_and_then_keeps_people() {
    let desk = team("");
    edit(&desk, "state.url", "state.name = 'desk'\nstate.url");
    let database = desk.deployment.0.path().join("state.db");
    std::fs::copy(crate::support::fixture("0.1/state.db"), database).unwrap();
    let server = desk.serve();
    assert_eq!(login_of(&server, &Client::new(&server).sign_in(ADMIN_KEY)), "admin");
    server.stop();

    let before = std::fs::read_to_string(crate::support::fixture("0.1/journal.jsonl")).unwrap();
    let journal = desk.run(&["journal", "--json"]);
    assert_has(journal.strip_prefix(&before).expect(&journal), &["person:admin"]);
}
