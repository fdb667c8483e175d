//! The client credentials and refresh token grants of OAuth 2.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::utf8_percent_encode;
use reqwest::Method;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::OAuth;
use super::issuer::Grant;
use crate::backend::client::{Clients, Fault, Pool};
use crate::backend::reply::{FAILURE_BYTES, Reply};
use crate::backend::request::{COMPONENT, Request, origin, sensitive};
use crate::secrets::Secrets;
use crate::{Error, ErrorCode, Result};

pub(super) struct Client {
    settings: OAuth,
    token_url: Url,
    clients: Arc<Clients>,
    /// Servers must take the secret as Basic, but many take it only in the form.
    secret_in_form: bool,
}

impl Client {
    pub(super) fn new(settings: OAuth, token_url: Url, clients: Arc<Clients>) -> Self {
        Self { settings, token_url, clients, secret_in_form: false }
    }

    /// A refresh token has its scopes already.
    pub(super) fn follows_scopes(&self) -> bool {
        self.settings.scopes.is_none() && self.settings.refresh_token.is_none()
    }

    pub(super) async fn fetch(
        &mut self,
        scopes: &[String],
        label: &str,
        secrets: &Secrets,
    ) -> Result<Grant> {
        self.clients.check_private(&self.token_url)?;
        let mut reply = self.post(scopes, self.secret_in_form).await?;
        if matches!(reply.status.as_u16(), 400 | 401 | 403) && self.settings.client_secret.is_some()
        {
            let other_way = self.post(scopes, !self.secret_in_form).await?;
            if other_way.status.is_success() {
                self.secret_in_form = !self.secret_in_form;
                reply = other_way;
            }
        }
        let text = reply.media_type.decode(std::mem::take(&mut reply.body));
        let answer: Value = serde_json::from_str(&text).unwrap_or_default();
        let token = answer["access_token"].as_str().filter(|token| !token.is_empty());
        let Some(token) = token.filter(|_| reply.status.is_success()) else {
            return Err(self.refusal(&reply, &answer, secrets));
        };
        if let (Some(ours), Some(next)) =
            (&mut self.settings.refresh_token, answer["refresh_token"].as_str())
            && !next.is_empty()
        {
            secrets.add_fetched(label, next);
            next.clone_into(ours);
        }
        let life = &answer["expires_in"];
        let seconds = life.as_f64().or_else(|| life.as_str()?.parse().ok()).filter(|&s| s > 0.0);
        let life = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(Grant { token: token.to_owned(), life })
    }

    /// Redirects are not followed, since the form holds secrets.
    async fn post(&self, scopes: &[String], secret_in_form: bool) -> Result<Reply> {
        let request = self.request(scopes, secret_in_form);
        let failed =
            |fault: Fault| fault.into_error().with_advice("This was the OAuth token request.");
        let mut response = self.clients.send(request, Pool::Fresh).await.map_err(failed)?;
        let mut reply = Reply::begin(&mut response);
        reply.read(response, FAILURE_BYTES).await.map_err(failed)?;
        Ok(reply)
    }

    fn request(&self, scopes: &[String], secret_in_form: bool) -> Request {
        let OAuth { client_id, client_secret, refresh_token, audience, .. } = &self.settings;
        let mut request = Request::new(Method::POST, self.token_url.clone());
        let mut form = form_urlencoded::Serializer::new(String::new());
        match refresh_token {
            Some(token) => {
                form.extend_pairs([("grant_type", "refresh_token"), ("refresh_token", token)])
            }
            None => form.append_pair("grant_type", "client_credentials"),
        };
        let scope = self.settings.scopes.as_deref().unwrap_or(scopes).join(" ");
        form.extend_pairs((!scope.is_empty()).then_some(("scope", scope)));
        form.extend_pairs(audience.iter().map(|audience| ("audience", audience)));
        if let Some(secret) = client_secret.as_ref().filter(|_| !secret_in_form) {
            let [id, secret] = [client_id, secret].map(|part| utf8_percent_encode(part, COMPONENT));
            let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
            request.headers.extend(sensitive(&basic).map(|basic| (AUTHORIZATION, basic)));
        } else {
            form.append_pair("client_id", client_id);
            form.extend_pairs(client_secret.iter().map(|secret| ("client_secret", secret)));
        }
        request.headers.extend([
            (ACCEPT, HeaderValue::from_static("application/json")),
            (CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded")),
        ]);
        Request { body: Some(form.finish().into()), ..request }
    }

    /// Quotes only the standard error fields: the rest of the reply may hold tokens.
    fn refusal(&self, reply: &Reply, answer: &Value, secrets: &Secrets) -> Error {
        let said = ["error", "error_description"].iter().filter_map(|field| answer[field].as_str());
        let said: String =
            secrets.redact_text(&said.collect::<Vec<_>>().join(": ")).chars().take(300).collect();
        let quote = if said.is_empty() { said } else { format!(" and {said:?}") };
        let (code, advice) = match reply.status.as_u16() {
            429 | 500.. => (ErrorCode::Unavailable, "Try again later."),
            _ => (ErrorCode::Unauthenticated, "Ask the user to check the OAuth client's settings."),
        };
        let (server, status) = (origin(&self.token_url), reply.status.as_u16());
        Error::new(code, format!("{server} issued no token; it answered {status}{quote}. {advice}"))
    }
}
