//! Who a request comes from, and what they may do.
//!
//! A caller's id starts with the kind of its token (`token:`, `oauth:`, `person:`), so that no
//! holder of one kind can pass for one of another, for `anonymous`, or for `local`.

pub(crate) mod authority;
mod bearer;
mod exchange;
mod jwt;
mod key_ring;
mod oauth;
pub(crate) mod own_credentials;
mod ring_provider;
mod roles;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName};
use mcpgen_config::{Config, ConfigError, Text};
use mcpgen_runtime::internal::{kept_credential, require_own_credential};
use mcpgen_runtime::{Caller, Server};

pub(crate) use self::authority::Authority;
use self::authority::{ACCESS_TOKEN_PREFIX, PERSON_PREFIX};
use self::bearer::Tokens;
#[cfg(feature = "sign-in")]
pub(crate) use self::bearer::random_token;
pub(crate) use self::bearer::{hash_text, is_holders_name, new_token};
use self::oauth::OAuth;
pub(crate) use self::roles::{METRICS_ROLE, Roles};
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::settings::file::passed_over;

static ANONYMOUS: LazyLock<Caller> = LazyLock::new(|| Caller::new("anonymous"));

#[derive(Default)]
pub(crate) struct Auth {
    roles: Roles,
    tokens: Tokens,
    oauth: Option<OAuth>,
    authority: Option<Arc<dyn Authority>>,
    backend_token_header: Option<HeaderName>,
    requires_own_credential: bool,
    /// Where there are no tokens, whether the service around us must name each caller.
    pub refuses_anonymous: bool,
}

