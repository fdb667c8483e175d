//! Reading a reply, within limits of size and time.

use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, DATE, HeaderMap, LINK, LOCATION, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::CallScope;
use super::client::Fault;
use super::media::MediaType;
use crate::output::ReplyHead;

/// The most that is read of a reply that is not a success.
pub(super) const FAILURE_BYTES: usize = 64 << 10;

/// A stream is left this long before the deadline, so that what came can still be delivered.
const DEADLINE_MARGIN: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    /// Counted after decompression.
    pub bytes: usize,
    pub stream_time: Duration,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub media_type: MediaType,
    /// Where the reply came from, after any redirects.
    pub url: Url,
    pub body: Vec<u8>,
    /// Why the body is incomplete, if it is.
    pub cut: Option<Cut>,
    /// Whether a write was answered with a 302, which leaves open whether it was carried out.
    pub diverted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Cut {
    Size,
    Time,
    Broken,
}

impl Reply {
    /// The reply so far: everything but the body.
    pub(super) fn begin(response: &mut Response) -> Self {
        let headers = std::mem::take(response.headers_mut());
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        Self {
            status: response.status(),
            media_type: media_type.map(MediaType::parse).unwrap_or_default(),
            headers,
            url: response.url().clone(),
            body: Vec::new(),
            cut: None,
            diverted: false,
        }
    }

    /// Reads the body. A stream or a failure is worth having in part; a success is not.
    pub(super) async fn finish(
        mut self,
        response: Response,
        limits: Limits,
        scope: CallScope<'_>,
    ) -> Result<Self, Fault> {
        if !self.status.is_success() {
            self.collect(response, Limits { bytes: FAILURE_BYTES, ..limits }, scope, false).await;
        } else if self.media_type.stream().is_some() {
            self.collect(response, limits, scope, true).await;
        } else {
            self.read(response, limits.bytes).await?;
        }
        Ok(self)
    }

    pub(super) async fn read(&mut self, mut response: Response, limit: usize) -> Result<(), Fault> {
        match usize::try_from(response.content_length().unwrap_or(0)) {
            Ok(length) if length <= limit && self.body.try_reserve_exact(length).is_ok() => {}
            _ => self.cut = Some(Cut::Size),
        }
        while self.cut.is_none()
            && let Some(chunk) = response.chunk().await.map_err(|cause| Fault::new(&cause))?
        {
            self.append(&chunk, limit);
        }
        Ok(())
    }

    async fn collect(
        &mut self,
        mut response: Response,
        limits: Limits,
        scope: CallScope<'_>,
        report: bool,
    ) {
        let now = Instant::now();
        let left = scope.deadline.duration_since(now).saturating_sub(DEADLINE_MARGIN);
        let end = now + limits.stream_time.min(left);
        while self.cut.is_none() {
            match timeout_at(end, response.chunk()).await {
                Ok(Ok(None)) => return,
                Ok(Ok(Some(chunk))) => self.append(&chunk, limits.bytes),
                Ok(Err(_)) => self.cut = Some(Cut::Broken),
                Err(_) => self.cut = Some(Cut::Time),
            }
            if report {
                let bytes = self.body.len();
                scope.progress.report(bytes as f64, None, Some(format!("{bytes} bytes received")));
            }
        }
    }

    fn append(&mut self, chunk: &[u8], limit: usize) {
        let room = limit - self.body.len();
        self.body.extend_from_slice(&chunk[..chunk.len().min(room)]);
        if chunk.len() > room {
            self.cut = Some(Cut::Size);
        }
    }

    pub(super) fn header(&self, name: impl reqwest::header::AsHeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// Whether a quota in the style of GitHub's is used up.
    pub(super) fn is_out_of_quota(&self) -> bool {
        matches!(self.status.as_u16(), 403 | 429)
            && self.header("x-ratelimit-remaining") == Some("0")
    }

    /// How long the backend asks us to wait.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let date = |text| httpdate::parse_http_date(text).ok();
        // The backend's own clock is the one that its dates refer to.
        let until = |time: SystemTime| {
            let now = self.header(DATE).and_then(date).unwrap_or_else(SystemTime::now);
            time.duration_since(now).unwrap_or_default()
        };
        if let Some(text) = self.header(RETRY_AFTER) {
            return seconds(text).or_else(|| date(text).map(until));
        }
        let reset = seconds(self.header("x-ratelimit-reset").filter(|_| self.is_out_of_quota())?)?;
        // Some backends give a delay, and some a Unix time.
        let is_time = reset.as_secs() > 1_000_000_000;
        if is_time { SystemTime::UNIX_EPOCH.checked_add(reset).map(until) } else { Some(reset) }
    }

    pub(super) fn head(&self) -> ReplyHead {
        let links = self.headers.get_all(LINK).into_iter().filter_map(|link| link.to_str().ok());
        let location = self.header(LOCATION).and_then(|target| self.url.join(target).ok());
        ReplyHead {
            status: self.status.as_u16(),
            link: Some(links.collect::<Vec<_>>().join(", ")).filter(|link| !link.is_empty()),
            location: location.map(String::from),
            retry_after: self.retry_after(),
        }
    }
}
