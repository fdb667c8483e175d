//! Who may open the approvals page with a token, and what their roles allow there.

use super::support::*;

const SHARED: &str = "the-shared-token-of-the-page";

const ROLES: &str = "[auth.roles]\n\
    lead = { decides = ['*'], reads_journal = ['*'] }\n\
    builds = { decides = ['token:ci*'], reads_journal = ['token:ci'] }\n\
    auditor = { reads_journal = ['token:*'] }";

/// `approvals` is the body of `[approvals]`.
fn desk(approvals: &str) -> Desk {
    Desk::new(&format!(
        "policy.approve = ['effect:write']\nworks.enabled = true\n{ROLES}\n[approvals]\n{approvals}"
    ))
}

fn token_of(name: &str) -> String {
    format!("the-page-token-of-{name}")
}

fn approver(name: &str, role: &str) -> String {
    format!("approvers.{name} = {{ token = '{}', roles = ['{role}'] }}\n", token_of(name))
}

fn bot() -> String {
    approver("chat", "lead").replace(" }", ", acts_for_others = true }")
}

fn ask(server: &Server, token: &str) -> String {
    server.bearer(token).approval_for(&write("Jam"))
}

fn get(caller: &Caller<'_>, route: &str) -> Response {
    caller.get(&format!("/approvals/api/{route}"))
}

fn decide(caller: &Caller<'_>, id: &str, decision: &str, by: Option<&str>) -> Response {
    let body = json!({"decision": decision, "by": by});
    caller.send(&format!("POST /approvals/api/approvals/{id}"), &body.to_string())
}

#[track_caller]
fn assert_forbidden(response: &Response, reason: &str) {
    assert_eq!(response.status, 403, "{response:?}");
    assert_has(&response.body, &[reason]);
}

#[test]
fn a_decision_is_recorded_as_by_whoever_is_known_to_have_made_it() {
    let desk = desk(&format!("token = '{SHARED}'\n{}{}", approver("dana", "lead"), bot()));
    let agent = desk.token("agent", "write");
    let server = desk.serve();
    let [dana, chat] = ["dana", "chat"].map(|name| server.bearer(&token_of(name)));
    let shared = server.bearer(SHARED);
    assert_includes(&get(&dana, "me").json(), json!({"name": "dana", "verified": true}));
    assert_includes(&get(&shared, "me").json(), json!({"verified": false, "needs_name": true}));

    for (number, (caller, by, recorded, is_verified)) in [
        (&dana, None, "approver:dana", true),
        (&dana, Some("dana"), "approver:dana", true),
        (&chat, Some("Erin"), "approver:chat for Erin", true),
        (&shared, Some("approver:dana"), "approver:dana", false),
        (&shared, Some(" "), "the API", false),
    ]
    .into_iter()
    .enumerate()
    {
        let id = server.bearer(&agent).approval_for(&write(&number.to_string()));
        assert_forbidden(&decide(&dana, &id, "deny", Some("erin")), "You decide as approver:dana");
        let expected = json!({"decided_by": recorded, "decided_verified": is_verified});
        assert_includes(&decide(caller, &id, "allow", by).json(), expected);
    }
}

