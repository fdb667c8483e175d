//! How a person proves who they are: with a key in the form, or by a visit to the provider.

use std::time::Duration;

use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use mcpgen_config::SignInMethod;
use mcpgen_records::sign_in::browsers;
use mcpgen_records::store::Time;
use serde::{Deserialize, Serialize};

use super::browser::Browser;
use super::consent::Request;
use super::limits::{Action, Party};
use super::pages::Stop;
use super::parameters::Parameters;
use super::people::{self, Pending, Person};
use super::refusal::Refusal;
use super::{Shared, SignIn, random};

/// How long a person may take at the provider.
const VISIT_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// What a person signs in for.
#[derive(Serialize, Deserialize)]
pub(super) enum Purpose {
    /// To give a client the code that they have consented to.
    Client(Request),
    /// To open a session, and see our own page at this address.
    Page(String),
}

impl SignIn {
    /// Takes a form that [`Browser::check_form`] has passed.
    pub(super) async fn enter(
        &self,
        purpose: Purpose,
        form: &Parameters,
        browser: &Browser<'_>,
        party: &Party,
    ) -> Result<Response, Refusal> {
        match self.people.method() {
            SignInMethod::Token => {
                let person = self.admit_key(form, browser, party).await?;
                self.complete(&purpose, person, browser).await
            }
            SignInMethod::Oauth => {
                self.limits.take(Action::SignIn, party)?;
                self.send_to_provider(purpose, browser).await
            }
        }
    }

    async fn admit_key(
        &self,
        form: &Parameters,
        browser: &Browser<'_>,
        party: &Party,
    ) -> Result<Person, Refusal> {
        let guesser = party.or_browser(browser.bound("limit", ""));
        self.limits.check(Action::WrongKey, &guesser)?;
        self.limits.take(Action::SignIn, party)?;
        let admitted = self.people.admit_key(form.get("key").unwrap_or_default()).await;
        if let Err(people::Refusal::Credential(_)) = admitted {
            self.limits.take(Action::WrongKey, &guesser)?;
        }
        Ok(admitted?)
    }

    async fn send_to_provider(
        &self,
        purpose: Purpose,
        browser: &Browser<'_>,
    ) -> Result<Response, Refusal> {
        let state = random("")?;
        let (url, pending) = self.people.begin(&state).await?;
        // Only this browser can bring the state back: with another cookie it names no row.
        let id = browser.bound("visit", &state);
        let visit = serde_json::to_vec(&(purpose, pending)).ok();
        let sealed = visit.and_then(|visit| self.people.seal().close(&visit, &id).ok());
        let sealed = sealed.ok_or_else(|| Refusal::unavailable("The sign-in cannot be kept."))?;
        let (server, until) = (self.id.clone(), Time::now() + VISIT_LIFETIME);
        self.store.write(move |db| browsers::suspend(db, &server, &id, &sealed, until)).await?;
        Ok(Redirect::to(url.as_str()).into_response())
    }

    async fn resume(&self, id: String) -> Result<Option<(Purpose, Pending)>, Refusal> {
        let (asked, row) = (id.clone(), id.clone());
        // Writes take turns across all replicas, so a made-up state must not cause one.
        if !self.store.read(move |db| browsers::is_suspended(db, &asked)).await? {
            return Ok(None);
        }
        let sealed = self.store.write(move |db| browsers::resume(db, &row)).await?;
        let visit = sealed.and_then(|sealed| self.people.seal().open(&sealed, &id));
        Ok(visit.and_then(|visit| serde_json::from_slice(&visit).ok()))
    }

    async fn complete(
        &self,
        purpose: &Purpose,
        person: Person,
        browser: &Browser<'_>,
    ) -> Result<Response, Refusal> {
        match purpose {
            Purpose::Client(request) => self.grant_to(request, person).await,
            Purpose::Page(address) => {
                browser.open_session(person, Redirect::to(address).into_response()).await
            }
        }
    }
}

/// Where the provider sends the browser back to.
pub(super) async fn callback(
    State(sign_in): Shared,
    party: Party,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Result<Response, Stop> {
    let (query, browser) = (query.unwrap_or_default(), Browser::of(&sign_in, &headers)?);
    let id = browser.bound("visit", Parameters::parse(&query)?.required("state")?);
    let Some((purpose, pending)) = sign_in.resume(id).await? else {
        sign_in.limits.take(Action::WrongToken, &party)?;
        let message = "This sign-in is over, or was begun in another browser. Start again.";
        return Err(Refusal::denied(message).into());
    };
    let outcome = match (sign_in.people.admit_callback(pending, &query).await, &purpose) {
        (Ok(person), _) => sign_in.complete(&purpose, person, &browser).await,
        (Err(people::Refusal::Declined), Purpose::Client(request)) => Ok(sign_in.decline(request)),
        (Err(refusal), _) => Err(refusal.into()),
    };
    // Few clients would show the reason, so the person reads it here first.
    outcome.map_err(|refusal| {
        let back = match purpose {
            Purpose::Client(request) => sign_in.error_address(&request, &refusal),
            Purpose::Page(address) => address,
        };
        Stop::Page(refusal, Some(back))
    })
}

impl From<people::Refusal> for Refusal {
    fn from(refusal: people::Refusal) -> Self {
        match refusal {
            people::Refusal::Unavailable(_) => Self::unavailable(refusal.to_string()),
            _ => Self::denied(refusal.to_string()),
        }
    }
}
