//! A request as a person is shown it: whole in a dry run, and as a line of the log.

use std::fmt::Write as _;

use mcpgen_core::secrets::{REDACTED, Secrets};
use mcpgen_net::{SecretFields, is_secret_setting};
use memchr::memmem;
use percent_encoding::percent_decode_str;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use tokio::time::Instant;
use url::{Position, Url};

use super::HttpRequest;

/// [`REDACTED`] as it stands in a query.
const REDACTED_IN_QUERY: &str = "%5Bredacted%5D";

/// The request line, the headers and the body, as HTTP/1.1 has them.
pub(crate) fn request(request: &HttpRequest, secrets: &Secrets) -> String {
    let mut text = format!("{} {}", request.method, url(&request.url, |_| false));
    for (name, value) in &request.headers {
        let _ = write!(text, "\n{name}: {}", String::from_utf8_lossy(value.as_bytes()));
    }
    if let Some(bytes) = request.body.as_ref().filter(|bytes| !bytes.is_empty()) {
        let media_type = request.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let boundary = media_type.and_then(|it| it.split_once("boundary="));
        text += "\n\n";
        text += &boundary.map_or_else(|| body(bytes), |(_, boundary)| parts(bytes, boundary));
    }
    secrets.redact_text(&text).into_owned()
}

/// An address without a login, and without the values of the query parameters that `hides` names.
pub(crate) fn url(url: &Url, hides: impl Fn(&str) -> bool) -> String {
    let address = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath]);
    let Some(query) = url.query() else { return address };
    let pairs = query.split('&').map(|pair| {
        let (name, _) = pair.split_once('=').unwrap_or_default();
        match hides(&percent_decode_str(name).decode_utf8_lossy()) {
            true => format!("{name}={REDACTED}"),
            false => pair.replace(REDACTED_IN_QUERY, REDACTED),
        }
    });
    format!("{address}?{}", Vec::from_iter(pairs).join("&"))
}

/// Whether the name of a header or a query parameter says that it holds a credential.
pub(crate) fn sounds_secret(name: &str) -> bool {
    is_secret_setting(name) || SecretFields::default().contains(name)
}

fn body(bytes: &[u8]) -> String {
    let is_binary = |c: char| c.is_control() && !c.is_ascii_whitespace();
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(is_binary) => text.replace("\r\n", "\n"),
        _ => format!("[{} bytes of binary data]", bytes.len()),
    }
}

/// A file among the parts must not hide the fields beside it.
fn parts(mut bytes: &[u8], boundary: &str) -> String {
    let (mut text, delimiter) = (String::new(), format!("\r\n--{boundary}"));
    while let Some(head) = memmem::find(bytes, b"\r\n\r\n").map(|at| at + 4)
        && let Some(length) = memmem::find(&bytes[head..], delimiter.as_bytes())
    {
        text.extend([body(&bytes[..head]), body(&bytes[head..head + length])]);
        bytes = &bytes[head + length..];
    }
    text + body(bytes).trim_end()
}

/// A request's line in the log. It is written when this is dropped, so that a request which is
/// cancelled or runs out of time has one too.
pub(crate) struct LogLine {
    method: Method,
    url: String,
    retry: u32,
    started: Instant,
    status: Option<u16>,
}

impl LogLine {
    /// Nothing, and no work, unless the log wants it.
    pub(crate) fn start(method: &Method, retry: u32, url: impl FnOnce() -> String) -> Option<Self> {
        tracing::enabled!(tracing::Level::DEBUG).then(|| Self {
            method: method.clone(),
            url: url(),
            retry,
            started: Instant::now(),
            status: None,
        })
    }

    pub(crate) fn answered(line: &mut Option<Self>, status: StatusCode) {
        line.iter_mut().for_each(|line| line.status = Some(status.as_u16()));
    }
}

impl Drop for LogLine {
    fn drop(&mut self) {
        tracing::debug!(
            method = self.method.as_str(),
            url = self.url,
            status = self.status,
            duration_ms = self.started.elapsed().as_micros() as f64 / 1000.0,
            retry = (self.retry > 0).then_some(self.retry),
            "{}",
            if self.status.is_some() { "request" } else { "request without a reply" },
        );
    }
}
