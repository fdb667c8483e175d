//! The secret key under which credentials are kept.

use super::service::*;

const NEW_KEY: &str = "a-new-secret-key-0123456789";

fn old_key() -> String {
    "0123456789abcdef".repeat(4)
}

#[test]
fn a_secret_key_can_be_rotated_and_a_wrong_one_destroys_nothing() {
    let service = Service::new(OAUTH);
    let desk = &service.desk;
    let first = desk.serve();
    let tokens = service.sign_in(&first, "guest");

    edit(desk, &old_key(), NEW_KEY);
    let wrong = desk.serve();
    assert_eq!(status_of(&wrong, &tokens), 503);
    wrong.logged("old_secret_keys");
    assert_includes(&service.people(), json!([{"secret_key": "unknown"}]));
    assert_eq!(call_status(&first, &tokens), 200);

    let mut list = desk.deployment.mcpgen(&["people"]);
    list.env("MCPGEN_OLD_SECRET_KEYS", format!("some-other-key-123456, {}", old_key()));
    assert_has(&list.exits(0).out, &["under an old secret key"]);
    let old_keys = format!("server.old_secret_keys = ['{}']\nserver.secret_key", old_key());
    edit(desk, "server.secret_key", &old_keys);
    assert_includes(&service.people(), json!([{"secret_key": "old"}]));
    assert_has(&desk.serve().logged("now under the current"), &[r#""resealed":1"#]);
    assert_includes(&service.people(), json!([{"secret_key": "current"}]));
    assert_eq!(call_status(&wrong, &tokens), 200);
}

#[test]
fn a_credential_is_not_sent_to_another_provider() {
    let service = Service::new(OAUTH);
    let tokens = service.sign_in(&service.desk.serve(), "guest");
    let other = Backend::start(|_| Reply::json("{}"));
    let issuer = |backend: &Backend| format!("issuer = '{}'", backend.url);
    edit(&service.desk, &issuer(&service.desk.backend), &issuer(&other));
    assert_eq!(status_of(&service.desk.serve(), &tokens), 401);
    assert_has(&service.desk.run(&["people", "revoke", "--all"]), &["under other settings"]);
    assert_eq!(other.take(), []);
}

#[test]
fn a_first_stated_key_takes_over_from_the_one_in_the_state_folder() {
    let service = Service::new(TOKEN);
    let desk = &service.desk;
    edit(desk, "server.secret_key", "# server.secret_key");
    let tokens = Client::new(&desk.serve()).sign_in(GUEST_KEY);

    edit(desk, "# server.secret_key", "server.secret_key");
    let server = desk.serve();
    assert_eq!(call_status(&server, &tokens), 200);
    assert_has(&server.logged("now under the current"), &[r#""resealed":1"#]);
    assert_includes(&service.people(), json!([{"secret_key": "current"}]));
}
