//! A server that signs people in, and a scripted browser and client.
//!
//! Its public address is never looked up: requests for it go to the test's own server, without
//! the prefix, as they would through a proxy.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use url::{Url, form_urlencoded};

pub(super) use crate::deployed::support::*;
use crate::support::Deployment;

pub(super) const ISSUER: &str = "https://mcp.example.com/team";
pub(super) const RESOURCE: &str = "https://mcp.example.com/team/mcp";
pub(super) const REDIRECT: &str = "http://127.0.0.1:4711/done";
pub(super) const VERIFIER: &str = "a-verifier-that-has-more-than-forty-three-characters";

/// The keys of a person who may write, and of one who may only read.
pub(super) const ADMIN_KEY: &str = "key-of-admin-0123456789";
pub(super) const GUEST_KEY: &str = "key-of-guest-0123456789";

pub(super) const RULES: &str = "check = 'get_me'\nid = 'id'\nname = 'login'\n\
    allow = [{ roles = ['read'] }, { when = { login = 'admin' }, roles = ['write'] }]";

const FORM: &str = "application/x-www-form-urlencoded";

/// A backend with `get_me` and `add_note`, whose keys are `key-of-LOGIN-...`.
pub(super) fn team(settings: &str) -> Desk {
    team_with(Backend::start(holder), &format!("method = 'token'\n{RULES}\n{settings}"))
}

/// The same with a provider, which signs `admin` in with whatever code comes.
pub(super) fn team_with_provider() -> Desk {
    let backend = Backend::start(|request| match request.target.as_str() {
        "/token" => Reply::json(json!({"access_token": ADMIN_KEY, "token_type": "bearer"})),
        _ => holder(request),
    });
    let url = &backend.url;
    let provider = format!("authorization_url = '{url}/login'\ntoken_url = '{url}/token'");
    team_with(backend, &format!("method = 'oauth'\nclient_id = 'ours'\n{provider}\n{RULES}"))
}

/// `sign_in` is the body of `[auth.sign_in]`, and may go on with other tables.
pub(super) fn team_with(backend: Backend, sign_in: &str) -> Desk {
    let operation = |id| json!({"operationId": id, "responses": {"200": {"description": "Done."}}});
    let paths =
        json!({"/me": {"get": operation("getMe")}, "/notes": {"post": operation("addNote")}});
    let settings = format!(
        "state.url = 'sqlite://state.db'\npolicy.allow_writes = true\n\
         server.secret_key = '{}'\nhttp.public_url = '{RESOURCE}'\n[auth.sign_in]\n{sign_in}\n",
        "0123456789abcdef".repeat(4)
    );
    Desk { deployment: Deployment::of_paths(paths, &backend, &settings), backend }
}

pub(super) fn holder(request: &Request) -> Reply {
    let key = request.headers.get("authorization").and_then(|it| it.strip_prefix("Bearer key-of-"));
    match key.and_then(|key| key.split('-').next()) {
        Some(login) => Reply::json(json!({"id": login, "login": login})),
        None => Reply::new(401, "application/json", "{}"),
    }
}

/// Replaces a text in the settings, for the servers that start after this.
pub(super) fn edit(desk: &Desk, old: &str, new: &str) {
    let path = desk.deployment.0.path().join("mcpgen.toml");
    let settings = std::fs::read_to_string(&path).unwrap();
    assert_has(&settings, &[old]);
    std::fs::write(path, settings.replace(old, new)).unwrap();
}