#[test]
fn a_role_holds_on_every_route_of_the_page() {
    let approvers = [("dana", "lead"), ("bo", "builds"), ("audit", "auditor")];
    let desk = desk(&approvers.map(|(name, role)| approver(name, role)).concat());
    // Case counts, so the second is not among `token:ci*`.
    let tokens = ["ci", "CI-payroll"].map(|name| desk.token(name, "write"));
    let server = desk.serve();
    let [own, other] = tokens.map(|token| {
        let agent = server.bearer(&token);
        let work = agent.data(&tool("work_create", json!({"objective": "Pay"})))["id"].take();
        agent.call(&tool("ask_user", json!({"_work": work, "question": "Whom?"})));
        (ask(&server, &token), work.as_str().unwrap().to_owned())
    });
    let [dana, bo, audit] = approvers.map(|(name, _)| server.bearer(&token_of(name)));

    let by_ids = format!("approvals?ids={},{}", own.0, other.0);
    let lists = ["pending?wait=0", "approvals", &by_ids];
    for route in lists.into_iter().chain(["journal", "entries", "entries/changes?cursor=0"]) {
        assert_has(&get(&dana, route).body, &[&own.0, &other.0]);
        assert_has(&get(&bo, route).body, &[&own.0]);
        assert_lacks(&get(&bo, route).body, &[&other.0, &other.1, "payroll"]);
    }
    // One call and one question.
    assert_includes(&get(&bo, "approvals").json(), json!({"total": 2, "waiting": 2}));
    assert_eq!(get(&bo, "pending?wait=0").json()["total"], 2);
    for (route, own, other) in [("approvals", &own.0, &other.0), ("works", &own.1, &other.1)] {
        let statuses = [own, other].map(|id| get(&bo, &format!("{route}/{id}")).status);
        assert_eq!(statuses, [200, 404], "{route}");
    }
    let answer = |caller: &Caller<'_>, whose: &str| {
        let questions = get(&dana, "pending?wait=0").json()["questions"].take();
        let asked = questions.as_array().unwrap().iter().find(|it| it["caller"] == whose).unwrap();
        let route = format!("POST /approvals/api/questions/{}", asked["call_id"].as_str().unwrap());
        caller.send(&route, r#"{"answer": "Everyone"}"#).status
    };
    assert_eq!([answer(&bo, "token:CI-payroll"), answer(&audit, "token:ci")], [404, 404]);
    assert_eq!(answer(&bo, "token:ci"), 200);

    assert_has(&get(&audit, "entries").body, &[&own.0, &other.0]);
    lists.iter().for_each(|route| assert_lacks(&get(&audit, route).body, &[&own.0, &other.0]));
    for decision in ["allow", "deny", "undo"] {
        assert_eq!(decide(&bo, &other.0, decision, None).status, 404);
        assert_eq!(decide(&audit, &own.0, decision, None).status, 404);
    }
    assert_eq!(decide(&bo, &own.0, "allow", None).status, 200);
    assert_eq!(get(&dana, &format!("approvals/{}", other.0)).json()["status"], "pending");
}

#[test]
fn with_a_second_person_required_nobody_decides_their_own_call() {
    let approvers = [approver("dana", "lead"), approver("erin", "lead"), bot()].concat();
    let desk = desk(&format!(
        "require_second_person = true\ntoken = '{SHARED}'\n{approvers}\
         people = {{ dana = ['token:laptop'], finn = [] }}"
    ));
    let [laptop, unlisted] = ["laptop", "script"].map(|name| desk.token(name, "write"));
    let server = desk.serve();
    let [dana, erin, chat] = ["dana", "erin", "chat"].map(|name| server.bearer(&token_of(name)));
    let (id, route) = (ask(&server, &laptop), |id| format!("approvals/{id}"));

    assert_has(get(&dana, &route(&id)).json()["refusal"].as_str().unwrap(), &["your own"]);
    assert_forbidden(&decide(&dana, &id, "allow", None), "your own");
    assert_forbidden(&decide(&chat, &id, "allow", Some("dana")), "your own");
    assert_forbidden(&decide(&chat, &id, "allow", None), "must name someone");
    assert_forbidden(&decide(&server.bearer(SHARED), &id, "allow", Some("finn")), "shared token");
    assert_forbidden(&decide(&erin, &ask(&server, &unlisted), "allow", None), "nothing says");

    assert_eq!(decide(&erin, &id, "deny", None).status, 200);
    assert_forbidden(&decide(&dana, &id, "undo", None), "your own");
    assert_eq!(decide(&chat, &id, "allow", Some("finn")).status, 200);
    assert_eq!(server.bearer(&laptop).data(&with(write("Jam"), "_approval", &id)), done());
}

