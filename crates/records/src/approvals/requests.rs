//! The agent's side: asking for an approval, and using it.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_core::error::ErrorExt;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::secrets::REDACTED;
use mcpgen_core::text::printable;
use mcpgen_runtime::internal::{Attempt, Confirmation, Directory, ForwardedHeader, owner_of};
use mcpgen_runtime::{Error, ErrorCode, Result};
use serde_json::{Value, json};

use super::ledger::{self, Approval, ApprovalStatus, Decision};
use crate::journal::{EventScope, cut, without_secrets};
use crate::recorder::Recorder;
use crate::store::{Db, JobError, Time, ids};

const ID_DIGITS: usize = 8;
/// A limit for each caller, so that none can bury the others' requests.
const MAX_PENDING: i64 = 100;
const MAX_PREVIEW_CHARS: usize = 500;
/// A client's dialog would hide the rest, and nobody should allow what they cannot read.
const MAX_QUESTION_BYTES: usize = 4000;

/// Where calls ask for approval.
pub(crate) struct ApprovalRequests {
    pub recorder: Arc<Recorder>,
    pub lifetime: Duration,
    pub elicits: bool,
    pub has_webhook: bool,
    /// A hash of what sets this server apart from others that share the database.
    pub deployment: String,
}

impl ApprovalRequests {
    /// The id of an approval that allows this very call. Otherwise a person is asked.
    pub(crate) async fn admit(&self, attempt: &Attempt<'_>, scope: &EventScope) -> Result<String> {
        let input = self.recorder.input(attempt).value;
        let request = self.request(attempt, scope, &input)?;
        let question = self.question(&request);
        let (brought, notify) = (attempt.approval.clone(), self.has_webhook);
        let job = move |db: &mut Db<'_>| find_or_ask(db, brought, request, input, notify);
        let mut approval = self.recorder.store.try_write(job).await?;

        let mut is_claimed =
            attempt.approval.as_deref().is_some_and(|id| ids::as_issued(id) == approval.id);
        if let (ApprovalStatus::Pending, Some(question)) = (approval.status, question)
            && let Some(decided) = self.elicit(attempt, &approval, &question).await?
        {
            (approval, is_claimed) = (decided, true);
        }
        match approval.status {
            ApprovalStatus::Allowed if is_claimed => Ok(approval.id),
            _ => Err(refusal(&approval, attempt.approval.is_some() && !is_claimed)),
        }
    }

    fn request(
        &self,
        attempt: &Attempt<'_>,
        scope: &EventScope,
        input: &Value,
    ) -> Result<Approval> {
        let server = attempt.cx.server()?;
        let mut arguments = Value::Object(attempt.arguments.clone());
        let shown = without_secrets(attempt.cx, with_headers(attempt));
        let shown = long_numbers::unmark(format!("{shown:#}"));
        arguments.sort_all_objects();
        let destination = Directory::of(server).destination(Some(attempt.tool)).unwrap_or_default();
        let arguments = long_numbers::to_string(&arguments);
        let owner = owner_of(attempt.cx.caller());
        let mut bound_to =
            vec![&self.deployment, &scope.server, &destination, &*owner, attempt.tool, &arguments];
        bound_to.extend(scope.work_id.as_deref());
        // Another person may log in while the server runs.
        let logins = Directory::of(server).logins(attempt.tool);
        bound_to.extend(logins.iter().map(String::as_str));
        let now = Time::now();
        Ok(Approval {
            id: ids::random(ID_DIGITS)?,
            fingerprint: ids::hash(&bound_to),
            status: ApprovalStatus::Pending,
            server: scope.server.clone(),
            caller: scope.caller.clone(),
            tool: attempt.tool.to_owned(),
            effect: attempt.effect.as_str().to_owned(),
            work_id: scope.work_id.clone(),
            requested_at: now,
            expires_at: now + self.lifetime,
            lifetime: self.lifetime.as_millis() as u64,
            reason: None,
            size: shown.len(),
            arguments: Some(shown),
            preview: cut(&long_numbers::to_string(input), MAX_PREVIEW_CHARS).into_owned(),
            notify_tries: 0,
        })
    }

    fn question(&self, request: &Approval) -> Option<String> {
        let Approval { tool, effect, server, size, .. } = request;
        let arguments =
            request.arguments.as_ref().filter(|_| self.elicits && *size <= MAX_QUESTION_BYTES)?;
        Some(format!("Allow {tool} ({effect}) on {server}?\n\n{}", printable(arguments)))
    }

