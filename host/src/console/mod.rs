//! Where a person decides: a web page, and the API that it shares with chat bots.

mod api;
mod assets;

use mcpgen_config::Config;
use mcpgen_runtime::Server;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;
use crate::http::{self, Additions};
use crate::oversight::Recorder;
use crate::state::{Store, ids};

/// Too long to be guessed, so that attempts need no counting.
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

/// Serves the page at its own address, or else beside `/mcp`. Without a token there is no page.
pub(crate) fn set_up(
    server: &Server,
    recorder: &Recorder,
    config: &Config,
    stopping: &CancellationToken,
    beside_mcp: Option<&mut Additions>,
) -> Result<(), Failure> {
    let Some(written) = &config.approvals.token else { return Ok(()) };
    let token = config.text(written)?.trim().to_owned();
    if token.len() < MIN_TOKEN_CHARS || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let expected = format!("expected {MIN_TOKEN_CHARS} or more characters, with no space");
        return Err(config.error_at(written, expected).into());
    }
    server.add_secret(&token);
    let routes = assets::with_page(api::routes(Console {
        server: server.clone(),
        name: recorder.name(server),
        store: recorder.store.clone(),
        token_hash: ids::hash(&[&token]),
        stopping: stopping.clone(),
    }));

    match (config.optional(&config.approvals.listen)?, beside_mcp) {
        (None, Some(additions)) => additions.routes = routes,
        (None, None) => {
            let advice = "over standard input the page needs an address; set `listen` beside this";
            return Err(config.error_at(written, advice).into());
        }
        (Some(address), Some(_)) => listen(&address, routes, stopping)?,
        (Some(address), None) => {
            http::resolve(&address)?;
            if listen(&address, routes.clone(), stopping).is_err() {
                tracing::warn!(
                    "{address} is in use; the approvals page moves there once it is free"
                );
                tokio::spawn(take_over(address, routes, stopping.clone()));
            }
        }
    }
    Ok(())
}

fn listen(
    address: &str,
    routes: axum::Router,
    stopping: &CancellationToken,
) -> Result<(), Failure> {
    let (address, serving) = http::listen(address, routes, stopping.clone().cancelled_owned())?;
    tracing::info!(url = format!("http://{address}/approvals/"), "serving the approvals page");
    tokio::spawn(serving);
    Ok(())
}

/// A client may start one stdio server several times. They share a database, so one page serves all.
async fn take_over(address: String, routes: axum::Router, stopping: CancellationToken) {
    while listen(&address, routes.clone(), &stopping).is_err() {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    }
}
