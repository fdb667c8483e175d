//! Signing people in: an OAuth 2.1 authorisation server for our own endpoint.
//!
//! A client registers, or has a document (`clients`). It sends a browser to `consent`, where the
//! person allows it and proves who they are (`entrance`, which asks `people`). The client trades
//! the code for tokens (`tokens`), and each MCP request is matched to its grant (`access`).
//!
//! Every step keeps its state in the database, so any replica can serve the next one.

mod access;
mod account;
mod approvers;
mod browser;
mod clients;
mod consent;
mod documents;
mod entrance;
mod html;
mod limits;
mod metadata;
mod pages;
mod parameters;
pub(crate) mod people;
mod redirects;
mod refusal;
mod rotation;
mod settings;
mod tokens;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::HeaderMap;
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use mcpgen_config::Config;
use mcpgen_records::Recorder;
use mcpgen_records::sign_in::people::Account;
use mcpgen_records::store::{Store, ids};
use mcpgen_runtime::Server;
use mcpgen_runtime::internal::Directory;

use self::approvers::Approvers;
use self::documents::Documents;
use self::limits::Limits;
use self::people::People;
use self::refusal::Refusal;
use self::settings::Settings;
use crate::auth::{Roles, random_token};
use crate::console::Sessions;
use crate::failure::Failure;
use crate::http::{Additions, preflight};
use crate::kept::Kept;
use crate::web_page::{style, with_precautions};

/// Of a form, a registration or a client's document.
const MAX_BODY_BYTES: usize = 32 << 10;

struct SignIn {
    settings: Settings,
    /// Tells this server's rows from those of others in the same database.
    id: String,
    /// What the pages call the backend. It may be empty.
    title: String,
    store: Store,
    people: Arc<People>,
    roles: Roles,
    documents: Documents,
    limits: Arc<Limits>,
}

type Shared = axum::extract::State<Arc<SignIn>>;

/// Adds the routes and the tokens of `[auth.sign_in]`, if the settings have it. Also gives the
/// browsers' sessions, if they open the approvals page.
pub(crate) fn attach(
    additions: Additions,
    server: &Server,
    recorder: &Recorder,
    config: &Config,
) -> Result<(Additions, Option<Arc<dyn Sessions>>), Failure> {
    let Some(written) = &config.auth.sign_in else { return Ok((additions, None)) };
    let (settings, roles) = (Settings::new(&written.clients, config)?, Roles::new(config)?);
    let callback = settings.endpoint("callback");
    let people = People::new(config, server, recorder, callback, &|role| roles.check(role))?;
    // The old settings could not open what it has sealed with a new key.
    let resealing = people.clone();
    let once_in_force = Some(Box::new(move || resealing.start()) as _);
    let sign_in = Arc::new(SignIn {
        id: ids::hash(&[settings.resource.as_str(), &recorder.name(server)]),
        title: Directory::of(server).title.clone(),
        store: recorder.store.clone(),
        documents: Documents::new(settings.allows_private_addresses),
        limits: Kept::of(server).value((), Arc::default),
        settings,
        people,
        roles,
    });
    let approvers = Approvers::new(&sign_in, server, config)?;
    let more_pages = approvers.as_ref().map(Approvers::routes).unwrap_or_default();
    let routes = additions.routes.merge(routes(more_pages).with_state(sign_in.clone()));
    let additions = Additions { routes, authority: Some(sign_in), once_in_force, ..additions };
    Ok((additions, approvers.map(|it| it as _)))
}

/// Whether somebody signed in at another address than these settings have, if they have one.
pub(crate) fn is_from_elsewhere(account: &Account, config: &Config) -> Result<bool, Failure> {
    let Some(written) = &config.auth.sign_in else { return Ok(false) };
    let callback = Settings::new(&written.clients, config)?.endpoint("callback");
    Ok(!account.source.starts_with(&people::place(&callback, &account.server)))
}

fn routes(more_pages: Router<Arc<SignIn>>) -> Router<Arc<SignIn>> {
    // They take no cookie, so a client that runs in any web page may use them.
    let for_clients = |route: MethodRouter<_>| {
        let shared = async |response: Response| {
            ([(ACCESS_CONTROL_ALLOW_ORIGIN, "*"), (CACHE_CONTROL, "no-store")], response)
        };
        route.options(async |asked: HeaderMap| preflight(&asked)).layer(map_response(shared))
    };
    // The policy has no `form-action`. Browsers apply that to each redirect after a post, and we
    // cannot know where a provider or a client sends them on to.
    let protected = async |response: Response| with_precautions(response, &[]);
    more_pages
        .route("/oauth/authorize", get(consent::ask).post(consent::decide))
        .route("/oauth/callback", get(entrance::callback))
        .route("/oauth/account", get(account::show).post(account::act))
        .route("/oauth/page.css", get(style(include_str!("page/page.css"))))
        .route_layer(map_response(protected))
        .route(metadata::PATH, for_clients(get(metadata::serve)))
        .route(&format!("{}/{{*issuer}}", metadata::PATH), for_clients(get(metadata::serve)))
        .route("/oauth/register", for_clients(post(clients::register)))
        .route("/oauth/token", for_clients(post(tokens::issue)))
        .route("/oauth/revoke", for_clients(post(tokens::revoke)))
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

impl SignIn {
    fn hash(&self, secret: &str) -> String {
        hash(&self.id, secret)
    }
}

/// What the database has in place of a secret. It depends on the server, which so finds no token
/// that was issued for another audience.
fn hash(server: &str, secret: &str) -> String {
    ids::hash(&[server, secret])
}

fn random(prefix: &str) -> Result<String, Refusal> {
    random_token(prefix).map_err(|_| Refusal::unavailable("The system gives no random numbers."))
}
