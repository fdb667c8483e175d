//! Reading a reply, within limits of size and time.

use std::time::Duration;

use bytes::Bytes;
use encoding_rs::Encoding;
use http_body::Body as _;
use http_body_util::BodyExt;
use mcpgen_core::capacity::{Room, Share};
use mcpgen_core::output::OutputParts;
use mcpgen_core::page_headers::PageHeaders;
use mcpgen_core::progress::Progress;
use mcpgen_core::{Output, Result};
use mcpgen_net::Response;
use reqwest::header::{
    AsHeaderName, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, LINK, LOCATION,
};
use reqwest::{Body, StatusCode};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::client::SendFailure;
use super::media::MediaType;
use crate::downloads::{Download, PendingDownload};
use crate::options::Limits;
use crate::pauses;

/// The most that is read of a reply that is not a success.
pub(crate) const FAILURE_BYTES: usize = 64 << 10;

/// Reading a stream stops this long before the deadline, so that what came can still be delivered.
const DEADLINE_MARGIN: Duration = Duration::from_millis(100);

/// What backends write into `Content-Encoding` for a body that is as it should be.
const NO_ENCODINGS: [&str; 8] =
    ["", "identity", "none", "binary", "7bit", "8bit", "chunked", "aws-chunked"];

/// What a reply says of further pages and of work still going on. It is the extension of the
/// reply's output. It is not redacted, and its addresses may hold a key.
#[derive(Debug)]
pub struct ReplyHead {
    /// The HTTP status.
    pub status: u16,
    /// Every `Link` header, joined by commas.
    pub link: Option<String>,
    /// What its other headers say of pages.
    pub pages: PageHeaders,
    /// The body, if it went to the download folder.
    pub download: PendingDownload,
    /// The `Location` header, made absolute.
    pub location: Option<String>,
    /// How long the backend asks us to wait.
    pub retry_after: Option<Duration>,
}

impl ReplyHead {
    /// The head of the reply that an output was read from, if it was.
    pub fn of(output: &Output) -> Option<&Self> {
        OutputParts::of(output).extension.get()
    }
}

pub(crate) struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub media_type: MediaType,
    /// Where the reply came from, after any redirects.
    pub url: Url,
    pub body: Vec<u8>,
    /// Counts the body against the server's memory.
    pub room: Room,
    /// What became of a body that is a large file.
    pub download: Option<Result<Download>>,
    /// Why the body is incomplete, if it is.
    pub cut: Option<Cut>,
    /// Whether a write was answered with a 302, which leaves open whether it was carried out.
    pub is_write_redirected: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    Size,
    Time,
    Broken,
}

impl HttpReply {
    /// The reply so far, and its body, which is still to be read.
    pub(crate) fn begin(response: Response, url: Url) -> (Self, Body) {
        let (http::response::Parts { status, headers, .. }, body) = response.into_parts();
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let reply = Self {
            status,
            media_type: media_type.map(MediaType::parse).unwrap_or_default(),
            headers,
            url,
            body: Vec::new(),
            room: Room::default(),
            download: None,
            cut: None,
            is_write_redirected: false,
        };
        (reply, body)
    }

    /// Reads a body that is useless in part, so that a break is an error. At the limit, it returns
    /// the bytes that it has taken from the connection and not kept.
    pub(crate) async fn read(
        &mut self,
        body: &mut Body,
        limit: usize,
        share: Share<'_>,
    ) -> Result<Bytes, SendFailure> {
        match usize::try_from(body.size_hint().exact().unwrap_or(0)) {
            Ok(length) if length <= limit && self.reserve(length, share).await => {}
            _ => self.cut = Some(Cut::Size),
        }
        while self.cut.is_none()
            && let Some(chunk) = next_chunk(body, &self.url).await?
        {
            let before = self.body.len();
            self.append(&chunk, limit, share).await;
            if self.cut.is_some() {
                return Ok(chunk.slice(self.body.len() - before..));
            }
        }
        Ok(Bytes::new())
    }

