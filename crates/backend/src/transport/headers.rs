//! Which headers of a reply the model is shown.

use mcpgen_catalog::{Catalog, Effect, KeyLocation, Location, Operation, SecurityScheme};
use mcpgen_core::SetupError;
use mcpgen_core::page_headers::PageHeaders;
use mcpgen_net::header_name;
use reqwest::StatusCode;
use reqwest::header::{ETAG, HeaderName, LOCATION};
use serde_json::{Map, Value};

use super::HttpReply;
use super::shown::sounds_secret;

/// The most that is shown of one reply's headers, names included. The budget never cuts a note.
const MAX_BYTES: usize = 4 << 10;

/// What stands in place of a value that would pass [`MAX_BYTES`]. Part of one is of no use.
const TOO_LONG: &str = "[too long]";

/// The starts of names that concern only the connection, a browser or our own pauses. `Link` is
/// among them since its addresses may hold a key.
const PLUMBING: &[&str] = &[
    "access-control",
    "alt-svc",
    "cache-control",
    "connection",
    "content-encoding",
    "content-security-policy",
    "cross-origin",
    "date",
    "keep-alive",
    "link",
    "permissions-policy",
    "pragma",
    "ratelimit",
    "referrer-policy",
    "retry-after",
    "strict-transport-security",
    "transfer-encoding",
    "vary",
    "x-content-type-options",
    "x-frame-options",
    "x-rate-limit",
    "x-ratelimit",
    "x-xss-protection",
];

/// These describe the body, and so say nothing new where there is one.
const OF_THE_BODY: [&str; 3] = ["content-disposition", "content-length", "content-type"];

/// The choice for one backend.
pub(crate) struct ShownHeaders {
    /// By the operator.
    named: Vec<HeaderName>,
    /// Those in which the description's security schemes send a key.
    keys: Vec<String>,
    takes_if_match: bool,
}

impl ShownHeaders {
    pub(crate) fn new(catalog: &Catalog, named: &[String]) -> Result<Self, SetupError> {
        let keys = catalog.security_schemes.values().filter_map(|scheme| match scheme {
            SecurityScheme::ApiKey { name, location: KeyLocation::Header, .. } => {
                Some(name.to_ascii_lowercase())
            }
            _ => None,
        });
        let takes_if_match = (catalog.operations.iter())
            .flat_map(|operation| operation.binding.parameters())
            .any(|it| it.location == Location::Header && it.name.eq_ignore_ascii_case("if-match"));
        let named: Result<_, _> = named.iter().map(|name| header_name(name)).collect();
        let shown =
            Self { named: named.map_err(SetupError::new)?, keys: keys.collect(), takes_if_match };
        match shown.named.iter().find(|name| shown.is_credential(name.as_str())) {
            None => Ok(shown),
            Some(name) => Err(SetupError::new(format!(
                "the header `{name}` may hold a cookie or a credential, and is never shown; take \
                 it out of `reply_headers`"
            ))),
        }
    }

    /// The headers that matter, or all of them, by name. They are still to be masked and redacted.
    pub(crate) fn of(
        &self,
        reply: &HttpReply,
        operation: &Operation,
        wants_all: bool,
    ) -> Map<String, Value> {
        let (mut shown, mut room) = (Map::new(), if wants_all { usize::MAX } else { MAX_BYTES });
        for name in reply.headers.keys() {
            let is_wanted = wants_all || self.matters(name, reply, operation);
            if !is_wanted || self.is_credential(name.as_str()) {
                continue;
            }
            let Some(left) = room.checked_sub(name.as_str().len() + TOO_LONG.len()) else {
                shown.insert("…".into(), TOO_LONG.into());
                break;
            };
            let value = reply.joined_header(name);
            room = left.checked_sub(value.len()).unwrap_or(left);
            let value = if value.len() <= left { value } else { TOO_LONG.into() };
            shown.insert(name.to_string(), value.into());
        }
        shown
    }

    fn matters(&self, header: &HeaderName, reply: &HttpReply, operation: &Operation) -> bool {
        if self.named.contains(header)
            || (header == LOCATION && reply.status == StatusCode::CREATED)
            || (header == ETAG && self.takes_if_match)
        {
            return true;
        }
        let Some(route) = operation.binding.http() else { return false };
        let name = header.as_str();
        let is_used = || {
            let value = reply.headers[header].as_bytes();
            OF_THE_BODY.contains(&name)
                // The address of a job travels sealed.
                || (header == LOCATION && reply.status == StatusCode::ACCEPTED)
                || (operation.effect == Effect::Read && PageHeaders::default().read(name, value))
        };
        let is_declared = route.reply_headers.iter().any(|declared| declared == name);
        (route.method == "HEAD" || (is_declared && !is_used()))
            && !PLUMBING.iter().any(|start| is_in_family(name, start))
    }

    fn is_credential(&self, name: &str) -> bool {
        (sounds_secret(name) && !PageHeaders::is_cursor(name))
            || self.keys.iter().any(|key| key == name)
    }
}

/// `link` is no start of `linked-account`.
fn is_in_family(name: &str, start: &str) -> bool {
    let rest = name.strip_prefix(start);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}
