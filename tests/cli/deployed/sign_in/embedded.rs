//! Sign-in inside a service of the user's own, which tells us no peer's address.

use axum::Router;
use mcpgen_host::Host;
use mcpgen_runtime::{Context, mcp_tool};

use super::support::*;

/// Names the caller.
#[mcp_tool(read)]
fn whoami(cx: &Context) -> String {
    cx.caller().id().to_owned()
}

#[test]
fn people_sign_in_to_an_embedded_server() {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let provider = Backend::start(|request| match request.target.as_str() {
        "/token" => Reply::json(json!({"access_token": ADMIN_KEY, "token_type": "bearer"})),
        _ => Reply::json(json!({"sub": "7"})),
    });
    let url = &provider.url;
    let settings = format!(
        "state.url = 'sqlite://state.db'\nserver.secret_key = '{}'\n\
         http.public_url = '{RESOURCE}'\n\
         auth.roles.lead.decides = ['*']\n\
         [auth.sign_in]\nmethod = 'oauth'\nclient_id = 'ours'\nallow = [{{ roles = ['read', 'lead'] }}]\n\
         authorization_url = '{url}/login'\ntoken_url = '{url}/token'\nuserinfo_url = '{url}/me'",
        "0123456789abcdef".repeat(4)
    );
    std::fs::write(folder.path().join("mcpgen.toml"), &settings).unwrap();
    let server = mcpgen_runtime::Server::builder("desk").tool(whoami::tool());
    let host = Host::new(server).config(settings.leak().as_bytes(), folder.path());
    let mcp = runtime.block_on(host.embed()).unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime.spawn(axum::serve(listener, Router::new().merge(mcp.router())).into_future());

    assert_eq!(Caller::at(&address).list().status, 401);
    let (client, browser) = (Client::registered(&address, json!({})), Browser::at(&address));
    let sent = browser.allow(&client.authorization(&[]), "");
    let back = browser.come_back(&sent, ("code", "the-providers-code"));
    let tokens = Tokens::of(&client.redeem(&sent_on(&back)["code"], &[]));
    let person = Caller::at(&address).header("authorization", &format!("Bearer {}", tokens.access));
    assert_has(&person.call(&tool("whoami", json!({}))).to_string(), &["person:7"]);

    let sent = browser.submit(&browser.get("/oauth/approvals"), &[]);
    browser.come_back(&sent, ("code", "the-providers-code"));
    assert_eq!(browser.get("/approvals/api/me").json()["verified"], true);
}
