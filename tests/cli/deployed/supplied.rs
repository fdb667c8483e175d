//! Parameters that the settings supply.

use super::support::*;
use crate::support::Deployment;

#[test]
fn what_the_settings_supply_is_asked_only_of_a_caller_who_would_not_get_it() {
    let backend = Backend::start(|_| Reply::json(done()));
    let places = [("Org", "header"), ("key", "query"), ("v", "query"), ("sid", "cookie")];
    let parameters = places.map(|(name, at)| json!({"name": name, "in": at, "required": true}));
    let paths = json!({"/pots": {"get": {"operationId": "pots", "parameters": parameters}}});
    let settings = "backend.headers = { org = 'acme', Cookie = 'sid=the-operators' }\n\
                    backend.auth = { token = 'the-operators-key', query = 'key' }\n\
                    auth.backend_token_header = 'X-Backend'";
    let deployment = Deployment::of_paths(paths, &backend, settings);
    let base_url = format!("{}?v=2", backend.url);
    let server = Server::start(deployment.mcpgen(&["serve", "--base-url", &base_url]));

    let made_up = json!({"Org": "x", "key": "x", "v": "x", "sid": "mine"});
    let own = || server.anonymous().header("x-backend", "its-own-key");
    for (caller, arguments, asked, key, cookie) in [
        (server.anonymous(), json!({}), "_fields", "the-operators-key", "the-operators"),
        (server.anonymous(), made_up.clone(), "_fields", "the-operators-key", "the-operators"),
        (own(), json!({"sid": "mine"}), "sid _fields", "its-own-key", "mine"),
        (own(), made_up, "sid _fields", "its-own-key", "mine"),
    ] {
        let tools = caller.list().json();
        let listed = tools["result"]["tools"][0]["inputSchema"]["properties"].as_object().unwrap();
        assert_eq!(Vec::from_iter(listed.keys().cloned()).join(" "), asked);
        caller.data(&tool("pots", arguments));
        let Request { target, headers, .. } = backend.take().remove(0);
        assert_eq!(target, format!("/pots?v=2&key={key}"));
        assert_eq!((&*headers["org"], &headers["cookie"]), ("acme", &format!("sid={cookie}")));
    }
}
