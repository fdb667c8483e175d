//! What the settings ask for, added to a server.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_config::Config;
use mcpgen_runtime::ServerBuilder;

use super::{Overseer, Recorder, Upkeep};
use crate::approvals::{Desk, Webhook};
use crate::failure::Failure;
use crate::journal::Redactor;
use crate::state::{State, ids};
use crate::works::{self, Works};

const USUAL_LIFETIME: Duration = Duration::from_secs(30 * 60);

/// A server whose settings ask for no state is left as it is.
pub(crate) fn set_up(
    mut server: ServerBuilder,
    state: &mut State<'_>,
    config: &Config,
) -> Result<(ServerBuilder, Option<Upkeep>), Failure> {
    let has_works = config.works.enabled || config.works.required;
    let needs_state = has_works
        || !config.policy.approve.is_empty()
        || config.approvals.token.is_some()
        || config.payments.is_some();
    let is_implied = needs_state || state.is_named() || config.journal.keep.is_some();
    let records_calls = config.journal.enabled.unwrap_or(is_implied);
    check(config, has_works, records_calls)?;
    if !records_calls && !needs_state {
        return Ok((server, None));
    }

    let recorder = Arc::new(Recorder {
        store: state.store()?,
        redactor: Redactor::new(&config.journal.redact),
        name: config.optional(&config.state.name)?,
        records_calls,
    });
    let webhook = config
        .approvals
        .webhook
        .as_ref()
        .map(|written| Webhook::new(written, config))
        .transpose()?;
    let desk = Desk {
        store: recorder.store.clone(),
        lifetime: config.approvals.expire_after.map_or(USUAL_LIFETIME, |seconds| seconds.0),
        elicits: config.approvals.elicit,
        has_webhook: webhook.is_some(),
        deployment: deployment(config, state.is_named()),
    };
    let works = has_works.then(|| Works::new(recorder.clone(), config)).transpose()?.map(Arc::new);
    if let Some(works) = &works {
        server = works::tools(works).into_iter().fold(server, ServerBuilder::tool);
    }
    let keep = config.journal.keep.map(|seconds| seconds.0);
    let upkeep = Upkeep { recorder: recorder.clone(), webhook, keep };
    Ok((server.oversight(Arc::new(Overseer { recorder, desk, works })), Some(upkeep)))
}

/// Refuses settings that would otherwise do nothing.
fn check(config: &Config, has_works: bool, records_calls: bool) -> Result<(), Failure> {
    let (works, approvals) = (&config.works, &config.approvals);
    let fault = if has_works && !records_calls {
        "works are kept in the journal, so [journal] cannot have `enabled = false`"
    } else if !has_works && (works.max_calls.is_some() || works.folder.is_some()) {
        "[works] has settings, and needs `enabled = true` for them to hold"
    } else if approvals.listen.is_some() && approvals.token.is_none() {
        "[approvals] has `listen`, and needs a `token` for the page"
    } else if config.policy.approve.is_empty() && (approvals.elicit || approvals.webhook.is_some())
    {
        "[approvals] says how to ask, and no tool needs approval; list some in [policy] `approve`"
    } else {
        return Ok(());
    };
    Err(config.error(fault).into())
}

/// Two accounts of one service share an address, so an approval is bound to the credentials too.
/// In the default database, which unrelated servers share, it is also bound to the settings' folder.
fn deployment(config: &Config, is_named: bool) -> String {
    let backend = &config.backend;
    let accounts = backend.auth.iter().chain(backend.schemes.values());
    let written = accounts.flat_map(|auth| [&auth.token, &auth.username, &auth.client_id]);
    let written = written.chain([&backend.token]).flatten().chain(backend.headers.values());
    let mut parts: Vec<_> = written.filter_map(|text| config.text(text).ok()).collect();
    parts.extend(std::env::var("MCPGEN_TOKEN"));
    if !is_named {
        parts.extend(
            config.folder().join(".").canonicalize().map(|folder| folder.display().to_string()),
        );
    }
    ids::hash(&parts.iter().map(String::as_str).collect::<Vec<_>>())
}
