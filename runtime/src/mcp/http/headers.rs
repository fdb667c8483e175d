//! The headers that repeat parts of the body. A proxy may route or authorize by them, so a request
//! in which the two disagree is refused.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::HeaderMap;
use mcpgen_core::json_text::long_numbers;
use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, ProtocolVersion, RequestMetaObject};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::context::caller::Caller;
use crate::mcp::call::is_modern;
use crate::mcp::incoming::VERSION_WITH_BATCHES;
use crate::server::Server;

const VERSION: &str = "mcp-protocol-version";
const METHOD: &str = "mcp-method";
const NAME: &str = "mcp-name";

/// The version that a request speaks.
pub(super) fn version(
    headers: &HeaderMap,
    method: &str,
    meta: &RequestMetaObject,
) -> Result<ProtocolVersion, ErrorData> {
    let (in_header, in_meta) = (single(headers, VERSION)?, meta.protocol_version());
    // The handshake names its version in the body, and modern versions have no handshake.
    if method == "initialize" && in_meta.is_none() {
        return Ok(ProtocolVersion::V_2025_03_26);
    }
    if let Some(in_meta) = &in_meta {
        expect(headers, VERSION, Some(in_meta.as_str()))?;
    }
    // The header came after this version.
    let version = in_header.map_or(Ok(ProtocolVersion::V_2025_03_26), supported)?;
    if is_modern(version.as_str()) || method == "server/discover" {
        let missing = meta.missing_required_keys(&ProtocolVersion::V_2026_07_28);
        if !missing.is_empty() {
            let message = format!("The request's _meta lacks {}.", missing.join(" and "));
            return Err(ErrorData::invalid_params(message, None));
        }
    }
    Ok(version)
}

/// A client of the version that has batches need not name it, since the header came later.
pub(super) fn allow_batches(headers: &HeaderMap) -> bool {
    headers.get_all(VERSION).iter().all(|version| version == VERSION_WITH_BATCHES.as_str())
}

pub(super) fn check_notification(headers: &HeaderMap, method: &str) -> Result<(), ErrorData> {
    single(headers, VERSION)?.map(supported).transpose()?;
    if headers.contains_key(METHOD) { expect(headers, METHOD, Some(method)) } else { Ok(()) }
}

pub(super) fn check_request(
    headers: &HeaderMap,
    method: &str,
    params: Option<&RawValue>,
) -> Result<(), ErrorData> {
    expect(headers, METHOD, Some(method))?;
    let key = match method {
        "prompts/get" => "name",
        "resources/read" => "uri",
        _ => return Ok(()),
    };
    let params: Value =
        params.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default();
    expect(headers, NAME, params[key].as_str())
}

pub(super) fn check_call(
    headers: &HeaderMap,
    call: &CallToolRequestParams,
    server: &Server,
    caller: &Caller,
) -> Result<(), ErrorData> {
    expect(headers, NAME, Some(&call.name))?;
    // Only a schema that is listed as written keeps its `x-mcp-header`.
    let view = server.directory().view(caller);
    let Some(entry) = view.tool(&call.name).filter(|entry| {
        entry.written().is_some_and(|tool| tool.raw_schema) && view.refusal(entry).is_none()
    }) else {
        return Ok(());
    };
    check_arguments(headers, view.listing(&entry).input_schema(), call.arguments.as_ref())
}

fn check_arguments(
    headers: &HeaderMap,
    schema: &Map<String, Value>,
    arguments: Option<&Map<String, Value>>,
) -> Result<(), ErrorData> {
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    for (key, schema) in properties.filter_map(|(key, it)| Some((key, it.as_object()?))) {
        let argument = arguments.and_then(|arguments| arguments.get(key));
        if let Some(Value::String(name)) = schema.get("x-mcp-header") {
            check_argument(headers, &format!("mcp-param-{name}"), argument)?;
        }
        check_arguments(headers, schema, argument.and_then(Value::as_object))?;
    }
    Ok(())
}

fn check_argument(headers: &HeaderMap, name: &str, given: Option<&Value>) -> Result<(), ErrorData> {
    let text = match given {
        Some(value @ Value::String(text)) => {
            Some(long_numbers::digits(value).unwrap_or(text).to_owned())
        }
        Some(Value::Bool(truth)) => Some(truth.to_string()),
        Some(Value::Number(number)) => {
            let number = number.to_string();
            let sent = single(headers, name)?.filter(|sent| whole(sent) == whole(&number));
            Some(sent.map_or(number, str::to_owned))
        }
        _ => None,
    };
    expect(headers, name, text.as_deref())
}

/// `42.0` is the integer 42.
fn whole(number: &str) -> &str {
    match number.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole,
        _ => number,
    }
}

fn supported(version: &str) -> Result<ProtocolVersion, ErrorData> {
    let known = ProtocolVersion::KNOWN_VERSIONS;
    known.iter().find(|known| known.as_str() == version).cloned().ok_or_else(|| {
        let requested = serde_json::from_value(version.into()).unwrap_or_default();
        ErrorData::unsupported_protocol_version(requested, known)
    })
}

fn expect(headers: &HeaderMap, name: &str, in_body: Option<&str>) -> Result<(), ErrorData> {
    let sent = single(headers, name)?;
    let sent = sent.map(|sent| decode(sent).ok_or_else(|| mismatch(name, "is not valid base64")));
    match (sent.transpose()?.as_deref(), in_body) {
        (sent, _) if sent == in_body => Ok(()),
        (None, _) => Err(mismatch(name, "is missing")),
        (Some(_), _) => Err(mismatch(name, "does not match the body")),
    }
}

fn single<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, ErrorData> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => value.to_str().map(Some).map_err(|_| mismatch(name, "is not ASCII")),
        (Some(_), Some(_)) => Err(mismatch(name, "is repeated")),
    }
}

fn decode(value: &str) -> Option<Cow<'_, str>> {
    let encoded = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="));
    let Some(encoded) = encoded else { return Some(value.into()) };
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::from)
}

fn mismatch(name: &str, fault: &str) -> ErrorData {
    ErrorData::header_mismatch(format!("The header {name} {fault}."), None)
}