pub(super) fn encode(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// `usual`, with `changes` in place of those of their names. An empty value counts as absent.
fn changed(usual: &[(&str, &str)], changes: &[(&str, &str)]) -> String {
    let all: BTreeMap<_, _> = usual.iter().chain(changes).copied().collect();
    encode(&Vec::from_iter(all))
}

/// The parameters of the address that a response redirects to.
#[track_caller]
pub(super) fn sent_on(response: &Response) -> BTreeMap<String, String> {
    assert_eq!(response.status, 303, "{response:?}");
    Url::parse(&response.headers["location"]).unwrap().query_pairs().into_owned().collect()
}

#[track_caller]
pub(super) fn assert_refused(response: &Response, status: u16, error: &str) {
    assert_eq!(
        (response.status, &response.json()["error"]),
        (status, &json!(error)),
        "{response:?}"
    );
}

/// A page that says why, and sends the browser nowhere.
#[track_caller]
pub(super) fn assert_stopped(response: &Response, status: u16, reason: &str) {
    assert_eq!((response.status, response.headers.get("location")), (status, None), "{response:?}");
    assert_has(&response.body, &[reason]);
}

/// It keeps cookies, and follows no redirect.
#[derive(Clone)]
pub(super) struct Browser {
    address: String,
    cookies: Arc<Mutex<BTreeMap<String, String>>>,
    headers: Vec<(&'static str, String)>,
}

impl Browser {
    pub(super) fn new(server: &Server) -> Self {
        Self::at(&server.address)
    }

    pub(super) fn at(address: &str) -> Self {
        Self { address: address.to_owned(), cookies: Arc::default(), headers: Vec::new() }
    }

    /// The same browser, whose requests reach another replica.
    pub(super) fn through(&self, server: &Server) -> Self {
        self.through_address(&server.address)
    }

    pub(super) fn through_address(&self, address: &str) -> Self {
        Self { address: address.to_owned(), ..self.clone() }
    }

    pub(super) fn header(&self, name: &'static str, value: &str) -> Self {
        Self { headers: [&self.headers[..], &[(name, value.to_owned())]].concat(), ..self.clone() }
    }

    pub(super) fn cookie_values(&self) -> Vec<String> {
        self.cookies.lock().unwrap().values().cloned().collect()
    }

    pub(super) fn get(&self, address: &str) -> Response {
        self.send("GET", address, "")
    }

    /// Posts a page's form, with its hidden fields and these.
    pub(super) fn submit(&self, page: &Response, fields: &[(&str, &str)]) -> Response {
        let hidden = page.body.split(r#"<input type="hidden" name=""#).skip(1);
        let hidden: Vec<_> = (hidden.map(|rest| rest.split('"').collect::<Vec<_>>()))
            .map(|parts| (parts[0], parts[2].replace("&#38;", "&")))
            .collect();
        let hidden: Vec<_> = hidden.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let action = between(&page.body, r#"action=""#, "\"");
        self.send("POST", &format!("/oauth/{action}"), &changed(&hidden, fields))
    }

    /// Opens the consent page and allows the client. With a provider, the key is not looked at.
    pub(super) fn allow(&self, address: &str, key: &str) -> Response {
        self.submit(&self.get(address), &[("decision", "allow"), ("key", key)])
    }

    /// Comes back from the provider to which `sent` led.
    pub(super) fn come_back(&self, sent: &Response, outcome: (&str, &str)) -> Response {
        let asked = sent_on(sent);
        let query = encode(&[outcome, ("state", &asked["state"])]);
        self.get(&format!("{}?{query}", asked["redirect_uri"]))
    }

    pub(super) fn send(&self, method: &str, address: &str, body: &str) -> Response {
        let mut cookies = self.cookies.lock().unwrap();
        let jar: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let usual = Caller::at(&self.address).header("content-type", FORM);
        let usual = usual.header("cookie", &jar.join("; "));
        let caller = self.headers.iter().fold(usual, |it, (name, value)| it.header(name, value));
        let path = address.strip_prefix(ISSUER).unwrap_or(address);
        assert!(path.starts_with('/'), "{address} is not the server's");
        let response = caller.send(&format!("{method} {path}"), body);
        if let Some(cookie) = response.headers.get("set-cookie") {
            let (name, value) = cookie.split(';').next().unwrap().split_once('=').unwrap();
            cookies.insert(name.to_owned(), value.to_owned());
        }
        response
    }
}

#[track_caller]
pub(super) fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split(end).next()).expect(text)
}

#[derive(Clone)]
pub(super) struct Client {
    pub id: String,
    /// Where its own requests go.
    pub address: String,
}

#[derive(Debug, PartialEq)]
pub(super) struct Tokens {
    pub access: String,
    pub refresh: String,
    pub scope: String,
}

impl Tokens {
    #[track_caller]
    pub(super) fn of(response: &Response) -> Self {
        assert_eq!(response.status, 200, "{response:?}");
        let text = |name| response.json()[name].as_str().unwrap().to_owned();
        Self { access: text("access_token"), refresh: text("refresh_token"), scope: text("scope") }
    }
}

/// A registration for [`REDIRECT`] on any port, unless `metadata` has other members.
pub(super) fn register(caller: &Caller<'_>, metadata: Value) -> Response {
    let mut all = json!({"client_name": "Editor", "redirect_uris": ["http://127.0.0.1/done"]});
    all.as_object_mut().unwrap().extend(metadata.as_object().unwrap().clone());
    caller.send("POST /oauth/register", &all.to_string())
}

impl Client {
    pub(super) fn new(server: &Server) -> Self {
        Self::registered(&server.address, json!({}))
    }

    #[track_caller]
    pub(super) fn registered(address: &str, metadata: Value) -> Self {
        let response = register(&Caller::at(address), metadata);
        assert_eq!(response.status, 201, "{response:?}");
        let id = response.json()["client_id"].as_str().unwrap().to_owned();
        Self { id, address: address.to_owned() }
    }

    pub(super) fn with_id(server: &Server, id: &str) -> Self {
        Self { id: id.to_owned(), address: server.address.clone() }
    }

    /// The same client, whose requests reach another replica.
    pub(super) fn through(&self, server: &Server) -> Self {
        Self::with_id(server, &self.id)
    }

    /// Where it sends the browser.
    pub(super) fn authorization(&self, changes: &[(&str, &str)]) -> String {
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, VERIFIER.as_bytes()));
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("resource", RESOURCE),
            ("state", "a state & more"),
        ];
        format!("{ISSUER}/oauth/authorize?{}", changed(&usual, changes))
    }

    /// The code that a person's consent gives, in a new browser.
    #[track_caller]
    pub(super) fn code(&self, key: &str, changes: &[(&str, &str)]) -> String {
        let back = Browser::at(&self.address).allow(&self.authorization(changes), key);
        sent_on(&back)["code"].clone()
    }

    /// The whole flow with a pasted key.
    #[track_caller]
    pub(super) fn sign_in(&self, key: &str) -> Tokens {
        Tokens::of(&self.redeem(&self.code(key, &[]), &[]))
    }

    pub(super) fn redeem(&self, code: &str, changes: &[(&str, &str)]) -> Response {
        let usual = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
            ("resource", RESOURCE),
        ];
        self.post("token", &[&usual, changes].concat())
    }

    pub(super) fn refresh(&self, token: &str, changes: &[(&str, &str)]) -> Response {
        let usual = [("grant_type", "refresh_token"), ("refresh_token", token)];
        self.post("token", &[&usual, changes].concat())
    }

    pub(super) fn post(&self, endpoint: &str, fields: &[(&str, &str)]) -> Response {
        let caller = Caller::at(&self.address).header("content-type", FORM);
        caller
            .send(&format!("POST /oauth/{endpoint}"), &changed(&[("client_id", &self.id)], fields))
    }
}

/// Who the backend says that a token's calls come from.
#[track_caller]
pub(super) fn login_of(server: &Server, tokens: &Tokens) -> Value {
    server.bearer(&tokens.access).data(&tool("get_me", json!({})))["login"].take()
}

/// The status with which the endpoint answers a token.
pub(super) fn status_of(server: &Server, tokens: &Tokens) -> u16 {
    server.bearer(&tokens.access).list().status
}
