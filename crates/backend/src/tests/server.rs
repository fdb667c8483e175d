//! An HTTP/1.1 server that records requests and plays a script for each.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

#[derive(Clone)]
pub(super) enum Step {
    Write(Vec<u8>),
    Sleep(Duration),
    /// Waits until the client hangs up.
    Stall,
    Close,
}

#[derive(Clone, Default)]
pub(super) struct Seen {
    /// The method and the target.
    pub line: String,
    headers: Vec<(String, String)>,
    pub body: String,
    pub connection: usize,
}

type Script = dyn Fn(&Seen, usize) -> Vec<Step> + Send + Sync;

#[derive(Clone)]
pub(super) struct Server {
    pub url: String,
    pub stalled: Arc<Notify>,
    pub abandoned: Arc<Notify>,
    seen: Arc<Mutex<Vec<Seen>>>,
    script: Arc<Script>,
}

/// A whole reply; `headers` are lines such as `location: /a`.
pub(super) fn answer(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<Step> {
    let body = body.as_ref();
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n", body.len());
    vec![Step::Write([head.as_bytes(), body].concat())]
}

pub(super) fn ok() -> Vec<Step> {
    answer(200, &["content-type: application/json"], "{}")
}

impl Server {
    pub(super) async fn always(steps: Vec<Step>) -> Self {
        Self::in_turn(vec![steps]).await
    }

    /// The last script also serves any later requests.
    pub(super) async fn in_turn(scripts: Vec<Vec<Step>>) -> Self {
        Self::start(move |_, number| scripts[number.min(scripts.len() - 1)].clone()).await
    }

    /// The script gets each request and its number, from 0.
    pub(super) async fn start(
        script: impl Fn(&Seen, usize) -> Vec<Step> + Send + Sync + 'static,
    ) -> Self {
        Self::listen(Arc::new(script), None).await
    }

    pub(super) async fn listen(script: Arc<Script>, tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let server = Self {
            url,
            stalled: Arc::default(),
            abandoned: Arc::default(),
            seen: Arc::default(),
            script,
        };
        let shared = server.clone();
        tokio::spawn(async move {
            for connection in 0.. {
                let (socket, _) = listener.accept().await.unwrap();
                let (server, tls) = (shared.clone(), tls.clone());
                tokio::spawn(async move {
                    let Some(tls) = tls else { return server.serve(socket, connection).await };
                    match tls.accept(socket).into_fallible().await {
                        Ok(socket) => server.serve(socket, connection).await,
                        // Closing with unread data would reset the connection and lose the alert.
                        Err((_, mut socket)) => socket.read_to_end(&mut Vec::new()).await.map(drop),
                    }
                });
            }
        });
        server
    }

    pub(super) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub(super) fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.line).collect()
    }

    /// One header of each request, empty where it was absent.
    pub(super) fn headers(&self, name: &str) -> Vec<String> {
        self.seen().iter().map(|seen| seen.header(name)).collect()
    }

    async fn serve(
        &self,
        socket: impl AsyncRead + AsyncWrite + Unpin,
        connection: usize,
    ) -> io::Result<()> {
        let mut socket = BufReader::new(socket);
        loop {
            let seen = Seen { connection, ..Seen::read(&mut socket).await? };
            let steps = (self.script)(&seen, self.seen().len());
            self.seen.lock().unwrap().push(seen);
            for step in steps {
                match step {
                    Step::Write(bytes) => socket.write_all(&bytes).await?,
                    Step::Sleep(time) => tokio::time::sleep(time).await,
                    Step::Stall => {
                        self.stalled.notify_one();
                        socket.read_u8().await.unwrap_err();
                        self.abandoned.notify_one();
                    }
                    Step::Close => return Ok(()),
                }
                socket.flush().await?;
            }
        }
    }
}

impl Seen {
    pub(super) fn header(&self, name: &str) -> String {
        let values = self.headers.iter().filter(|(other, _)| other == name);
        values.map(|(_, value)| value.as_str()).collect::<Vec<_>>().join(" & ")
    }

    async fn read(socket: &mut BufReader<impl AsyncRead + Unpin>) -> io::Result<Self> {
        let mut lines = (&mut *socket).lines();
        let line = lines.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut seen = Self { line: line.replace(" HTTP/1.1", ""), ..Self::default() };
        while let Some((name, value)) = lines.next_line().await?.unwrap_or_default().split_once(':')
        {
            seen.headers.push((name.to_owned(), value.trim().to_owned()));
        }
        let length = seen.header("content-length").parse().unwrap_or(0);
        socket.take(length).read_to_string(&mut seen.body).await?;
        Ok(seen)
    }
}
