//! What a request carries besides its credentials: forwarded headers, cookies and a signature.
//!
//! They are added anew to each attempt and each hop, so none can follow a redirect by itself.

use mcpgen_catalog::{Catalog, Location, Operation, Parameter};
use mcpgen_core::{Result, SetupError};

use super::{InFlight, Sender};
use crate::credentials::Credentials;
use crate::options::BackendOptions;
use crate::transport::{HttpReply, HttpRequest};

/// Refuses options that would do nothing.
pub(super) fn check(
    catalog: &Catalog,
    options: &BackendOptions,
    credentials: &Credentials,
) -> Result<(), SetupError> {
    let additions = &options.additions;
    let has_sessions = additions.cookies || additions.csrf.is_some();
    let fault = if has_sessions && !cfg!(feature = "cookies") {
        "cookies need the feature `cookies` of mcpgen-host; add it in Cargo.toml"
    } else if additions.aws.is_some() && !cfg!(feature = "aws") {
        "`aws` needs the feature `aws` of mcpgen-host; add it in Cargo.toml"
    } else if additions.aws.is_some() && credentials.fill_authorization(catalog) {
        "`aws` puts its signature in the header Authorization, where another credential goes too; \
         remove that one (it may be MCPGEN_TOKEN), or give it another `header`"
    } else {
        return Ok(());
    };
    Err(SetupError::new(fault))
}

impl Sender {
    /// The arguments of an operation that the settings send, whatever a caller gives for them.
    pub(crate) fn supplied_additions(&self, operation: &Operation) -> Vec<String> {
        let is_supplied = |it: &&Parameter| it.location == Location::Header && self.sets(&it.name);
        let supplied = operation.binding.parameters().iter().filter(is_supplied);
        supplied.map(|parameter| parameter.argument().to_owned()).collect()
    }

    #[cfg_attr(not(any(feature = "aws", feature = "cookies")), expect(unused_variables))]
    fn sets(&self, header: &str) -> bool {
        #[cfg(feature = "cookies")]
        if self.sessions.iter().flat_map(|it| &it.csrf).any(|csrf| csrf.header == header) {
            return true;
        }
        #[cfg(feature = "aws")]
        if self.signer.is_some() && crate::aws::is_part_of_signature(header) {
            return true;
        }
        false
    }

    /// Whether every request carries a session or a signature, which are as good as credentials.
    pub(super) fn adds_secrets(&self) -> bool {
        #[cfg(feature = "cookies")]
        if self.sessions.is_some() {
            return true;
        }
        #[cfg(feature = "aws")]
        if self.signer.is_some() {
            return true;
        }
        false
    }
}

impl InFlight<'_> {
    /// Completes the request of one attempt. Each step wins over those before it.
    pub(super) async fn present_with_additions(&mut self, request: &mut HttpRequest) -> Result<()> {
        self.sender.forwarded.add(request, self.call);
        #[cfg(feature = "cookies")]
        {
            self.ensure_csrf_token().await;
            self.session.iter_mut().for_each(|session| session.add(request, self.call));
        }
        self.credentials.present(request).await?;
        #[cfg(feature = "aws")]
        if let Some(signer) = self.signer() {
            self.call.hide(&signer.sign(request)?);
        }
        Ok(())
    }

    /// The same with a mark in place of each secret. Nothing is fetched.
    pub(super) fn present_hidden(&self, request: &mut HttpRequest) {
        self.sender.forwarded.add(request, self.call);
        #[cfg(feature = "cookies")]
        self.session.iter().for_each(|session| session.add_hidden(request, self.call));
        self.credentials.present_hidden(request);
        #[cfg(feature = "aws")]
        self.signer().inspect(|signer| signer.sign_hidden(request));
    }

    /// What to do about a 401, if a credential was lacking rather than wrong.
    pub(super) fn unauthorized_advice(&self) -> Option<String> {
        #[cfg(feature = "aws")]
        if self.signer().is_some() {
            return self.credentials.missing_advice();
        }
        #[cfg(feature = "cookies")]
        if let Some(session) = self.lone_session() {
            return Some(session.advice().to_owned());
        }
        self.credentials.unauthorized_advice()
    }

    /// The same for a 403, which is what Django and others answer to a caller without a session.
    #[cfg_attr(not(feature = "cookies"), expect(unused_variables))]
    pub(super) fn forbidden_advice(&self, reply: &HttpReply) -> Option<String> {
        #[cfg(feature = "cookies")]
        if let Some(session) = self.lone_session().filter(|_| reply.retry_after().is_none()) {
            return Some(session.forbidden_advice().to_owned());
        }
        self.credentials.missing_advice()
    }

    /// The session, if the backend has nothing else to know the caller by.
    #[cfg(feature = "cookies")]
    fn lone_session(&self) -> Option<&crate::cookies::Session<'_>> {
        #[cfg(feature = "aws")]
        if self.signer().is_some() {
            return None;
        }
        self.session.as_deref().filter(|_| !self.credentials.holds_secrets())
    }

    /// The signature is the operator's login, so a caller with its own does not get it.
    #[cfg(feature = "aws")]
    fn signer(&self) -> Option<&crate::aws::Signer> {
        self.sender.signer.as_ref().filter(|_| self.call.scope.token.is_none())
    }
}
