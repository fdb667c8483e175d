//! A strict provider, with the API and the MCP server that take its tokens.
//!
//! It replaces every refresh token, and ends the whole grant when an old one comes again.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use crate::support::{Backend, Reply, Request};

pub(super) type Form = BTreeMap<String, String>;

pub(super) struct Provider {
    server: Backend,
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// The forms that came to `/token`.
    pub asked: Vec<Form>,
    pub revoked: Vec<String>,
    pub registered: Vec<Value>,
    /// The query of the last browser, or the form that began a device flow.
    pub authorization: Form,
    pub access_token: Option<String>,
    pub refresh_token: Option<String>,
    /// Each is the answer to one token request, before any is answered as it should be.
    pub refusals: Vec<(u16, &'static str)>,
    /// In seconds. It is an hour unless it is set.
    pub life: Option<f64>,
    /// Members that replace those of the two documents for discovery.
    pub overrides: Vec<(&'static str, Value)>,
    /// Whether the description is only for those who have a token.
    pub is_private: bool,
    /// How long its answer takes after it has issued a token.
    pub token_delay: Duration,
    issued: usize,
}

impl Provider {
    pub(super) fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Backend::start(move |request| {
            let (reply, delay) = {
                let mut state = shared.lock().unwrap();
                (state.answer(request), state.token_delay)
            };
            std::thread::sleep(if request.target == "/token" { delay } else { Duration::ZERO });
            reply
        });
        Self { url: server.url.clone(), server, state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn take(&self) -> Vec<Request> {
        self.server.take()
    }

    /// The `grant_type` of each token request since the last look.
    pub(super) fn grants(&self) -> Vec<String> {
        self.state().asked.drain(..).map(|form| form["grant_type"].clone()).collect()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let url = format!("http://{}", request.headers["host"]);
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let given = request.headers.get("authorization").cloned().unwrap_or_default();
        let is_known = self.access_token.iter().any(|token| given == format!("Bearer {token}"));
        match path {
            "/.well-known/openid-configuration" => self.document(json!({
                "issuer": url,
                "authorization_endpoint": format!("{url}/authorize"),
                "device_authorization_endpoint": format!("{url}/device"),
                "token_endpoint": format!("{url}/token"),
                "revocation_endpoint": format!("{url}/revoke"),
                "registration_endpoint": format!("{url}/register"),
                "scopes_supported": ["openid", "offline_access"],
                "authorization_response_iss_parameter_supported": true,
            })),
            "/about" | "/.well-known/oauth-protected-resource" => self.document(json!({
                "resource": if path == "/about" { format!("{url}/mcp") } else { url.clone() },
                "authorization_servers": [url],
                "scopes_supported": ["all"],
            })),
            "/authorize" => {
                self.authorization = form(query);
                let (back, state) =
                    (&self.authorization["redirect_uri"], &self.authorization["state"]);
                Reply::new(
                    200,
                    "text/plain",
                    format!("{back}?code=the-code&state={state}&iss={url}"),
                )
            }
            "/device" => {
                self.authorization = form(&request.body);
                Reply::json(json!({
                    "device_code": "the-device-code",
                    "user_code": "WXYZ\u{1b}[2J",
                    "verification_url": format!("{url}/confirm"),
                    "expires_in": "600",
                    "interval": 1,
                }))
            }
            "/register" => {
                self.registered.push(request.body.parse().unwrap());
                Reply::json(json!({"client_id": "registered"}))
            }
            "/token" | "/v1/token" => self.token(form(&request.body)),
            "/revoke" => {
                self.revoked.push(form(&request.body)["token"].clone());
                self.refusals.pop().map_or(Reply::json(""), refusal)
            }
            "/api.json" if is_known || !self.is_private => Reply::json(description(json!({}))),
            "/me" | "/v1/me" if is_known => Reply::json(json!({"token": given})),
            "/mcp" if is_known => mcp(request, &given),
            "/api.json" | "/me" | "/v1/me" | "/mcp" => {
                let challenge = format!(r#"Bearer scope="tools", resource_metadata="{url}/about""#);
                Reply {
                    status: 401,
                    headers: vec![("www-authenticate", challenge)],
                    body: "".into(),
                }
            }
            _ => Reply::new(404, "text/plain", ""),
        }
    }

    fn document(&self, mut document: Value) -> Reply {
        self.overrides.iter().for_each(|(name, value)| document[name] = value.clone());
        Reply::json(document)
    }

    fn token(&mut self, form: Form) -> Reply {
        self.asked.push(form.clone());
        if !self.refusals.is_empty() {
            return refusal(self.refusals.remove(0));
        }
        let is_right = match form["grant_type"].as_str() {
            "authorization_code" => {
                let hash = digest(&SHA256, form["code_verifier"].as_bytes());
                let asked = &self.authorization;
                form["code"] == "the-code"
                    && asked["code_challenge"] == BASE64_URL_SAFE_NO_PAD.encode(hash)
                    && asked["redirect_uri"] == form["redirect_uri"]
            }
            "refresh_token" => self.refresh_token.take().as_ref() == Some(&form["refresh_token"]),
            "password" => form["password"] == "the password",
            "client_credentials" => true,
            _ => form["device_code"] == "the-device-code",
        };
        if !is_right {
            return refusal((400, "invalid_grant"));
        }
        self.issued += 1;
        self.access_token = Some(format!("access-token-number-{}", self.issued));
        self.refresh_token = Some(format!("refresh-token-number-{}", self.issued));
        Reply::json(json!({
            "access_token": self.access_token,
            "refresh_token": self.refresh_token,
            "expires_in": self.life.unwrap_or(3600.0),
        }))
    }
}

/// `get_me` and `put_me`. They need the scheme `oauth`, unless `scheme` is empty.
pub(super) fn description(scheme: Value) -> Value {
    let mut description = json!({"openapi": "3.1.0", "paths": {"/me": {"get": {}, "put": {}}}});
    if scheme != json!({}) {
        description["components"] = json!({"securitySchemes": {"oauth": scheme}});
        description["security"] = json!([{"oauth": ["profile"]}]);
    }
    description
}

fn refusal((status, error): (u16, &str)) -> Reply {
    Reply::new(status, "application/json", json!({"error": error}))
}

/// Its tool quotes the credential.
fn mcp(request: &Request, credential: &str) -> Reply {
    let message = request.body.parse::<Value>().unwrap_or_default();
    let tool = json!({
        "name": "whoami", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true},
    });
    let result = match message["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "web", "version": "2"},
        }),
        Some("notifications/initialized") => return Reply::new(202, "text/plain", ""),
        Some("tools/list") => json!({"tools": [tool], "_meta": {}}),
        Some("tools/call") => json!({"content": [{"type": "text", "text": credential}]}),
        _ => return Reply::new(400, "text/plain", "Bad Request: not initialized"),
    };
    Reply::json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
}

pub(super) fn form(text: &str) -> Form {
    let url = mcpgen_net::web_url(&format!("http://form.invalid/?{text}"), None).unwrap();
    url.query_pairs().into_owned().collect()
}