    /// The approval as it stands after the person at the client has answered, if they do.
    async fn elicit(
        &self,
        attempt: &Attempt<'_>,
        approval: &Approval,
        question: &str,
    ) -> Result<Option<Approval>> {
        let asking = attempt.confirm(question, &approval.id);
        let allow = match tokio::time::timeout(approval.expires_at.since(Time::now()), asking).await
        {
            Ok(Confirmation::Yes) => true,
            Ok(Confirmation::No) => false,
            Ok(Confirmation::Unanswered) => return Ok(None),
            Err(_) => {
                return Ok(Some(Approval { status: ApprovalStatus::Expired, ..approval.clone() }));
            }
        };
        let id = approval.id.clone();
        let decision = Decision { allow, by: "the client's user".into(), reason: None };
        let store = &self.recorder.store;
        let decided = store.write(move |db| match ledger::decide(db, &id, None, &decision)? {
            Ok(approval) => Ok(Some(approval)),
            Err(_) => ledger::find(db, &id),
        });
        Ok(decided.await?)
    }
}

/// The arguments, and beside them the forwarded headers, which may say whose data the call changes.
fn with_headers(attempt: &Attempt<'_>) -> Value {
    let mut shown = attempt.arguments.clone();
    for header in ForwardedHeader::binding(attempt.cx.caller()) {
        let mut key = format!("(header) {}", header.name);
        while shown.contains_key(&key) {
            key.push('*');
        }
        shown.insert(key, if header.is_secret { REDACTED } else { &header.value }.into());
    }
    shown.into()
}

/// Uses an approval up. Of any number of racing calls, one succeeds.
pub(crate) fn spend(db: &mut Db<'_>, id: &str) -> Result<(), JobError> {
    match ledger::find(db, id)? {
        Some(mut approval) if approval.status == ApprovalStatus::Allowed => {
            Ok(approval.change(db, ApprovalStatus::Spent, None)?)
        }
        Some(approval) => Err(refusal(&approval, false).into()),
        None => Err(Error::new(ErrorCode::Denied, format!("The approval {id} is gone.")).into()),
    }
}

/// The approval that was brought, if it is for this call; or the call's live one; or a new one.
fn find_or_ask(
    db: &mut Db<'_>,
    brought: Option<String>,
    request: Approval,
    input: Value,
    notify: bool,
) -> Result<Approval, JobError> {
    ledger::expire(db)?;
    let brought = brought.map(|id| ledger::find(db, &id)).transpose()?.flatten();
    if let Some(approval) = brought.filter(|approval| approval.fingerprint == request.fingerprint) {
        return Ok(approval);
    }
    let is_same = format!("{} AND fingerprint = $1", ledger::IS_LIVE);
    if let Some(approval) = ledger::select(db, &is_same, json!([request.fingerprint]))?.pop() {
        return Ok(approval);
    }
    let sql = "SELECT COUNT(*) FROM mcpgen_approvals WHERE status = 'pending' AND server = $1 AND caller = $2";
    if db.number(sql, json!([request.server, request.caller]))? >= MAX_PENDING {
        let message = format!(
            "{MAX_PENDING} of your calls wait for a person already. Let them be decided first."
        );
        return Err(Error::new(ErrorCode::LimitReached, message).into());
    }
    // Short ids do collide, once in very many, and that must not fail the rest of the commit.
    if ledger::find(db, &request.id)?.is_some() {
        return Err(
            Error::new(ErrorCode::Unavailable, "No approval could be made. Call again.").into()
        );
    }
    request.insert(db, input, notify)?;
    Ok(request)
}

/// The message never says how a person decides, since an agent with a shell might then try to.
fn refusal(approval: &Approval, brought_another: bool) -> Error {
    let Approval { id, tool, expires_at, .. } = approval;
    let repeat = format!(r#"repeat the call with the same arguments and "_approval": "{id}""#);
    let (code, message) = match approval.status {
        ApprovalStatus::Pending => (
            ErrorCode::NeedsApproval,
            format!(
                "Nothing was sent: a person must allow this call of `{tool}` by {expires_at}. \
                 Tell the user that approval {id} waits for them. Once it is allowed, {repeat}."
            ),
        ),
        ApprovalStatus::Allowed => (
            ErrorCode::NeedsApproval,
            format!("A person has allowed this call. To make it, {repeat}."),
        ),
        ApprovalStatus::Denied => {
            let reason = approval.reason.as_ref().map(|reason| format!(" They said: {reason}"));
            (
                ErrorCode::Denied,
                format!(
                    "A person denied this call, so do without it.{}",
                    reason.unwrap_or_default()
                ),
            )
        }
        ApprovalStatus::Expired => (
            ErrorCode::Denied,
            format!("Approval {id} has expired, which denies the call. To ask anew, leave it out."),
        ),
        ApprovalStatus::Spent => (
            ErrorCode::Denied,
            format!(
                "Approval {id} has been used, so this call was made before. Check its effect; \
                 only if it must run again, ask anew by leaving the approval out."
            ),
        ),
    };
    let preface =
        if brought_another { "The approval that you gave is not for this call. " } else { "" };
    Error::new(code, format!("{preface}{message}")).with_approval(id.to_owned())
}
