//! Headers of the caller's own request that go on to the backend.

use mcpgen_catalog::{Catalog, Location};
use mcpgen_core::SetupError;
use mcpgen_net::{Placement, header_name};
use reqwest::header::{HeaderName, HeaderValue};

use crate::options::BackendOptions;
use crate::protocol::OperationCall;
use crate::transport::HttpRequest;
use crate::transport::shown::sounds_secret;

/// Why a header is never forwarded, and the names. One that ends in `-` is the start of a name.
const REFUSED: &[(&str, &[&str])] = &[
    (
        "holds a credential that is meant for this server",
        &["authorization", "cookie", "dpop", "payment-signature", "proxy-", "x-payment"],
    ),
    (
        "describes the caller's own connection or message",
        &[
            "accept",
            "accept-encoding",
            "connection",
            "content-",
            "expect",
            "host",
            "http2-settings",
            "keep-alive",
            "te",
            "trailer",
            "transfer-encoding",
            "upgrade",
        ],
    ),
    ("belongs to MCP", &["last-event-id", "mcp-"]),
    (
        "would let a caller change which operation is called",
        &[
            "soapaction",
            "x-amz-",
            "x-http-method",
            "x-http-method-override",
            "x-method-override",
            "x-original-url",
            "x-rewrite-url",
        ],
    ),
    ("would make all the writes of one request count as one", &["idempotency-key"]),
    ("is passed on already", &["traceparent", "tracestate"]),
];

/// The headers that one backend takes from its callers.
pub(crate) struct ForwardedHeaders(Vec<Forwarded>);

struct Forwarded {
    name: HeaderName,
    is_secret: bool,
}

impl ForwardedHeaders {
    pub(crate) fn new(catalog: &Catalog, options: &BackendOptions) -> Result<Self, SetupError> {
        let forwarded = |written: &String| {
            let name = header_name(written).map_err(SetupError::new)?;
            if let Some(reason) = refusal(name.as_str(), options) {
                let message = format!("`{written}` {reason}; take it out of `forward_headers`");
                return Err(SetupError::new(message));
            }
            let mut places = catalog.security_schemes.values().filter_map(Placement::of_scheme);
            let is_secret = sounds_secret(written) || places.any(|it| it.is_header(name.as_str()));
            Ok(Forwarded { name, is_secret })
        };
        options.additions.forward_headers.iter().map(forwarded).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this call brings one that must not travel unencrypted.
    pub(crate) fn holds_secrets(&self, call: OperationCall<'_>) -> bool {
        let is_given = |name: &HeaderName| {
            call.scope.caller.is_some_and(|caller| caller.header(name.as_str()).is_some())
        };
        self.0.iter().any(|header| header.is_secret && is_given(&header.name))
    }

    /// Adds those that the caller sent. Credentials and configured headers come later, and win.
    pub(crate) fn add(&self, request: &mut HttpRequest, call: OperationCall<'_>) {
        let Some(caller) = call.scope.caller else { return };
        for Forwarded { name, is_secret } in &self.0 {
            let Some(text) = caller.header(name.as_str()) else { continue };
            let Ok(mut value) = HeaderValue::from_str(text) else { continue };
            if *is_secret {
                value.set_sensitive(true);
                call.hide(text);
            }
            let mut parameters = call.operation.binding.parameters().iter();
            let is_argument = parameters.any(|it| {
                it.location == Location::Header && it.name.eq_ignore_ascii_case(name.as_str())
            });
            let is_protocols_own = request.headers.contains_key(name) && !is_argument;
            if !is_protocols_own && !call.is_pinned(name.as_str()) {
                request.headers.insert(name, value);
            }
        }
    }
}

fn refusal(name: &str, options: &BackendOptions) -> Option<&'static str> {
    // CGI and its heirs read `_` and `-` alike.
    let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-");
    let name = plain(name);
    let matches = |it: &&str| name == *it || (it.ends_with('-') && name.starts_with(it));
    if let Some((reason, _)) = REFUSED.iter().find(|(_, names)| names.iter().any(matches)) {
        return Some(reason);
    }
    let mut own = (options.headers.iter().map(|(name, _)| name))
        .chain(&options.idempotency_header)
        .chain(options.additions.csrf.iter().map(|csrf| &csrf.header));
    own.any(|own| plain(own) == name).then_some("is set under [backend], which would always win")
}