#[test]
fn settings_that_would_let_an_agent_or_nobody_decide_stop_the_start() {
    let (dana, token) = (approver("dana", "lead"), token_of("dana"));
    let hash = ring::digest::digest(&ring::digest::SHA256, token.as_bytes());
    let hash: String = hash.as_ref().iter().map(|byte| format!("{byte:02X}")).collect();
    let caller = |more| format!("{dana}[auth.tokens.ci]\nroles = ['read']\n{more}");
    let issuer = "[auth.oauth]\nissuer = 'http://127.0.0.1'\naudience = 'desk'";
    for (settings, reason) in [
        (caller(format!("hash = 'sha256:{hash}'")), "the token of the caller `ci`"),
        (caller(format!("hash = ''\nbackend_token = '{token}'")), "a setting of [auth]"),
        (format!("{dana}[mounts.notes]\ncommand = 'true'\nenv.KEY = '{token}'"), "for a backend"),
        (format!("token = 'eyJhbGciOiJSUzI1NiJ9.e30.c2ln'\n{issuer}"), "an access token"),
        ("token = 'mcpgen_at_0123456789abcdef'".into(), "an access token"),
        (
            format!(
                "token = '{token}'\n[auth.tokens.ci]\nroles = ['read']\nhash = 'sha256:{hash}'"
            ),
            "the token of the caller `ci`",
        ),
        (format!("token = '{token}'\n{dana}"), "another token of the page"),
        (dana.replace(&token, "short"), "16 or more characters"),
        (approver("dana", "write"), "`write` allows nothing on the approvals page"),
        (dana.replace("['lead']", "[]"), "at least one role"),
        (dana.replace(".dana", ".'dana for erin'"), "an approver's name"),
        (format!("{dana}[auth.roles.odd]\ndecides = ['*:ci']"), "a start and `*`"),
        (format!("{dana}people.dana = ['token:*']"), "expected one caller"),
        (format!("{dana}require_second_person = true\nelicit = true"), "the caller's own user"),
        (format!("token = '{SHARED}'\nrequire_second_person = true"), "can be told apart"),
    ] {
        let desk = desk(&settings);
        for command in [&["serve", "--http", "0"], &["check", "--offline", "--client=cursor"]] {
            let refusal = desk.deployment.mcpgen(command).exits(2).err;
            assert_has(&refusal, &[reason]);
            assert_lacks(&refusal, &[&token]);
        }
    }
    let desk = desk(&dana);
    let mut with_backends = desk.deployment.mcpgen(&["serve", "--http", "0"]);
    assert_has(&with_backends.env("MCPGEN_TOKEN", &token).exits(2).err, &["for a backend"]);
    assert_has(&desk.run(&["check", "--offline"]), &["approvals page  opens with dana's token"]);
}

#[test]
fn a_shared_token_that_the_server_also_holds_is_only_warned_of() {
    let shared = format!("token = '{SHARED}'\n");
    let in_setting = format!("{shared}[journal]\nredact = ['{SHARED}']");
    for (settings, backend_token, warning) in [
        (&shared, SHARED, "also a credential for a backend"),
        (&in_setting, "another-credential", "also in a setting of [journal]"),
    ] {
        let desk = desk(settings);
        let mut command = desk.deployment.mcpgen(&["serve"]);
        command.env("MCPGEN_TOKEN", backend_token);
        let server = Server::start(command);
        assert_eq!(get(&server.bearer(SHARED), "me").status, 200);
        assert_lacks(&server.logged(warning), &[SHARED]);
    }
}

#[test]
fn an_approvers_token_is_a_secret_that_opens_only_the_page_until_it_is_revoked() {
    let settings = format!("{ROLES}\n[approvals]\n{}", approver("dana", "lead"));
    let desk = Desk::with_backend(&settings, |_| Reply::json(json!({"seen": token_of("dana")})));
    // Roles that are only for the page leave `read` and `write` as they are.
    let (agent, lead) = (desk.token("agent", "read"), desk.token("lead", "lead"));
    let server = desk.serve();
    assert_eq!(server.bearer(&agent).data(&read())["seen"], "[redacted]");
    assert_eq!(server.bearer(&token_of("dana")).list().status, 401);
    let refused = get(&server.bearer(&lead), "me");
    assert_eq!(refused.status, 401);
    assert_eq!(refused.json()["ways"], json!({"token": true, "sign_in": null}));

    let statuses = || ["dana", "erin"].map(|it| get(&server.bearer(&token_of(it)), "me").status);
    server.reload();
    assert_eq!(statuses(), [200, 401]);
    let path = desk.deployment.0.path().join("mcpgen.toml");
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("dana", "erin")).unwrap();
    server.reload();
    assert_eq!(statuses(), [401, 200]);
}
