//! Who gets in, and as whom.

use super::service::*;

const ADMINS: &str = "allow = [{ when = { is_admin = true }, roles = ['write'] }]";

#[test]
fn a_person_never_gets_the_operators_credentials() {
    let service = Service::new(&format!("{TOKEN}\nshared_headers = ['X-Gate-Key']"));
    let url = &service.desk.backend.url;
    let operator = format!(
        "'{url}?api_key=operators-query-12&region=east'\nbackend.token = 'operators-token-1234'\n\
         backend.headers = {{ X-Api-Key = 'operators-key-12345', X-Gate-Key = 'gateways-key-123456', \
         Cookie = 'sid=operators-session-1', X-Version = '7' }}"
    );
    edit(&service.desk, &format!("'{url}'"), &operator);
    let server = service.desk.serve();
    let tokens = Client::new(&server).sign_in(&format!("\u{feff} {GUEST_KEY}\r\n"));
    let result = server.bearer(&tokens.access).data(&note());
    assert_includes(&result, json!({"by": "guest", "echo": "[redacted]"}));
    let requests = service.desk.backend.take();
    assert_eq!(requests.len(), 3);
    for (request, key) in requests.iter().zip([GUEST_KEY, "mcpgen_made_up_", GUEST_KEY]) {
        let request = format!("{request:?}");
        assert_has(&request, &[key, "gateways-key", "x-version", "region=east"]);
        assert_lacks(&request, &["operators-", &tokens.access]);
    }
    assert_has(&server.stop(), &["named by `get_me`", "anybody with an account"]);
}

#[test]
fn of_two_schemes_the_operators_login_is_never_the_one_that_stays() {
    let key = |name| json!({"type": "apiKey", "in": "header", "name": name});
    let schemes = json!({
        "app": key("X-App"), "user": key("X-User"), "bearer": {"type": "http", "scheme": "bearer"},
    });
    let (app, bearer) = ("schemes.app.token = 'the-apps-key-1234'", "Bearer operators-token-12");
    for (second, operator, sent) in [
        ("bearer", "schemes.bearer.token = 'operators-token-12'", &["authorization"][..]),
        ("bearer", &format!("headers.Authorization = '{bearer}'"), &["authorization"]),
        ("bearer", app, &["authorization", "x-app"]),
        ("user", app, &["x-app", "x-user"]),
        ("user", &format!("{app}\nbackend.schemes.user.token = 'operators-token-12'"), &["x-app"]),
        ("user", &format!("{app}\nbackend.headers.X-User = 'operators-token-12'"), &["x-app"]),
    ] {
        let service = Service::new(TOKEN);
        edit(&service.desk, "state.url", &format!("backend.{operator}\nstate.url"));
        let path = service.desk.deployment.0.path().join("api.json");
        let mut api: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        api["components"] = json!({"securitySchemes": schemes});
        api["security"] = json!([{"bearer": []}]);
        api["paths"]["/notes"]["post"]["security"] = json!([{"app": [], second: []}]);
        std::fs::write(path, api.to_string()).unwrap();
        service.state().faults.insert("/notes", Reply::json("{}"));

        let server = service.desk.serve();
        server.bearer(&Client::new(&server).sign_in(GUEST_KEY).access).data(&note());
        let request = service.desk.backend.take().pop().unwrap();
        let mut found = vec!["authorization", "x-app", "x-user"];
        found.retain(|name| request.headers.contains_key(*name));
        assert_eq!(found, sent, "{operator}");
        assert_has(&format!("{request:?}"), &[GUEST_KEY]);
        assert_lacks(&format!("{request:?}"), &["operators-"]);
    }
}

#[test]
fn nobody_enters_as_somebody_whom_the_check_names_for_any_key() {
    let backend = Backend::start(|request| match holder(request) {
        _ if !request.headers["authorization"].contains("key-of-") => {
            Reply::json(json!({"id": "operator", "login": "admin"}))
        }
        known => known,
    });
    let desk = team_with(backend, &format!("{TOKEN}\n{RULES}"));
    let server = desk.serve();
    assert_stopped(&paste(&server, "whatever-comes-to-mind"), 503, "tell the server");
    assert_has(&server.logged("for a made-up key too"), &["person:operator", "`base_url`"]);
    assert_eq!(login_of(&server, &Client::new(&server).sign_in(GUEST_KEY)), "guest");
    let made_up = |it: &&Request| it.headers["authorization"].contains("mcpgen_made_up_");
    assert_eq!(desk.backend.take().iter().filter(made_up).count(), 1);
}

