//! One connection, whose client cannot keep the server waiting for long at any step.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Bytes;
use hyper::Request;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::WriteHalf;
use tokio::time::{Sleep, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::routes::{self, RoutesInForce};

/// Bounds a request's head, and what is held for a client that reads slowly.
const BUFFER_BYTES: usize = 128 << 10;

const LINGER: Duration = Duration::from_secs(2);

pub(super) async fn serve(
    mut stream: TcpStream,
    peer: SocketAddr,
    in_force: RoutesInForce,
    stopping: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let client_timeout = in_force.borrow().client_timeout;
    let service = service_fn(|request: Request<Incoming>| {
        let request = request.map(|body| axum::body::Body::new(Timed::new(body, client_timeout)));
        routes::respond(&in_force, request, peer)
    });
    {
        let (reader, writer) = stream.split();
        let socket = tokio::io::join(reader, Timed::new(writer, client_timeout));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(client_timeout)
                .max_buf_size(BUFFER_BYTES)
                .serve_connection(TokioIo::new(socket), service)
        );
        if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    // Closing with bytes unread resets the connection, and the client would never see the refusal
    // of a request that it is still sending.
    let _ = stream.shutdown().await;
    let mut nowhere = tokio::io::sink();
    let linger = timeout(LINGER, tokio::io::copy(&mut stream, &mut nowhere));
    stopping.run_until_cancelled(linger).await;
}

/// A body that must arrive within some time, or a socket whose writes may stall only so long.
struct Timed<T> {
    inner: T,
    client_timeout: Duration,
    /// Started by the first wait, which most requests never have.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl<T> Timed<T> {
    fn new(inner: T, client_timeout: Duration) -> Self {
        Self { inner, client_timeout, deadline: None }
    }

    fn poll_expiry(&mut self, task: &mut Context<'_>) -> Poll<io::Error> {
        let deadline = self.deadline.get_or_insert_with(|| Box::pin(sleep(self.client_timeout)));
        ready!(deadline.as_mut().poll(task));
        Poll::Ready(io::ErrorKind::TimedOut.into())
    }

    fn unless_stalled(
        &mut self,
        written: Poll<io::Result<usize>>,
        task: &mut Context<'_>,
    ) -> Poll<io::Result<usize>> {
        if written.is_pending() {
            return self.poll_expiry(task).map(Err);
        }
        self.deadline = None;
        written
    }
}

impl Body for Timed<Incoming> {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match Pin::new(&mut self.inner).poll_frame(task) {
            Poll::Pending => self.poll_expiry(task).map(|expired| Some(Err(expired))),
            frame => frame.map_err(io::Error::other),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

impl AsyncWrite for Timed<WriteHalf<'_>> {
    fn poll_write(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.inner).poll_write_vectored(task, slices);
        self.unless_stalled(written, task)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_shutdown(task)
    }
}
