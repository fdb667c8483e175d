//! The page on which a person allows a client.

use super::support::*;

const WEB: &str = "https://client.example.org/back?from=mcp";

fn web_client(server: &Server) -> Client {
    Client::registered(&server.address, json!({"redirect_uris": [WEB, "com.example.app:/done"]}))
}

#[test]
fn the_page_shows_a_clients_text_as_text_and_cannot_be_framed() {
    let desk = team("");
    let server = desk.serve();
    let name = "<script>x</script>\u{202e}\"\u{200b}";
    let client =
        Client::registered(&server.address, json!({"client_name": name, "redirect_uris": [WEB]}));
    let asked = client.authorization(&[("redirect_uri", WEB), ("scope", "read")]) + "&x='";
    let page = Browser::new(&server).get(&asked);

    assert_has(&page.body, &["&#60;script&#62;x&#60;/script&#62;\u{fffd}&#34;\u{fffd}"]);
    assert_has(
        &page.body,
        &["<strong>client.example.org</strong>", WEB, "<dd>read</dd>", "x=&#39;"],
    );
    assert_lacks(&page.body, &["<script", "\u{202e}"]);
    let policy = &page.headers["content-security-policy"];
    assert_has(policy, &["default-src 'none'", "frame-ancestors 'none'"]);
    assert_lacks(policy, &["script-src", "form-action"]);
    assert_eq!(page.headers["cache-control"], "no-store");
    assert_has(&page.headers["set-cookie"], &["__Host-", "HttpOnly", "SameSite=Lax", "Secure"]);
    assert_has(
        &server.anonymous().get("/oauth/page.css").body,
        &["prefers-color-scheme", "main.card"],
    );
}

#[test]
fn the_page_says_whose_key_it_wants() {
    let desk = team("");
    let path = desk.deployment.0.path().join("api.json");
    let mut description: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    description["info"] = json!({"title": "Notes & Co", "version": "1"});
    std::fs::write(path, description.to_string()).unwrap();
    let page = Browser::new(&desk.serve()).get("/oauth/account");
    assert_has(&page.body, &["mcp.example.com/team", "API key for <bdi>Notes &#38; Co</bdi>"]);
}

#[test]
fn consent_from_another_browser_or_site_or_for_another_request_is_refused() {
    let desk = team("");
    let server = desk.serve();
    let (client, browser) = (Client::new(&server), Browser::new(&server));
    let page = browser.get(&client.authorization(&[]));
    let allow = [("decision", "allow"), ("key", ADMIN_KEY)];
    let (new, known) = (Browser::new(&server), Browser::new(&server));
    known.get(&client.authorization(&[]));
    for other in [new, known, browser.header("sec-fetch-site", "same-site")] {
        assert_stopped(&other.submit(&page, &allow), 403, "not opened in this browser");
    }
    let another = Client::new(&server).authorization(&[]);
    for change in [("request", another.split_once('?').unwrap().1), ("form_token", "")] {
        let fields = [&allow[..], &[change]].concat();
        assert_stopped(&browser.submit(&page, &fields), 403, "not opened in this browser");
    }
    assert_eq!(desk.backend.take(), []);
    let own = browser.header("sec-fetch-site", "same-origin");
    assert!(sent_on(&own.submit(&page, &allow)).contains_key("code"));
}

