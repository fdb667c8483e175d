//! A caller's JWT, exchanged for a backend credential at a mock token endpoint.

use std::sync::{Arc, Mutex};

use super::oauth::{AUDIENCE, Issuer, Key};
use super::support::*;

const OPERATOR: &str = "backend.token = 'operators-token-1234'\n\
    backend.headers = { X-Api-Key = 'operators-key-12345', X-Gate-Key = 'gateways-key-123456' }";

#[derive(Default)]
struct State {
    issued: usize,
    /// The backend refuses the tokens up to this one.
    expired: usize,
    /// What the token endpoint answers in place of a token.
    fault: Option<Reply>,
}

struct Site {
    desk: Desk,
    endpoint: Backend,
    state: Arc<Mutex<State>>,
    issuer: Issuer,
    key: Key,
}

impl Site {
    fn new(settings: &str) -> Self {
        let (key, state) = (Key::es256(), Arc::<Mutex<State>>::default());
        let issuer = Issuer::publishing(json!([key.jwk]));
        let shared = state.clone();
        let endpoint = Backend::start(move |_| {
            let mut state = shared.lock().unwrap();
            state.fault.clone().unwrap_or_else(|| {
                state.issued += 1;
                Reply::json(json!({"access_token": format!("exchanged-token-{}", state.issued)}))
            })
        });
        let settings = format!(
            "{OPERATOR}\n[auth.oauth]\nissuer = '{}'\naudience = '{AUDIENCE}'\n\
             [auth.oauth.exchange]\ntoken_url = '{}/token'\nclient_id = 'mcp'\n{settings}",
            issuer.site.url, endpoint.url
        );
        let shared = state.clone();
        let desk = Desk::with_backend(&settings, move |request| {
            let sent = &request.headers["authorization"];
            match sent.rsplit('-').next().unwrap().parse::<usize>().unwrap() {
                number if number <= shared.lock().unwrap().expired => failure(401, "expired"),
                _ => Reply::json(json!({"echo": sent})),
            }
        });
        Self { desk, endpoint, state, issuer, key }
    }

    fn jwt(&self, subject: &str) -> String {
        self.key.token(&self.issuer.claims(json!({"sub": subject})))
    }

    fn sent(&self) -> Vec<String> {
        self.desk.backend.take().iter().map(|it| it.headers["authorization"].clone()).collect()
    }
}

fn failure(status: u16, code: &str) -> Reply {
    Reply::new(status, "application/json", json!({"error": code}))
}

#[test]
fn each_callers_token_is_exchanged_once_and_travels_without_the_operators() {
    let site = Site::new(
        "client_secret = 'exchange-secret-12'\naudience = 'desk'\nresource = 'urn:desk'\n\
         scopes = ['tickets']\nshared_headers = ['x-gate-key']",
    );
    let (server, jwt) = (site.desk.serve(), site.jwt("u1"));
    let caller = server.bearer(&jwt);
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| assert_lacks(&caller.data(&read()).to_string(), &["exchanged-token"]));
        }
    });
    let [asked] = &site.endpoint.take()[..] else { panic!("expected one exchange") };
    let subject = format!("subject_token={jwt}");
    let targets = ["audience=desk", "resource=urn%3Adesk", "scope=tickets"];
    assert_has(&asked.body, &[&["token-exchange", &subject], &targets[..]].concat());
    assert_has(&asked.headers["authorization"], &["Basic "]);
    let requests = format!("{:?}", site.desk.backend.take());
    assert_has(&requests, &["Bearer exchanged-token-1", "gateways-key"]);
    assert_lacks(&requests, &["operators-", &jwt]);

    server.bearer(&site.jwt("u2")).data(&read());
    assert_eq!(site.sent(), ["Bearer exchanged-token-2"]);
}

#[test]
fn an_exchanged_token_is_replaced_after_a_401() {
    let site = Site::new("");
    let (server, jwt) = (site.desk.serve(), site.jwt("u1"));
    site.state.lock().unwrap().expired = 1;
    assert_lacks(&server.bearer(&jwt).data(&read()).to_string(), &["exchanged-token"]);
    assert_eq!(site.sent(), ["Bearer exchanged-token-1", "Bearer exchanged-token-2"]);

    *site.state.lock().unwrap() =
        State { issued: 2, expired: 2, fault: Some(failure(400, "invalid_grant")) };
    assert_eq!(server.bearer(&jwt).request("tools/call", &read()).status, 401);
    assert_eq!(site.sent(), ["Bearer exchanged-token-2"]);
}

#[test]
fn a_failed_exchange_never_falls_back_to_the_operators_credential() {
    let site = Site::new("[auth.oauth.backend_tokens]\nlisted = 'listed-token-123456'");
    let server = site.desk.serve();
    for (fault, status) in [
        (Some(failure(400, "invalid_request")), 401),
        (Some(failure(400, "unauthorized_client")), 503),
        (Some(failure(502, "down")), 503),
        (None, 503),
    ] {
        let jwt = site.jwt("u1");
        let handed_back = Reply::json(json!({"access_token": jwt}));
        site.state.lock().unwrap().fault = fault.or(Some(handed_back));
        assert_eq!(server.bearer(&jwt).request("tools/call", &read()).status, status);
    }
    assert_eq!(site.sent(), [""; 0]);
    server.bearer(&site.jwt("listed")).data(&read());
    assert_eq!(site.sent(), ["Bearer listed-token-123456"]);
}
