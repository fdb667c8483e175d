//! What the token endpoint refuses, and what ends a grant.

use super::support::*;

#[test]
fn a_reused_code_is_refused_and_ends_what_it_issued() {
    let desk = team("");
    let server = desk.serve();
    let client = Client::new(&server);
    let code = client.code(ADMIN_KEY, &[]);
    let tokens = Tokens::of(&client.redeem(&code, &[]));

    // Whoever has only seen the code cannot sign the person out.
    assert_refused(
        &client.redeem(&code, &[("code_verifier", &"x".repeat(43))]),
        400,
        "invalid_grant",
    );
    assert_eq!(status_of(&server, &tokens), 200);

    assert_refused(&client.redeem(&code, &[]), 400, "invalid_grant");
    assert_eq!(status_of(&server, &tokens), 401);
    assert_refused(&client.refresh(&tokens.refresh, &[]), 400, "invalid_grant");
}

#[test]
fn a_wrong_verifier_redirect_audience_or_client_is_refused() {
    let desk = team("");
    let server = desk.serve();
    let (client, other) = (Client::new(&server), Client::new(&server));
    let code = client.code(ADMIN_KEY, &[]);
    for (change, error) in [
        (("code_verifier", &*VERIFIER.to_uppercase()), "invalid_grant"),
        (("code_verifier", ""), "invalid_request"),
        (("redirect_uri", "http://127.0.0.1:4712/done"), "invalid_grant"),
        (("resource", "https://mcp.example.com/other/mcp"), "invalid_target"),
        (("client_id", &other.id), "invalid_grant"),
        (("code", "mcpgen_code_unknown"), "invalid_grant"),
        (("grant_type", "password"), "unsupported_grant_type"),
    ] {
        assert_refused(&client.redeem(&code, &[change]), 400, error);
    }
    let tokens =
        Tokens::of(&client.redeem(&code, &[("resource", "https://MCP.example.com/team/mcp/")]));
    assert_refused(&other.refresh(&tokens.refresh, &[]), 400, "invalid_grant");
    assert_refused(&client.refresh(&tokens.access, &[]), 400, "invalid_grant");
    assert_eq!(server.bearer(&tokens.refresh).list().status, 401);
    assert_eq!(status_of(&server, &tokens), 200);
}

#[test]
fn a_reused_refresh_token_ends_the_grant_and_no_other() {
    let desk = team("");
    let server = desk.serve();
    let client = Client::new(&server);
    let other = client.sign_in(ADMIN_KEY);
    for rotations in [1, 2] {
        let first = client.sign_in(ADMIN_KEY);
        let mut last = Tokens::of(&client.refresh(&first.refresh, &[]));
        if rotations == 2 {
            last = Tokens::of(&client.refresh(&last.refresh, &[]));
        }
        assert_eq!([&first, &last].map(|it| status_of(&server, it)), [200, 200]);

        assert_refused(&client.refresh(&first.refresh, &[]), 400, "invalid_grant");
        assert_eq!([&first, &last].map(|it| status_of(&server, it)), [401, 401]);
        assert_refused(&client.refresh(&last.refresh, &[]), 400, "invalid_grant");
    }
    assert_eq!(status_of(&server, &other), 200);
}

#[test]
fn refreshes_that_are_sent_together_get_the_same_tokens_on_any_replica() {
    let desk = team("");
    let servers = [desk.serve(), desk.serve()];
    let client = Client::new(&servers[0]);
    let first = client.sign_in(ADMIN_KEY);
    let refresh = |server| Tokens::of(&client.through(server).refresh(&first.refresh, &[]));
    let [one, other] = std::thread::scope(|threads| {
        let racers = servers.each_ref().map(|server| threads.spawn(move || refresh(server)));
        racers.map(|racer| racer.join().unwrap())
    });
    assert_eq!(one, other);
    assert_eq!(status_of(&servers[1], &one), 200);
}

#[test]
fn a_grace_repeats_only_the_last_refresh() {
    let desk = team("clients.refresh_grace = '1m'");
    let server = desk.serve();
    let client = Client::new(&server);
    let first = client.sign_in(ADMIN_KEY);
    let second = Tokens::of(&client.refresh(&first.refresh, &[]));
    assert_eq!(Tokens::of(&client.refresh(&first.refresh, &[])), second);
    let third = Tokens::of(&client.refresh(&second.refresh, &[]));
    assert_refused(&client.refresh(&first.refresh, &[]), 400, "invalid_grant");
    assert_eq!(status_of(&server, &third), 401);
}

