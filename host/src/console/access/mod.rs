//! Who may open the page, and what they may do there.
//!
//! There are three ways in: the shared token, a named approver's token (both in `tokens`), and
//! the browser session of someone who signed in (`sessions`). Each gives an [`Approver`]. What an
//! agent presents at `/mcp` is none of them.

mod approver;
mod second_person;
mod sessions;
mod tokens;

use std::sync::Arc;

use axum::http::header::ORIGIN;
use axum::http::request::Parts;
use mcpgen_config::{Config, ConfigError};
use mcpgen_records::Callers;
use mcpgen_runtime::Server;
use serde_json::{Value, json};

pub(super) use self::approver::{Approver, Forbidden};
use self::approver::{Identity, PageRoles};
use self::second_person::SecondPerson;
pub(crate) use self::sessions::Sessions;
#[cfg(feature = "sign-in")]
pub(crate) use self::sessions::Visitor;
use self::tokens::Tokens;
use crate::auth::{Denial, bearer_token};
use crate::web_page::is_from_other_site;

pub(super) struct Access {
    tokens: Tokens,
    sessions: Option<Arc<dyn Sessions>>,
    roles: PageRoles,
    second_person: Option<Arc<SecondPerson>>,
}

/// Why a request has no approver. No text here holds anything that was sent.
pub(super) enum Barred {
    /// It may get in another way.
    Unknown(&'static str),
    /// It is known who this is, or where the request comes from, and that is not enough.
    Forbidden(String),
    Unavailable(&'static str),
}

impl Access {
    /// Checks the settings, and makes the page's tokens secrets of the server.
    pub(super) fn new(
        config: &Config,
        server: &Server,
        sessions: Option<Arc<dyn Sessions>>,
    ) -> Result<Self, ConfigError> {
        let (roles, second_person) = (PageRoles::new(config)?, SecondPerson::new(config)?);
        let tokens = Tokens::new(config, &roles, server)?;
        Ok(Self { tokens, sessions, roles, second_person: second_person.map(Arc::new) })
    }

    /// Whether nobody could get in, as over standard input, where nobody signs in.
    pub(super) fn is_closed(&self) -> bool {
        self.tokens.is_empty() && self.sessions.is_none()
    }

    /// The ways in, as a refusal tells them to the page.
    pub(super) fn ways(&self) -> Value {
        let sign_in = self.sessions.as_ref().map(|sessions| sessions.entrance());
        json!({"token": !self.tokens.is_empty(), "sign_in": sign_in})
    }

    pub(super) async fn identify(&self, request: &Parts) -> Result<Approver, Barred> {
        if is_from_other_site(&request.headers) {
            return Err(other_site());
        }
        // A token counts before a cookie, so that a wrong one is never passed over.
        let (identity, decides, reads) = match bearer_token(&request.headers) {
            Err(Denial::NoToken) => self.visitor(request).await?,
            token => (token.ok().and_then(|token| self.tokens.holder_of(token)))
                .ok_or(Barred::Unknown("That is not a token of the approvals page."))?,
        };
        Ok(Approver { identity, decides, reads, second_person: self.second_person.clone() })
    }

    /// Ends the browser's session, if it has one.
    pub(super) async fn sign_out(&self, request: &Parts) -> Result<(), Barred> {
        let Some(sessions) = &self.sessions else { return Ok(()) };
        if !is_from_page(request, sessions.as_ref()) {
            return Err(other_site());
        }
        sessions.end(&request.headers).await.map_err(Barred::Unavailable)
    }

    async fn visitor(&self, request: &Parts) -> Result<Holder, Barred> {
        let unknown = || match self.sessions {
            Some(_) => Barred::Unknown("Sign in, or send a token as `Authorization: Bearer`."),
            None => Barred::Unknown("Send the token of [approvals] as `Authorization: Bearer`."),
        };
        let sessions = self.sessions.as_deref().filter(|it| is_from_page(request, *it));
        let sessions = sessions.ok_or_else(unknown)?;
        let visitor = sessions.visitor(&request.headers).await.map_err(Barred::Unavailable)?;
        let sessions::Visitor { id, name, roles, has_servers_key } = visitor.ok_or_else(unknown)?;
        if has_servers_key {
            return Err(Barred::Forbidden(format!(
                "You signed in as {id} with a key that this server uses for agents. \
                 Sign in with a key of your own."
            )));
        }
        let (decides, reads) = self.roles.of(&roles);
        if decides.is_empty() && reads.is_empty() {
            return Err(Barred::Forbidden(format!(
                "You are signed in as {id}, and none of your roles opens this page. \
                 Ask the server's operator."
            )));
        }
        Ok((Identity::Person { id, name }, decides, reads))
    }
}

/// A browser sends its cookie whichever page asks, so the request must be our own page's.
/// A name that was rebound to this address gets no cookie, and has another origin.
fn is_from_page(request: &Parts, sessions: &dyn Sessions) -> bool {
    // Browsers name the origin of every request that changes anything.
    let origin = request.headers.get(ORIGIN);
    origin.map_or(request.method.is_safe(), |origin| origin == sessions.origin())
        && !is_from_other_site(&request.headers)
}

/// Who someone is, whose calls they decide, and whose journal they read.
type Holder = (Identity, Callers, Callers);

fn other_site() -> Barred {
    Barred::Forbidden("Other sites may not use this API.".into())
}
