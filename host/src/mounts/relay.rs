//! Another MCP server's result as a call's outcome.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use mcpgen_core::content::{Piece, plain_text};
use mcpgen_core::error::{ErrorExt, Quote};
use mcpgen_core::json_text::compact;
use mcpgen_core::output::{OutputParts, Payload, TextSource};
use mcpgen_runtime::{Content, Error, ErrorCode, Output, Result};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The most that an error quotes of another server's message.
pub(super) const QUOTE_BYTES: usize = 4000;

/// Beyond the protocol's own spelling, servers leave the padding out.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The codes that keep their meaning when the other server is an mcpgen server too.
const RELAYED_CODES: [ErrorCode; 11] = [
    ErrorCode::InvalidArguments,
    ErrorCode::NotFound,
    ErrorCode::Blocked,
    ErrorCode::Denied,
    ErrorCode::Unauthenticated,
    ErrorCode::RateLimited,
    ErrorCode::Timeout,
    ErrorCode::Unavailable,
    ErrorCode::BackendError,
    ErrorCode::TooLarge,
    ErrorCode::LimitReached,
];

/// Keeps the content and the `structuredContent`, and notes how the two are related.
pub(super) fn relay(result: CallToolResult) -> Result<Output> {
    if result.is_error == Some(true) {
        return Err(failure(result));
    }
    let pieces = result.content.into_iter().map(from_block).collect::<Result<Vec<_>>>()?;
    let Some(structured) = result.structured_content else {
        return Ok(if pieces.is_empty() { Payload::Empty(None).into() } else { pieces.into() });
    };
    // The text is preferred, since it has every digit of a long number.
    if let [piece] = pieces.as_slice()
        && let (Piece::Text(text), None) = Piece::split(piece.clone())
        && text.parse::<Value>().is_ok_and(|parsed| parsed == structured)
        && let Ok(json) = compact(text)
    {
        return Ok(Payload::Json(json).into());
    }
    let texts: Vec<_> = pieces.iter().filter_map(plain_text).collect();
    let text_source = match texts.as_slice() {
        [] => TextSource::Json,
        texts if texts.iter().all(|text| repeats(text, &structured)) => TextSource::Repeated,
        _ => TextSource::Own,
    };
    Ok(OutputParts { attachments: pieces, text_source, ..Output::json(&structured)?.into() }.into())
}

/// Whether a text is the value, one of its members, or an item of one: what SDKs write by themselves.
fn repeats(text: &str, structured: &Value) -> bool {
    let parsed = text.parse::<Value>().ok();
    let members = || structured.as_object().into_iter().flat_map(Map::values);
    let items = members().filter_map(Value::as_array).flatten();
    let mut parts = [structured].into_iter().chain(members()).chain(items);
    parts.any(|part| *part == text || Some(part) == parsed.as_ref())
}

pub(super) fn from_block(block: ContentBlock) -> Result<Content> {
    let (piece, annotations) = match block {
        ContentBlock::Text(it) => (Piece::Text(it.text), it.annotations),
        ContentBlock::Image(it) => {
            (Piece::Image { bytes: decode(&it.data)?, media_type: it.mime_type }, it.annotations)
        }
        ContentBlock::Audio(it) => {
            (Piece::Audio { bytes: decode(&it.data)?, media_type: it.mime_type }, it.annotations)
        }
        ContentBlock::Resource(it) => (from_resource(it.resource)?, it.annotations),
        ContentBlock::ResourceLink(mut it) => {
            let annotations = it.annotations.take();
            (it.meta, it.icons) = (None, None);
            (Piece::Link(to_json(&it)), annotations)
        }
        _ => return Err(unreadable("content of an unknown type")),
    };
    Ok(piece.annotated(annotations.as_ref().map(to_json)))
}

fn from_resource(resource: ResourceContents) -> Result<Piece> {
    Ok(match resource {
        ResourceContents::TextResourceContents { uri, mime_type, text, .. } => {
            Piece::TextResource { uri, text, media_type: mime_type.unwrap_or_default() }
        }
        ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => Piece::Resource {
            uri,
            bytes: decode(&blob)?,
            media_type: mime_type.unwrap_or_default(),
        },
        _ => return Err(unreadable("a resource of an unknown type")),
    })
}

fn to_json(value: &impl Serialize) -> Box<Value> {
    serde_json::to_value(value).unwrap_or_default().into()
}

fn decode(base64: &str) -> Result<Vec<u8>> {
    (BASE64.decode(base64))
        .or_else(|_| BASE64.decode(base64.split_ascii_whitespace().collect::<String>()))
        .map_err(|_| unreadable("content that is not base64"))
}

fn unreadable(what: &str) -> Error {
    let message = format!("The tool ran, and its result has {what}. Do not repeat a write.");
    Error::new(ErrorCode::BackendError, message)
}

fn failure(result: CallToolResult) -> Error {
    let texts = result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str()));
    let texts: Vec<_> = texts.collect();
    let text = texts.join("\n");
    let written = text.parse::<Value>().ok().filter(|body| body.is_object() || body.is_array());
    // Fields are not quoted wholesale in the message, where no mask would find them.
    let words = match &written {
        Some(body) => ["/error/message", "/message", "/error"]
            .iter()
            .find_map(|pointer| body.pointer(pointer)?.as_str()),
        None => Some(text.trim()).filter(|words| !words.is_empty()),
    };
    let words = words.unwrap_or("The tool failed, and gave no reason in words.");
    let error = |code| Error::quoting(code, "", Quote::plain(words, QUOTE_BYTES), "");
    let mut error = match written.as_ref().and_then(|body| own_code(&body["error"])) {
        Some((code, retryable)) => error(code).with_retryable(retryable),
        None => error(ErrorCode::BackendError),
    };

    let mut details = Map::new();
    details.extend(result.structured_content.or(written).map(|body| ("body".into(), body)));
    if let others @ 1.. = result.content.len() - texts.len() {
        details.insert("content_left_out".into(), json!(others));
    }
    if !details.is_empty() {
        error = error.with_details(details.into());
    }
    error
}

fn own_code(error: &Value) -> Option<(ErrorCode, bool)> {
    let code = RELAYED_CODES.into_iter().find(|code| error["code"] == code.as_str())?;
    Some((code, error["retryable"].as_bool()?))
}
