//! Reading the address at which a backend reports on a request that it accepted.

use mcpgen_catalog::{Effect, Operation};
use reqwest::Method;
use reqwest::header::{ACCEPT, HeaderValue};
use url::Url;

use super::exchange::Call;
use super::{Backend, CallScope, Request, credentials, openapi, request};
use crate::{Error, ErrorCode, Output, Result};

impl Backend {
    /// Gets `location` with the credentials of the operation whose reply named it.
    pub(crate) async fn follow(
        &self,
        operation: &Operation,
        location: &str,
        scope: CallScope<'_>,
    ) -> Result<Output> {
        let mut request = Request::new(Method::GET, self.own_url(operation, location)?);
        request.headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.5"));
        let secrets = self.secrets.fork();
        scope.token.inspect(|token| credentials::hide(token, &secrets));
        let operation = &Operation { effect: Effect::Read, ..operation.clone() };
        let reply = self.exchange(request, Call { operation, scope, secrets: &secrets }).await;
        secrets.redact(reply.map(|reply| openapi::read(reply, operation)))
    }

    fn own_url(&self, operation: &Operation, location: &str) -> Result<Url> {
        let base = self.base_url(operation.binding.base_url())?;
        request::web_url(location, None).filter(|url| url.origin() == base.origin()).ok_or_else(
            || {
                Error::new(
                    ErrorCode::Blocked,
                    "Its status is on another host, which is not contacted.",
                )
            },
        )
    }
}
