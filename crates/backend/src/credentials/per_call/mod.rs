//! The credentials of one call.

mod choice;

use std::sync::Arc;

use mcpgen_catalog::{Catalog, KeyLocation, Requirement};
use mcpgen_core::kept_credential::KeptCredential;
use mcpgen_core::{Error, ErrorCode, Result};
use mcpgen_net::{Placement, cookies, set_cookie};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName};

use super::configured::{ConfiguredCredential, Credentials, ValueSource, has_cookie};
use super::hidden;
use super::issuer::Issuer;
use crate::oauth::Login;
use crate::transport::HttpRequest;

/// The credentials that one call presents.
pub(crate) struct CallCredentials<'a> {
    credentials: &'a Credentials,
    /// Later ones win where two have the same placement.
    placed: Vec<PlacedCredential<'a>>,
    /// The schemes that the operation needs and nothing provides. The call is still made, since
    /// descriptions often demand more than their backends do.
    missing: Vec<&'a str>,
    /// Whether the caller brought a token, which replaces the operator's login.
    is_callers_own: bool,
    /// Present if the server keeps that token for the caller.
    kept: Option<&'a KeptCredential>,
    /// The alternative that was chosen.
    requirement: Option<&'a Requirement>,
}

struct PlacedCredential<'a> {
    placement: &'a Placement,
    value: CredentialValue<'a>,
}

enum CredentialValue<'a> {
    Fixed(&'a str),
    Kept { first: &'a str, kept: &'a KeptCredential, renewed: Option<Arc<str>> },
    Issued { issuer: &'a Arc<Issuer>, scopes: &'a [String], sent: Option<Arc<str>>, rejected: bool },
}

impl<'a> CallCredentials<'a> {
    /// Adds the configured headers and the credentials, fetching tokens where needed.
    pub(crate) async fn present(&mut self, request: &mut HttpRequest) -> Result<()> {
        self.add_headers(request, &self.credentials.headers);
        for credential in self.in_use() {
            credential.put(request).await?;
        }
        Ok(())
    }

    /// As [`present`](Self::present), with a mark in place of each secret. No token is fetched.
    pub(crate) fn present_hidden(&self, request: &mut HttpRequest) {
        let mut headers = self.credentials.headers.clone();
        headers.iter_mut().for_each(|(name, value)| hidden::header(name, value));
        self.add_headers(request, &headers);
        for PlacedCredential { placement, value } in &self.placed {
            let value = if let CredentialValue::Fixed(value) = value { value } else { "" };
            hidden::put(placement, value, request);
        }
    }

    fn add_headers(&self, request: &mut HttpRequest, headers: &HeaderMap) {
        for (name, value) in headers {
            if name == COOKIE {
                let text = String::from_utf8_lossy(value.as_bytes());
                for (name, value) in cookies(&text).filter(|_| !self.is_callers_own) {
                    set_cookie(&mut request.headers, name, value);
                }
            } else if name == CONTENT_TYPE {
                // Only the encoder knows the format of a body, and its boundary.
                request.headers.entry(name).or_insert_with(|| value.clone());
            } else if !(self.is_callers_own && self.is_login(name)) {
                request.headers.insert(name, value.clone());
            }
        }
    }

    /// Whether [`present`](Self::present) writes the header, query parameter or cookie of this name.
    pub(super) fn presents(&self, location: KeyLocation, name: &str) -> bool {
        let headers = &self.credentials.headers;
        let is_configured = match location {
            KeyLocation::Header => name.parse().is_ok_and(|name: HeaderName| {
                let is_withheld = self.is_callers_own && (name == COOKIE || self.is_login(&name));
                headers.contains_key(name) && !is_withheld
            }),
            KeyLocation::Cookie => !self.is_callers_own && has_cookie(headers, name),
            KeyLocation::Query => false,
        };
        let is_there = |it: &Placement| match location {
            KeyLocation::Header => it.is_header(name),
            _ => it.location == location && it.name == name,
        };
        is_configured || self.placed.iter().any(|credential| is_there(credential.placement))
    }

    /// Takes out of an address the credentials that a redirect copied into it.
    pub(crate) fn withdraw(&self, request: &mut HttpRequest) {
        for credential in &self.placed {
            let sent = match &credential.value {
                CredentialValue::Fixed(value) => Some(*value),
                CredentialValue::Kept { first, renewed, .. } => renewed.as_deref().or(Some(first)),
                CredentialValue::Issued { sent, .. } => sent.as_deref(),
            };
            sent.inspect(|sent| credential.placement.withdraw(sent, &mut request.url));
        }
    }

    /// Marks the fetched tokens as refused, and says whether there were any to replace.
    pub(crate) async fn reject(&mut self) -> Result<bool> {
        let mut any = false;
        for credential in self.in_use() {
            match &mut credential.value {
                CredentialValue::Fixed(_) => {}
                CredentialValue::Kept { first, kept, renewed } => {
                    any |= kept.renew(renewed.as_deref().unwrap_or(first)).await?;
                }
                CredentialValue::Issued { rejected, .. } => (*rejected, any) = (true, true),
            }
        }
        Ok(any)
    }

    pub(crate) fn holds_secrets(&self) -> bool {
        !self.placed.is_empty() || self.credentials.has_secret_headers()
    }

    /// What to do about the credentials that the operation needs and the server lacks.
    pub(crate) fn missing_advice(&self) -> Option<String> {
        self.credentials.advice(&self.missing.iter().copied().collect())
    }

