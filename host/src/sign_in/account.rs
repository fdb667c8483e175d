//! A person's own page, where they see their clients and disconnect them.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use mcpgen_records::sign_in::grants::{self, Grant};

use super::browser::Browser;
use super::entrance::Purpose;
use super::limits::Party;
use super::pages::{self, Stop};
use super::parameters::Parameters;
use super::people::Person;
use super::refusal::Refusal;
use super::{Shared, SignIn};

/// The page's name, which is also the subject of its forms.
pub(super) const PAGE: &str = "account";

pub(super) async fn show(State(sign_in): Shared, headers: HeaderMap) -> Result<Response, Stop> {
    let browser = Browser::of(&sign_in, &headers)?;
    let Some(person) = browser.person().await? else {
        return Ok(pages::signed_out(&sign_in, &browser, None));
    };
    Ok(pages::account(&sign_in, &browser, &person, &sign_in.grants_of(&person).await?))
}

pub(super) async fn act(
    State(sign_in): Shared,
    party: Party,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Stop> {
    let (form, browser) = (Parameters::parse(&body)?, Browser::of(&sign_in, &headers)?);
    browser.check_form(&form, PAGE)?;
    let page = sign_in.settings.endpoint(PAGE);
    match (form.get("disconnect"), form.get("decision")) {
        (Some(id), _) => sign_in.disconnect(id, &browser).await?,
        (None, Some("sign-out")) => browser.close_session().await?,
        (None, _) => {
            let entered = sign_in.enter(Purpose::Page(page.into()), &form, &browser, &party).await;
            return Ok(
                entered.unwrap_or_else(|why| pages::signed_out(&sign_in, &browser, Some(why)))
            );
        }
    }
    Ok(Redirect::to(page.as_str()).into_response())
}

impl SignIn {
    async fn grants_of(&self, person: &Person) -> Result<Vec<Grant>, Refusal> {
        let (server, key) = (self.id.clone(), person.key.clone());
        Ok(self.store.read(move |db| grants::of_person(db, &server, &key)).await?)
    }

    async fn disconnect(&self, id: &str, browser: &Browser<'_>) -> Result<(), Stop> {
        let Some(person) = browser.person().await? else {
            let refusal = Refusal::denied("You were signed out, so the client is still connected.");
            return Err(Stop::Page(refusal, Some(PAGE.to_owned())));
        };
        if let Some(grant) = self.grants_of(&person).await?.into_iter().find(|it| it.id == id) {
            let client = grant.client_id.clone();
            self.store.write(move |db| grants::end(db, &grant)).await.map_err(Refusal::from)?;
            tracing::info!(caller = person.id, client, "client disconnected");
        }
        Ok(())
    }
}
