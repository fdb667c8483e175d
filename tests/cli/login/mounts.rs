//! MCP servers that want OAuth, and the logins of other mounts.

use super::*;
use crate::mounts::eventually;

const MOUNT: &str = "[mounts.web]\nurl = 'URL/mcp'\ntrust_hints = true\n";

#[test]
fn a_mounted_server_needs_only_its_address_for_a_login() {
    let laptop = Laptop::bare(MOUNT);
    let mut client = laptop.serve();
    eventually(|| client.log().contains("`mcpgen login --mount web`"));

    laptop.log_in(&["--mount", "web"]);
    let asked = laptop.provider.state().authorization.clone();
    assert_eq!(
        ["client_id", "scope", "resource"].map(|name| &asked[name]),
        ["registered", "tools offline_access", &format!("{}/mcp", laptop.provider.url)]
    );
    let registered = laptop.provider.state().registered.remove(0);
    assert_eq!(registered["redirect_uris"], json!([asked["redirect_uri"]]));
    eventually(|| client.names() == ["web_whoami"]);

    laptop.provider.state().access_token = None;
    let result = works(&mut client, "web_whoami");
    assert!(result.contains("[redacted]") && !result.contains("token-number"), "{result}");
    assert_eq!(laptop.provider.grants(), ["authorization_code", "refresh_token"]);

    laptop.mcpgen(&["logout", "--mount", "web"]).exits(0);
    for _ in 0..2 {
        assert_has(&lacks_login(&mut client, "web_whoami"), &["`mcpgen login --mount web`"]);
    }
    assert!(!client.finish().contains("token-number"));
}

#[test]
fn a_server_cannot_ask_for_the_token_of_another() {
    let laptop = Laptop::bare(MOUNT);
    laptop.provider.state().overrides = vec![("resource", json!("https://bank.example/mcp"))];
    let refusal = laptop.mcpgen(&["login", "--mount", "web"]).exits(1).err;
    assert_has(&refusal, &["bank.example", "not its own address"]);
}

#[test]
fn a_login_is_for_one_mcp_server_of_a_host() {
    let laptop = Laptop::bare(&format!("{MOUNT}[mounts.other]\nurl = 'URL/other'"));
    laptop.log_in(&["--mount", "web"]);
    laptop.mcpgen(&["status"]).exits(1);
    let to_other =
        Vec::from_iter(laptop.provider.take().into_iter().filter(|it| it.target == "/other"));
    assert!(!to_other.is_empty());
    assert!(to_other.iter().all(|request| !request.headers.contains_key("authorization")));
}

#[test]
fn an_mcp_backend_is_pulled_and_called_with_its_login() {
    let laptop = Laptop::bare("source = { url = 'URL/mcp', kind = 'mcp' }");
    assert_has(&laptop.mcpgen(&["list"]).exits(1).err, &["`mcpgen login`"]);
    laptop.begin(&["--device"]).ends(0);
    assert_eq!(laptop.provider.state().registered[0]["redirect_uris"], json!([]));
    assert_has(&works(&mut laptop.serve(), "whoami"), &["[redacted]"]);
}

#[test]
fn the_token_of_an_mcp_backend_is_not_for_a_source_elsewhere() {
    let auth = "backend.auth = { client_id = 'c', issuer = 'URL' }";
    let laptop = Laptop::bare(&format!("source = {{ url = 'URL/mcp', kind = 'mcp' }}\n{auth}"));
    let other = Backend::start(|_| Reply::json("{}"));
    laptop.mcpgen(&["list", "--base-url", &other.url]).exits(1);
    assert_eq!(laptop.provider.grants().len(), 0);
    laptop.mcpgen(&["list"]).exits(0);
}

#[test]
fn a_mounted_server_takes_the_credentials_of_a_backend() {
    let auth = "[mounts.web.backend.auth]\nclient_id = 'c'\nissuer = 'URL'";
    let laptop = Laptop::bare(&format!("{MOUNT}{auth}"));
    let mut client = laptop.serve();
    works(&mut client, "web_whoami");
    laptop.provider.state().access_token = None;
    assert_has(&works(&mut client, "web_whoami"), &["[redacted]"]);
    assert_eq!(laptop.provider.grants(), ["client_credentials"; 2]);
    assert_has(
        &laptop.mcpgen(&["login", "--mount=web"]).exits(2).err,
        &["mounts.web.backend.auth"],
    );

    laptop
        .write("mcpgen.toml", &format!("{MOUNT}backend.auth = {{ token = 'k3y', query = 'key' }}"));
    laptop.mcpgen(&["status"]).exits(1);
    assert_eq!(laptop.provider.take().pop().unwrap().target, "/mcp?key=k3y");
}

#[test]
fn a_mounted_api_has_a_login_that_also_opens_its_description() {
    let auth = LOGIN.replace("[backend", "[mounts.api.backend");
    let laptop = Laptop::bare(&format!("[mounts.api]\nspec = 'URL/api.json'\n{auth}"));
    laptop.provider.state().is_private = true;
    assert_has(&laptop.mcpgen(&["status"]).exits(1).out, &["`mcpgen login --mount api`"]);
    laptop.log_in(&["--mount", "api"]);
    laptop.mcpgen(&["call", "api_get_me"]).exits(0);
}

#[test]
fn a_mounted_api_takes_a_credential_for_one_of_its_schemes() {
    let user = "schemes.oauth = { username = 'a', password = 'the password' }";
    let backend = format!("[mounts.api.backend]\nbase_url = 'URL'\n{user}");
    let laptop = Laptop::bare(&format!("[mounts.api]\nspec = 'api.json'\n{backend}"));
    laptop.describe(json!({"type": "oauth2", "flows": {"password": {"tokenUrl": "/token"}}}));
    laptop.mcpgen(&["call", "api_get_me"]).exits(0);
}

#[test]
fn each_message_to_a_mounted_server_is_signed_with_its_body() {
    let server = crate::mounts::remote::server(std::sync::Arc::new(true.into()));
    let laptop = Laptop::bare(&format!("{}backend.{AWS}", MOUNT.replace("URL", &server.url)));
    works(&mut laptop.serve(), "web_whoami");
    for request in server.take() {
        let hash = ring::digest::digest(&ring::digest::SHA256, request.body.as_bytes());
        let hash = String::from_iter(hash.as_ref().iter().map(|byte| format!("{byte:02x}")));
        assert_eq!(request.headers["x-amz-content-sha256"], hash, "{request:?}");
        assert_has(&request.headers["authorization"], &["AWS4-HMAC-SHA256"]);
    }
}
