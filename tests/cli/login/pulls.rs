//! A pull with the credentials that must be fetched.

use super::*;

const CLIENT: &str = "client_id = 'c'\ntoken_url = 'URL/token'";

fn private(settings: &str) -> Laptop {
    let laptop = Laptop::bare(&format!("source.url = 'URL/api.json'\n{settings}"));
    laptop.provider.state().is_private = true;
    laptop
}

fn authorizations(requests: Vec<Request>) -> Vec<String> {
    requests.into_iter().filter_map(|mut request| request.headers.remove("authorization")).collect()
}

#[test]
fn a_pull_uses_every_credential_that_a_call_can() {
    let password = "username = 'a'\npassword = 'the password'\ntoken_url = 'URL/token'";
    let command = "command = ['echo', 'from-a-command']";
    for keys in [CLIENT, password].into_iter().chain(cfg!(unix).then_some(command)) {
        let laptop = private(&format!("[backend.auth]\n{keys}"));
        laptop.provider.state().access_token = Some("from-a-command".into());
        laptop.call(0);
        assert!(authorizations(laptop.provider.take()).iter().all(|it| it.starts_with("Bearer")));
    }
}

#[test]
fn a_private_description_is_opened_by_a_login_and_its_renewal() {
    let laptop = private(LOGIN);
    assert_has(&laptop.call(1), &["wants a credential", "`mcpgen login`"]);
    laptop.log_in(&[]);
    laptop.provider.state().access_token = None;
    laptop.call(0);
    assert_eq!(laptop.provider.grants(), ["authorization_code", "refresh_token"]);
}

#[test]
fn a_public_description_needs_no_login() {
    let laptop = private(LOGIN);
    laptop.provider.state().is_private = false;
    assert_has(&laptop.mcpgen(&["list"]).exits(0).out, &["get_me"]);
}

#[test]
fn the_credential_of_a_scheme_is_tried_only_after_a_refusal() {
    let laptop = private(&format!("[backend.schemes.oauth]\n{CLIENT}"));
    let pull = ["pull", "--name", "me", "--out", ".", "--runtime-path", CHECKOUT];
    laptop.mcpgen(&pull).exits(0);
    assert_eq!(laptop.provider.grants().len(), 1);
    laptop.provider.state().is_private = false;
    laptop.mcpgen(&["pull"]).exits(0);
    assert_eq!(laptop.provider.grants().len(), 0);
}

#[test]
fn a_fetched_token_reaches_no_description_on_another_origin() {
    let other = Backend::start(|_| Reply::json(description(json!({}))));
    let source = format!("source.url = '{}/api.json'", other.url);
    let laptop = Laptop::bare(&format!("{source}\n[backend.auth]\n{CLIENT}"));
    laptop.mcpgen(&["call", "get_me", "--base-url", &laptop.provider.url]).exits(0);

    // Nor does it follow a redirect that has copied it.
    let url = other.url.clone();
    let home = Backend::start(move |request| Reply {
        headers: vec![("location", format!("{url}{}", request.target))],
        ..Reply::new(302, "text/plain", "")
    });
    let source = format!("source.url = '{}/api.json'", home.url);
    laptop.write("mcpgen.toml", &format!("{source}\n[backend.auth]\n{CLIENT}\nquery = 'key'"));
    laptop.mcpgen(&["list"]).exits(0);
    assert_has(&home.take()[0].target, &["key=access-token"]);
    let seen = other.take();
    assert_eq!(Vec::from_iter(seen.iter().map(|it| &it.target)), ["/api.json"; 2]);
    assert_eq!(authorizations(seen).len(), 0);
}

#[test]
fn a_pull_with_a_token_of_its_own_fetches_none() {
    let laptop = private(&format!("[backend.auth]\n{CLIENT}"));
    laptop.provider.state().access_token = Some("for-the-pull".into());
    laptop.mcpgen(&["list"]).env("MCPGEN_PULL_TOKEN", "for-the-pull").exits(0);
    assert_eq!(laptop.provider.grants().len(), 0);
}

#[test]
fn a_pull_is_signed_and_keeps_its_cookies_for_its_next_request() {
    let home = Backend::start(|request| match request.headers.get("cookie") {
        Some(_) => Reply::json(description(json!({}))),
        None => Reply {
            headers: vec![("location", "/next.json".into()), ("set-cookie", "gate=open".into())],
            ..Reply::new(302, "text/plain", "")
        },
    });
    let source = format!("source.url = '{}/api.json'", home.url);
    let laptop = Laptop::bare(&format!("{source}\n[backend]\ncookies = true\n{AWS}"));
    laptop.mcpgen(&["list"]).exits(0);
    let signatures = authorizations(home.take());
    assert!(signatures.iter().all(|it| it.starts_with("AWS4-HMAC-SHA256 Credential=ID/")));
    assert!(signatures.len() == 2 && signatures[0] != signatures[1]);
}

#[test]
fn install_sends_no_fetched_token_to_a_description_that_its_base_url_leaves_out() {
    let other = Backend::start(|_| Reply::json(description(json!({}))));
    let laptop =
        Laptop::bare(&format!("source.url = '{}/api.json'\n[backend.auth]\n{CLIENT}", other.url));
    for dashes in [None, Some("--")] {
        let mut install = laptop.mcpgen(&["install", "cursor", "--print"]);
        install.args(dashes).args(["--base-url", &laptop.provider.url]).exits(0);
        let seen = other.take();
        assert_eq!((seen.len(), authorizations(seen).len()), (1, 0));
    }
}