    /// What to do about a 401, if a credential was lacking rather than wrong.
    pub(crate) fn unauthorized_advice(&self) -> Option<String> {
        let advice = if self.credentials.are_configured() {
            "No credential was sent, since the description asks for none here. Add one for all \
             operations under [backend] in mcpgen.toml."
        } else {
            "The server has no credential. Set MCPGEN_TOKEN, or add one under [backend] in mcpgen.toml."
        };
        let sent_login = || self.logins().find(|(_, is_sent)| *is_sent);
        self.missing_advice()
            .or_else(|| (!self.holds_secrets()).then(|| advice.to_owned()))
            .or_else(|| Some(sent_login()?.0.refused_advice()))
    }

    /// Each login, and whether it is sent.
    fn logins(&self) -> impl Iterator<Item = (&Login, bool)> {
        self.placed.iter().enumerate().filter_map(|(n, credential)| {
            let CredentialValue::Issued { issuer, .. } = &credential.value else { return None };
            Some((issuer.login.as_deref()?, credential.outlasts(&self.placed[n + 1..])))
        })
    }

    /// Those that are sent. No token is fetched for any other, so its failure stops no call.
    fn in_use(&mut self) -> impl Iterator<Item = &mut PlacedCredential<'a>> {
        let mut rest = self.placed.as_mut_slice();
        std::iter::from_fn(move || {
            loop {
                let (credential, later) = std::mem::take(&mut rest).split_first_mut()?;
                rest = later;
                if credential.outlasts(rest) {
                    return Some(credential);
                }
            }
        })
    }

    /// Whether a configured header could sign in the operator in place of the caller. One that the
    /// chosen alternative needs is not such a header: either it goes along with the caller's token,
    /// as an application's key does, or that token overwrites it.
    fn is_login(&self, header: &HeaderName) -> bool {
        let is_in_header = |name: &String| {
            self.credentials.placement(name).is_some_and(|it| it.is_header(header.as_str()))
        };
        let is_secret = || self.credentials.headers.get(header).is_some_and(|it| it.is_sensitive());
        let is_private = self.kept.is_some_and(|kept| is_secret() && !kept.shares(header.as_str()));
        (header == AUTHORIZATION || is_private || self.credentials.schemes.keys().any(is_in_header))
            && !self.requirement.is_some_and(|chosen| chosen.keys().any(is_in_header))
    }
}

impl<'a> PlacedCredential<'a> {
    fn new(credential: &'a ConfiguredCredential, scopes: &'a [String]) -> Self {
        let value = match &credential.source {
            ValueSource::Fixed(value) => CredentialValue::Fixed(value),
            ValueSource::Issued(issuer) => {
                CredentialValue::Issued { issuer, scopes, sent: None, rejected: false }
            }
        };
        Self { placement: &credential.placement, value }
    }

    fn fixed(placement: &'a Placement, value: &'a str) -> Self {
        Self { placement, value: CredentialValue::Fixed(value) }
    }

    /// Whether none of the later credentials takes its place.
    fn outlasts(&self, later: &[Self]) -> bool {
        let Placement { location, name, .. } = self.placement;
        !later.iter().any(|Self { placement, .. }| match location {
            KeyLocation::Header => placement.is_header(name),
            _ => placement.location == *location && placement.name == *name,
        })
    }

    async fn put(&mut self, request: &mut HttpRequest) -> Result<()> {
        let value = match &mut self.value {
            CredentialValue::Fixed(value) => *value,
            CredentialValue::Kept { first, kept, renewed } => {
                *renewed = kept.renewed();
                renewed.as_deref().unwrap_or(first)
            }
            CredentialValue::Issued { issuer, scopes, sent, rejected } => {
                let stale = sent.take().filter(|_| std::mem::take(rejected));
                &**sent.insert(issuer.token(&request.url, scopes, stale).await?)
            }
        };
        self.placement.put(value, &mut request.url, &mut request.headers).ok_or_else(|| {
            let name = &self.placement.name;
            let message = format!(
                "The credential for {name:?} holds a character that cannot be sent there; ask \
                 the user to check it."
            );
            Error::new(ErrorCode::Unauthenticated, message)
        })
    }
}

/// Names the credentials that some operations need and nobody gave.
pub(crate) fn missing_notice(credentials: &Credentials, catalog: &Catalog) -> Option<String> {
    let operations = &catalog.operations;
    if credentials.schemes.is_empty() {
        return None;
    }
    let missing =
        |operation| CallCredentials::choose(credentials, operation, None, |_| None).missing;
    let gaps: Vec<_> = operations.iter().map(missing).filter(|gap| !gap.is_empty()).collect();
    let advice = credentials.advice(&gaps.iter().flatten().copied().collect())?;
    Some(format!("{} of {} operations may be refused. {advice}", gaps.len(), operations.len()))
}

/// Says so if the token takes the place of a login. A variable that was left over would otherwise
/// have a person act as somebody else.
pub(crate) fn unused_login_notice(credentials: &Credentials, catalog: &Catalog) -> Option<String> {
    credentials.token.as_ref().filter(|_| !credentials.logins().0.is_empty())?;
    let is_unused = |operation| {
        let chosen = CallCredentials::choose(credentials, operation, None, |_| None);
        chosen.logins().any(|(_, is_sent)| !is_sent)
    };
    let notice = "MCPGEN_TOKEN, or `token` under [backend], is sent in place of the login. Remove \
                  it to use the login.";
    catalog.operations.iter().any(is_unused).then(|| notice.to_owned())
}
