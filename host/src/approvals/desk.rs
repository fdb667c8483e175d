//! The agent's side: asking for an approval, and using it.

use std::time::Duration;

use mcpgen_runtime::internal::{Attempt, Confirmation};
use mcpgen_runtime::{Error, ErrorCode, Result};
use serde_json::{Value, json};

use super::ledger::{self, Approval, Decision, Status};
use crate::journal::{About, Redactor, cut, without_secrets};
use crate::state::{Db, Stop, Store, Time, ids};
use crate::terminal::printable;

const ID_DIGITS: usize = 8;
/// For each caller, so that none can bury the others' requests.
const MAX_PENDING: i64 = 100;
const MAX_PREVIEW_CHARS: usize = 500;
/// A client's dialog would hide the rest, and nobody should allow what they cannot read.
const MAX_QUESTION_BYTES: usize = 4000;

/// Where calls ask for approval.
pub(crate) struct Desk {
    pub store: Store,
    pub lifetime: Duration,
    pub elicits: bool,
    pub has_webhook: bool,
    /// A hash of what sets this server apart from others that share the database.
    pub deployment: String,
}

impl Desk {
    /// The id of an approval that allows this very call. Otherwise a person is asked.
    pub(crate) async fn admit(
        &self,
        attempt: &Attempt<'_>,
        about: &About,
        redactor: &Redactor,
    ) -> Result<String> {
        let input = redactor.redact(attempt.cx, attempt.arguments.clone().into()).value;
        let request = self.request(attempt, about, &input)?;
        let question = self.question(&request);
        let (brought, notify) = (attempt.approval.clone(), self.has_webhook);
        let found =
            self.store.try_write(move |db| find_or_ask(db, brought, request, input, notify));
        let mut approval = found.await?;

        let mut is_claimed =
            attempt.approval.as_deref().is_some_and(|id| ids::as_issued(id) == approval.id);
        if let (Status::Pending, Some(question)) = (approval.status, question)
            && let Some(decided) = self.elicit(attempt, &approval, &question).await?
        {
            (approval, is_claimed) = (decided, true);
        }
        match approval.status {
            Status::Allowed if is_claimed => Ok(approval.id),
            _ => Err(refusal(&approval, attempt.approval.is_some() && !is_claimed)),
        }
    }

    fn request(&self, attempt: &Attempt<'_>, about: &About, input: &Value) -> Result<Approval> {
        let server = attempt.cx.server()?;
        let mut arguments = Value::Object(attempt.arguments.clone());
        let shown = format!("{:#}", without_secrets(attempt.cx, arguments.clone()));
        arguments.sort_all_objects();
        let destination = server.destination(Some(attempt.tool)).unwrap_or_default();
        let arguments = arguments.to_string();
        let mut bound_to = vec![
            &self.deployment,
            &about.server,
            &destination,
            &about.caller,
            attempt.tool,
            &arguments,
        ];
        bound_to.extend(about.work_id.as_deref());
        let now = Time::now();
        Ok(Approval {
            id: ids::random(ID_DIGITS)?,
            fingerprint: ids::hash(&bound_to),
            status: Status::Pending,
            server: about.server.clone(),
            caller: about.caller.clone(),
            tool: attempt.tool.to_owned(),
            effect: attempt.effect.as_str().to_owned(),
            work_id: about.work_id.clone(),
            requested_at: now,
            expires_at: now + self.lifetime,
            lifetime: self.lifetime.as_millis() as u64,
            reason: None,
            size: shown.len(),
            arguments: Some(shown),
            preview: cut(&input.to_string(), MAX_PREVIEW_CHARS).into_owned(),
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
        let asking = attempt.cx.confirm(question, &approval.id);
        let allow = match tokio::time::timeout(approval.expires_at.since(Time::now()), asking).await
        {
            Ok(Confirmation::Yes) => true,
            Ok(Confirmation::No) => false,
            Ok(Confirmation::Unanswered) => return Ok(None),
            Err(_) => return Ok(Some(Approval { status: Status::Expired, ..approval.clone() })),
        };
        let id = approval.id.clone();
        let decision = Decision { allow, by: "the client's user".into(), reason: None };
        let decided = self.store.write(move |db| match ledger::decide(db, &id, None, &decision)? {
            Ok(approval) => Ok(Some(approval)),
            Err(_) => ledger::find(db, &id),
        });
        Ok(decided.await?)
    }
}

/// Uses an approval up. Of any number of racing calls, one succeeds.
pub(crate) fn spend(db: &mut Db<'_>, id: &str) -> Result<(), Stop> {
    match ledger::find(db, id)? {
        Some(mut approval) if approval.status == Status::Allowed => {
            Ok(approval.change(db, Status::Spent, None)?)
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
) -> Result<Approval, Stop> {
    ledger::expire(db)?;
    let brought = brought.map(|id| ledger::find(db, &id)).transpose()?.flatten();
    if let Some(approval) = brought.filter(|approval| approval.fingerprint == request.fingerprint) {
        return Ok(approval);
    }
    if let Some(approval) = ledger::live(db, &request.fingerprint)? {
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

/// It never says how a person decides, since an agent with a shell might then try to.
fn refusal(approval: &Approval, brought_another: bool) -> Error {
    let Approval { id, tool, expires_at, .. } = approval;
    let repeat = format!(r#"repeat the call with the same arguments and "_approval": "{id}""#);
    let (code, message) = match approval.status {
        Status::Pending => (
            ErrorCode::NeedsApproval,
            format!(
                "Nothing was sent: a person must allow this call of `{tool}` by {expires_at}. \
                 Tell the user that approval {id} waits for them. Once it is allowed, {repeat}."
            ),
        ),
        Status::Allowed => (
            ErrorCode::NeedsApproval,
            format!("A person has allowed this call. To make it, {repeat}."),
        ),
        Status::Denied => {
            let reason = approval.reason.as_ref().map(|reason| format!(" They said: {reason}"));
            (
                ErrorCode::Denied,
                format!(
                    "A person denied this call, so do without it.{}",
                    reason.unwrap_or_default()
                ),
            )
        }
        Status::Expired => (
            ErrorCode::Denied,
            format!("Approval {id} has expired, which denies the call. To ask anew, leave it out."),
        ),
        Status::Spent => (
            ErrorCode::Denied,
            format!(
                "Approval {id} has been used, so this call was made before. Check its effect; \
                 only if it must run again, ask anew by leaving the approval out."
            ),
        ),
    };
    let preface =
        if brought_another { "The approval that you gave is not for this call. " } else { "" };
    Error::new(code, format!("{preface}{message}")).with_approval(id)
}
