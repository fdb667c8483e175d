//! Against a real HTTP/2 server, which can say that it did not process a request.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::http::Response;
use h2::Reason;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::*;

#[derive(Debug, Clone, Copy)]
enum Fault {
    Reset(Reason),
    /// A GOAWAY that names the request's stream as the last one taken.
    GoAwayAfter(Reason),
    /// A GOAWAY that names no stream as taken.
    GoAwayBefore(Reason),
}

/// Posts to a server that meets so many requests with a fault. Also gives the number that came.
async fn post(fault: Fault, faults: usize) -> (Result<Output>, usize) {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = own.signing_key.serialize_der().try_into().unwrap();
    let provider = Arc::new(mcpgen_net::crypto_provider());
    let mut config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key)
        .unwrap();
    config.alpn_protocols = vec![b"h2".into()];
    let tls = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    tokio::spawn(async move {
        loop {
            let socket = tls.accept(listener.accept().await.unwrap().0).await.unwrap();
            tokio::spawn(serve(socket, fault, faults, counter.clone()));
        }
    });
    let caller = Caller::of(&Catalog::default(), options().base_url(url).ca_pem(own.cert.pem()));
    (caller.send("POST").await, requests.load(SeqCst))
}

async fn serve(socket: TlsStream<TcpStream>, fault: Fault, faults: usize, seen: Arc<AtomicUsize>) {
    if let Fault::GoAwayBefore(reason) = fault
        && seen.load(SeqCst) < faults
    {
        return go_away_before(socket, reason, &seen).await;
    }
    let mut connection = h2::server::handshake(socket).await.unwrap();
    while let Some(Ok((_, mut reply))) = connection.accept().await {
        match (fault, seen.fetch_add(1, SeqCst) < faults) {
            (Fault::Reset(reason), true) => reply.send_reset(reason),
            (Fault::GoAwayAfter(reason), true) => connection.abrupt_shutdown(reason),
            _ => drop(reply.send_response(Response::new(()), true).unwrap()),
        }
    }
}

/// `h2` counts every stream that it has read as taken, so these frames are written by hand.
async fn go_away_before(mut socket: TlsStream<TcpStream>, reason: Reason, seen: &AtomicUsize) {
    const HEADERS: u8 = 1;
    const SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
    const GOAWAY_AT_STREAM_0: [u8; 13] = [0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let (mut preface, mut head) = ([0; 24], [0; 9]);
    socket.read_exact(&mut preface).await.unwrap();
    while head[3] != HEADERS {
        socket.read_exact(&mut head).await.unwrap();
        let length = u16::from_be_bytes([head[1], head[2]]);
        socket.read_exact(&mut vec![0; length.into()]).await.unwrap();
    }
    seen.fetch_add(1, SeqCst);
    let frames = [&SETTINGS[..], &GOAWAY_AT_STREAM_0, &u32::from(reason).to_be_bytes()].concat();
    socket.write_all(&frames).await.unwrap();
    socket.flush().await.unwrap();
    let _ = socket.read_to_end(&mut Vec::new()).await;
}

/// Each with more faults than the retries without a pause get over.
const UNPROCESSED: [(Fault, usize); 3] = [
    (Fault::Reset(Reason::REFUSED_STREAM), 4),
    (Fault::GoAwayBefore(Reason::NO_ERROR), 4),
    (Fault::GoAwayBefore(Reason::ENHANCE_YOUR_CALM), 1),
];

#[tokio::test]
async fn a_write_that_was_not_processed_is_sent_again() {
    for (fault, faults) in UNPROCESSED {
        let (outcome, requests) = post(fault, faults).await;
        assert!(outcome.is_ok() && requests == faults + 1, "{fault:?}: {outcome:?}, {requests}");
    }
}

#[tokio::test]
async fn a_write_that_is_never_processed_is_not_in_doubt() {
    for (fault, _) in UNPROCESSED {
        let error = post(fault, usize::MAX).await.0.unwrap_err();
        assert!(error.is_retryable() && !error.is_in_doubt(), "{fault:?}: {error}");
    }
}

#[tokio::test]
async fn a_write_that_was_taken_is_not_sent_again() {
    for fault in [
        Fault::Reset(Reason::INTERNAL_ERROR),
        Fault::GoAwayAfter(Reason::NO_ERROR),
        Fault::GoAwayAfter(Reason::INTERNAL_ERROR),
    ] {
        let (outcome, requests) = post(fault, 1).await;
        assert!(outcome.unwrap_err().is_in_doubt() && requests == 1, "{fault:?}");
    }
}
