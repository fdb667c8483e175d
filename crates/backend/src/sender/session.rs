//! The steps of a request that belong to its caller's session.

use mcpgen_catalog::{Effect, Operation};
use mcpgen_core::{BoxFuture, Result};

use super::InFlight;
use crate::cookies::Session;
use crate::protocol::OperationCall;
use crate::transport::{HttpReply, HttpRequest};

/// 419 is Laravel's status for a stale token.
const REFUSALS: [u16; 2] = [403, 419];

impl InFlight<'_> {
    /// Fetches a CSRF token if the current hop takes one and there is none yet.
    pub(super) async fn ensure_csrf_token(&mut self) {
        self.fetch_csrf_token(None).await;
    }

    /// Whether a reply may be the refusal of a CSRF token, of a write that is certainly not done.
    pub(super) fn may_refuse_csrf_token(&self, reply: &HttpReply) -> bool {
        let takes_token = |session: &Session<'_>| {
            REFUSALS.contains(&reply.status.as_u16())
                && session.csrf_for(&self.request, self.call).is_some()
        };
        !self.may_have_acted
            && !self.is_cross_origin
            && self.session.as_deref().is_some_and(takes_token)
    }

    /// Says whether there is now another token than the one that was refused.
    pub(super) async fn renew_csrf_token(&mut self) -> bool {
        let refused = self.session.as_ref().and_then(|session| session.sent_token.clone());
        self.fetch_csrf_token(refused).await
    }

    pub(super) fn lacked_csrf_token(&self, reply: &HttpReply) -> bool {
        self.may_refuse_csrf_token(reply)
            && self.session.as_ref().is_some_and(|session| session.sent_token.is_none())
    }

    /// Says why a request went without its CSRF token.
    pub(super) fn csrf_advice(&self) -> Option<String> {
        let session = self.session.as_ref()?;
        Some(match &session.fetch_fault {
            Some(fault) => format!("No CSRF token was sent, since {fault}"),
            None => format!(
                "No CSRF token was sent, since the backend has set no {} yet. Read something \
                 first, or ask the operator for a `path` under [backend.csrf].",
                session.csrf?.place()
            ),
        })
    }

    /// Says whether there is a token other than `stale`. A fetch that fails does not stop the call,
    /// which may be the very login that the fetch needs.
    async fn fetch_csrf_token(&mut self, stale: Option<String>) -> bool {
        let Some(session) = self.session.as_deref() else { return false };
        let Some(csrf) = session.csrf_for(&self.request, self.call) else { return false };
        let url = &self.request.url;
        let has_fresh = || csrf.token(&session.jar, url).is_some_and(|it| Some(it) != stale);
        let Some(request) = csrf.fetch(url).filter(|_| !has_fresh()) else { return has_fresh() };
        let turn = session.jar.fetching.lock().await;
        if has_fresh() {
            return true;
        }
        let fault = match self.get(request).await {
            Ok(reply) => {
                csrf.in_body(reply).into_iter().for_each(|it| session.keep_token(it, self.call));
                format!("the reply for one has no {}. Check [backend.csrf].", csrf.place())
            }
            // Not its message, which may quote a body that no mask has seen.
            Err(error) => match error.status() {
                Some(status) => format!("the request for one was answered with {status}."),
                None => format!("the request for one failed ({}).", error.code().as_str()),
            },
        };
        let is_fetched = has_fresh();
        drop(turn);
        if let Some(session) = &mut self.session {
            session.fetch_fault = (!is_fetched).then_some(fault);
        }
        is_fetched
    }

    /// Makes a read with this call's credentials and jar. Boxed, since it takes the same steps.
    fn get(&self, request: HttpRequest) -> BoxFuture<'_, Result<HttpReply>> {
        Box::pin(async move {
            let operation = &Operation { effect: Effect::Read, ..self.call.operation.clone() };
            let call = OperationCall { operation, ..self.call };
            let mut read = self.sender.prepare(request, self.protocol, call)?;
            read.session = self.session.clone();
            read.run().await
        })
    }
}
