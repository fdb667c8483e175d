//! Finding out whose a credential is.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_backend::oauth::Client;
use mcpgen_catalog::Operation;
use mcpgen_config::{Config, ConfigError, SignIn, Text};
use mcpgen_core::kept_credential::KeptCredential;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::text::{abridge, printable};
use mcpgen_runtime::internal::{IdentityCheck, with_kept_credential};
use mcpgen_runtime::{Caller, ErrorCode, Server};
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

use super::People;
use super::facts::{CLAIMS, Facts};
use super::provider::Provider;
use super::rules::Rules;
use super::vault::Contents;
use crate::auth::authority::PERSON_PREFIX;
use crate::auth::random_token;

const TIME: Duration = Duration::from_secs(10);

/// The reply is kept, and opened on every request.
const MAX_REPLY_BYTES: usize = 256 << 10;

const MAX_NAME_CHARS: usize = 100;

/// What backends call the current user, in lower case and best first.
const OBVIOUS: [&str; 14] = [
    "me",
    "users/me",
    "user/me",
    "users/@me",
    "auth/me",
    "whoami",
    "myself",
    "users/self",
    "users/current",
    "user/current",
    "current_user",
    "currentuser",
    "viewer",
    "user",
];

pub(super) struct Check {
    operation: Option<IdentityCheck>,
    pub reads_claims: bool,
    id: Option<String>,
    name: Option<String>,
    /// What [`Facts::asked`] is for facts that were found under these settings.
    pub asked: String,
    /// Whom the backend takes the holder of a made-up credential for.
    anybody: OnceCell<Option<String>>,
}

/// Who holds a credential.
pub(super) struct Holder {
    pub id: String,
    pub name: String,
    pub facts: Facts,
}

/// Why a credential has no holder. The text is for the operator.
pub(super) enum Unknown {
    Refused(String),
    /// Some backends answer a wrong key so, and so does a proxy while the backend is being replaced.
    Unclear(String),
    /// It cannot be told now.
    Unwell(String),
}

impl Check {
    pub(super) fn new(
        section: &SignIn,
        config: &Config,
        server: &Server,
        rules: &Rules,
        provider: Option<&mut Provider>,
    ) -> Result<Self, ConfigError> {
        let (id, name) = (path(&section.id, config)?, path(&section.name, config)?);
        let operation = match &section.check {
            Some(text) => {
                let found = named(&config.text(text)?, server);
                Some(found.map_err(|why| config.error_at(text, why))?)
            }
            None => OBVIOUS.iter().find_map(|name| {
                let found = IdentityCheck::among(server, |operation, _| is_called(operation, name));
                found.into_iter().flatten().next()
            }),
        };
        let names_claims = [&id, &name].into_iter().flatten().any(|it| it.starts_with(CLAIMS));
        let reads_claims = operation.is_none() || names_claims || rules.read_claims();
        if reads_claims && !provider.is_some_and(|provider| provider.want_claims(section)) {
            return Err(config.error(match operation {
                None => {
                    "[auth.sign_in] cannot tell who a person is; set `check` to the operation that \
                     returns the current user, or with OAuth give an `issuer` and the scope \
                     `openid`, or a `userinfo_url`"
                }
                Some(_) => {
                    "[auth.sign_in] reads `claims.`, and gets none; they need `method = \"oauth\"` \
                     with an `issuer` and the scope `openid`, or with a `userinfo_url`"
                }
            }));
        }
        let operation_name = operation.as_ref().map(IdentityCheck::name);
        if section.check.is_none() {
            let by = operation_name.map_or("the provider's claims".into(), |it| format!("`{it}`"));
            tracing::info!(
                "people are named by {by}; set `check` in [auth.sign_in] to change that"
            );
        }
        let asked = format!("{} {reads_claims}", operation_name.unwrap_or_default());
        Ok(Self { operation, reads_claims, id, name, asked, anybody: OnceCell::new() })
    }
}

fn path(text: &Option<Text>, config: &Config) -> Result<Option<String>, ConfigError> {
    let read = |text| match config.text(text)? {
        path if path.split('.').all(|key| !key.is_empty()) => Ok(path),
        _ => Err(config.error_at(text, "expected a field of the reply, such as `id` or `user.id`")),
    };
    text.as_ref().map(read).transpose()
}

fn named(name: &str, server: &Server) -> Result<IdentityCheck, String> {
    let found = IdentityCheck::among(server, |it, served_as| it.name == name || served_as == name);
    let absent = "is no operation of this server's backend; name one as `list` shows it, and do \
                  not leave it out of the pull";
    let found = found.into_iter().next().unwrap_or(Err(absent));
    found.map_err(|why| format!("the check `{}` {why}", printable(name)))
}

/// Whether a route is this name after a prefix such as `/api/v1`, or a function has this name.
fn is_called(operation: &Operation, name: &str) -> bool {
    let path = operation.binding.route().1.to_ascii_lowercase();
    if operation.binding.http().is_none() {
        return name != "user" && path.rsplit([':', '.', '/']).next() == Some(name);
    }
    let is_prefix = |part: &&str| {
        let version = part.strip_prefix('v').unwrap_or(part);
        matches!(*part, "api" | "rest") || version.starts_with(|c: char| c.is_ascii_digit())
    };
    path.split('/').filter(|part| !part.is_empty()).skip_while(is_prefix).eq(name.split('/'))
}

