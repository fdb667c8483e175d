//! `people`.

use super::service::*;

#[test]
fn the_operator_lists_and_revokes_people_without_a_restart() {
    let service = Service::new(OAUTH);
    let (desk, server) = (&service.desk, service.desk.serve());
    let [admin, guest] = ["admin", "guest"].map(|login| service.sign_in(&server, login));
    assert_has(&desk.run(&["people", "list"]), &[r#"person:2  "guest"  1 client  signed in 2"#]);
    assert_eq!(desk.run(&["people", "list", "--server", "another"]), "");

    let said = desk.run(&["people", "revoke", "guest"]);
    assert_has(&said, &["person:2", "revoked at the provider", "can sign in again", "`deny`"]);
    assert_eq!([&admin, &guest].map(|tokens| status_of(&server, tokens)), [200, 401]);
    assert_eq!(Vec::from_iter(service.state().refresh.values().cloned()), ["admin"]);
    let event = |kind, payload| json!({"type": kind, "caller": "person:2", "payload": payload});
    assert_includes(
        &desk.journal(&["--type", "person.*", "--caller", "person:2"]),
        json!([
            event("person.signed_in", json!({"name": "guest", "roles": ["read", "write"]})),
            event("person.signed_out", json!({"reason": "revoked by the operator"})),
        ]),
    );
    assert_has(&server.logged(r#""name":"guest""#), &["signed in", "person:2"]);

    service.fail("/revoke", 500);
    assert_has(&desk.run(&["people", "revoke", "--all"]), &["person:1", "not revoked at"]);
    assert_eq!((status_of(&server, &admin), service.people()), (401, json!([])));
}

#[test]
fn a_name_that_could_mean_two_people_revokes_neither() {
    let service = Service::new(TOKEN);
    let server = service.desk.serve();
    let refusal =
        |person| service.desk.deployment.mcpgen(&["people", "revoke", person]).exits(1).err;
    service.set_user("guest", json!({"id": 2, "login": "admin"}));
    let tokens = [ADMIN_KEY, GUEST_KEY].map(|key| Client::new(&server).sign_in(key));
    assert_has(&refusal("admin"), &["person:1, person:2"]);
    assert_has(&refusal("person:3"), &["is not signed in"]);
    assert_has(
        &service.desk.run(&["people", "revoke", "person:2"]),
        &["still works at the backend"],
    );
    assert_eq!(tokens.each_ref().map(|tokens| status_of(&server, tokens)), [200, 401]);
}

#[test]
fn one_servers_settings_do_not_revoke_the_people_of_another() {
    let service = Service::new(TOKEN);
    let (desk, server) = (&service.desk, service.desk.serve());
    let tokens = Client::new(&server).sign_in(GUEST_KEY);
    edit(desk, "mcp.example.com", "staging.example.com");
    assert_has(&desk.run(&["people"]), &["under another public_url"]);
    for whom in ["--all", "guest"] {
        let refusal = desk.deployment.mcpgen(&["people", "revoke", whom]).exits(1).err;
        assert_has(&refusal, &["nobody was revoked", "--server"]);
    }
    assert_eq!(status_of(&server, &tokens), 200);

    let people = service.people();
    desk.run(&["people", "revoke", "--all", "--server", people[0]["server"].as_str().unwrap()]);
    assert_eq!(status_of(&server, &tokens), 401);
}
