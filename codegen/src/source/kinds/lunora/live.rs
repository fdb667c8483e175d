//! Reads a deployment's admin routes.

use mcpgen_catalog::lunora::FUNCTIONS_ROUTE;
use url::Url;

use super::{LIST, has_types};
use crate::source::error::{Problem, PullError};
use crate::source::fetch::FetchRequest;
use crate::source::load::Loader;
use crate::source::node::Document;

/// The better one first: only it has results and the authors' comments.
const TYPED_ROUTES: [&str; 2] = ["_lunora/admin/openrpc", "_lunora/admin/openapi"];

/// The deployment that has this URL among its own routes.
pub(in crate::source) fn deployment_of(url: &Url) -> Option<Url> {
    let (path, _) = url.path().split_once("/_lunora/")?;
    let mut deployment = url.clone();
    deployment.set_path(path);
    Some(deployment)
}

pub(in crate::source) fn probe(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let answer = loader.ask(url, FUNCTIONS_ROUTE, FetchRequest::GET)?;
    let refusal = match answer.document.value["error"]["code"].as_str() {
        Some("ADMIN_FORBIDDEN") => {
            "Lunora lists its functions only for the admin token, and the token is missing or \
             wrong; set MCPGEN_PULL_TOKEN to it (LUNORA_ADMIN_TOKEN, if LUNORA_URL is the source)"
        }
        Some("ADMIN_TOKEN_NOT_CONFIGURED") => {
            "this Lunora deployment has no admin token, so it lists nothing; give it one"
        }
        Some("FUNCTIONS_NOT_CONFIGURED") => {
            "this Lunora deployment has no introspection (FUNCTIONS_NOT_CONFIGURED); turn it on, \
             or give the app's OpenAPI or OpenRPC file with --spec"
        }
        _ if answer.status.is_success() && answer.document.value[LIST].is_array() => {
            return Ok(with_types(loader, url, answer.document)?.found_at(url));
        }
        _ => return Err(answer.not_from("a Lunora deployment")),
    };
    Err(Problem::Refused(refusal).at(answer.document.name))
}

/// Without a typed route the pull goes on with shallow types. A route that is down must fail the
/// pull, or a brief outage would replace a good lock with a poor one.
fn with_types(loader: &Loader, url: &Url, mut list: Document) -> Result<Document, PullError> {
    let mut outage = None;
    for route in TYPED_ROUTES {
        let mut answer = loader.ask(url, route, FetchRequest::GET)?;
        if answer.status.is_success() && has_types(&answer.document.value) {
            answer.document.value[LIST] = list.value[LIST].take();
            return Ok(answer.document);
        }
        let failure = Problem::Status(answer.status).at(answer.document.name);
        outage = outage.or(failure.is_unreachable().then_some(failure));
    }
    outage.map_or(Ok(list), Err)
}
