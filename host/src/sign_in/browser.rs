//! The browser that a request comes from: the cookie that binds forms to it, and its session.
//!
//! A page for signed-in people asks [`Browser::person`], and otherwise offers the way in of
//! `entrance`, which opens a session and leads back to the page.

use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::response::Response;
use mcpgen_records::sign_in::browsers;
use mcpgen_records::store::{Time, ids};

use super::parameters::Parameters;
use super::people::{Person, Standing};
use super::refusal::Refusal;
use super::{SignIn, random};
use crate::http::with_header;
use crate::web_page::is_from_other_site;

const SESSION_LIFETIME: Duration = Duration::from_secs(60 * 60);

/// The field of each form that holds its token.
pub(super) const FORM_TOKEN: &str = "form_token";

const BROWSER_COOKIE: &str = "browser";
const SESSION_COOKIE: &str = "session";

pub(super) struct Browser<'a> {
    sign_in: &'a SignIn,
    secret: String,
    session: Option<String>,
    is_from_other_site: bool,
}

impl<'a> Browser<'a> {
    /// A browser that has no cookie yet gets a new secret, which so matches nothing.
    pub(super) fn of(sign_in: &'a SignIn, headers: &HeaderMap) -> Result<Self, Refusal> {
        let cookie = |kind| {
            let name = cookie_name(sign_in, kind);
            // Another program on this host may have set cookies that are not ASCII.
            headers.get_all(COOKIE).iter().find_map(|header| {
                let header = String::from_utf8_lossy(header.as_bytes());
                let found = mcpgen_net::cookies(&header).find(|(it, _)| *it == name);
                found.map(|(_, value)| value.to_owned()).filter(|value| value.len() == 43)
            })
        };
        Ok(Self {
            sign_in,
            secret: cookie(BROWSER_COOKIE).map_or_else(|| random(""), Ok)?,
            session: cookie(SESSION_COOKIE),
            is_from_other_site: is_from_other_site(headers),
        })
    }

    /// A value that only this browser can make us compute again.
    pub(super) fn bound(&self, purpose: &str, subject: &str) -> String {
        ids::hash(&[&self.sign_in.id, purpose, subject, &self.secret])
    }

    pub(super) fn form_token(&self, subject: &str) -> String {
        self.bound("form", subject)
    }

    /// Refuses a form unless this browser got it from us, for this subject.
    pub(super) fn check_form(&self, form: &Parameters, subject: &str) -> Result<(), Refusal> {
        // Hashes are compared, so that the time taken says nothing of the token.
        let sent = form.get(FORM_TOKEN).map(|token| ids::hash(&[token]));
        if !self.is_from_other_site && sent == Some(ids::hash(&[&self.form_token(subject)])) {
            return Ok(());
        }
        Err(Refusal::denied(
            "This form was not opened in this browser. Allow cookies for this site, and start again.",
        ))
    }

    /// For a page that has a form.
    pub(super) fn remembered(&self, page: Response) -> Response {
        self.set_cookie(page, BROWSER_COOKIE, &self.secret)
    }

    /// Who is signed in here.
    pub(super) async fn person(&self) -> Result<Option<Person>, Refusal> {
        Ok(self.standing().await?.map(|standing| standing.person))
    }

    /// The same, with their credential.
    pub(super) async fn standing(&self) -> Result<Option<Standing>, Refusal> {
        let Some(id) = self.session_id() else { return Ok(None) };
        match self.sign_in.store.read(move |db| browsers::person_of(db, &id)).await? {
            Some(key) => self.sign_in.standing(&key).await,
            None => Ok(None),
        }
    }

    /// The session's secret is always new, so nobody can have planted it.
    pub(super) async fn open_session(
        &self,
        person: Person,
        response: Response,
    ) -> Result<Response, Refusal> {
        let (secret, until) = (random("")?, Time::now() + SESSION_LIFETIME);
        let id = self.sign_in.hash(&secret);
        let store = &self.sign_in.store;
        store.write(move |db| browsers::open_session(db, &id, &person.key, until)).await?;
        Ok(self.set_cookie(response, SESSION_COOKIE, &secret))
    }

    pub(super) async fn close_session(&self) -> Result<(), Refusal> {
        let Some(id) = self.session_id() else { return Ok(()) };
        Ok(self.sign_in.store.write(move |db| browsers::close_session(db, &id)).await?)
    }

    fn session_id(&self) -> Option<String> {
        self.session.as_deref().map(|secret| self.sign_in.hash(secret))
    }

    /// `Lax`, since the way back from a provider starts on another site.
    fn set_cookie(&self, response: Response, kind: &str, value: &str) -> Response {
        let name = cookie_name(self.sign_in, kind);
        let secure = if is_secure(self.sign_in) { "; Secure" } else { "" };
        let cookie = format!("{name}={value}; Path=/; HttpOnly; SameSite=Lax{secure}");
        with_header(response, SET_COOKIE, cookie)
    }
}

/// `__Host-` keeps sibling domains from setting it, and demands the path `/`. So it is the name
/// that keeps the servers of one host apart.
fn cookie_name(sign_in: &SignIn, kind: &str) -> String {
    let prefix = if is_secure(sign_in) { "__Host-" } else { "" };
    format!("{prefix}mcpgen-{kind}-{:.8}", sign_in.id)
}

fn is_secure(sign_in: &SignIn) -> bool {
    sign_in.settings.resource.scheme() == "https"
}
