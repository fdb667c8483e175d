//! rmcp's errors in words that name a cause and hold no address, whose query may be secret.

use mcpgen_net::root_cause;
use mcpgen_runtime::{Error, ErrorCode};
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

type HttpError = StreamableHttpError<reqwest::Error>;

/// How a read is told that there is no such resource, before and since MCP 2026-07-28.
pub(super) const NO_RESOURCE: [rmcp::model::ErrorCode; 2] =
    [rmcp::model::ErrorCode::RESOURCE_NOT_FOUND, rmcp::model::ErrorCode::INVALID_PARAMS];

pub(super) fn of_handshake(cause: &ClientInitializeError) -> String {
    match cause {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => of_handshake(fallback),
        ClientInitializeError::TransportError { error, .. } => of_transport(error).1,
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".into(),
        ClientInitializeError::JsonRpcError(error) => format!("it refused: {}", error.message),
        ClientInitializeError::NoCompatibleProtocolVersion { .. } => cause.to_string(),
        _ => "it does not answer as an MCP server does".into(),
    }
}

/// Whether a failed handshake may be an old server's way of refusing the modern one.
pub(super) fn may_be_wrong_mode(cause: &ClientInitializeError) -> bool {
    match cause {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
            matches!(**fallback, ClientInitializeError::ConnectionClosed(_))
        }
        ClientInitializeError::TransportError { error, .. } => {
            !was_not_sent(error) && of_credential(error).is_none()
        }
        _ => true,
    }
}

pub(super) fn of_request(cause: &ServiceError) -> (ErrorCode, String) {
    match cause {
        ServiceError::McpError(error) => {
            let code = match error.code {
                rmcp::model::ErrorCode::INVALID_PARAMS => ErrorCode::InvalidArguments,
                _ => ErrorCode::BackendError,
            };
            (code, format!("it refused: {}", error.message))
        }
        ServiceError::TransportSend(error) => of_transport(error),
        ServiceError::TransportClosed => {
            (ErrorCode::Unavailable, "it closed the connection".into())
        }
        ServiceError::ResponseTooLarge { max_line_length } => too_large(*max_line_length),
        _ => (ErrorCode::BackendError, "its answer breaks the protocol".into()),
    }
}

pub(super) fn was_not_sent(error: &DynamicTransportError) -> bool {
    matches!(error.error.downcast_ref(), Some(HttpError::Client(cause)) if cause.is_connect())
}

/// Why no credential could be had for a request, if that is what stopped it.
pub(super) fn of_credential(error: &DynamicTransportError) -> Option<&Error> {
    let Some(HttpError::Io(cause)) = error.error.downcast_ref() else { return None };
    cause.get_ref()?.downcast_ref()
}

pub(super) fn is_unauthorized(error: &HttpError) -> bool {
    matches!(error, HttpError::AuthRequired(_)) || status(error) == Some(401)
}

/// Whether the server refused a request without running it. An internal error, like HTTP's 500,
/// leaves that open.
pub(super) fn was_turned_away(cause: &ServiceError) -> bool {
    match cause {
        ServiceError::McpError(error) => error.code != rmcp::model::ErrorCode::INTERNAL_ERROR,
        ServiceError::TransportSend(error) => {
            !matches!(of_transport(error).0, ErrorCode::Unavailable | ErrorCode::TooLarge)
        }
        _ => false,
    }
}

fn of_transport(error: &DynamicTransportError) -> (ErrorCode, String) {
    if let Some(lack) = of_credential(error) {
        return (lack.code(), lack.message().to_owned());
    }
    let words = match error.error.downcast_ref() {
        Some(HttpError::AuthRequired(_)) => {
            let words = "it wants a valid credential, and refuses the one that it is given";
            return (ErrorCode::Unauthenticated, words.into());
        }
        Some(HttpError::InsufficientScope(_)) => {
            return (ErrorCode::Denied, "its credential does not permit this".into());
        }
        Some(HttpError::ResponseBodyTooLarge { max_size }) => return too_large(*max_size),
        Some(HttpError::Client(cause)) if cause.is_connect() => {
            format!("it cannot be reached: {}", root_cause(cause))
        }
        Some(HttpError::Client(cause)) => match cause.status() {
            Some(status) => format!("it answered {status}"),
            None => format!("the connection broke: {}", root_cause(cause)),
        },
        _ => root_cause(&*error.error),
    };
    // These say that the request was turned away, so its outcome is not in doubt.
    let code = match error.error.downcast_ref().and_then(status) {
        Some(401) => ErrorCode::Unauthenticated,
        Some(403) => ErrorCode::Denied,
        Some(429) => ErrorCode::RateLimited,
        Some(400..=499) => ErrorCode::BackendError,
        _ => ErrorCode::Unavailable,
    };
    (code, words)
}

fn status(error: &HttpError) -> Option<u16> {
    match error {
        HttpError::HttpStatus(cause) => Some(cause.status),
        HttpError::UnexpectedServerResponse(words) => {
            words.strip_prefix("HTTP ")?.get(..3)?.parse().ok()
        }
        _ => None,
    }
}

fn too_large(limit: usize) -> (ErrorCode, String) {
    (ErrorCode::TooLarge, format!("its answer is over the limit of {limit} bytes"))
}
