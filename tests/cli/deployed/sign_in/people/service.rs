//! A backend that is its own OAuth provider, and as strict as real ones are.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::UNIX_EPOCH;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::digest::{SHA256, digest};

pub(super) use crate::deployed::sign_in::support::*;

pub(super) const OAUTH: &str = "method = 'oauth'\nissuer = 'URL'\nclient_id = 'ours'";
pub(super) const TOKEN: &str = "method = 'token'";

pub(super) struct Service {
    pub desk: Desk,
    state: Arc<Mutex<State>>,
    /// While a test holds it, the token endpoint does its work and does not answer.
    pub delay: Arc<Mutex<()>>,
}

#[derive(Default)]
pub(super) struct State {
    /// The JSON that `/me` has for each login.
    pub users: BTreeMap<String, String>,
    /// The tokens and keys that work, and whose they are.
    pub access: BTreeMap<String, String>,
    pub refresh: BTreeMap<String, String>,
    /// The `expires_in` of new tokens.
    pub life: Option<f64>,
    /// Claims of ID tokens, in place of the right ones.
    pub claims: Value,
    /// What some paths answer in place of the usual.
    pub faults: BTreeMap<&'static str, Reply>,
    /// Every refresh token that came.
    pub renewals: Vec<String>,
    issued: usize,
    challenge: String,
}

impl Service {
    /// `sign_in` is the body of `[auth.sign_in]`, in which `URL` is the service's.
    pub(super) fn new(sign_in: &str) -> Self {
        let (state, delay) = (Arc::<Mutex<State>>::default(), Arc::<Mutex<()>>::default());
        let (shared, held) = (state.clone(), delay.clone());
        let backend = Backend::start(move |request| {
            let reply = shared.lock().unwrap().answer(request);
            drop((request.target == "/token").then(|| held.lock()));
            reply
        });
        let sign_in = sign_in.replace("URL", &backend.url);
        let service = Self { desk: team_with(backend, &sign_in), state, delay };
        service.set_user("admin", json!({"id": 1, "login": "admin", "is_admin": true}));
        service.set_user("guest", json!({"id": 2, "login": "guest", "is_admin": false}));
        let keys = [(ADMIN_KEY, "admin"), (GUEST_KEY, "guest")];
        service.state().access.extend(keys.map(|(key, login)| (key.into(), login.into())));
        service
    }

    /// Its description then has no obvious way to ask for the current user.
    pub(super) fn without_obvious_check(self) -> Self {
        let path = self.desk.deployment.0.path().join("api.json");
        let description = std::fs::read_to_string(&path).unwrap();
        std::fs::write(path, description.replace("/me", "/profile")).unwrap();
        self
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn set_user(&self, login: &str, user: impl ToString) {
        self.state().users.insert(login.into(), user.to_string());
    }

    pub(super) fn fail(&self, path: &'static str, status: u16) {
        self.state().faults.insert(path, failure(status, "server_error"));
    }

    /// Sends a browser to the provider, and gives what it is shown on coming back with `iss`.
    pub(super) fn visit(&self, client: &Client, login: &str, iss: &str) -> Response {
        let browser = Browser::at(&client.address);
        let asked = sent_on(&browser.allow(&client.authorization(&[]), ""));
        self.state().challenge = asked["code_challenge"].clone();
        let query = encode(&[("code", login), ("state", &asked["state"]), ("iss", iss)]);
        browser.get(&format!("{}?{query}", asked["redirect_uri"]))
    }

    /// The whole flow through the provider, with a new client.
    #[track_caller]
    pub(super) fn sign_in(&self, server: &Server, login: &str) -> Tokens {
        let client = Client::new(server);
        let back = self.visit(&client, login, &self.desk.backend.url);
        Tokens::of(&client.redeem(&sent_on(&back)["code"], &[]))
    }

    pub(super) fn people(&self) -> Value {
        json_lines(&self.desk.run(&["people", "list", "--json"]))
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let url = format!("http://{}", request.headers["host"]);
        let path = request.target.split('?').next().unwrap();
        let form: BTreeMap<String, String> =
            url::form_urlencoded::parse(request.body.as_bytes()).into_owned().collect();
        let sent = request.headers.get("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let login = sent.and_then(|token| self.access.get(token)).cloned();
        if let Some(fault) = self.faults.get(path) {
            return fault.clone();
        }
        match (path, login) {
            ("/.well-known/oauth-authorization-server", _) => Reply::json(json!({
                "issuer": url,
                "authorization_endpoint": format!("{url}/authorize"),
                "token_endpoint": format!("{url}/token"),
                "revocation_endpoint": format!("{url}/revoke"),
                "authorization_response_iss_parameter_supported": true,
            })),
            ("/token", _) => self.grant(&form, &url),
            ("/revoke", _) => {
                self.access.remove(&form["token"]);
                self.refresh.remove(&form["token"]);
                Reply::json("{}")
            }
            (_, None) => failure(401, "invalid_token"),
            ("/notes", Some(login)) => Reply::json(json!({"by": login, "echo": sent})),
            (_, Some(login)) => Reply::json(&self.users[&login]),
        }
    }

    /// A code is a login. Each grant ends the person's earlier refresh token, as Gitea's does.
    fn grant(&mut self, form: &BTreeMap<String, String>, url: &str) -> Reply {
        let login = match form.get("refresh_token") {
            Some(token) => {
                self.renewals.push(token.clone());
                self.refresh.get(token).cloned()
            }
            None => {
                let proof = BASE64.encode(digest(&SHA256, form["code_verifier"].as_bytes()));
                (proof == self.challenge).then(|| form["code"].clone())
            }
        };
        let Some(login) = login else { return failure(400, "invalid_grant") };
        self.issued += 1;
        let [access, refresh] =
            ["access", "refresh"].map(|it| format!("provider-{it}-{}", self.issued));
        self.refresh.retain(|_, holder| *holder != login);
        self.refresh.insert(refresh.clone(), login.clone());
        self.access.insert(access.clone(), login.clone());
        let exp = UNIX_EPOCH.elapsed().unwrap().as_secs() + 600;
        let mut claims =
            json!({"iss": url, "aud": "ours", "exp": exp, "sub": format!("sub-{login}")});
        claims
            .as_object_mut()
            .unwrap()
            .extend(self.claims.as_object().cloned().unwrap_or_default());
        let parts = [json!({"alg": "RS256"}), claims].map(|it| BASE64.encode(it.to_string()));
        Reply::json(json!({
            "access_token": access, "refresh_token": refresh, "expires_in": self.life,
            "id_token": format!("{}.c2lnbmVk", parts.join(".")),
        }))
    }
}

fn failure(status: u16, code: &str) -> Reply {
    Reply::new(status, "application/json", json!({"error": code}))
}

pub(super) fn note() -> Value {
    tool("add_note", json!({}))
}

/// The status with which the endpoint answers a call that reaches the backend.
pub(super) fn call_status(server: &Server, tokens: &Tokens) -> u16 {
    server.bearer(&tokens.access).request("tools/call", &note()).status
}

/// What the browser is shown after pasting a key.
pub(super) fn paste(server: &Server, key: &str) -> Response {
    Browser::new(server).allow(&Client::new(server).authorization(&[]), key)
}
