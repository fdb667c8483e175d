//! A client's request for a code, and the person's decision on it.
//!
//! The form carries the whole request, so nothing is stored for someone who has not decided.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use mcpgen_records::sign_in::grants::{self, Grant};
use mcpgen_records::store::Time;
use serde::{Deserialize, Serialize};
use url::Url;

use super::browser::Browser;
use super::entrance::Purpose;
use super::limits::Party;
use super::pages::{self, Stop};
use super::parameters::Parameters;
use super::people::Person;
use super::refusal::Refusal;
use super::{Shared, SignIn, random, redirects};

const MAX_QUERY_BYTES: usize = 6 << 10;
const CODE_LIFETIME: Duration = Duration::from_secs(5 * 60);

/// A request whose client and redirect are proven.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Request {
    pub client_id: String,
    pub client_name: String,
    client_secret_hash: Option<String>,
    pub redirect: String,
    pub scopes: Option<String>,
    state: Option<String>,
    challenge: String,
}

pub(super) async fn ask(
    State(sign_in): Shared,
    party: Party,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Result<Response, Stop> {
    let (query, browser) = (query.unwrap_or_default(), Browser::of(&sign_in, &headers)?);
    let request = sign_in.read_request(&query, &party).await?;
    Ok(pages::consent(&sign_in, &browser, (&request, &query), None))
}

pub(super) async fn decide(
    State(sign_in): Shared,
    party: Party,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Stop> {
    let (form, browser) = (Parameters::parse(&body)?, Browser::of(&sign_in, &headers)?);
    let query = form.required("request")?;
    browser.check_form(&form, query)?;
    let request = sign_in.read_request(query, &party).await?;
    if form.get("decision") != Some("allow") {
        return Ok(sign_in.decline(&request));
    }
    let entered = sign_in.enter(Purpose::Client(request.clone()), &form, &browser, &party).await;
    let again = |refusal| pages::consent(&sign_in, &browser, (&request, query), Some(refusal));
    Ok(entered.unwrap_or_else(again))
}

impl SignIn {
    async fn read_request(&self, query: &str, party: &Party) -> Result<Request, Stop> {
        if query.len() > MAX_QUERY_BYTES {
            let message = format!("The request has more than {} KiB.", MAX_QUERY_BYTES >> 10);
            return Err(Refusal::request(message).into());
        }
        let asked = Parameters::parse(query)?;
        let client = self.client(asked.required("client_id")?, party).await?;
        let redirect = match asked.get("redirect_uri") {
            None if !client.redirects.contains(' ') => &client.redirects,
            _ => asked.required("redirect_uri")?,
        };
        let is_own = client.redirects.split(' ').any(|own| redirects::matches(own, redirect));
        let url = redirects::parse(redirect).ok().filter(|_| is_own).ok_or_else(|| {
            Refusal::request("The `redirect_uri` is not one of the client's own addresses.")
        })?;
        if !self.settings.redirects.allows(&url) {
            let message = "This server does not take that client. Its operator can add the \
                           client's redirect address to `allowed_redirects`.";
            return Err(Refusal::request(message).into());
        }
        let request = Request {
            redirect: redirect.to_owned(),
            client_id: client.id,
            client_name: client.name,
            client_secret_hash: client.secret_hash,
            scopes: asked.scopes(&self.roles),
            state: asked.get("state").map(str::to_owned),
            challenge: asked.get("code_challenge").unwrap_or_default().to_owned(),
        };
        let Err(refusal) = self.check_terms(&asked) else { return Ok(request) };
        // Anyone can register, so a link to us must not lead on to their site without a click.
        let is_trusted = redirects::is_loopback(&url) || self.settings.redirects.lists(&url);
        let back = self.error_address(&request, &refusal);
        Err(if is_trusted { Stop::Redirect(back) } else { Stop::Page(refusal, Some(back)) })
    }

    fn check_terms(&self, asked: &Parameters) -> Result<(), Refusal> {
        if asked.required("response_type")? != "code" {
            let message = "The `response_type` must be code.";
            return Err(Refusal::new("unsupported_response_type", message));
        }
        if asked.get("response_mode").is_some_and(|mode| mode != "query") {
            return Err(Refusal::request("The `response_mode` must be query."));
        }
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        let is_hash = |text: &str| text.len() == 43 && text.bytes().all(is_base64);
        if asked.get("code_challenge_method") != Some("S256")
            || !asked.get("code_challenge").is_some_and(is_hash)
        {
            return Err(Refusal::request("The request needs PKCE, with the method S256."));
        }
        asked.check_resource(&self.settings)
    }

    /// Sends the browser back with a code.
    pub(super) async fn grant_to(
        &self,
        request: &Request,
        person: Person,
    ) -> Result<Response, Refusal> {
        if self.roles_within(&person, request.scopes.as_deref()).is_empty() {
            return Err(Refusal::denied("You have none of the roles that the client asks for."));
        }
        let (code, now, asked) = (random("mcpgen_code_")?, Time::now(), request.clone());
        let grant = Grant {
            id: random("grant_")?,
            server: self.id.clone(),
            person: person.key,
            client_id: asked.client_id,
            client_name: asked.client_name,
            client_secret_hash: asked.client_secret_hash,
            redirect: asked.redirect,
            scopes: asked.scopes,
            code_hash: self.hash(&code),
            challenge: asked.challenge,
            family_hash: None,
            refresh_hash: None,
            salt: None,
            created_at: now,
            renewed_at: now,
            expires_at: now + CODE_LIFETIME,
        };
        self.store.write(move |db| grants::create(db, &grant)).await?;
        tracing::info!(caller = person.id, client = request.client_id, "client allowed");
        Ok(Redirect::to(&self.reply_address(request, &[("code", &code)])).into_response())
    }

    /// Sends the browser back with the person's no.
    pub(super) fn decline(&self, request: &Request) -> Response {
        let refusal = Refusal::denied("The person did not allow it.");
        Redirect::to(&self.error_address(request, &refusal)).into_response()
    }

    pub(super) fn error_address(&self, request: &Request, refusal: &Refusal) -> String {
        let description = refusal.description();
        self.reply_address(request, &[("error", refusal.code), ("error_description", &description)])
    }

    fn reply_address(&self, request: &Request, outcome: &[(&str, &str)]) -> String {
        let Ok(mut url) = Url::parse(&request.redirect) else { return String::new() };
        let state = request.state.as_deref().map(|state| ("state", state));
        let issuer = &self.settings.issuer;
        url.query_pairs_mut().extend_pairs(outcome).extend_pairs(state).append_pair("iss", issuer);
        url.into()
    }
}