#[test]
fn revoking_either_token_ends_the_grant_on_every_replica() {
    let desk = team("");
    let [server, replica] = [desk.serve(), desk.serve()];
    let (client, other) = (Client::new(&server), Client::new(&server));
    for by_access in [true, false] {
        let tokens = client.sign_in(ADMIN_KEY);
        let token = [("token", if by_access { &*tokens.access } else { &tokens.refresh })];
        assert_refused(&other.post("revoke", &token), 400, "invalid_grant");
        assert_eq!(status_of(&replica, &tokens), 200);

        assert_eq!([(); 2].map(|()| client.post("revoke", &token).status), [200, 200]);
        assert_eq!(status_of(&replica, &tokens), 401);
        assert_refused(&client.refresh(&tokens.refresh, &[]), 400, "invalid_grant");
    }
}

#[test]
fn servers_that_share_a_database_take_nothing_of_each_other() {
    for (old, new) in [("/team/mcp", "/other/mcp"), ("state.url", "state.name = 'b'\nstate.url")] {
        let desk = team("");
        let ours = desk.serve();
        edit(&desk, old, new);
        let theirs = desk.serve();
        let client = Client::new(&ours);
        let (tokens, code) = (client.sign_in(ADMIN_KEY), client.code(ADMIN_KEY, &[]));

        assert_eq!([&ours, &theirs].map(|it| status_of(it, &tokens)), [200, 401]);
        let stray = client.through(&theirs);
        assert_refused(&stray.refresh(&tokens.refresh, &[]), 401, "invalid_client");
        assert_refused(&stray.redeem(&code, &[("resource", "")]), 401, "invalid_client");
    }
}

#[test]
fn an_access_token_expires_and_is_renewed() {
    let desk = team("clients.access_token_lifetime = '1s'");
    let server = desk.serve();
    let client = Client::new(&server);
    let tokens = client.sign_in(ADMIN_KEY);
    let refusal =
        eventually(|| Some(server.bearer(&tokens.access).list()).filter(|it| it.status != 200));
    assert_has(&refusal.headers["www-authenticate"], &["invalid_token", "resource_metadata"]);
    assert_eq!(client.refresh(&tokens.refresh, &[]).json()["expires_in"], 1);
}

#[test]
fn a_grant_that_is_not_renewed_expires() {
    let desk = team("clients = { access_token_lifetime = '1s', refresh_token_lifetime = '1s' }");
    let server = desk.serve();
    let client = Client::new(&server);
    let tokens = client.sign_in(ADMIN_KEY);
    eventually(|| (status_of(&server, &tokens) == 401).then_some(()));
    assert_refused(&client.refresh(&tokens.refresh, &[]), 400, "invalid_grant");
}

#[test]
fn failures_are_limited_and_a_good_token_from_the_same_address_still_works() {
    let desk = team("");
    let server = desk.serve();
    let client = Client::new(&server);
    let tokens = client.sign_in(ADMIN_KEY);
    let caller = server.anonymous().header("x-forwarded-for", "203.0.113.7");
    let refresh = |token| {
        let form =
            [("grant_type", "refresh_token"), ("client_id", &client.id), ("refresh_token", token)];
        caller.send("POST /oauth/token", &encode(&form))
    };
    assert!((0..100).any(|_| refresh("mcpgen_rt_a.b").status == 429));
    assert_eq!(refresh(&tokens.refresh).status, 200);
}

#[test]
fn a_persons_oldest_grant_gives_way_to_the_hundred_and_first_and_nobody_elses_does() {
    let desk = team("");
    let server = desk.serve();
    let client = Client::new(&server);
    let guest = client.sign_in(GUEST_KEY);
    let all = Vec::from_iter((0..101).map(|_| client.sign_in(ADMIN_KEY)));
    assert_eq!(status_of(&server, &guest), 200);
    assert_eq!([0, 1, 100].map(|at| status_of(&server, &all[at])), [401, 200, 200]);
}
