//! The password flow, and discovery for a client without a person.

use super::*;

const USER: &str = "username = 'ro:bot'\npassword = 'the password'\n";

fn password_scheme() -> Value {
    json!({"type": "oauth2", "flows": {"password": {"tokenUrl": "token"}}})
}

#[test]
fn a_password_goes_to_the_token_endpoint_of_the_deployment_that_is_called() {
    let laptop = Laptop::new(&format!("[backend.schemes.oauth]\n{USER}"));
    let mut openapi = description(password_scheme());
    openapi["servers"] = json!([{"url": "URL/production/"}]);
    let swagger = json!({
        "swagger": "2.0", "paths": openapi["paths"], "security": openapi["security"],
        "securityDefinitions": {"oauth": {"type": "oauth2", "flow": "password", "tokenUrl": "token"}},
    });
    for description in [openapi, swagger] {
        laptop.write("api.json", &description.to_string());
        let base_url = format!("{}/v1", laptop.provider.url);
        laptop.mcpgen(&["call", "get_me", "--base-url", &base_url]).exits(0);
        let sent = laptop.provider.take();
        let form = "grant_type=password&username=ro%3Abot&password=the+password&scope=profile";
        assert_eq!([&sent[0].target, &sent[0].body], ["/v1/token", form]);
        assert_eq!((sent.len(), sent[0].headers.get("authorization")), (2, None));
    }
}

#[test]
fn oauth_keys_beside_a_password_ask_for_that_flow_anywhere() {
    let laptop = Laptop::new(&format!("[backend.auth]\n{USER}issuer = 'URL'\nclient_id = 'c'"));
    laptop.call(0);
    assert_eq!(laptop.provider.state().asked[0]["client_id"], "c");

    laptop.configure("[backend.auth]\nusername = 'a'\npassword = 'wrong'\ntoken_url = '/token'");
    assert_has(&laptop.call(1), &["invalid_grant"]);
    assert_eq!(laptop.provider.grants(), ["password"; 2]);
}

#[test]
fn a_lock_without_flows_is_no_drift_and_its_basic_password_is_warned_of() {
    let laptop = Laptop::new(&format!("[backend.schemes.oauth]\n{USER}"));
    laptop.describe(password_scheme());
    laptop.mcpgen(&["pull", "--name", "me", "--out", ".", "--runtime-path", CHECKOUT]).exits(0);
    let path = laptop.folder.path().join("mcpgen.lock.json");
    let mut lock: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
    assert_eq!(lock["mcpgen_lock"], 1);
    lock["security_schemes"]["oauth"].as_object_mut().unwrap().shift_remove("flows").unwrap();
    fs::write(&path, lock.to_string()).unwrap();

    laptop.mcpgen(&["pull", "--check"]).exits(0);
    assert_has(&laptop.call(1), &["sent as Basic", "next pull"]);
    laptop.mcpgen(&["pull"]).exits(0);
    assert!(!laptop.call(0).contains("Basic"));

    laptop.describe(json!({"type": "oauth2", "flows": {"password": {"tokenUrl": "elsewhere"}}}));
    assert_has(&laptop.mcpgen(&["pull", "--check"]).exits(1).out, &["present a credential"]);
}

#[test]
fn a_client_finds_its_token_endpoint_by_discovery() {
    let client =
        "client_id = 'c'\nclient_secret = 'the-secret-of-the-client'\nresource = 'urn:shop'";
    let openid = json!({"type": "openIdConnect", "openIdConnectUrl": "URL/.well-known/openid-configuration"});
    for (issuer, scheme) in [("issuer = 'URL/'", json!({})), ("", openid)] {
        let laptop = Laptop::new(&format!("[backend.auth]\n{client}\n{issuer}"));
        let methods = ("token_endpoint_auth_methods_supported", json!(["client_secret_post"]));
        laptop.provider.state().overrides = vec![methods];
        laptop.describe(scheme);
        laptop.call(0);
        let asked = laptop.provider.state().asked.remove(0);
        assert_eq!(
            ["grant_type", "resource", "client_secret"].map(|name| &asked[name]),
            ["client_credentials", "urn:shop", "the-secret-of-the-client"]
        );
        assert!(laptop.saved().is_empty());
    }
}

#[test]
fn a_refused_password_flow_names_the_way_to_keep_basic() {
    let laptop = Laptop::new(&format!("[backend.schemes.oauth]\n{USER}"));
    laptop.describe(password_scheme());
    for status in [404, 500] {
        laptop.provider.state().refusals = vec![(status, "")];
        assert_has(&laptop.call(1), &["add `prefix = 'Basic'`"]);
    }
    laptop.provider.take();

    laptop.configure("[backend.schemes.oauth]\nusername = 'a'\npassword = 'b'\nprefix = 'Basic'");
    assert!(!laptop.call(1).contains("sent as Basic"));
    let sent = laptop.provider.take();
    assert_eq!((sent.len(), &*sent[0].headers["authorization"]), (1, "Basic YTpi"));

    laptop.configure("[backend.schemes.oauth]\nusername = 'a'\npassword = 'b'\nclient_id = 'c'");
    let said = laptop.call(1);
    assert!(said.contains("`username` and `password`") && !said.contains("Basic"), "{said}");
}

#[test]
fn a_redirect_of_the_token_endpoint_is_named() {
    let laptop = Laptop::new("[backend.auth]\nclient_id = 'c'\ntoken_url = 'URL/token'");
    laptop.provider.state().refusals = vec![(307, "")];
    assert_has(&laptop.call(1), &["307, a redirect, which is not followed"]);
}

#[test]
fn a_wrong_password_is_not_tried_again_by_the_next_calls() {
    let wrong = "[backend.auth]\nusername = 'a'\npassword = 'wrong'\ntoken_url = '/token'";
    let laptop = Laptop::new(wrong);
    let mut client = laptop.serve();
    lacks_login(&mut client, "get_me");
    // Any failure is shared by the calls of one second.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_has(&lacks_login(&mut client, "get_me"), &["invalid_grant"]);
    assert_eq!(laptop.provider.grants(), ["password"]);
}