/// Why a request has no caller. No text here holds anything that was sent.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Denial {
    NoToken,
    Anonymous,
    BadToken(&'static str),
    NoRole,
    BadRequest(&'static str),
    /// The token may be fine, but the issuer cannot be reached.
    NoKeys,
    /// The token may be fine, but something else that would tell cannot be reached.
    Unavailable(&'static str),
}

impl Auth {
    pub(crate) fn new(
        config: &Config,
        server: &Server,
        authority: Option<Arc<dyn Authority>>,
    ) -> Result<Self, ConfigError> {
        let roles = Roles::new(config)?;
        let oauth = config.auth.oauth.as_ref();
        let header = config.auth.backend_token_header.as_ref();
        let auth = Self {
            tokens: Tokens::new(config, &roles, server)?,
            oauth: oauth.map(|it| OAuth::new(it, config, &roles, server)).transpose()?,
            backend_token_header: header.map(|name| header_name(name, config)).transpose()?,
            requires_own_credential: requires_own_credential(config)?,
            refuses_anonymous: false,
            authority,
            roles,
        };
        if !auth.is_required() && config.auth.has_roles_for_tools() {
            return Err(config.error(
                "[auth.roles] would restrict nobody; \
                 create a token with the `token` command, or set [auth.sign_in] or [auth.oauth]",
            ));
        }
        Ok(auth)
    }

    pub(crate) fn is_required(&self) -> bool {
        !self.tokens.is_empty() || self.oauth.is_some() || self.authority.is_some()
    }

    /// Whoever made a token expects the server to ask for it, so a file with callers that is not
    /// read stops the start. Nothing in that file is obeyed.
    pub(crate) fn refuse_unread_callers(
        &self,
        flags: &ServerFlags,
        config: &Config,
    ) -> Result<(), Failure> {
        if self.is_required() || flags.allows_anonymous(config) || flags.config.is_some() {
            return Ok(());
        }
        let has_callers = |other: Config| {
            !other.auth.tokens.is_empty()
                || other.auth.oauth.is_some()
                || other.auth.sign_in.is_some()
        };
        match passed_over(config).iter().find(|path| Config::load(path).is_ok_and(has_callers)) {
            Some(path) => Err(Failure::usage(format!(
                "{} says who may call, and is not read, so anyone could; pass it to a generated \
                 binary with --add-config or to mcpgen with --config, or pass --allow-anonymous",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    pub(crate) async fn identify(&self, request: &Parts) -> Result<Caller, Denial> {
        let token = self.is_required().then(|| bearer_token(&request.headers)).transpose()?;
        let caller = match token {
            Some(token) => self.holder_of(token).await?,
            // The service that we are part of may have identified it.
            None => match request.extensions.get::<Caller>() {
                None if self.refuses_anonymous => return Err(Denial::Anonymous),
                named => named.unwrap_or(&ANONYMOUS).clone(),
            },
        };
        let header = self.backend_token_header.as_ref();
        let Some(own) = header.and_then(|name| request.headers.get(name)) else {
            let is_required = self.requires_own_credential;
            return Ok(if is_required { require_own_credential(caller) } else { caller });
        };
        match own.to_str().map(|own| without_scheme(own).unwrap_or(own)) {
            Ok("") | Err(_) => Err(Denial::BadRequest("The backend credential is malformed.")),
            Ok(_) if kept_credential(&caller).is_some() => Err(Denial::BadRequest(
                "This server keeps a backend credential for you, so send no other in a header.",
            )),
            Ok(own) if token.is_some_and(|token| own.contains(token)) => {
                Err(Denial::BadRequest("The token for this server is never sent to the backend."))
            }
            // Nothing else tells such callers apart, and they must not share works or approvals.
            Ok(own) if caller.id() == ANONYMOUS.id() => {
                Ok(Caller::new(format!("anonymous:{}", bearer::fingerprint(own)))
                    .with_backend_token(own))
            }
            Ok(own) => Ok(caller.with_backend_token(own)),
        }
    }

    async fn holder_of(&self, token: &str) -> Result<Caller, Denial> {
        let hash = bearer::hash(token);
        match (self.tokens.holder_of(&hash), &self.authority, &self.oauth) {
            (Some(holder), ..) => holder,
            (None, Some(authority), _) if token.starts_with(ACCESS_TOKEN_PREFIX) => {
                authority.holder_of(token).await
            }
            // Boxed, since most requests need none of it.
            (None, _, Some(oauth)) => Box::pin(oauth.holder_of(token, hash, &self.roles)).await,
            (None, _, None) => Err(Denial::BadToken("The token is not known.")),
        }
    }

    /// Present for a caller who signed in.
    fn authority_of(&self, caller: &Caller) -> Option<&dyn Authority> {
        self.authority.as_deref().filter(|_| caller.id().starts_with(PERSON_PREFIX))
    }

    /// Whether asking for these scopes could help. A client that is told to ask for what its
    /// person does not have would send them to sign in again and again.
    pub(crate) async fn could_get(&self, request: &Parts, caller: &Caller, scopes: &str) -> bool {
        match (self.authority_of(caller), bearer_token(&request.headers)) {
            (Some(authority), Ok(token)) => authority.could_grant(token, scopes).await,
            _ => true,
        }
    }

    /// The scopes to ask for, if other scopes are all that a caller lacks to call a tool.
    pub(crate) fn scopes_for(
        &self,
        server: &Server,
        tool: &str,
        caller: &Caller,
    ) -> Option<String> {
        self.is_required().then(|| self.roles.needed(server, tool, caller))?
    }

    /// Our own comes first, since most clients look no further.
    pub(crate) fn issuers(&self) -> Vec<&str> {
        let other = self.oauth.as_ref().map(|oauth| oauth.issuer.as_str());
        self.authority.as_deref().map(Authority::issuer).into_iter().chain(other).collect()
    }

    /// The scopes that are advertised: none, if roles do not come from scopes.
    pub(crate) fn scopes(&self) -> Vec<&str> {
        let reads_scopes = self.authority.is_some()
            || self.oauth.as_ref().is_some_and(|oauth| oauth.roles_claim.is_none());
        self.roles.advertised.iter().map(String::as_str).filter(|_| reads_scopes).collect()
    }

    /// What a client should ask for first, if one scope is the obvious start. With sign-in
    /// there is none: a client that asked only to read would never see the tools that write.
    pub(crate) fn least_scope(&self) -> Option<&str> {
        self.scopes()
            .into_iter()
            .find(|scope| *scope == roles::READ_ROLE && self.authority.is_none())
    }
}

pub(crate) fn bearer_token(headers: &HeaderMap) -> Result<&str, Denial> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    match (values.next(), values.next()) {
        (Some(_), Some(_)) => Err(Denial::BadRequest("The header Authorization is repeated.")),
        (value, _) => value.and_then(|it| without_scheme(it.to_str().ok()?)).ok_or(Denial::NoToken),
    }
}

fn without_scheme(credentials: &str) -> Option<&str> {
    let (scheme, token) = credentials.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Warns where a caller that forgets its credential would act as the operator without anyone
/// having chosen that.
fn requires_own_credential(config: &Config) -> Result<bool, ConfigError> {
    let auth = &config.auth;
    let may_have_own = auth.backend_token_header.is_some()
        || auth.tokens.values().any(|token| token.backend_token.is_some())
        || auth.oauth.as_ref().is_some_and(|oauth| !oauth.backend_tokens.is_empty());
    // People always have one, and so do callers whose token is exchanged.
    let is_provided =
        auth.sign_in.is_some() || auth.oauth.as_ref().is_some_and(|it| it.exchange.is_some());
    match (auth.require_own_credential, may_have_own) {
        (Some(true), _) if is_provided => Ok(true),
        (Some(true), false) => Err(config.error(
            "[auth] has `require_own_credential`, and no way for a caller to have one; \
             set `backend_token_header`, or give tokens a `backend_token`",
        )),
        (None, true) => {
            tracing::warn!(
                "a caller without a backend credential of its own acts with the operator's; \
                 set `require_own_credential` in [auth] to true to refuse it, or to false to keep this"
            );
            Ok(false)
        }
        (stated, _) => Ok(stated == Some(true)),
    }
}

fn header_name(text: &Text, config: &Config) -> Result<HeaderName, ConfigError> {
    match config.text(text)?.parse() {
        Ok(name) if name == AUTHORIZATION => Err(config.error_at(
            text,
            "Authorization holds the token for this server, which is never passed on; \
             name another header",
        )),
        Ok(name) => Ok(name),
        Err(_) => Err(config.error_at(text, "expected a header's name, such as X-Backend-Token")),
    }
}

/// Reads a caller's backend credential, and keeps it out of everyone's results and the logs.
fn backend_token(text: &Text, config: &Config, server: &Server) -> Result<String, ConfigError> {
    let token = config.text(text)?.trim().to_owned();
    if token.is_empty() {
        return Err(config.error_at(text, "the backend credential is empty"));
    }
    server.add_secret(&token);
    Ok(token)
}
