//! A person's own page.

use super::support::*;

const PAGE: &str = "/oauth/account";

fn signed_in(server: &Server, key: &str) -> (Browser, Response) {
    let browser = Browser::new(server);
    let page = browser.get(&browser.allow(PAGE, key).headers["location"]);
    (browser, page)
}

#[test]
fn a_person_sees_and_disconnects_only_their_own_clients() {
    let desk = team("");
    let [server, replica] = [desk.serve(), desk.serve()];
    let named = |name| Client::registered(&server.address, json!({"client_name": name}));
    let kept = named("Kept").sign_in("key-of-admin-an-earlier-one");
    let (dropped, guests) =
        (named("<Dropped>").sign_in(ADMIN_KEY), named("Theirs").sign_in(GUEST_KEY));

    let (browser, page) = signed_in(&server, ADMIN_KEY);
    assert_has(&page.body, &["<bdi>admin</bdi>", "Kept", "&#60;Dropped&#62;"]);
    assert_lacks(&page.body, &["Theirs"]);
    let newest = [("disconnect", between(&page.body, r#"name="disconnect" value=""#, "\""))];

    let (guest, own_page) = signed_in(&server, GUEST_KEY);
    assert_eq!(guest.submit(&own_page, &newest).status, 303);
    assert_stopped(&guest.submit(&page, &newest), 403, "not opened in this browser");
    assert_eq!(status_of(&server, &dropped), 200);

    assert_eq!(browser.through(&replica).submit(&page, &newest).status, 303);
    assert_eq!([&kept, &dropped, &guests].map(|it| status_of(&server, it)), [200, 401, 200]);
    assert_lacks(&browser.get(PAGE).body, &["Dropped"]);
}

#[test]
fn signing_out_ends_the_session_and_no_client() {
    let desk = team("");
    let server = desk.serve();
    let tokens = Client::new(&server).sign_in(ADMIN_KEY);
    let (browser, page) = signed_in(&server, ADMIN_KEY);
    assert_eq!(browser.submit(&page, &[("decision", "sign-out")]).status, 303);

    assert_lacks(&browser.get(PAGE).body, &["Editor", "Sign out"]);
    let grant = between(&page.body, r#"name="disconnect" value=""#, "\"");
    assert_stopped(&browser.submit(&page, &[("disconnect", grant)]), 403, "still connected");
    assert_eq!(status_of(&server, &tokens), 200);
}

#[test]
fn the_way_to_the_page_may_lead_through_the_provider() {
    let desk = team_with_provider();
    let server = desk.serve();
    let browser = Browser::new(&server);
    let back = browser.come_back(&browser.allow(PAGE, ""), ("code", "the-providers-code"));
    assert_has(&browser.get(&back.headers["location"]).body, &["<bdi>admin</bdi>", "No client"]);
}
