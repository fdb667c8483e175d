//! Approvals, works and the journal, as steps of the pipeline.

mod call;

use std::sync::Arc;
use std::time::SystemTime;

use mcpgen_runtime::internal::{Attempt, BoxFuture, CallHooks, CallRecord, ToolKind};
use mcpgen_runtime::{Error, Result};

use self::call::{RecordedCall, record_refusal};
use crate::approvals::ApprovalRequests;
use crate::recorder::Recorder;
use crate::works::Works;

pub(crate) struct JournalHooks {
    pub recorder: Arc<Recorder>,
    pub requests: ApprovalRequests,
    pub works: Option<Arc<Works>>,
}

impl CallHooks for JournalHooks {
    fn offers_work(&self) -> bool {
        self.works.is_some()
    }

    fn open<'a>(&'a self, attempt: &'a Attempt<'a>) -> BoxFuture<'a, Result<Box<dyn CallRecord>>> {
        Box::pin(async {
            let is_quiet = attempt.kind == ToolKind::BuiltIn { is_recorded: false };
            let scope = self.recorder.call_scope(attempt)?;
            let in_work = match &self.works {
                Some(works) if !attempt.kind.is_built_in() => works.join(attempt, &scope).await?,
                _ => None,
            };
            let mut approval = None;
            if attempt.needs_approval && !is_quiet {
                approval = Some(self.requests.admit(attempt, &scope).await?);
            }
            let recorder = self.recorder.clone();
            let call = RecordedCall { recorder, scope, is_quiet, approval, in_work, began: None };
            Ok(Box::new(call) as Box<dyn CallRecord>)
        })
    }

    fn claim<'a>(&'a self, key: &'a str, until: SystemTime) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move { Ok(self.recorder.store.claim(key, until).await?) })
    }

    fn refused<'a>(&'a self, attempt: &'a Attempt<'a>, error: &'a Error) -> BoxFuture<'a, ()> {
        Box::pin(record_refusal(&self.recorder, attempt, error, None))
    }
}
