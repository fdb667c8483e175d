//! The tokens that open the page.

use std::collections::HashMap;

use mcpgen_config::{Config, ConfigError, Text};
use mcpgen_core::secrets::REDACTED;
use mcpgen_records::Callers;
use mcpgen_runtime::Server;

use super::Holder;
use super::approver::{Identity, PageRoles};
use crate::auth::authority::ACCESS_TOKEN_PREFIX;
use crate::auth::{hash_text, is_holders_name};

/// Too long to be guessed, so failed attempts need no limit.
const MIN_TOKEN_CHARS: usize = 16;

/// Holders by their token's hash, so that the time that a look takes says nothing of a token.
pub(super) struct Tokens(HashMap<String, Holder>);

impl Tokens {
    pub(super) fn new(
        config: &Config,
        roles: &PageRoles,
        server: &Server,
    ) -> Result<Self, ConfigError> {
        let mut tokens = Self(HashMap::new());
        if let Some(shared) = &config.approvals.token {
            let holder = (Identity::Shared { claimed: None }, Callers::all(), Callers::all());
            tokens.add(shared, holder, config, server)?;
        }
        for (name, approver) in &config.approvals.approvers {
            let refuse = |why| Err(config.error_at(&approver.token, why));
            if !is_holders_name(name) {
                return refuse("an approver's name has up to 128 letters, digits and _-.@+");
            }
            if approver.roles.is_empty() {
                return refuse("this approver needs at least one role");
            }
            let (decides, reads) = roles.of(&roles.named(&approver.roles, config)?);
            let (name, is_bot) = (name.clone(), approver.acts_for_others);
            let identity = Identity::Named { name, is_bot, acts_for: None };
            tokens.add(&approver.token, (identity, decides, reads), config, server)?;
        }
        Ok(tokens)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn holder_of(&self, token: &str) -> Option<Holder> {
        self.0.get(&hash_text(token)).cloned()
    }

    fn add(
        &mut self,
        written: &Text,
        holder: Holder,
        config: &Config,
        server: &Server,
    ) -> Result<(), ConfigError> {
        let token = config.text(written)?.trim().to_owned();
        if token.len() < MIN_TOKEN_CHARS || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let expected = format!("expected {MIN_TOKEN_CHARS} or more characters, with no space");
            return Err(config.error_at(written, expected));
        }
        let is_shared = matches!(holder.0, Identity::Shared { .. });
        let clash = |other| {
            let message = format!(
                "this is also {other}, and whoever has that could decide; \
                 make a token for this alone, as `openssl rand -hex 16` does"
            );
            config.error_at(written, message)
        };
        if self.0.insert(hash_text(&token), holder).is_some() {
            return Err(clash("another token of the page".to_owned()));
        }
        if let Some(other) = use_by_agents(&token, config) {
            return Err(clash(other));
        }
        match use_by_server(&token, config, server).map(clash) {
            // Version 0.1 started with such a shared token, and no agent is given it.
            Some(clash) if is_shared => tracing::warn!("{clash}"),
            Some(clash) => return Err(clash),
            None => {}
        }
        server.add_secret(&token);
        Ok(())
    }
}

/// What else a token is, if an agent presents it as that.
fn use_by_agents(token: &str, config: &Config) -> Option<String> {
    // Over standard input the variables of `[auth]` need not be set.
    let read = |text: &Text| config.text(text).unwrap_or_default();
    let (hash, auth) = (hash_text(token), &config.auth);
    let caller = auth.tokens.iter().find(|(_, it)| read(&it.hash).eq_ignore_ascii_case(&hash));
    if let Some((name, _)) = caller {
        return Some(format!("the token of the caller `{name}`"));
    }
    let is_jwt = auth.oauth.is_some() && jsonwebtoken::decode_header(token).is_ok();
    (is_jwt || token.starts_with(ACCESS_TOKEN_PREFIX)).then(|| "an access token for /mcp".into())
}

/// What else a token is, if the server holds it as that.
fn use_by_server(token: &str, config: &Config, server: &Server) -> Option<String> {
    if server.redact(token) == REDACTED {
        return Some("a credential for a backend".to_owned());
    }
    // Such as a caller's own backend credential, which is no secret of the server yet.
    let table = config.tables_with(token).into_iter().find(|table| table != "approvals");
    table.map(|table| format!("in a setting of [{table}]"))
}
