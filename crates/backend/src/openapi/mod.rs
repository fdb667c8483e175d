//! Operations from an OpenAPI or Swagger description.

mod body;
#[cfg(any(test, fuzzing))]
pub(crate) mod laws;
mod multipart;
mod output;
mod pins;
mod shape;
mod stream;
mod style;
mod target;
#[cfg(test)]
mod tests;
mod xml;

use mcpgen_catalog::{HttpBinding, Location, Parameter, Style};
use mcpgen_core::{Error, ErrorCode, Output, Result};
use mcpgen_net::web_url;
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, COOKIE, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use url::Url;

pub(crate) use self::shape::Routes;
use self::style::{Escape, StyleWriter, UsedNames, given};
use crate::files::{Files, UploadFolder};
use crate::protocol::{OperationCall, Protocol, RequestInput};
use crate::transport::{HttpReply, HttpRequest};

/// These frame the message or choose the server, so the client alone sets them.
const RESERVED_HEADERS: [&str; 7] = [
    "accept-encoding",
    "connection",
    "content-length",
    "host",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub(crate) struct HttpRoute<'a>(pub &'a HttpBinding);

impl Protocol for HttpRoute<'_> {
    fn encode(&self, input: RequestInput<'_>) -> Result<HttpRequest> {
        if input.pins.is_empty() {
            return encode(self.0, input.arguments, input.base_url, input.uploads);
        }
        let encode =
            |arguments: &_| encode(self.0, arguments, input.base_url.clone(), input.uploads);
        pins::encode_checked(self.0, input.arguments, input.pins, encode)
    }

    fn decode(&self, reply: HttpReply, call: OperationCall<'_>) -> Result<Output> {
        output::read(reply, call)
    }
}

/// The address at which a backend reports on a request that it has accepted.
pub(crate) struct StatusAddress<'a>(pub &'a str);

impl Protocol for StatusAddress<'_> {
    fn encode(&self, input: RequestInput<'_>) -> Result<HttpRequest> {
        let url = web_url(self.0, None).filter(|url| url.origin() == input.base_url.origin());
        let url = url.ok_or_else(|| {
            Error::new(ErrorCode::Blocked, "Its status is on another host, which is not contacted.")
        })?;
        let mut request = HttpRequest::new(Method::GET, url);
        request.headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.5"));
        Ok(request)
    }

    fn decode(&self, reply: HttpReply, call: OperationCall<'_>) -> Result<Output> {
        output::read(reply, call)
    }
}

fn encode(
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
    base: Url,
    uploads: Option<&UploadFolder>,
) -> Result<HttpRequest> {
    let method = binding.method.parse().map_err(|_| unusable("method", &binding.method))?;
    for (parameter, value) in given(binding, arguments) {
        style::check_size(parameter.argument(), value)?;
    }
    let mut request = HttpRequest::new(method, target::url(binding, arguments, base)?);
    if let Some(accept) = binding.accept.as_deref().and_then(|accept| accept.try_into().ok()) {
        request.headers.insert(ACCEPT, accept);
    }
    let mut cookies = UsedNames::default();
    for (parameter, value) in given(binding, arguments) {
        match parameter.location {
            Location::Header => add_header(parameter, value, &mut request)?,
            Location::Cookie => add_cookies(parameter, value, &mut cookies, &mut request)?,
            Location::Path | Location::Query | Location::QueryString => {}
        }
    }
    if let (Some(body), Some(value)) = (&binding.body, arguments.get("body"))
        && let Some((media_type, bytes)) =
            body::encode(body, value, request.headers.get(CONTENT_TYPE), &mut Files::new(uploads))?
    {
        // A declared `Content-Type` parameter may choose the label, but cannot know a boundary.
        if !request.headers.contains_key(CONTENT_TYPE) || media_type.contains("boundary=") {
            let label = HeaderValue::from_bytes(media_type.as_bytes());
            let label = label.map_err(|_| unusable("media type", &body.media_type))?;
            request.headers.insert(CONTENT_TYPE, label);
        }
        request.body = Some(bytes.into());
    }
    Ok(request)
}

fn add_header(parameter: &Parameter, value: &Value, request: &mut HttpRequest) -> Result<()> {
    let name: HeaderName =
        parameter.name.parse().map_err(|_| unusable("header name", &parameter.name))?;
    if RESERVED_HEADERS.contains(&name.as_str()) {
        return Ok(());
    }
    let mut text = StyleWriter::new(parameter, Escape::Nothing).text(value);
    if parameter.style == Style::Json {
        text = ascii_json(&text);
    }
    let value = HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
        let reason = "a header cannot hold a line break or another control character";
        Error::invalid_argument(parameter.argument(), reason)
    })?;
    request.headers.insert(name, value);
    Ok(())
}

fn add_cookies(
    parameter: &Parameter,
    value: &Value,
    names: &mut UsedNames,
    request: &mut HttpRequest,
) -> Result<()> {
    let escape = if parameter.style == Style::Cookie { Escape::Nothing } else { Escape::Component };
    let (argument, writer) = (parameter.argument(), StyleWriter::new(parameter, escape));
    let refusal =
        || Error::invalid_argument(argument, "a cookie cannot hold `;` or a control character");
    let mut header = request.headers.get(COOKIE).map_or(Vec::new(), |old| old.as_bytes().to_vec());
    for (name, text) in names.spell(argument, &writer, value)? {
        if name.contains([';', '=']) || text.contains(';') {
            return Err(refusal());
        }
        let separator = if header.is_empty() { "" } else { "; " };
        header.extend(format!("{separator}{name}={text}").bytes());
    }
    if !header.is_empty() {
        request.headers.insert(COOKIE, header.try_into().map_err(|_| refusal())?);
    }
    Ok(())
}

/// Servers read header bytes in all sorts of charsets, and JSON can do without any but ASCII.
fn ascii_json(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

fn unusable(what: &str, text: &str) -> Error {
    Error::internal(format!(
        "The description's {what} {text:?} cannot be sent over HTTP. Correct it and pull again."
    ))
}
