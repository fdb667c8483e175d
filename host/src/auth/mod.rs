//! Who a request comes from, and what they may do.
//!
//! A caller's id starts with the kind of its token (`token:`, `oauth:`), so that no holder of one
//! kind can pass for one of another, for `anonymous`, or for `local`.

mod bearer;
mod jwk;
mod jwt;
mod key_ring;
mod oauth;
mod roles;

use std::sync::LazyLock;

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName};
use mcpgen_config::{Config, ConfigError, Text};
use mcpgen_runtime::{Caller, Server};

use self::bearer::Tokens;
pub(crate) use self::bearer::{hash_text, new_token};
use self::oauth::OAuth;
pub(crate) use self::roles::{METRICS_ROLE, Roles};
use crate::state::ids;

/// Of the hash of a backend credential, where it stands for its holder.
const MARK_CHARS: usize = 24;

static ANONYMOUS: LazyLock<Caller> = LazyLock::new(|| Caller::new("anonymous"));

#[derive(Default)]
pub(crate) struct Auth {
    roles: Roles,
    tokens: Tokens,
    oauth: Option<OAuth>,
    backend_token_header: Option<HeaderName>,
}

/// Why a request has no caller. No text here holds anything that was sent.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Denial {
    NoToken,
    BadToken(&'static str),
    NoRole,
    BadRequest(&'static str),
    /// The token may be fine, but the issuer cannot be reached.
    NoKeys,
}

impl Auth {
    pub(crate) fn new(config: &Config, server: &Server) -> Result<Self, ConfigError> {
        let roles = Roles::new(config)?;
        let oauth = config.auth.oauth.as_ref();
        let header = config.auth.backend_token_header.as_ref();
        let auth = Self {
            tokens: Tokens::new(config, &roles, server)?,
            oauth: oauth.map(|it| OAuth::new(it, config, &roles, server)).transpose()?,
            backend_token_header: header.map(|name| header_name(name, config)).transpose()?,
            roles,
        };
        if !auth.is_required() && !config.auth.roles.is_empty() {
            return Err(config.error(
                "[auth.roles] would restrict nobody; \
                 create a token with the `token` command, or set [auth.oauth]",
            ));
        }
        Ok(auth)
    }

    pub(crate) fn is_required(&self) -> bool {
        !self.tokens.is_empty() || self.oauth.is_some()
    }

    pub(crate) async fn identify(&self, request: &Parts) -> Result<Caller, Denial> {
        let token = self.is_required().then(|| bearer_token(&request.headers)).transpose()?;
        let caller = match token {
            Some(token) => self.holder_of(token).await?,
            // The service that an `Endpoint` is part of may have identified it.
            None => request.extensions.get().unwrap_or(&*ANONYMOUS).clone(),
        };
        let header = self.backend_token_header.as_ref();
        let Some(own) = header.and_then(|name| request.headers.get(name)) else {
            return Ok(caller);
        };
        match own.to_str().map(|own| without_scheme(own).unwrap_or(own)) {
            Ok("") | Err(_) => Err(Denial::BadRequest("The backend credential is malformed.")),
            Ok(own) if token.is_some_and(|token| own.contains(token)) => {
                Err(Denial::BadRequest("The token for this server is never sent to the backend."))
            }
            // Nothing else tells such callers apart, and they must not share works or approvals.
            Ok(own) if caller.id() == ANONYMOUS.id() => {
                let mark: String = ids::hash(&[own]).chars().take(MARK_CHARS).collect();
                Ok(Caller::new(format!("anonymous:{mark}")).with_backend_token(own))
            }
            Ok(own) => Ok(caller.with_backend_token(own)),
        }
    }

    async fn holder_of(&self, token: &str) -> Result<Caller, Denial> {
        let hash = bearer::hash(token);
        match (self.tokens.holder_of(&hash), &self.oauth) {
            (Some(holder), _) => holder,
            // Boxed, since most requests need none of it.
            (None, Some(oauth)) => Box::pin(oauth.holder_of(token, hash, &self.roles)).await,
            (None, None) => Err(Denial::BadToken("The token is not known.")),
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

    pub(crate) fn issuer(&self) -> Option<&str> {
        self.oauth.as_ref().map(OAuth::issuer)
    }

    /// The scopes that are advertised: none, if roles do not come from scopes.
    pub(crate) fn scopes(&self) -> Vec<&str> {
        let reads_scopes = self.oauth.as_ref().is_some_and(OAuth::reads_scopes);
        self.roles.advertised().filter(|_| reads_scopes).collect()
    }

    /// What a client should ask for first, if one scope is the obvious start.
    pub(crate) fn least_scope(&self) -> Option<&str> {
        self.scopes().into_iter().find(|scope| *scope == roles::READ_ROLE)
    }
}

fn bearer_token(headers: &HeaderMap) -> Result<&str, Denial> {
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
