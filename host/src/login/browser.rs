//! The browser flow: the provider sends the browser back to a port on this machine (RFC 8252).

use std::net::{IpAddr, Ipv4Addr};
use std::process::{Command, Stdio};
use std::time::Duration;

use mcpgen_backend::oauth::{Client, Tokens, Wanted};
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::{Host, Url};

use super::authorization::Authorization;
use crate::failure::Failure;
use crate::terminal::print;

const USUAL_REDIRECT: &str = "http://127.0.0.1/callback";

const PERSON_TIME: Duration = Duration::from_secs(10 * 60);

/// Browsers open connections in advance, and may never use them.
const REQUEST_TIME: Duration = Duration::from_secs(30);
const MAX_CONNECTIONS: usize = 32;
const MAX_REQUEST_BYTES: u64 = 128 << 10;

/// The port to which the browser comes back.
pub(super) struct Loopback {
    pub redirect_uri: String,
    path: String,
    listener: TcpListener,
}

/// A browser that waits for its page.
struct Visit {
    stream: TcpStream,
    path: String,
    query: String,
}

impl Loopback {
    /// An address without a port gets any free one.
    pub(super) async fn listen(configured: Option<&str>) -> Result<Self, Failure> {
        let written = configured.unwrap_or(USUAL_REDIRECT);
        let (mut url, ip) = local_address(written).ok_or_else(|| {
            Failure::usage(
                "`redirect_url` must be an http address on this machine, such as \
                 http://127.0.0.1:8765/callback",
            )
        })?;
        let failed = |cause| {
            Failure::failed(format!(
                "cannot listen at {written}: {cause}; free the port, or change `redirect_url`"
            ))
        };
        let listener = TcpListener::bind((ip, url.port().unwrap_or(0))).await.map_err(failed)?;
        let mut redirect_uri = written.to_owned();
        if url.port().unwrap_or(0) == 0 {
            // This fails only for an address without a host.
            let _ = url.set_port(Some(listener.local_addr().map_err(failed)?.port()));
            redirect_uri = url.to_string();
        }
        Ok(Self { redirect_uri, path: url.path().to_owned(), listener })
    }

    pub(super) async fn ask(
        self,
        client: &Client,
        wanted: &Wanted,
        opens_browser: bool,
    ) -> Result<Tokens, Failure> {
        let begun = Authorization::begin(client, wanted, &self.redirect_uri, None);
        let (url, authorization) = begun.map_err(Failure::failed)?;
        print(&format!("Open this address in a browser:\n\n  {url}\n"))?;
        if opens_browser {
            open(&url);
        }
        let visit = timeout(PERSON_TIME, self.answer_to(&authorization)).await;
        let visit = visit.map_err(|_| {
            Failure::failed(
                "the browser did not come back within 10 minutes; if it runs on another machine, \
                 use --device",
            )
        })??;
        let tokens = authorization.finish(client, wanted, &visit.query).await;
        match &tokens {
            Ok(_) => visit.show("200 OK", "Done. Close this page, and go back to the terminal."),
            Err(_) => visit.show("400 Bad Request", "The login failed. The terminal says why."),
        }
        .await;
        tokens.map_err(|failure| Failure::failed(failure.error))
    }

    /// Any page in any browser can send a request here, so only the right state ends the wait.
    async fn answer_to(&self, authorization: &Authorization) -> Result<Visit, Failure> {
        let mut reading = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if reading.len() < MAX_CONNECTIONS => {
                    let failed = |cause| Failure::failed(format!("cannot go on listening: {cause}"));
                    reading.spawn(timeout(REQUEST_TIME, Visit::read(accepted.map_err(failed)?.0)));
                }
                Some(read) = reading.join_next() => {
                    let Ok(Ok(Some(visit))) = read else { continue };
                    if visit.path == self.path && authorization.is_answered_by(&visit.query) {
                        return Ok(visit);
                    }
                    visit.show("404 Not Found", "This is not the login that is under way.").await;
                }
            }
        }
    }
}

impl Visit {
    async fn read(mut stream: TcpStream) -> Option<Self> {
        let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
        let first = lines.next_line().await.ok()??;
        // Closing a socket with unread bytes would take the page from the browser.
        while !lines.next_line().await.ok()??.is_empty() {}
        let target = first.strip_prefix("GET ")?.split(' ').next()?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Some(Self { path: path.into(), query: query.into(), stream })
    }

    async fn show(mut self, status: &str, text: &str) {
        let reply = format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/plain; charset=utf-8\r\ncontent-length: {}\r\n\
             cache-control: no-store\r\nconnection: close\r\n\r\n{text}",
            text.len()
        );
        // The login does not depend on the page.
        let _ = self.stream.write_all(reply.as_bytes()).await;
    }
}

fn local_address(text: &str) -> Option<(Url, IpAddr)> {
    let url =
        Url::parse(text).ok().filter(|it| it.scheme() == "http" && it.fragment().is_none())?;
    let ip: IpAddr = match url.host()? {
        Host::Domain("localhost") => Ipv4Addr::LOCALHOST.into(),
        Host::Domain(_) => return None,
        Host::Ipv4(ip) => ip.into(),
        Host::Ipv6(ip) => ip.into(),
    };
    ip.is_loopback().then_some((url, ip))
}

/// The address is printed too, so a failure here costs only a copy and a paste.
fn open(url: &Url) {
    let (program, flag) = match std::env::consts::OS {
        "macos" => ("open", None),
        // `start` would need a shell, which reads `&` as its own.
        "windows" => ("rundll32", Some("url.dll,FileProtocolHandler")),
        _ => ("xdg-open", None),
    };
    let mut command = Command::new(program);
    command.args(flag).arg(url.as_str());
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_must_stay_on_this_machine() {
        for text in ["http://localhost:1/a", "http://127.0.0.1", "http://[::1]:1"] {
            assert!(local_address(text).is_some(), "{text}");
        }
        for text in ["http://0.0.0.0:1", "http://a.example", "https://127.0.0.1", "127.0.0.1:1"] {
            assert!(local_address(text).is_none(), "{text}");
        }
    }
}
