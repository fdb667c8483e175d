//! The agent's side: asking for an approval, and using it.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_core::error::ErrorExt;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::secrets::REDACTED;
use mcpgen_core::text::{abridge, visible};
use mcpgen_runtime::internal::{Attempt, Confirmation, Directory, ForwardedHeader, owner_of};
use mcpgen_runtime::{Error, ErrorCode, Result};
use serde_json::{Value, json};
use url::Url;

use super::{Allowance, Approval, ApprovalStatus, Choice, Decision, decide, ledger};
use crate::Decider;
use crate::journal::{EventScope, cut, without_secrets};
use crate::recorder::Recorder;
use crate::store::{Db, JobError, Time, ids};

pub(super) const ID_DIGITS: usize = 8;
/// A limit for each caller, so that none can bury the others' requests.
const MAX_PENDING: i64 = 100;
const MAX_PREVIEW_CHARS: usize = 500;
const MAX_TITLE_CHARS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 1000;
/// A client's dialog would hide the rest, and nobody should allow what they cannot read.
const MAX_QUESTION_BYTES: usize = 4000;

/// Gives the address of the approvals page, if there is a page and its address is known.
#[derive(Clone)]
pub struct PageAddress(pub Arc<dyn Fn() -> Option<Url> + Send + Sync>);

impl PageAddress {
    /// Where the page shows one call. The link lets nobody in.
    pub(super) fn link(&self, id: &str) -> Option<String> {
        self.0().map(|page| format!("{page}?id={id}"))
    }
}

/// Where calls ask for approval.
pub(crate) struct ApprovalRequests {
    pub recorder: Arc<Recorder>,
    pub lifetime: Duration,
    pub elicits: bool,
    pub has_webhook: bool,
    pub page: PageAddress,
    /// A hash of what sets this server apart from others that share the database.
    pub deployment: String,
}

impl ApprovalRequests {
    /// The approval that allows this very call. Otherwise a person is asked.
    pub(crate) async fn admit(
        &self,
        attempt: &Attempt<'_>,
        scope: &EventScope,
    ) -> Result<Allowance> {
        let input = self.recorder.input(attempt).value;
        let request = self.request(attempt, scope, &input)?;
        let question = self.question(&request);
        let (brought, notify) = (attempt.approval.clone(), self.has_webhook);
        let arguments = request.arguments.as_deref().map(Arc::from);
        let job = move |db: &mut Db<'_>| {
            let approval = find_or_ask(db, brought, request, input, notify)?;
            approval.update_work(db)?;
            Ok(approval)
        };
        let mut approval = self.recorder.store.try_write(job).await?;

        let mut is_claimed =
            attempt.approval.as_deref().is_some_and(|id| ids::as_issued(id) == approval.id);
        if let (ApprovalStatus::Pending, Some(question)) = (approval.status, question)
            && let Some(decided) = self.elicit(attempt, &approval, &question).await?
        {
            (approval, is_claimed) = (decided, true);
        }
        match approval.status {
            ApprovalStatus::Allowed if is_claimed => {
                Ok(Allowance { id: approval.id, call_id: scope.call_id.clone(), arguments })
            }
            _ => {
                let brought_another = attempt.approval.is_some() && !is_claimed;
                Err(refusal(&approval, self.page.link(&approval.id), brought_another))
            }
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
        let purpose = attempt.purpose;
        let about =
            |text, chars| Some(abridge(text, chars).into_owned()).filter(|it| !it.is_empty());
        // Arguments that are too large for the journal are JSON text there already.
        let preview = input.as_str().map_or_else(|| long_numbers::to_string(input), str::to_owned);
        let now = Time::now();
        Ok(Approval {
            id: ids::random(ID_DIGITS)?,
            fingerprint: ids::hash(&bound_to),
            status: ApprovalStatus::Pending,
            version: 1,
            server: scope.server.clone(),
            caller: scope.caller.clone(),
            tool: attempt.tool.to_owned(),
            effect: attempt.effect.as_str().to_owned(),
            title: about(purpose.title, MAX_TITLE_CHARS),
            description: about(purpose.description, MAX_DESCRIPTION_CHARS),
            method: about(purpose.method, MAX_TITLE_CHARS),
            path: about(purpose.path, MAX_DESCRIPTION_CHARS),
            work_id: scope.work_id.clone(),
            requested_at: now,
            expires_at: now + self.lifetime,
            lifetime: self.lifetime.as_millis() as u64,
            size: shown.len(),
            arguments: Some(shown),
            preview: cut(&preview, MAX_PREVIEW_CHARS).into_owned(),
            ..Approval::default()
        })
    }

    fn question(&self, request: &Approval) -> Option<String> {
        let Approval { tool, effect, server, size, .. } = request;
        let arguments =
            request.arguments.as_ref().filter(|_| self.elicits && *size <= MAX_QUESTION_BYTES)?;
        Some(format!("Allow {tool} ({effect}) on {server}?\n\n{}", visible(arguments)))
    }

    /// The approval as it stands after the person at the client has answered, if they do.
    async fn elicit(
        &self,
        attempt: &Attempt<'_>,
        approval: &Approval,
        question: &str,
    ) -> Result<Option<Approval>> {
        let asking = attempt.confirm(question, &approval.id);
        let choice = match tokio::time::timeout(approval.expires_at.since(Time::now()), asking)
            .await
        {
            Ok(Confirmation::Yes) => Choice::Allow,
            Ok(Confirmation::No) => Choice::Deny,
            Ok(Confirmation::Unanswered) => return Ok(None),
            Err(_) => {
                return Ok(Some(Approval { status: ApprovalStatus::Expired, ..approval.clone() }));
            }
        };
        let id = approval.id.clone();
        // A yes must not overrule a denial that came while the question stood.
        let version = (choice == Choice::Allow).then_some(approval.version);
        let by = Decider::new("the client's user", false);
        let decision = Decision { choice, by, reason: None, version };
        let store = &self.recorder.store;
        let decided = store.write(move |db| match decide(db, &id, &decision)? {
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

/// The approval that was brought, if it is for this call; or the latest whose time is not up, even a
/// denial; or a new one.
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
    let is_same =
        "fingerprint = $1 AND status IN ('pending', 'allowed', 'denied') AND expires_at > $2";
    let same =
        ledger::select(db, is_same, json!([request.fingerprint, Time::now()]), "NULL")?.pop();
    if let Some(approval) = same {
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

/// The message never names the command that decides, since an agent with a shell might then run it.
pub(super) fn refusal(approval: &Approval, link: Option<String>, brought_another: bool) -> Error {
    let Approval { id, tool, expires_at, .. } = approval;
    let repeat = format!(r#"repeat the call with the same arguments and "_approval": "{id}""#);
    let link = link.filter(|_| approval.status == ApprovalStatus::Pending);
    let place =
        link.as_ref().map_or(".".to_owned(), |link| format!(" at {link} (give them this link)."));
    let (code, message) = match approval.status {
        ApprovalStatus::Pending => (
            ErrorCode::NeedsApproval,
            format!(
                "Nothing was sent: a person must allow this call of `{tool}` by {expires_at}. \
                 Tell the user that approval {id} waits for them{place} Once it is allowed, {repeat}."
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
    Error::new(code, format!("{preface}{message}")).with_approval(id.to_owned(), link)
}
