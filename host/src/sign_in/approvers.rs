//! The way into the approvals page, for people who sign in.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use mcpgen_config::{Config, SignInMethod};
use mcpgen_core::BoxFuture;
use mcpgen_core::secrets::REDACTED;
use mcpgen_records::approvals::PageAddress;
use mcpgen_runtime::Server;
use url::Url;

use super::SignIn;
use super::browser::Browser;
use super::entrance::Purpose;
use super::limits::Party;
use super::pages::{self, Stop};
use super::parameters::Parameters;
use crate::console::{Sessions, Visitor};
use crate::failure::Failure;
use crate::page_address;

/// The name of the page with the form, which is also the form's subject.
pub(super) const PAGE: &str = "approvals";

/// The field of the form that keeps the approvals page's query, such as the id of a call.
pub(super) const QUERY: &str = "query";

const UNAVAILABLE: &str = "The server cannot tell who is signed in right now. Try again later.";

pub(super) struct Approvers {
    sign_in: Arc<SignIn>,
    server: Server,
    /// The approvals page, as people reach it.
    page: Url,
    origin: String,
}

type Shared = State<Arc<Approvers>>;

impl Approvers {
    /// Nothing, unless some role opens the page.
    pub(super) fn new(
        sign_in: &Arc<SignIn>,
        server: &Server,
        config: &Config,
    ) -> Result<Option<Arc<Self>>, Failure> {
        if !config.signs_in_approvers() {
            return Ok(None);
        }
        if sign_in.people.method() == SignInMethod::Token
            && let Some(header) = &config.auth.backend_token_header
        {
            let message = "agents would hold the keys with which people sign in to the approvals \
                           page; remove this, or give the approvers tokens of their own";
            return Err(config.error_at(header, message).into());
        }
        let page = reachable_page(sign_in, config)?;
        let origin = page.origin().ascii_serialization();
        Ok(Some(Arc::new(Self { sign_in: sign_in.clone(), server: server.clone(), page, origin })))
    }

    pub(super) fn routes<S>(self: &Arc<Self>) -> Router<S> {
        Router::new().route("/oauth/approvals", get(show).post(enter)).with_state(self.clone())
    }
}

/// The session's cookie goes only to the host that set it, on any port.
fn reachable_page(sign_in: &SignIn, config: &Config) -> Result<Url, Failure> {
    let (PageAddress(address), ours) =
        (page_address::of(config, Arc::default())?, &sign_in.settings.resource);
    let is_beside = |url: &Url| (url.scheme(), url.host()) == (ours.scheme(), ours.host());
    let advice = "people sign in to the approvals page at `public_url`, so `url` in [approvals] \
                  must give the page's address, with the same scheme and host";
    address().filter(is_beside).ok_or_else(|| config.error(advice).into())
}

async fn show(
    State(approvers): Shared,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Result<Response, Stop> {
    let browser = Browser::of(&approvers.sign_in, &headers)?;
    Ok(pages::for_approvers(&approvers.sign_in, &browser, &query.unwrap_or_default(), None))
}

async fn enter(
    State(approvers): Shared,
    headers: HeaderMap,
    party: Party,
    body: Bytes,
) -> Result<Response, Stop> {
    let sign_in = &approvers.sign_in;
    let (form, browser) = (Parameters::parse(&body)?, Browser::of(sign_in, &headers)?);
    browser.check_form(&form, PAGE)?;
    // Only the query is the browser's, so that nobody can be led to another site.
    let (mut page, query) = (approvers.page.clone(), form.get(QUERY));
    page.set_query(query);
    let entered = sign_in.enter(Purpose::Page(page.into()), &form, &browser, &party).await;
    let again = |why| pages::for_approvers(sign_in, &browser, query.unwrap_or_default(), Some(why));
    Ok(entered.unwrap_or_else(again))
}

impl Sessions for Approvers {
    fn entrance(&self) -> String {
        self.sign_in.settings.endpoint(PAGE).into()
    }

    fn origin(&self) -> &str {
        &self.origin
    }

    fn visitor<'a>(
        &'a self,
        headers: &'a HeaderMap,
    ) -> BoxFuture<'a, Result<Option<Visitor>, &'static str>> {
        Box::pin(async move {
            let browser = Browser::of(&self.sign_in, headers).map_err(|_| UNAVAILABLE)?;
            let standing = browser.standing().await.map_err(|_| UNAVAILABLE)?;
            Ok(standing.map(|standing| Visitor {
                has_servers_key: self.server.redact(standing.credential()) == REDACTED,
                id: standing.person.id,
                name: standing.person.name,
                roles: standing.person.roles,
            }))
        })
    }

    fn end<'a>(&'a self, headers: &'a HeaderMap) -> BoxFuture<'a, Result<(), &'static str>> {
        Box::pin(async move {
            let browser = Browser::of(&self.sign_in, headers).map_err(|_| UNAVAILABLE)?;
            browser.close_session().await.map_err(|_| UNAVAILABLE)
        })
    }
}
