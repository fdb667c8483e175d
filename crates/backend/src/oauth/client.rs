//! A client at one provider. Every token request of mcpgen is sent from here.

use std::sync::OnceLock;

use mcpgen_core::Result;
use mcpgen_net::{COMPONENT, Placement, origin};
use percent_encoding::utf8_percent_encode;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use url::{Url, form_urlencoded};

use super::connection::{Answer, Connection};
use super::grant::{Grant, Wanted};
use super::provider::Provider;
use super::tokens::{TokenError, Tokens};
use crate::transport::HttpRequest;

/// A client at one provider. Concurrent requests may share it.
pub struct Client {
    /// Where requests go.
    pub provider: Provider,
    /// Empty for a provider that knows no clients, as some with the password flow do.
    pub id: String,
    pub(super) secret: Option<String>,
    connection: Connection,
    /// Providers must take the secret as Basic, but many take it only in the form. This is set by
    /// the first request that works.
    secret_in_form: OnceLock<bool>,
}

impl Client {
    /// Nothing is sent yet.
    pub fn new(
        connection: Connection,
        provider: Provider,
        id: String,
        secret: Option<String>,
    ) -> Self {
        Self { provider, id, secret, connection, secret_in_form: OnceLock::new() }
    }

    /// The way to the provider.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Asks for tokens. A dropped request may have spent the grant, so run a renewal in a task
    /// of its own.
    pub async fn tokens(&self, grant: Grant<'_>, wanted: &Wanted) -> Result<Tokens, TokenError> {
        let (mut form, scope) = (grant.form(), wanted.scopes.join(" "));
        form.extend((!scope.is_empty() && !grant.has_scopes()).then_some(("scope", &*scope)));
        form.extend(wanted.targets());
        let url = &self.provider.token_url;
        let answer = self.post_form(url, &form, grant.has_one_try()).await?;
        Tokens::read(&answer)
            .ok_or_else(|| self.refusal(url, "issued no token", &answer, grant.secrets()))
    }

    /// Ends a token (RFC 7009), and with a refresh token usually its whole grant. It returns false
    /// if the provider has no address for that.
    pub async fn revoke(&self, token: &str, is_refresh_token: bool) -> Result<bool, TokenError> {
        let Some(url) = &self.provider.revocation_url else { return Ok(false) };
        let hint = if is_refresh_token { "refresh_token" } else { "access_token" };
        self.post(url, &[("token", token), ("token_type_hint", hint)], &[token]).await?;
        Ok(true)
    }

    /// Posts a form as this client, to another of the provider's addresses. It fails unless the
    /// answer is a success, and then does not quote the `secrets`.
    pub async fn post(
        &self,
        url: &Url,
        form: &[(&str, &str)],
        secrets: &[&str],
    ) -> Result<Answer, TokenError> {
        match self.post_form(url, form, false).await? {
            answer if answer.is_success() && answer.text("error").is_none() => Ok(answer),
            answer => Err(self.refusal(url, "refused the request", &answer, secrets.to_vec())),
        }
    }

    pub(super) fn puts_secret_in_form(&self) -> bool {
        self.secret_in_form.get().copied().unwrap_or(self.provider.wants_secret_in_form)
    }

    async fn post_form(&self, url: &Url, form: &[(&str, &str)], one_try: bool) -> Result<Answer> {
        let (is_known, in_form) = (self.secret_in_form.get().is_some(), self.puts_secret_in_form());
        let answer = self.connection.send(self.request(url, form, in_form)).await?;
        if answer.is_success() {
            let _ = self.secret_in_form.set(in_form);
        }
        // These say that the client was not recognised, so the grant was never looked at.
        let is_about_client =
            matches!(answer.text("error"), None | Some("invalid_client" | "invalid_request"));
        let tries_again = !is_known
            && self.secret.is_some()
            && matches!(answer.status, 400 | 401 | 403)
            && (is_about_client || !one_try);
        if !tries_again {
            return Ok(answer);
        }
        let other = self.connection.send(self.request(url, form, !in_form)).await?;
        let got_further = other.is_success()
            || matches!(other.text("error"), Some("invalid_grant" | "authorization_pending"));
        if !got_further {
            return Ok(answer);
        }
        let _ = self.secret_in_form.set(!in_form);
        Ok(other)
    }

    fn request(&self, url: &Url, pairs: &[(&str, &str)], secret_in_form: bool) -> HttpRequest {
        let mut request = HttpRequest::new(Method::POST, url.clone());
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(pairs);
        if let Some(secret) = self.secret.as_ref().filter(|_| !secret_in_form) {
            let [id, secret] = [&self.id, secret].map(|part| utf8_percent_encode(part, COMPONENT));
            let login = format!("{id}:{secret}");
            // This cannot fail, since base64 is always fit for a header.
            let _ = Placement::basic().put(&login, &mut request.url, &mut request.headers);
        } else {
            form.extend_pairs((!self.id.is_empty()).then_some(("client_id", &self.id)));
            form.extend_pairs(self.secret.iter().map(|secret| ("client_secret", secret)));
        }
        let media_type = HeaderValue::from_static("application/x-www-form-urlencoded");
        request.headers.insert(CONTENT_TYPE, media_type);
        HttpRequest { body: Some(form.finish().into()), ..request }
    }

    fn refusal<'a>(
        &'a self,
        url: &Url,
        what: &str,
        answer: &Answer,
        mut sent: Vec<&'a str>,
    ) -> TokenError {
        sent.extend(self.secret.as_deref());
        let said = self.connection.describe(answer, &sent);
        TokenError::refused(answer, &format!("{} {what}; it {said}", origin(url)))
    }
}
