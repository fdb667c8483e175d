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

use self::artifacts::ArtifactFolder;
pub(crate) use self::call::{WorkCall, WorkStep};
use self::lease::LeaseQueues;
pub use self::questions::{Question, answer, waiting_questions};
pub use self::report::account;
pub(crate) use self::tools::tools;
pub(crate) use self::work::takes_events;
use crate::recorder::Recorder;

const USUAL_MAX_CALLS: u32 = 1000;

/// One server's works.
pub(crate) struct Works {
    recorder: Arc<Recorder>,
    is_required: bool,
    max_calls: u32,
    folder: Option<ArtifactFolder>,
    queues: LeaseQueues,
}

impl Works {
    pub(crate) fn new(recorder: Arc<Recorder>, config: &Config) -> Result<Self, ConfigError> {
        let open = |written| {
            ArtifactFolder::open(&config.path(written)?)
                .map_err(|cause| config.error_at(written, cause))
        };
        Ok(Self {
            recorder,
            is_required: config.works.required,
            max_calls: config.works.max_calls.map_or(USUAL_MAX_CALLS, Into::into),
            folder: config.works.folder.as_ref().map(open).transpose()?,
            queues: LeaseQueues::default(),
        })
    }
}
