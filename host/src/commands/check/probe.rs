//! Finds out with a harmless read whether the backend answers and takes the credential.

use std::collections::HashSet;

use mcpgen_catalog::{Catalog, Effect, Operation};
use mcpgen_runtime::internal::{Directory, Settings};
use mcpgen_runtime::{Caller, ErrorCode, Listing, Server, ServerBuilder};
use serde_json::json;

const MAX_TRIES: usize = 3;

/// A read that names the caller is small, and cannot be answered without a credential.
const IDENTITY_WORDS: [&str; 8] =
    ["me", "whoami", "myself", "self", "current", "authenticated", "user", "account"];

/// Some backends act on a GET, and some reads are large or never end.
const RISKY_WORDS: &str = "logout logoff signout login authorize callback delete remove revoke \
    reset refresh rotate clear flush purge stop start restart shutdown reboot reload kill cancel \
    run exec execute trigger send sync create new generate update set enable disable unsubscribe \
    verify confirm test export download dump backup stream watch events logs";

/// An operation that may be called to see what happens.
pub(in crate::commands) struct Probe {
    tool: String,
    needs_credential: bool,
}

/// The reads to try, best first. Only the backend's own word that an operation reads counts.
pub(in crate::commands) fn probes(server: &ServerBuilder) -> Vec<Probe> {
    let Some(catalog) = Settings::of(server).catalog().ok().flatten() else {
        return Vec::new();
    };
    let mut reads: Vec<_> = catalog.operations.iter().filter(|it| is_harmless(it)).collect();
    reads.sort_by_cached_key(|it| {
        let names_caller = words(it).any(|word| IDENTITY_WORDS.contains(&word.as_str()));
        (!needs_credential(it, catalog), !names_caller, it.binding.route().1.len())
    });
    let probe = |it: &Operation| Probe {
        tool: it.name.clone(),
        needs_credential: needs_credential(it, catalog),
    };
    reads.into_iter().map(probe).collect()
}

fn is_harmless(operation: &Operation) -> bool {
    operation.effect == Effect::Read
        && matches!(operation.binding.route().0, "GET" | "HEAD" | "query" | "operation" | "")
        && operation.binding.base_url().is_none()
        && !words(operation).any(|word| RISKY_WORDS.split(' ').any(|risky| risky == word))
}

fn words(operation: &Operation) -> impl Iterator<Item = String> {
    let texts = [&operation.name, operation.binding.route().1].into_iter();
    texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric())).map(str::to_lowercase)
}

fn needs_credential(operation: &Operation, catalog: &Catalog) -> bool {
    let own = operation.binding.http().and_then(|http| http.security.as_ref());
    let ways = own.or(catalog.security.as_ref());
    ways.is_some_and(|ways| !ways.is_empty() && ways.iter().all(|way| !way.is_empty()))
}

/// Tries the probes, and says what that showed about the backend.
pub(super) async fn run(server: &Server, probes: &[Probe]) -> Result<String, String> {
    let tools = Directory::of(server).view(&Caller::default()).callable();
    let usable: HashSet<_> =
        tools.iter().filter(|it| is_plain_read(it)).map(Listing::name).collect();
    let mut outcome = Ok("not tried: no harmless read works without arguments; use `call`".into());
    let probes = probes.iter().filter(|probe| usable.contains(probe.tool.as_str()));
    for Probe { tool, needs_credential } in probes.take(MAX_TRIES) {
        let error = match server.call(tool, json!({})).await {
            Ok(_) if *needs_credential => {
                return Ok(format!("ok: it answered `{tool}`, which needs a credential"));
            }
            Ok(_) => {
                return Ok(format!("ok: it answered `{tool}`, which does not test a credential"));
            }
            Err(error) => error,
        };
        outcome = Err(format!("`{tool}` failed, {}: {}", error.code().as_str(), error.message()));
        // Another read would fare no better.
        if matches!(
            error.code(),
            ErrorCode::Unauthenticated
                | ErrorCode::Unavailable
                | ErrorCode::Timeout
                | ErrorCode::RateLimited
        ) {
            break;
        }
    }
    outcome
}

/// A read without arguments or approval. One that needs approval would leave a request for a person to answer.
fn is_plain_read(tool: &Listing) -> bool {
    let schema = |key| tool.input_schema().get(key);
    tool.effect() == Effect::Read
        && schema("required").is_none_or(|required| *required == json!([]))
        && schema("properties").is_none_or(|arguments| arguments.get("_approval").is_none())
}