    /// Reads a stream or a failure until it ends, breaks off or reaches a limit, and keeps what came.
    pub(crate) async fn collect(
        &mut self,
        mut body: Body,
        limits: Limits,
        deadline: Instant,
        progress: &Progress,
        share: Share<'_>,
    ) {
        let limit = if self.status.is_success() { limits.reply_bytes } else { FAILURE_BYTES };
        let now = Instant::now();
        let left = deadline.duration_since(now).saturating_sub(DEADLINE_MARGIN);
        let end = now + limits.stream_time.min(left);
        while self.cut.is_none() {
            match timeout_at(end, next_chunk(&mut body, &self.url)).await {
                Ok(Ok(None)) => return,
                Ok(Ok(Some(chunk))) => {
                    if timeout_at(end, self.append(&chunk, limit, share)).await.is_err() {
                        self.cut = Some(Cut::Time);
                    }
                }
                Ok(Err(_)) => self.cut = Some(Cut::Broken),
                Err(_) => self.cut = Some(Cut::Time),
            }
            if self.status.is_success() {
                let bytes = self.body.len();
                progress.report(bytes as f64, None, Some(format!("{bytes} bytes received")));
            }
        }
    }

    async fn append(&mut self, chunk: &[u8], limit: usize, share: Share<'_>) {
        let kept = &chunk[..chunk.len().min(limit - self.body.len())];
        let fits = self.reserve(self.body.len() + kept.len(), share).await;
        if fits {
            self.body.extend_from_slice(kept);
        }
        if !fits || kept.len() < chunk.len() {
            self.cut = Some(Cut::Size);
        }
    }

    /// Waits for the server's memory, and says whether the system has that much.
    async fn reserve(&mut self, total: usize, share: Share<'_>) -> bool {
        self.room.reserve(share, &mut self.body, total).await.is_ok()
    }

    pub(crate) fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// Every value of a header, joined by commas. What is not UTF-8 is Latin-1, as HTTP once had it.
    pub(crate) fn joined_header(&self, name: &HeaderName) -> String {
        let values = self.headers.get_all(name).into_iter().map(|value| {
            let latin1 = |_| encoding_rs::mem::decode_latin1(value.as_bytes());
            str::from_utf8(value.as_bytes()).map_or_else(latin1, Into::into)
        });
        Vec::from_iter(values).join(", ")
    }

    /// The encoding that the body is still in. The header is gone once one has been undone.
    pub(crate) fn unknown_encoding(&self) -> Option<String> {
        self.headers.get(CONTENT_ENCODING)?;
        let stated = self.joined_header(&CONTENT_ENCODING).to_ascii_lowercase();
        // Some backends take the header for the place of a charset.
        let is_plain = |it: &str| {
            NO_ENCODINGS.contains(&it.trim()) || Encoding::for_label(it.as_bytes()).is_some()
        };
        (!stated.split(',').all(is_plain)).then_some(stated)
    }

    /// The `Location` of a reply that redirects.
    pub(crate) fn redirect_target(&self) -> Option<&str> {
        self.header(LOCATION).filter(|_| matches!(self.status.as_u16(), 301..=303 | 307 | 308))
    }

    /// Whether a quota in the style of GitHub's is used up.
    pub(crate) fn is_out_of_quota(&self) -> bool {
        matches!(self.status.as_u16(), 403 | 429)
            && self.header("x-ratelimit-remaining") == Some("0")
    }

    /// How long the backend asks us to wait.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let reset = || self.is_out_of_quota().then(|| pauses::quota_reset(&self.headers))?;
        pauses::retry_after(&self.headers).or_else(reset)
    }

    pub(crate) fn head(&self, download: Option<Download>) -> ReplyHead {
        let mut pages = PageHeaders::default();
        for (name, value) in &self.headers {
            pages.read(name.as_str(), value.as_bytes());
        }
        let location = self.header(LOCATION).and_then(|target| self.url.join(target).ok());
        ReplyHead {
            status: self.status.as_u16(),
            link: self
                .headers
                .get(LINK)
                .map(|_| self.joined_header(&LINK))
                .filter(|link| !link.is_empty()),
            pages,
            download: PendingDownload::new(download),
            location: location.map(String::from),
            retry_after: self.retry_after(),
        }
    }
}

/// The next piece of the body of a reply from `url`.
pub(crate) async fn next_chunk(body: &mut Body, url: &Url) -> Result<Option<Bytes>, SendFailure> {
    let frame = body.frame().await.transpose().map_err(|cause| SendFailure::broken(&cause, url))?;
    // Only trailers follow the data.
    Ok(frame.and_then(|frame| frame.into_data().ok()))
}
