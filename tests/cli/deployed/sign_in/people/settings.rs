//! Settings under which nobody could be let in safely.

use super::service::*;

#[track_caller]
fn assert_no_start(service: &Service, reason: &str) {
    let printed = service.desk.deployment.mcpgen(&["serve", "--http", "0"]).exits(2);
    assert_has(&printed.err, &[reason]);
}

#[test]
fn a_sign_in_that_could_not_name_or_judge_a_person_stops_the_start() {
    for (method, settings, reason) in [
        (TOKEN, "check = 'add_note'", "does not count as a read"),
        (TOKEN, "check = 'get_you'", "is no operation"),
        (TOKEN, "client_id = 'ours'", "this is for `method = \"oauth\"`"),
        (TOKEN, "id = 'claims.sub'", "reads `claims.`, and gets none"),
        (TOKEN, "deny = ['guest']", "expected `person:ID`"),
        (TOKEN, "deny = ['person:']", "expected `person:ID`"),
        (TOKEN, "deny = ['person: 7']", "expected `person:ID`"),
        (TOKEN, "deny = ['person:*@example.com']", "expected `person:ID`"),
        (TOKEN, "id = ''", "expected a field of the reply"),
        (TOKEN, "name = 'user..login'", "expected a field of the reply"),
        (TOKEN, "allow = []", "`allow` is empty"),
        (TOKEN, "shared_headers = ['X-Gate-Key']", "no header of this name"),
        (TOKEN, "allow = [{ roles = [] }]", "has no `roles`"),
        (TOKEN, "allow = [{ roles = ['owner'] }]", "no role `owner`"),
        (TOKEN, "allow = [{ when = { id = [] }, roles = ['read'] }]", "needs a text"),
        ("method = 'oauth'", "issuer = 'URL'", "needs the `client_id`"),
        ("method = 'oauth'", "client_id = 'ours'\ntoken_url = 'URL'", "needs an `issuer`"),
        (OAUTH, "resource = 'notes'", "the API's address"),
    ] {
        assert_no_start(&Service::new(&format!("{method}\n{settings}")), reason);
    }
    for settings in [TOKEN.to_owned(), format!("{OAUTH}\nscopes = ['api']")] {
        assert_no_start(&Service::new(&settings).without_obvious_check(), "set `check`");
    }
    let required = json!([{"name": "who", "in": "query", "required": true, "schema": {}}]);
    for (key, value, reason) in [
        ("parameters", required, "has required arguments"),
        ("security", json!([]), "is sent without a credential"),
    ] {
        let service = Service::new(&format!("{TOKEN}\ncheck = 'get_me'"));
        let path = service.desk.deployment.0.path().join("api.json");
        let mut api: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        api["components"] =
            json!({"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}});
        api["paths"]["/me"]["get"][key] = value;
        std::fs::write(path, api.to_string()).unwrap();
        assert_no_start(&service, reason);
    }
}

#[test]
fn without_rules_nothing_of_the_operators_is_offered_to_any_account() {
    for (settings, reason) in [
        ("[mounts.other]\nurl = 'URL/mcp'", "a mount"),
        ("[auth.roles.staff]\ntools = ['*']", "[auth.roles]"),
    ] {
        let service = Service::new(&format!("{TOKEN}\n{settings}"));
        assert_no_start(&service, &format!("has {reason}; say who may enter"));
    }
    let service = Service::new(TOKEN);
    edit(&service.desk, "state.url", "backend.upload_folder = '.'\nstate.url");
    assert_no_start(&service, "has an `upload_folder`");
}
