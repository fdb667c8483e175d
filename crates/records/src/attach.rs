//! What the settings ask for, added to a server.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_config::{Config, ConfigError};
use mcpgen_runtime::ServerBuilder;
use mcpgen_runtime::internal::Settings;

use crate::approvals::{self, ApprovalRequests, PageAddress, Webhook};
use crate::hooks::JournalHooks;
use crate::journal::Redactor;
use crate::maintenance::Maintenance;
use crate::recorder::Recorder;
use crate::store::{Store, ids};
use crate::works::{self, WorkApprovals, Works};

const USUAL_LIFETIME: Duration = Duration::from_secs(30 * 60);

/// What the host has concluded from the flags and the file together.
pub struct Options {
    /// Whether calls go into the journal.
    pub records_calls: bool,
    /// Whether the work tools are offered.
    pub has_works: bool,
    /// Whether the operator named the database. Unrelated servers share the default one.
    pub is_named: bool,
    /// Where a person decides.
    pub page: PageAddress,
}

/// Makes a server keep its journal, approvals and works in `store`.
pub fn attach(
    mut server: ServerBuilder,
    store: Store,
    Options { records_calls, has_works, is_named, page }: Options,
    config: &Config,
) -> Result<(ServerBuilder, Maintenance), ConfigError> {
    let recorder = Arc::new(Recorder {
        store,
        redactor: Redactor::new(&config.journal.redact),
        name: config.optional(&config.state.name)?,
        records_calls,
    });
    let webhook = config.approvals.webhook.as_ref();
    let webhook = webhook.map(|written| Webhook::new(written, page.clone(), config)).transpose()?;
    let requests = ApprovalRequests {
        recorder: recorder.clone(),
        lifetime: config.approvals.expire_after.map_or(USUAL_LIFETIME, |seconds| seconds.0),
        elicits: config.approvals.elicit,
        has_webhook: webhook.is_some(),
        page,
        deployment: deployment(config, is_named),
    };
    let of_works = WorkApprovals { end: approvals::expire_of_work, catch_up: approvals::catch_up };
    let works = has_works.then(|| Works::new(recorder.clone(), of_works, config));
    let works = works.transpose()?.map(Arc::new);
    if let Some(works) = &works {
        server = works::tools(works).into_iter().fold(server, ServerBuilder::tool);
    }
    let keep = config.journal.keep.map(|seconds| seconds.0);
    let maintenance = Maintenance { recorder: recorder.clone(), webhook, keep };
    Settings::of_mut(&mut server).hooks =
        Some(Arc::new(JournalHooks { recorder, requests, works }));
    Ok((server, maintenance))
}

/// Two accounts of one service share an address, so an approval is bound to the credentials too.
/// In the default database, which unrelated servers share, it is also bound to the settings' folder.
fn deployment(config: &Config, is_named: bool) -> String {
    let backend = &config.backend;
    let accounts = backend.auth.iter().chain(backend.schemes.values());
    let written = accounts
        .flat_map(|auth| [&auth.token, &auth.username, &auth.client_id, &auth.refresh_token]);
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
