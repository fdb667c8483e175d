//! Tokens that expire, and credentials that are revoked at the backend.

use std::sync::Barrier;

use rustix::process::Signal;

use super::service::*;

#[test]
fn replicas_share_one_renewal_under_fifty_calls() {
    let service = Service::new(OAUTH);
    let servers = [service.desk.serve(), service.desk.serve()];
    let first = service.sign_in(&servers[0], "guest");
    // The second client ends the first one's refresh token at the provider.
    let clients = [first, service.sign_in(&servers[1], "guest")];
    for round in 1..=3 {
        service.state().access.clear();
        let start = Barrier::new(50);
        std::thread::scope(|threads| {
            for number in 0..50 {
                let (caller, start) =
                    (servers[number % 2].bearer(&clients[number / 25].access), &start);
                threads.spawn(move || {
                    start.wait();
                    assert_includes(
                        &caller.data(&note()),
                        json!({"by": "guest", "echo": "[redacted]"}),
                    );
                });
            }
        });
        assert_eq!(service.state().renewals.len(), round);
    }
    assert_includes(&service.people(), json!([{"id": "person:2", "clients": 2}]));
    let records = service.desk.journal(&[]).to_string();
    assert_lacks(&(records + &servers.map(Server::stop).concat()), &["provider-a", "provider-r"]);
}

#[test]
fn a_token_is_renewed_when_it_expires_and_a_provider_that_is_down_ends_nothing() {
    let service = Service::new(OAUTH);
    let server = service.desk.serve();
    let tokens = service.sign_in(&server, "guest");
    service.state().access.clear();
    service.fail("/token", 502);
    server.bearer(&tokens.access).fails(&note(), "unavailable");

    service.state().faults.clear();
    service.state().life = Some(0.5);
    assert_eq!(server.bearer(&tokens.access).data(&note())["by"], "guest");
    service.fail("/token", 502);
    eventually(|| (status_of(&server, &tokens) == 503).then_some(()));

    service.state().faults.clear();
    service.state().life = None;
    let before = service.state().renewals.len();
    assert_eq!(status_of(&server, &tokens), 200);
    assert_eq!(service.state().renewals.len(), before + 1);
}

#[test]
fn a_renewal_outlives_its_call_and_the_end_of_the_server() {
    let service = Service::new(OAUTH);
    let server = service.desk.serve();
    let tokens = service.sign_in(&server, "guest");
    service.state().access.clear();
    let delay = service.delay.lock().unwrap();
    let call = server.bearer(&tokens.access).start(&note());
    eventually(|| service.state().renewals.first().cloned());
    drop(call);
    server.logged("cancelled");
    server.signal(Signal::TERM);
    server.logged("stopping");
    drop(delay);
    server.exited();
    assert_eq!(service.desk.serve().bearer(&tokens.access).data(&note())["by"], "guest");
    assert_eq!(service.state().renewals.len(), 1);
}

#[test]
fn a_credential_that_the_backend_revokes_ends_the_sign_in_on_that_request() {
    for method in [OAUTH, TOKEN] {
        let service = Service::new(method);
        let server = service.desk.serve();
        let sign_in = || match method {
            OAUTH => service.sign_in(&server, "guest"),
            _ => Client::new(&server).sign_in(GUEST_KEY),
        };
        let tokens = sign_in();
        service.fail("/notes", 401);
        server.bearer(&tokens.access).fails(&note(), "unauthenticated");
        assert_eq!(login_of(&server, &tokens), "guest");

        service.state().faults.clear();
        service.state().access.clear();
        service.state().refresh.clear();
        let refusal = server.bearer(&tokens.access).request("tools/call", &note());
        assert_eq!(refusal.status, 401, "{refusal:?}");
        assert_has(&refusal.headers["www-authenticate"], &["invalid_token", "resource_metadata"]);
        assert_eq!(service.people(), json!([]));

        service.state().access.insert(GUEST_KEY.into(), "guest".into());
        assert_eq!(call_status(&server, &sign_in()), 200);
        assert_eq!(status_of(&server, &tokens), 401);
    }
}

#[test]
fn each_pasted_key_serves_only_the_clients_that_it_was_pasted_for() {
    let service = Service::new(TOKEN);
    edit(&service.desk, "state.url", "backend.cookies = true\nstate.url");
    let (server, other_key) = (service.desk.serve(), "another-key-of-guest-42");
    service.state().access.insert(other_key.into(), "guest".into());
    let [leaked, own] = [GUEST_KEY, other_key].map(|key| Client::new(&server).sign_in(key));
    let mut with_session = Reply::json("{}");
    with_session.headers.push(("set-cookie", "sid=session-of-the-other-key".into()));
    service.state().faults.insert("/notes", with_session);
    server.bearer(&own.access).data(&note());
    service.state().faults.clear();
    let has_session = |tokens: &Tokens| {
        server.bearer(&tokens.access).data(&note());
        service.desk.backend.take().pop().unwrap().headers.contains_key("cookie")
    };
    assert_eq!([&leaked, &own].map(has_session), [false, true]);

    service.state().access.remove(GUEST_KEY);
    assert_eq!([&leaked, &own].map(|tokens| call_status(&server, tokens)), [401, 200]);
}

#[test]
fn a_refused_refresh_token_ends_the_sign_in_and_a_refused_client_does_not() {
    let service = Service::new(OAUTH);
    let server = service.desk.serve();
    for (status, error, outcome) in [
        (200, "invalid_refresh_token", 401),
        (400, "invalid_request", 401),
        (401, "invalid_client", 200),
    ] {
        service.state().faults.clear();
        let tokens = service.sign_in(&server, "guest");
        service.state().access.clear();
        let refusal = Reply::new(status, "application/json", json!({"error": error}));
        service.state().faults.insert("/token", refusal);
        assert_eq!([call_status(&server, &tokens), status_of(&server, &tokens)], [outcome; 2]);
    }
}
