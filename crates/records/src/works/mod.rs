//! Calls that are grouped under an objective, so that another agent can pick the job up.

mod artifacts;
mod call;
mod lease;
mod questions;
mod report;
mod tools;
mod work;

use std::sync::Arc;

use mcpgen_config::{Config, ConfigError};
use mcpgen_runtime::internal::BoxFuture;

use self::artifacts::ArtifactFolder;
pub(crate) use self::call::{WorkCall, WorkStep};
use self::lease::LeaseQueues;
pub(crate) use self::questions::{QUESTIONS, questions_where};
pub use self::questions::{Question, answer};
pub use self::report::account;
pub(crate) use self::tools::tools;
pub(crate) use self::work::{stop_waiting_for_approval, takes_events, wait_for_approval};
use crate::recorder::Recorder;
use crate::store::{Db, DbError, Store};

const USUAL_MAX_CALLS: u32 = 1000;

/// What works need of approvals, whose module uses this one.
pub(crate) struct WorkApprovals {
    /// Ends the approvals of the work with this id.
    pub end: fn(&mut Db<'_>, &str) -> Result<(), DbError>,
    /// Expires those whose time is up, so that no work seems to wait for one.
    pub catch_up: fn(&Store) -> BoxFuture<'_, ()>,
}

/// One server's works.
pub(crate) struct Works {
    recorder: Arc<Recorder>,
    approvals: WorkApprovals,
    is_required: bool,
    max_calls: u32,
    folder: Option<ArtifactFolder>,
    queues: LeaseQueues,
}

impl Works {
    pub(crate) fn new(
        recorder: Arc<Recorder>,
        approvals: WorkApprovals,
        config: &Config,
    ) -> Result<Self, ConfigError> {
        let open = |written| {
            ArtifactFolder::open(&config.path(written)?)
                .map_err(|cause| config.error_at(written, cause))
        };
        Ok(Self {
            recorder,
            approvals,
            is_required: config.works.required,
            max_calls: config.works.max_calls.map_or(USUAL_MAX_CALLS, Into::into),
            folder: config.works.folder.as_ref().map(open).transpose()?,
            queues: LeaseQueues::default(),
        })
    }
}
