//! rmcp's errors in words that name a cause and hold no address, whose query may be secret.

use std::error::Error;

use mcpgen_runtime::ErrorCode;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

type HttpError = StreamableHttpError<reqwest::Error>;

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
pub(super) fn may_be_era(cause: &ClientInitializeError) -> bool {
    match cause {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
            matches!(**fallback, ClientInitializeError::ConnectionClosed(_))
        }
        ClientInitializeError::TransportError { error, .. } => !was_not_sent(error),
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
            let data = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
            (code, format!("it refused: {}{data}", error.message))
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

fn of_transport(error: &DynamicTransportError) -> (ErrorCode, String) {
    let words = match error.error.downcast_ref() {
        Some(HttpError::AuthRequired(_)) => {
            let words = "it wants a valid credential; set one in `headers`";
            return (ErrorCode::Unauthenticated, words.into());
        }
        Some(HttpError::InsufficientScope(_)) => {
            return (ErrorCode::Denied, "its credential does not permit this".into());
        }
        Some(HttpError::ResponseBodyTooLarge { max_size }) => return too_large(*max_size),
        Some(HttpError::Client(cause)) if cause.is_connect() => {
            format!("it cannot be reached: {}", root(cause))
        }
        Some(HttpError::Client(cause)) => match cause.status() {
            Some(status) => format!("it answered {status}"),
            None => format!("the connection broke: {}", root(cause)),
        },
        _ => root(&*error.error).to_string(),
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

fn root<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root)
}