#[test]
fn the_providers_callback_works_once_and_only_in_the_browser_that_consented() {
    let desk = team_with_provider();
    let [server, replica] = [desk.serve(), desk.serve()];
    let (client, browser, other) =
        (Client::new(&server), Browser::new(&server), Browser::new(&server));
    assert_lacks(&other.get(&client.authorization(&[])).body, &[r#"name="key""#]);
    let sent = browser.allow(&client.authorization(&[]), "");
    assert!(sent.headers["location"].starts_with(&format!("{}/login?", desk.backend.url)));

    let code = ("code", "the-providers-code");
    assert_stopped(&other.come_back(&sent, code), 403, "another browser");
    assert_eq!(desk.backend.take(), []);
    let reply = sent_on(&browser.through(&replica).come_back(&sent, code));
    assert_eq!(login_of(&server, &Tokens::of(&client.redeem(&reply["code"], &[]))), "admin");
    assert_stopped(&browser.come_back(&sent, code), 403, "is over");

    let sent = browser.allow(&client.authorization(&[]), "");
    let reply = sent_on(&browser.come_back(&sent, ("error", "access_denied")));
    assert_eq!((&*reply["error"], &*reply["iss"]), ("access_denied", ISSUER));
}

#[test]
fn a_no_goes_back_to_the_client_with_its_own_query_kept() {
    let desk = team("");
    let server = desk.serve();
    let (client, browser) = (web_client(&server), Browser::new(&server));
    for (redirect, joint) in [(WEB, '&'), ("com.example.app:/done", '?')] {
        let page = browser.get(&client.authorization(&[("redirect_uri", redirect)]));
        let back = browser.submit(&page, &[("decision", "deny"), ("key", ADMIN_KEY)]);
        assert!(
            back.headers["location"].starts_with(&format!("{redirect}{joint}error=access_denied"))
        );
        assert_eq!((&*sent_on(&back)["iss"], sent_on(&back).get("code")), (ISSUER, None));
    }
}

#[test]
fn nothing_is_redirected_until_the_client_and_its_address_are_proven() {
    let desk = team("");
    let server = desk.serve();
    let (client, browser) = (Client::new(&server), Browser::new(&server));
    let long = "s".repeat(7000);
    for (change, reason) in [
        (("client_id", "client_unknown"), "not registered"),
        (("client_id", ""), "no `client_id`"),
        (("redirect_uri", "http://127.0.0.1:4711/elsewhere"), "own addresses"),
        (("redirect_uri", WEB), "own addresses"),
        (("state", &long), "more than 6 KiB"),
    ] {
        let asked = client.authorization(&[change, ("response_type", "token")]);
        assert_stopped(&browser.get(&asked), 400, reason);
    }
    let twice = client.authorization(&[]) + "&" + &encode(&[("redirect_uri", WEB)]);
    assert_stopped(&browser.get(&twice), 400, "two values");
    let unnamed = web_client(&server).authorization(&[("redirect_uri", "")]);
    assert_stopped(&browser.get(&unnamed), 400, "no `redirect_uri`");
    assert_eq!(browser.get(&client.authorization(&[("redirect_uri", "")])).status, 200);
}

#[test]
fn a_faulty_request_is_sent_back_but_to_a_strangers_site_only_by_a_click() {
    let desk = team("");
    let server = desk.serve();
    let (client, web, browser) = (Client::new(&server), web_client(&server), Browser::new(&server));
    for (change, error) in [
        (("code_challenge_method", "plain"), "invalid_request"),
        (("code_challenge_method", ""), "invalid_request"),
        (("code_challenge", ""), "invalid_request"),
        (("response_mode", "fragment"), "invalid_request"),
        (("response_type", "token"), "unsupported_response_type"),
        (("resource", "https://mcp.example.com/other/mcp"), "invalid_target"),
    ] {
        let reply = sent_on(&browser.get(&client.authorization(&[change])));
        assert_eq!(
            [&reply["error"], &reply["iss"], &reply["state"]],
            [error, ISSUER, "a state & more"]
        );
        let page = browser.get(&web.authorization(&[change, ("redirect_uri", WEB)]));
        assert_stopped(&page, 400, &format!(r#"href="{WEB}&#38;error={error}"#));
    }
}

#[test]
fn a_wrong_key_is_asked_for_again_and_not_shown() {
    let desk = team("");
    let server = desk.serve();
    let (client, browser) = (Client::new(&server), Browser::new(&server));
    let again = browser.allow(&client.authorization(&[]), "a-wrong-key-123");
    assert_stopped(&again, 403, "does not accept");
    assert_lacks(&again.body, &["a-wrong-key-123"]);
    let back = browser.submit(&again, &[("decision", "allow"), ("key", ADMIN_KEY)]);
    assert!(sent_on(&back).contains_key("code"));
}

#[test]
fn guessing_keys_stops_only_the_guesser() {
    let desk = team("");
    let server = desk.serve();
    let asked = Client::new(&server).authorization(&[]);
    let from = |address| Browser::new(&server).header("x-forwarded-for", address);
    let (by_address, by_cookie) = (|| from("203.0.113.7"), Browser::new(&server));
    for guesser in [&by_address as &dyn Fn() -> Browser, &|| by_cookie.clone()] {
        let is_held_off = |_| {
            desk.backend.take();
            let reply = guesser().allow(&asked, "a-wrong-key-123");
            reply.status == 429
                && reply.headers.contains_key("retry-after")
                && desk.backend.take().is_empty()
        };
        assert!((0..40).any(is_held_off));
    }
    for other in [from("203.0.113.8"), Browser::new(&server)] {
        assert_eq!(other.allow(&asked, ADMIN_KEY).status, 303);
    }
}

#[test]
fn visits_to_the_provider_are_limited() {
    let desk = team_with_provider();
    let server = desk.serve();
    let browser = Browser::new(&server).header("x-forwarded-for", "203.0.113.7");
    let page = browser.get(&Client::new(&server).authorization(&[]));
    assert!((0..300).any(|_| browser.submit(&page, &[("decision", "allow")]).status == 429));
}
