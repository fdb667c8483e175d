//! Sending a browser to a provider, and redeeming the code that it brings back.

use mcpgen_backend::oauth::{Client, Fault, Grant, TokenError, Tokens, Wanted};
use mcpgen_core::text::{Length, head};
use mcpgen_core::{Error, ErrorCode, Result};
use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use serde::{Deserialize, Serialize};
use url::{Url, form_urlencoded};

/// What must be remembered while the browser is away. It is secret.
#[derive(Serialize, Deserialize)]
pub(crate) struct Authorization {
    state: String,
    verifier: String,
    redirect_uri: String,
}

impl Authorization {
    /// The address for the browser. The state is random unless one is given.
    pub(crate) fn begin(
        client: &Client,
        wanted: &Wanted,
        redirect_uri: &str,
        state: Option<&str>,
    ) -> Result<(Url, Self)> {
        let url = client.provider.authorization_url.clone().ok_or_else(|| {
            let message = "The provider names no address for a browser. Set `authorization_url`.";
            Error::new(ErrorCode::Unauthenticated, message)
        })?;
        client.connection().check(&url)?;
        let flow = BasicClient::new(ClientId::new(client.id.clone()))
            .set_auth_uri(AuthUrl::from_url(url))
            .set_redirect_uri(RedirectUrl::new(redirect_uri.into()).map_err(Error::internal)?);
        let state = state.map_or_else(CsrfToken::new_random, |it| CsrfToken::new(it.into()));
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let request = (flow.authorize_url(|| state).set_pkce_challenge(challenge))
            .add_scopes(wanted.scopes.iter().cloned().map(Scope::new));
        // OpenID Connect ignores `offline_access` unless consent is asked for.
        let is_offline = wanted.scopes.iter().any(|scope| scope == super::OFFLINE);
        let extras = wanted.targets().chain(is_offline.then_some(("prompt", "consent")));
        let (url, state) = extras
            .fold(request, |request, (name, value)| request.add_extra_param(name, value))
            .url();
        let (state, verifier) = (state.into_secret(), verifier.into_secret());
        Ok((url, Self { state, verifier, redirect_uri: redirect_uri.into() }))
    }

    /// Whether the query that a browser brought answers this authorisation.
    pub(crate) fn is_answered_by(&self, query: &str) -> bool {
        // These compare in a time that says nothing of the state.
        parameter(query, "state").map(CsrfToken::new) == Some(CsrfToken::new(self.state.clone()))
    }

    /// Checks the state and the issuer in the browser's query, and redeems its code.
    pub(crate) async fn finish(
        self,
        client: &Client,
        wanted: &Wanted,
        query: &str,
    ) -> Result<Tokens, TokenError> {
        let refusal = |code: Option<String>, message: &str| TokenError {
            fault: Fault::DeadGrant,
            code,
            error: Error::new(ErrorCode::Unauthenticated, format!("{message} Start again.")),
        };
        if !self.is_answered_by(query) {
            return Err(refusal(None, "The browser's answer belongs to another sign-in."));
        }
        let is_from_provider = match (parameter(query, "iss"), &client.provider.issuer) {
            (Some(named), Some(issuer)) => named == *issuer,
            (None, _) => !client.provider.sends_issuer,
            (Some(_), None) => true,
        };
        if !is_from_provider {
            return Err(refusal(None, "The browser's answer does not name the provider in `iss`."));
        }
        let (None, Some(code)) = (parameter(query, "error"), parameter(query, "code")) else {
            let said = ["error", "error_description"].map(|name| parameter(query, name));
            let said = Vec::from_iter(said.into_iter().flatten()).join(": ");
            let message =
                format!("The provider gave no code: {:?}.", head(&said, Length::Chars(300)));
            return Err(refusal(parameter(query, "error"), &message));
        };
        let (verifier, redirect_uri) = (&self.verifier, &self.redirect_uri);
        client.tokens(Grant::Code { code: &code, verifier, redirect_uri }, wanted).await
    }
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(query.as_bytes());
    pairs.find(|(it, _)| it == name).map(|(_, value)| value.into_owned())
}
