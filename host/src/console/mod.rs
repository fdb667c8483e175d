//! Where a person decides: a web page, and the API that it shares with chat bots.

mod access;
mod api;
mod assets;

use std::sync::Arc;

use axum::Router;
use mcpgen_config::Config;
use mcpgen_records::Recorder;
use mcpgen_records::store::Store;
use mcpgen_runtime::Server;
use tokio_util::sync::CancellationToken;

use self::access::Access;
pub(crate) use self::access::Sessions;
#[cfg(feature = "sign-in")]
pub(crate) use self::access::Visitor;
use crate::failure::Failure;
use crate::http::{Beside, Serving, listener};

struct Console {
    server: Server,
    /// What the records call the server.
    name: String,
    store: Store,
    access: Access,
    /// Ends the long polls, which would hold up a shutdown.
    stopping: CancellationToken,
}

/// Serves the page at its own address, or else gives the routes to serve beside `/mcp`. Without a
/// way in there is no page.
pub(crate) fn start(
    server: &Server,
    recorder: &Recorder,
    config: &Config,
    sessions: Option<Arc<dyn Sessions>>,
    stopping: &CancellationToken,
    serving: Serving,
    beside: &mut Vec<Beside>,
) -> Result<Router, Failure> {
    let access = Access::new(config, server, sessions)?;
    if access.is_closed() {
        return Ok(Router::new());
    }
    let api = api::routes(Console {
        server: server.clone(),
        name: recorder.name(server),
        store: recorder.store.clone(),
        access,
        stopping: stopping.clone(),
    });
    let address = config.optional(&config.approvals.listen)?;
    let routes = assets::with_page(api, address.is_some() || serving != Serving::Embedded);

    let Some(address) = address else {
        if serving == Serving::Stdio {
            let advice =
                "over standard input the page needs an address; set `listen` in [approvals]";
            let approvers = config.approvals.approvers.values().map(|it| &it.token);
            let token = config.approvals.token.iter().chain(approvers).next();
            return Err(token
                .map_or(config.error(advice), |it| config.error_at(it, advice))
                .into());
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

/// For `check`: who can open the page, if the settings for it would let a server start.
pub(crate) fn describe(server: &Server, config: &Config) -> Result<String, Failure> {
    let approvals = &config.approvals;
    let mut tokens = approvals.token.iter().chain(approvals.approvers.values().map(|it| &it.token));
    // Whoever checks a server need not have its secrets.
    if let Some(unread) = tokens.find_map(|token| config.text(token).err()) {
        return Ok(format!("not checked: {unread}"));
    }
    Access::new(config, server, None)?;
    let ways = (config.signs_in_approvers().then(|| "sign-in".to_owned()).into_iter())
        .chain(approvals.approvers.keys().map(|name| format!("{name}'s token")))
        .chain(approvals.token.iter().map(|_| "the shared token".to_owned()));
    let rule = if approvals.require_second_person { "; a second person must decide" } else { "" };
    Ok(format!("opens with {}{rule}", Vec::from_iter(ways).join(", ")))
}

/// A client may start one stdio server several times. They share a database, so one page serves all.
async fn take_over(page: Beside, stopping: CancellationToken) {
    while page.listen(stopping.clone()).is_err() {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    }
}