impl People {
    /// Asks the backend, the provider or both. The ID token's claims are in `contents` already.
    pub(super) async fn holder_of(&self, contents: &Contents) -> Result<Holder, Unknown> {
        let (check, token) = (&self.check, &contents.token);
        let mut facts = Facts {
            asked: check.asked.clone(),
            id_token: contents.facts.id_token.clone(),
            ..Facts::default()
        };
        if let Some(operation) = &check.operation {
            facts.reply = Some(self.reply_of(operation, token).await?);
        }
        if let Some(provider) = self.provider.as_ref().filter(|_| check.reads_claims) {
            let client = provider.client().await.map_err(|it| Unknown::Unwell(it.to_string()))?;
            facts.userinfo = userinfo(client, token, &contents.facts).await?;
        }
        let documents = facts.documents();
        let secrets = Secrets::default();
        secrets.add(token);
        let id = documents.id(check.id.as_deref()).filter(|id| secrets.redact_text(id) == *id);
        let id = id.ok_or_else(|| {
            let why = "The answer names nobody. If it should, set `id` in [auth.sign_in].";
            Unknown::Refused(why.to_owned())
        })?;
        let name = documents.name(check.name.as_deref()).unwrap_or_else(|| id.clone());
        let name = abridge(&secrets.redact_text(&name), MAX_NAME_CHARS).into_owned();
        Ok(Holder { id: format!("{PERSON_PREFIX}{id}"), name, facts })
    }

    /// Fails if a made-up credential gets this id too. The backend then goes by something that
    /// all calls have, which no rule on secrets can know: a path, a header, a certificate.
    pub(super) async fn rule_out_anybody(&self, id: &str) -> Result<(), String> {
        let Some(operation) = &self.check.operation else { return Ok(()) };
        let name = operation.name();
        let ask = async || {
            let made_up = random_token("mcpgen_made_up_").map_err(|cause| cause.to_string())?;
            let reply = match operation.run(self.on_trial(&made_up), TIME).await {
                Ok(reply) => reply.as_json().map(str::to_owned),
                Err(error) if is_passing(error.code()) => {
                    return Err(format!("The check `{name}` could not be tried with a wrong key."));
                }
                Err(_) => None,
            };
            let documents = Facts { reply, ..Facts::default() }.documents();
            Ok(documents.id(self.check.id.as_deref()).map(|id| format!("{PERSON_PREFIX}{id}")))
        };
        match self.check.anybody.get_or_try_init(ask).await? {
            Some(anybody) if anybody == id => Err(format!(
                "The check `{name}` names {id} for a made-up key too, so anybody could enter as \
                 them. Take your own credential out of `base_url`, `headers` and `cert_file` in \
                 [backend], or name a `check` that needs the person's."
            )),
            _ => Ok(()),
        }
    }

    fn on_trial(&self, token: &str) -> Caller {
        let kept = KeptCredential::new(None, Arc::clone(&self.shared_headers));
        with_kept_credential(Caller::new("sign-in"), token.to_owned(), kept)
    }

    async fn reply_of(&self, operation: &IdentityCheck, token: &str) -> Result<String, Unknown> {
        let name = operation.name();
        // The backend's words are left out, since no mask has been over them.
        let reply = operation.run(self.on_trial(token), TIME).await.map_err(|error| {
            let said = error.status().map_or(error.code().as_str().into(), |it| it.to_string());
            let why = format!("The check `{name}` failed with {said}.");
            match error.code() {
                ErrorCode::Unauthenticated | ErrorCode::Denied => Unknown::Refused(why),
                code if is_passing(code) => Unknown::Unwell(why),
                _ if error.status().is_some_and(|status| status >= 500) => Unknown::Unwell(why),
                _ => Unknown::Unclear(why),
            }
        })?;
        match reply.as_json() {
            Some(json) if json.len() <= MAX_REPLY_BYTES => Ok(json.to_owned()),
            _ => Err(Unknown::Unclear(format!(
                "The check `{name}` answered with no JSON, or over {} KiB of it.",
                MAX_REPLY_BYTES >> 10
            ))),
        }
    }
}

fn is_passing(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::Unavailable | ErrorCode::Timeout | ErrorCode::RateLimited)
}

async fn userinfo(
    client: &Client,
    token: &str,
    Facts { id_token, userinfo: earlier, .. }: &Facts,
) -> Result<Map<String, Value>, Unknown> {
    let Some(url) = &client.provider.userinfo_url else { return Ok(Map::new()) };
    let answer = client.connection().get_as(url, token).await;
    let answer = answer.map_err(|error| Unknown::Unwell(error.to_string()))?;
    let why = format!("The provider's userinfo answered {}.", answer.status);
    match (answer.status, answer.json) {
        (200, Value::Object(claims))
            if id_token.is_empty() || claims.get("sub") == id_token.get("sub") =>
        {
            Ok(claims)
        }
        (200, Value::Object(_)) => {
            Err(Unknown::Refused("The userinfo is about somebody else.".to_owned()))
        }
        // A token for another API, as `resource` asks for, has never opened this address.
        (400 | 401 | 403, _) if earlier.is_empty() && !id_token.is_empty() => Ok(Map::new()),
        (401 | 403, _) => Err(Unknown::Refused(why)),
        _ => Err(Unknown::Unwell(why)),
    }
}
