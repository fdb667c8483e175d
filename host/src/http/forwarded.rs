//! Takes the headers that `forward_headers` names out of a caller's request.

use axum::http::{HeaderMap, HeaderName};
use mcpgen_config::{Config, ConfigError};
use mcpgen_net::{header_name, is_secret_header};
use mcpgen_runtime::Caller;
use mcpgen_runtime::internal::{ForwardedHeader, with_forwarded};

use crate::auth::{Denial, bearer_token};

const MAX_HEADERS: usize = 32;
const MAX_VALUE_BYTES: usize = 8 << 10;

/// The backend refuses the names that no server may forward.
#[derive(Default)]
pub(super) struct ForwardedNames(Vec<HeaderName>);

impl ForwardedNames {
    pub(super) fn new(config: &Config) -> Result<Self, ConfigError> {
        let token_header = config.optional(&config.auth.backend_token_header)?;
        let mut names = Vec::new();
        for written in &config.http.forward_headers {
            let name = header_name(written).map_err(|cause| config.error(cause))?;
            if token_header.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(written)) {
                return Err(config.error(format!(
                    "`{written}` is the `backend_token_header`, which the backend gets as a \
                     credential; take it out of `forward_headers`"
                )));
            }
            names.push(name);
        }
        if names.len() > MAX_HEADERS {
            return Err(
                config.error(format!("`forward_headers` takes at most {MAX_HEADERS} names"))
            );
        }
        // What is bound to them must hold on a replica that lists them in another order.
        names.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        names.dedup();
        Ok(Self(names))
    }

    /// The same caller, with those of its request.
    pub(super) fn attach(&self, caller: Caller, headers: &HeaderMap) -> Result<Caller, Denial> {
        let mut forwarded = Vec::new();
        for name in &self.0 {
            let mut values = headers.get_all(name).iter();
            let Some(value) = values.next() else { continue };
            // One may be a gateway's and the other a client's, and nothing says which.
            if values.next().is_some() {
                return Err(Denial::BadRequest("A header for the backend is repeated."));
            }
            let value = value.to_str().ok().filter(|text| text.len() <= MAX_VALUE_BYTES).ok_or(
                Denial::BadRequest("A header for the backend is not ASCII, or is over 8 KiB."),
            )?;
            if bearer_token(headers).is_ok_and(|token| !token.is_empty() && value.contains(token)) {
                let message = "The token for this server is never sent to the backend.";
                return Err(Denial::BadRequest(message));
            }
            let is_secret = is_secret_header(name.as_str(), value);
            forwarded.push(ForwardedHeader {
                name: name.to_string(),
                value: value.into(),
                is_secret,
            });
        }
        Ok(if forwarded.is_empty() { caller } else { with_forwarded(caller, forwarded) })
    }
}
