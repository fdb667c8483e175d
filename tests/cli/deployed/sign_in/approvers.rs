//! People who sign in to the approvals page.

use super::support::*;

const ORIGIN: &str = "https://mcp.example.com";
const ME: &str = "/approvals/api/me";

/// Everybody may write, and all but `guest` may decide.
fn with_leads(desk: Desk, more: &str) -> Desk {
    edit(
        &desk,
        "policy.allow_writes",
        &format!("{more}\npolicy.approve = ['add_note']\npolicy.allow_writes"),
    );
    edit(&desk, "{ roles = ['read'] }", "{ roles = ['write'] }");
    edit(&desk, "'admin' }, roles = ['write'] }]", "['admin', 'other'] }, roles = ['lead'] }]");
    edit(&desk, "[auth.sign_in]", "[auth.roles.lead]\ndecides = ['person:*']\n[auth.sign_in]");
    desk
}

fn signed_in(server: &Server, key: &str) -> Browser {
    let browser = Browser::new(server);
    let back = browser.submit(&browser.get("/oauth/approvals"), &[("key", key)]);
    assert_eq!(back.headers["location"], format!("{ISSUER}/approvals/"), "{back:?}");
    browser
}

fn post(browser: &Browser, route: &str, body: Value) -> Response {
    let browser = browser.header("content-type", "application/json");
    browser.send("POST", &format!("/approvals/api/{route}"), &body.to_string())
}

#[test]
fn a_person_decides_as_themselves_and_their_agent_cannot() {
    let desk = with_leads(team(""), "approvals.require_second_person = true");
    let (server, replica) = (desk.serve(), desk.serve());
    let agent = server.bearer(&Client::new(&server).sign_in(ADMIN_KEY).access);
    let route = format!("approvals/{}", agent.approval_for(&tool("add_note", json!({}))));
    let refused = agent.get(ME);
    assert_eq!(refused.status, 401);
    let ways = json!({"token": false, "sign_in": format!("{ISSUER}/oauth/approvals")});
    assert_eq!(refused.json()["ways"], ways);
    // Consenting to a client opens no session.
    let consented = Browser::new(&server);
    consented.allow(&Client::new(&server).authorization(&[]), ADMIN_KEY);
    assert_eq!(consented.get(ME).status, 401);

    let [admin, guest, other] = [ADMIN_KEY, GUEST_KEY, "key-of-other-0123456789"]
        .map(|key| signed_in(&server, key).through(&replica).header("origin", ORIGIN));
    let allow = || json!({"decision": "allow"});
    assert_stopped(&guest.get(ME), 403, "none of your roles opens this page");
    assert_stopped(&post(&guest, &route, allow()), 403, "none of your roles");
    assert_stopped(&post(&admin, &route, allow()), 403, "your own");
    let as_admin = json!({"decision": "allow", "by": "admin"});
    assert_stopped(&post(&other, &route, as_admin), 403, "leave out `by`");
    assert_stopped(&other.get("/approvals/api/journal"), 403, "journal");
    let expected = json!({"decided_by": "person:other (other)", "decided_verified": true});
    assert_includes(&post(&other, &route, allow()).json(), expected);

    edit(&desk, "['admin', 'other']", "['admin']");
    replica.reload();
    assert_eq!([other.get(ME).status, admin.get(ME).status], [403, 200]);
}

#[test]
fn a_session_counts_only_on_the_page_itself_and_until_it_is_ended() {
    let desk = with_leads(team(""), "");
    let server = desk.serve();
    let agent = server.bearer(&Client::new(&server).sign_in(GUEST_KEY).access);
    let route = format!("approvals/{}", agent.approval_for(&tool("add_note", json!({}))));
    let browser = signed_in(&server, ADMIN_KEY);
    let page = browser.header("origin", ORIGIN);
    for (from, status) in [
        (browser.clone(), 401),
        (browser.header("origin", "null"), 401),
        (browser.header("origin", "https://mcp.example.com:8443"), 401),
        (browser.header("origin", "http://rebound.test").header("host", "rebound.test"), 401),
        (page.header("sec-fetch-site", "same-site"), 403),
    ] {
        assert_eq!(post(&from, &route, json!({"decision": "allow"})).status, status);
        assert_ne!(post(&from, "sign-out", json!({})).status, 200);
    }
    assert_eq!(browser.header("origin", "https://other.example.com").get(ME).status, 401);
    assert_eq!(browser.header("authorization", "Bearer wrong").get(ME).status, 401);
    assert_eq!(browser.get(&format!("/approvals/api/{route}")).json()["status"], "pending");

    assert_eq!(post(&page, "sign-out", json!({})).status, 200);
    assert_eq!(browser.get(ME).status, 401);
    let again = signed_in(&server, ADMIN_KEY);
    desk.run(&["people", "revoke", "person:admin"]);
    assert_eq!(again.get(ME).status, 401);
}

#[test]
fn a_provider_leads_back_to_the_call_also_where_the_page_has_its_own_port() {
    let page = "https://mcp.example.com:8443/approvals/";
    let own = format!("approvals = {{ listen = '0', url = '{page}' }}");
    let desk = with_leads(team_with_provider(), &own);
    let server = desk.serve();
    let browser = Browser::new(&server);
    let sent = browser.submit(&browser.get("/oauth/approvals?id=abc&caller=//other.test"), &[]);
    let back = browser.come_back(&sent, ("code", "the-providers-code"));
    assert_eq!(back.headers["location"], format!("{page}?id=abc&caller=//other.test"));

    assert_eq!(browser.get(ME).status, 404);
    let address = between(&server.logged("serving the approvals page"), "http://", "/").to_owned();
    assert_eq!(browser.through_address(&address).get(ME).json()["name"], "admin");
}

#[test]
fn a_key_that_an_agent_may_hold_does_not_open_the_page() {
    let desk = with_leads(team(""), "");
    let mut command = desk.deployment.mcpgen(&["serve"]);
    command.env("MCPGEN_TOKEN", ADMIN_KEY);
    let server = Server::start(command);
    assert_stopped(&signed_in(&server, ADMIN_KEY).get(ME), 403, "a key of your own");

    for (settings, reason) in [
        ("auth.backend_token_header = 'X-Key'", "agents would hold the keys"),
        ("approvals.listen = '0'", "`url` in [approvals] must"),
        ("approvals.url = 'https://other.example.com/approvals/'", "the same scheme and host"),
    ] {
        let desk = with_leads(team(""), settings);
        assert_has(&desk.deployment.mcpgen(&["serve", "--http", "0"]).exits(2).err, &[reason]);
    }
}

#[test]
fn signing_in_opens_no_page_until_a_role_says_so() {
    let desk = team("[approvals]\ntoken = 'the-shared-token-of-the-page'");
    let server = desk.serve();
    let browser = Browser::new(&server);
    browser.submit(&browser.get("/oauth/account"), &[("key", ADMIN_KEY)]);
    assert_has(&browser.get("/oauth/account").body, &["No client is connected"]);
    assert_eq!([browser.get(ME).status, browser.get("/oauth/approvals").status], [401, 404]);
}
