//! Operations from an OpenAPI or Swagger description.
//!
//! Encoding a request and reading a reply need no socket.

mod body;
mod file;
#[cfg(any(test, fuzzing))]
pub(super) mod laws;
mod multipart;
mod names;
mod output;
mod stream;
mod style;
mod target;
#[cfg(test)]
mod tests;

use mcpgen_catalog::{HttpBinding, Location, Parameter, Style};
use reqwest::header::{ACCEPT, CONTENT_TYPE, COOKIE, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use url::Url;

use self::file::Files;
pub(super) use self::file::{UploadFolder, decode_base64};
use self::names::Names;
pub(super) use self::output::read;
use self::style::{Escape, Writer};
use super::exchange::Call;
use super::{Backend, Request};
use crate::{Error, Output, Result};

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

pub(super) async fn call(
    backend: &Backend,
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
    call: Call<'_>,
) -> Result<Output> {
    let base = backend.base_url(binding.base_url.as_deref())?;
    let request = encode(binding, arguments, base, backend.uploads.as_ref())?;
    Ok(output::read(backend.exchange(request, call).await?, call.operation))
}

fn encode(
    binding: &HttpBinding,
    arguments: &Map<String, Value>,
    base: Url,
    uploads: Option<&UploadFolder>,
) -> Result<Request> {
    let method = binding.method.parse().map_err(|_| unusable("method", &binding.method))?;
    for (parameter, value) in given(binding, arguments) {
        style::check_size(parameter.argument(), value)?;
    }
    let mut request = Request::new(method, target::url(binding, arguments, base)?);
    if let Some(accept) = binding.accept.as_deref().and_then(|accept| accept.try_into().ok()) {
        request.headers.insert(ACCEPT, accept);
    }
    let mut cookies = Names::default();
    for (parameter, value) in given(binding, arguments) {
        match parameter.location {
            Location::Header => add_header(parameter, value, &mut request)?,
            Location::Cookie => add_cookies(parameter, value, &mut cookies, &mut request)?,
            Location::Path | Location::Query | Location::QueryString => {}
        }
    }
    if let (Some(body), Some(value)) = (&binding.body, arguments.get("body"))
        && let Some(encoded) = body::encode(body, value, &mut Files::new(uploads))?
    {
        // A declared `Content-Type` parameter may choose the label, but cannot know a boundary.
        if !request.headers.contains_key(CONTENT_TYPE) || encoded.media_type.contains("boundary=") {
            let label = HeaderValue::from_bytes(encoded.media_type.as_bytes());
            request
                .headers
                .insert(CONTENT_TYPE, label.map_err(|_| unusable("media type", &body.media_type))?);
        }
        request.body = Some(encoded.bytes.into());
    }
    Ok(request)
}

/// The parameters that have a value to send. Only JSON has a way to write null.
fn given<'a>(
    binding: &'a HttpBinding,
    arguments: &'a Map<String, Value>,
) -> impl Iterator<Item = (&'a Parameter, &'a Value)> {
    binding.parameters.iter().filter_map(|parameter| {
        let value = arguments.get(parameter.argument())?;
        (!value.is_null() || parameter.style == Style::Json).then_some((parameter, value))
    })
}

fn add_header(parameter: &Parameter, value: &Value, request: &mut Request) -> Result<()> {
    let name: HeaderName =
        parameter.name.parse().map_err(|_| unusable("header name", &parameter.name))?;
    if RESERVED_HEADERS.contains(&name.as_str()) {
        return Ok(());
    }
    let mut text = Writer::new(parameter, Escape::Nothing).text(value);
    if parameter.style == Style::Json {
        text = ascii_json(&text);
    }
    let value = HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
        Error::invalid_argument(
            parameter.argument(),
            "a header cannot hold a line break or another control character",
        )
    })?;
    request.headers.insert(name, value);
    Ok(())
}

fn add_cookies(
    parameter: &Parameter,
    value: &Value,
    names: &mut Names,
    request: &mut Request,
) -> Result<()> {
    let escape = if parameter.style == Style::Cookie { Escape::Nothing } else { Escape::Component };
    let refusal = || {
        Error::invalid_argument(
            parameter.argument(),
            "a cookie cannot hold `;` or a control character",
        )
    };
    let mut header = request.headers.get(COOKIE).map_or(Vec::new(), |old| old.as_bytes().to_vec());
    for (name, text) in names.spell(parameter.argument(), &Writer::new(parameter, escape), value)? {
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
