//! Sign-in beside the server's other settings.

use super::support::*;

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let url = format!("http.public_url = '{RESOURCE}'");
    for (clients, public_url, reason) in [
        ("", "", "set `public_url`"),
        ("", "http.public_url = 'http://mcp.example.com/mcp'", "must be https"),
        ("", "http.public_url = 'https://mcp.example.com/team'", "must end in /mcp"),
        ("", "http.public_url = 'https://mcp.example.com/?at=/mcp'", "must end in /mcp"),
        ("clients.refresh_token_lifetime = '10m'", &url, "at most `refresh_token_lifetime`"),
        ("clients.refresh_grace = '2m'", &url, "at most 1m"),
        ("clients.allowed_redirects = []", &url, "no client could sign in"),
        ("clients.allowed_redirects = ['https://a.example/cb*']", &url, "a * only at the end"),
        ("clients.allowed_redirects = ['http://a.example/cb']", &url, "must be https"),
    ] {
        let desk = team(clients);
        edit(&desk, &url, public_url);
        let mut serve = desk.deployment.mcpgen(&["serve", "--http", "0"]);
        assert_has(&serve.exits(2).err, &[reason]);
    }
}

#[test]
fn it_works_beside_tokens_and_another_issuer() {
    let issuer = Backend::start(|_| Reply::json(json!({"keys": []})));
    let desk = team(&format!("[auth.oauth]\nissuer = '{}'\naudience = '{RESOURCE}'", issuer.url));
    edit(&desk, "[auth.sign_in]", "[auth]\nbackend_token_header = 'X-Own'\n[auth.sign_in]");
    let token = desk.token("ci", "read");
    let server = desk.serve();
    let metadata = server.anonymous().get("/.well-known/oauth-protected-resource").json();
    assert_eq!(metadata["authorization_servers"], json!([ISSUER, issuer.url]));
    assert_eq!(server.bearer(&token).names(), ["get_me"]);

    let tokens = Client::new(&server).sign_in(ADMIN_KEY);
    assert_eq!(login_of(&server, &tokens), "admin");
    assert_eq!(server.bearer(&tokens.access).header("x-own", GUEST_KEY).list().status, 400);
}

#[test]
fn sign_in_alone_uses_the_default_database_and_journals_no_call() {
    let desk = team("");
    edit(&desk, "state.url = 'sqlite://state.db'", "");
    let command = |arguments| {
        let mut command = desk.deployment.mcpgen(arguments);
        command.env("XDG_STATE_HOME", desk.deployment.0.path());
        command
    };
    let server = Server::start(command(&["serve"]));
    let tokens = Client::new(&server).sign_in(ADMIN_KEY);
    server.bearer(&tokens.access).data(&tool("add_note", json!({})));
    server.stop();
    assert!(desk.deployment.0.path().join("mcpgen/state.db").exists());
    assert_lacks(&command(&["journal", "--json"]).exits(0).out, &["add_note"]);
}
