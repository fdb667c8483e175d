//! Where a person decides: a web page, and the API that it shares with chat bots.

mod access;
mod api;
mod assets;

use axum::Router;
use mcpgen_config::Config;
use mcpgen_records::Recorder;
use mcpgen_records::store::{Store, ids};
use mcpgen_runtime::Server;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;
use crate::http::{Beside, Serving, listener};

/// Too long to be guessed, so failed attempts need no limit.
const MIN_TOKEN_CHARS: usize = 16;

struct Console {
    server: Server,
    /// What the records call the server.
    name: String,
    store: Store,
    token_hash: String,
    /// Ends the long polls, which would hold up a shutdown.
    stopping: CancellationToken,
}

/// Serves the page at its own address, or else gives the routes to serve beside `/mcp`. Without a
/// token there is no page.
pub(crate) fn start(
    server: &Server,
    recorder: &Recorder,
    config: &Config,
    stopping: &CancellationToken,
    serving: Serving,
    beside: &mut Vec<Beside>,
) -> Result<Router, Failure> {
    let Some(written) = &config.approvals.token else { return Ok(Router::new()) };
    let token = config.text(written)?.trim().to_owned();
    if token.len() < MIN_TOKEN_CHARS || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let expected = format!("expected {MIN_TOKEN_CHARS} or more characters, with no space");
        return Err(config.error_at(written, expected).into());
    }
    server.add_secret(&token);
    let api = api::routes(Console {
        server: server.clone(),
        name: recorder.name(server),
        store: recorder.store.clone(),
        token_hash: ids::hash(&[&token]),
        stopping: stopping.clone(),
    });
    let address = config.optional(&config.approvals.listen)?;
    let routes = assets::with_page(api, address.is_some() || serving != Serving::Embedded);

    let Some(address) = address else {
        if serving == Serving::Stdio {
            let advice = "over standard input the page needs an address; set `listen` beside this";
            return Err(config.error_at(written, advice).into());
        }
        return Ok(routes);
    };
    let page = Beside { name: "the approvals page", address, path: "/approvals/", routes };
    match serving {
        Serving::OwnListener => beside.push(page),
        Serving::Embedded => page.listen(stopping.clone())?,
        Serving::Stdio => {
            let address = &page.address;
            listener::resolve(address)?;
            if page.listen(stopping.clone()).is_err() {
                tracing::warn!(
                    "{address} is in use; the approvals page moves there once it is free"
                );
                tokio::spawn(take_over(page, stopping.clone()));
            }
        }
    }
    Ok(Router::new())
}

/// A client may start one stdio server several times. They share a database, so one page serves all.
async fn take_over(page: Beside, stopping: CancellationToken) {
    while page.listen(stopping.clone()).is_err() {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    }
}
