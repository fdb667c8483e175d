//! Clients that register, and those that have a document.

use std::io::ErrorKind;
use std::net::TcpListener;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::support::*;

const PRIVATE: &str = "clients.allow_private_addresses = true";

/// Serves at each path a document that is faulty as the path says.
fn documents() -> Backend {
    Backend::start(|request| {
        let mut document = json!({
            "client_id": format!("http://{}{}", request.headers["host"], request.target),
            "client_name": "Hosted",
            "redirect_uris": ["http://127.0.0.1/done"],
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": ["private_key_jwt", "none"],
        });
        match request.target.as_str() {
            "/moved" => {
                return Reply {
                    status: 302,
                    headers: vec![("location", "/good".into())],
                    body: String::new(),
                };
            }
            "/text" => return Reply::json(r#""an internal secret""#),
            "/large" => document["logo_uri"] = "x".repeat(33 << 10).into(),
            "/another" => document["client_id"] = "https://client.example.org/good".into(),
            "/script" => document["redirect_uris"] = json!(["javascript:alert(1)"]),
            "/signs" => document["token_endpoint_auth_methods_supported"] = Value::Null,
            _ => {}
        }
        Reply::json(format!("\u{feff}{document}"))
    })
}

#[test]
fn a_client_with_a_document_signs_in_and_the_document_is_fetched_once() {
    let (desk, site) = (team(PRIVATE), documents());
    let server = desk.serve();
    let client = Client::with_id(&server, &format!("{}/good", site.url));
    let page = Browser::new(&server).get(&client.authorization(&[]));
    assert_has(&page.body, &["Hosted", "Published by 127.0.0.1"]);
    let tokens = client.sign_in(ADMIN_KEY);
    assert_eq!(login_of(&server, &Tokens::of(&client.refresh(&tokens.refresh, &[]))), "admin");
    assert_eq!(site.take().len(), 1);
}

#[test]
fn a_document_that_is_moved_large_or_not_the_clients_own_is_refused() {
    let (desk, site) = (team(PRIVATE), documents());
    let server = desk.serve();
    for (path, reason, requests) in [
        ("/moved", "could not be fetched", 1),
        ("/large", "could not be fetched", 1),
        ("/text", "not the JSON", 1),
        ("/another", "its own address", 1),
        ("/script", "must be https", 1),
        ("/signs", "must be one of: none", 1),
        ("/x/../good", "plainly written", 0),
        ("/good#x", "plainly written", 0),
        ("/", "plainly written", 0),
    ] {
        let client = Client::with_id(&server, &format!("{}{path}", site.url));
        let page = Browser::new(&server).get(&client.authorization(&[]));
        assert_stopped(&page, 400, reason);
        assert_lacks(&page.body, &["internal secret"]);
        assert_eq!(site.take().len(), requests, "{path}");
    }
    server.logged("more than 32 KiB");

    let asked = Client::with_id(&server, &format!("{}/text", site.url)).authorization(&[]);
    let stranger = Browser::new(&server).header("x-forwarded-for", "203.0.113.7");
    assert!((0..100).any(|_| stranger.get(&asked).status == 429));
}

#[test]
fn a_document_at_a_private_address_is_not_fetched_by_number_or_by_name() {
    let desk = team("");
    let server = desk.serve();
    let site = TcpListener::bind("127.0.0.1:0").unwrap();
    site.set_nonblocking(true).unwrap();
    let port = site.local_addr().unwrap().port();
    for (origin, reason) in [
        (format!("https://127.0.0.1:{port}"), "could not be fetched"),
        (format!("https://localhost:{port}"), "could not be fetched"),
        (format!("http://127.0.0.1:{port}"), "https address"),
    ] {
        let client = Client::with_id(&server, &format!("{origin}/client.json"));
        assert_stopped(&Browser::new(&server).get(&client.authorization(&[])), 400, reason);
    }
    assert_eq!(site.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(server.stop().matches("on this machine or a private network").count(), 2);
}

#[test]
fn a_client_that_registered_for_a_secret_must_send_it_either_way() {
    let desk = team("");
    let server = desk.serve();
    let method = json!({"token_endpoint_auth_method": "client_secret_basic"});
    let registered = register(&server.anonymous(), method).json();
    let [id, secret] = ["client_id", "client_secret"].map(|it| registered[it].as_str().unwrap());
    let client = Client::with_id(&server, id);
    let code = client.code(ADMIN_KEY, &[]);
    for wrong in ["", "another"] {
        assert_refused(&client.redeem(&code, &[("client_secret", wrong)]), 401, "invalid_client");
    }
    let tokens = Tokens::of(&client.redeem(&code, &[("client_secret", secret)]));
    assert_refused(&client.refresh(&tokens.refresh, &[]), 401, "invalid_client");

    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
    let form = encode(&[("grant_type", "refresh_token"), ("refresh_token", &tokens.refresh)]);
    let renewed =
        server.anonymous().header("authorization", &basic).send("POST /oauth/token", &form);
    assert_eq!(login_of(&server, &Tokens::of(&renewed)), "admin");
}

#[test]
fn a_registration_that_cannot_work_is_refused() {
    let desk = team("");
    let server = desk.serve();
    for (metadata, error) in [
        (json!({"redirect_uris": []}), "invalid_redirect_uri"),
        (json!({"redirect_uris": vec![REDIRECT; 17]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": [REDIRECT, "data:text/html,x"]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": ["http://client.example.org/"]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": REDIRECT}), "invalid_client_metadata"),
        (json!({"grant_types": ["client_credentials"]}), "invalid_client_metadata"),
        (json!({"token_endpoint_auth_method": "private_key_jwt"}), "invalid_client_metadata"),
    ] {
        assert_refused(&register(&server.anonymous(), metadata), 400, error);
    }
    assert_eq!(
        register(&server.anonymous(), json!({"logo_uri": "x".repeat(33 << 10)})).status,
        413
    );
}

#[test]
fn registration_is_limited_for_each_address_behind_a_proxy() {
    let desk = team("");
    let server = desk.serve();
    let from =
        |address| register(&server.anonymous().header("x-forwarded-for", address), json!({}));
    assert!((0..30).all(|_| from("203.0.113.7").status == 201));
    assert!((0..100).any(|_| from("203.0.113.7").status == 429));
    assert_eq!(from("203.0.113.8").status, 201);
}

#[test]
fn a_registration_expires_unless_somebody_signed_in_through_it() {
    let desk = team("clients.unused_registration_lifetime = '3s'");
    let server = desk.serve();
    let used = Client::new(&server);
    used.sign_in(ADMIN_KEY);
    let (unused, browser) = (Client::new(&server), Browser::new(&server));
    eventually(|| (browser.get(&unused.authorization(&[])).status == 400).then_some(()));
    assert_eq!(browser.get(&used.authorization(&[])).status, 200);
}

#[test]
fn the_operator_can_list_where_browsers_may_be_sent() {
    let listed = "['https://client.example.org/oauth/*', 'http://127.0.0.1:1/done']";
    let desk = team(&format!("clients.allowed_redirects = {listed}"));
    let server = desk.serve();
    let cases = [
        (REDIRECT, 200),
        ("https://client.example.org/oauth/7", 200),
        ("https://client.example.org/oauth/../elsewhere", 400),
        ("https://client.example.org.example.com/oauth/7", 400),
        ("http://127.0.0.1/other", 400),
    ];
    let client =
        Client::registered(&server.address, json!({"redirect_uris": cases.map(|it| it.0)}));
    for (redirect, status) in cases {
        let asked = client.authorization(&[("redirect_uri", redirect)]);
        assert_eq!(Browser::new(&server).get(&asked).status, status, "{redirect}");
    }
    let unlisted = json!({"redirect_uris": [cases[3].0]});
    assert_refused(&register(&server.anonymous(), unlisted), 400, "invalid_redirect_uri");
}