#[test]
fn a_made_up_key_must_have_been_answered_before_anybody_enters() {
    for (status, outcome) in [(429, 503), (500, 303)] {
        let backend = Backend::start(move |request| {
            match request.headers["authorization"].contains("key-of-") {
                true => holder(request),
                false => Reply::new(status, "application/json", "{}"),
            }
        });
        let desk = team_with(backend, TOKEN);
        assert_eq!(paste(&desk.serve(), GUEST_KEY).status, outcome);
    }
}

#[test]
fn a_providers_error_says_who_can_mend_it() {
    let service = Service::new(OAUTH);
    let server = service.desk.serve();
    let (browser, client) = (Browser::new(&server), Client::new(&server));
    for (error, status) in [("invalid_scope", 503), ("server_error", 503), ("login_required", 403)]
    {
        let state = &sent_on(&browser.allow(&client.authorization(&[]), ""))["state"];
        let query = [("error", error), ("state", state), ("iss", &service.desk.backend.url)];
        let page = browser.get(&format!("/oauth/callback?{}", encode(&query)));
        assert_stopped(&page, status, "whose log has the cause");
    }
    assert_has(&server.logged("invalid_scope"), &[r#""level":"warn""#]);
}

#[test]
fn a_name_in_place_of_a_denied_id_is_pointed_out() {
    let service = Service::new(&format!("{TOKEN}\ndeny = ['person:guest']"));
    let server = service.desk.serve();
    Client::new(&server).sign_in(GUEST_KEY);
    assert_has(&server.logged("keeps nobody out"), &["person:2"]);
}

#[test]
fn a_check_that_names_nobody_admits_nobody() {
    let service = Service::new(TOKEN);
    let server = service.desk.serve();
    for reply in [
        Reply::json("{}"),
        Reply::json(json!({"id": null, "login": "anonymous"})),
        Reply::json(json!({"id": GUEST_KEY})),
        Reply::json(json!({"id": 2, "more": "x".repeat(300_000)})),
        Reply::new(200, "text/html", "<p>Please log in</p>"),
        Reply::new(404, "application/json", json!({"id": 2})),
    ] {
        service.state().faults.insert("/me", reply);
        assert_stopped(&paste(&server, GUEST_KEY), 403, "does not accept");
    }
    service.fail("/me", 500);
    assert_stopped(&paste(&server, GUEST_KEY), 503, "Try again later");
    service.desk.backend.take();
    assert_stopped(&paste(&server, &"k".repeat(9000)), 403, "too long");
    assert_stopped(&paste(&server, "one\ntwo"), 403, "line break");
    assert_eq!((service.desk.backend.take(), service.people()), (vec![], json!([])));
}

#[test]
fn the_check_runs_past_policy_and_masks_and_keeps_every_digit() {
    let service = Service::new(&format!(
        "{TOKEN}\ncheck = 'get_me'\nid = 'account.number'\nname = 'account.title'\n\
         [tools.get_me]\nmask = ['account']"
    ))
    .without_obvious_check();
    edit(&service.desk, "policy.allow_writes", "policy.deny = ['get_me']\npolicy.allow_writes");
    let id = "123456789012345678901234567890";
    service.set_user("guest", format!(r#"{{"account":{{"number":{id},"title":"\u001b[2J"}}}}"#));
    let server = service.desk.serve();
    let tokens = Client::new(&server).sign_in(GUEST_KEY);
    assert_eq!(server.bearer(&tokens.access).names(), ["add_note"]);
    assert_includes(&service.people(), json!([{"id": format!("person:{id}")}]));
    assert_lacks(&service.desk.run(&["people"]), &["\u{1b}"]);
}

#[test]
fn changed_rules_hold_for_people_who_are_signed_in() {
    let service = Service::new(&format!("{TOKEN}\n{ADMINS}"));
    let server = service.desk.serve();
    assert_stopped(&paste(&server, GUEST_KEY), 403, "guest (person:2)");
    let tokens = Client::new(&server).sign_in(ADMIN_KEY);
    assert_eq!(server.bearer(&tokens.access).names(), ["add_note", "get_me"]);

    edit(&service.desk, "['write']", "['read']");
    assert_eq!(service.desk.serve().bearer(&tokens.access).names(), ["get_me"]);
    edit(&service.desk, "allow = ", "deny = ['person:1']\nallow = ");
    let server = service.desk.serve();
    assert_eq!(status_of(&server, &tokens), 401);
    assert_stopped(&paste(&server, ADMIN_KEY), 403, "does not admit");
}

#[test]
fn what_the_backend_says_of_a_person_is_looked_at_again() {
    let service = Service::new(&format!("{TOKEN}\nrecheck = '1ms'\n{ADMINS}"));
    let server = service.desk.serve();
    let tokens = Client::new(&server).sign_in(ADMIN_KEY);
    let becomes = |user: Value, status| {
        service.set_user("admin", user);
        eventually(|| (status_of(&server, &tokens) == status).then_some(()));
    };
    becomes(json!({"id": 1, "is_admin": false}), 401);
    becomes(json!({"id": 1, "is_admin": true, "login": "renamed"}), 200);
    assert_includes(&service.people(), json!([{"name": "renamed"}]));
    becomes(json!({"id": 3, "is_admin": true}), 401);
    assert_eq!(service.people(), json!([]));

    let tokens = Client::new(&server).sign_in(ADMIN_KEY);
    service.fail("/me", 500);
    service.desk.backend.take();
    eventually(|| {
        assert_eq!(status_of(&server, &tokens), 200);
        service.desk.backend.take().pop()
    });
}

#[test]
fn claims_name_a_person_only_from_a_sound_id_token() {
    let rule = "allow = [{ when = { email = '*@example.com' }, roles = ['write'] }]";
    let service = Service::new(&format!("{OAUTH}\n{rule}")).without_obvious_check();
    let (server, url) = (service.desk.serve(), &service.desk.backend.url);
    let client = Client::new(&server);
    let confirmed = json!({"email": "guest@example.com", "email_verified": true});
    for (claim, value, reason) in [
        ("iss", json!("https://other.example"), "who you are"),
        ("aud", json!(["theirs"]), "who you are"),
        ("exp", json!(1000), "who you are"),
        ("email_verified", json!(false), "does not admit"),
    ] {
        service.state().claims = confirmed.clone();
        service.state().claims[claim] = value;
        assert_stopped(&service.visit(&client, "guest", url), 403, reason);
    }
    service.state().claims = confirmed;
    assert_stopped(&service.visit(&client, "guest", "https://other.example"), 403, "did not sign");
    assert_eq!(service.people(), json!([]));

    assert_eq!(call_status(&server, &service.sign_in(&server, "guest")), 200);
    let person = json!({"id": "person:sub-guest", "name": "guest@example.com"});
    assert_includes(&service.people(), json!([person]));
    let asked = sent_on(&Browser::new(&server).allow(&client.authorization(&[]), ""));
    assert_eq!(asked["scope"], "openid profile email");
}

#[test]
fn stated_addresses_need_no_discovery() {
    let service = Service::new(
        "method = 'oauth'\nclient_id = 'ours'\nclient_secret = 'our-secret-12345678'\n\
         authorization_url = 'URL/authorize'\ntoken_url = 'URL/token'\nuserinfo_url = 'URL/info'\n\
         revocation_url = 'URL/revoke'\nscopes = ['api']\nresource = 'urn:notes'\n\
         allow = [{ when = { claims.is_admin = true }, roles = ['write'] }]",
    );
    let server = service.desk.serve();
    let asked = sent_on(&paste(&server, ""));
    assert_eq!([&asked["scope"], &asked["resource"]], ["api", "urn:notes"]);
    service.sign_in(&server, "admin");
    service.desk.run(&["people", "revoke", "admin"]);
    let requests = service.desk.backend.take();
    let targets = Vec::from_iter(requests.iter().map(|request| &request.target));
    assert_eq!(targets, ["/token", "/me", "/info", "/me", "/revoke", "/revoke"]);
    assert_has(&requests[0].headers["authorization"], &["Basic "]);
}
