//! One approval, and how it is shown.

use std::fmt;

use mcpgen_core::json_text::long_numbers;
use mcpgen_core::text::visible;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Decider;
use crate::journal::EventScope;
use crate::store::Time;

/// Where an approval stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the module's diagram shows them")]
pub enum ApprovalStatus {
    #[default]
    Pending,
    Allowed,
    Denied,
    Spent,
    Expired,
}

/// A request that a person allow one call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Approval {
    /// Short enough for a person to type.
    pub id: String,
    /// A hash of the server, the caller and the call, so that it allows no other call.
    pub(super) fingerprint: String,
    pub(super) status: ApprovalStatus,
    pub(super) version: u32,
    /// What the records call the server that asked.
    pub server: String,
    /// Who wants to make the call.
    pub caller: String,
    /// The tool that would be called.
    pub tool: String,
    pub(super) effect: String,
    pub(super) title: Option<String>,
    pub(super) description: Option<String>,
    pub(super) method: Option<String>,
    pub(super) path: Option<String>,
    pub(super) work_id: Option<String>,
    pub(super) requested_at: Time,
    pub(super) expires_at: Time,
    /// How many milliseconds it lasts from the request, and anew from each decision.
    pub(super) lifetime: u64,
    pub(super) decided_by: Option<String>,
    pub(super) decided_verified: u8,
    pub(super) decided_at: Time,
    /// The reason that the person gave for their decision.
    pub(super) reason: Option<String>,
    /// The call's arguments as indented JSON, while the decision can change.
    pub arguments: Option<String>,
    /// The size of the arguments, in bytes.
    pub(super) size: usize,
    /// The start of the arguments, redacted as for the journal.
    pub(super) preview: String,
    pub(super) notify_tries: u32,
    #[serde(flatten, skip_serializing)]
    pub(super) background: Background,
}

/// What other rows add: its work's objective, and the latest earlier denial of the same call.
#[derive(Debug, Clone, Default, Deserialize)]
pub(super) struct Background {
    objective: Option<String>,
    denial_id: Option<String>,
    denial_by: Option<String>,
    denial_verified: Option<u8>,
    denial_at: Option<Time>,
    denial_reason: Option<String>,
}

impl Approval {
    /// As the command, the API and the webhook show it. Write it with [`long_numbers::to_string`].
    pub fn to_json(&self) -> Value {
        let arguments = self.arguments.as_ref().and_then(|text| long_numbers::parse(text).ok());
        let Background {
            objective,
            denial_id,
            denial_by,
            denial_verified,
            denial_at,
            denial_reason,
        } = &self.background;
        let denied_before = denial_id.as_ref().map(|id| {
            let at = denial_at.and_then(Time::text_if_set);
            let verified = denial_by.as_ref().map(|_| *denial_verified == Some(1));
            json!({"id": id, "by": denial_by, "verified": verified, "at": at, "reason": denial_reason})
        });
        json!({
            "id": self.id,
            "status": self.status,
            "version": self.version,
            "changeable": self.is_changeable(),
            "server": self.server,
            "caller": self.caller,
            "tool": self.tool,
            "effect": self.effect,
            "title": self.title,
            "description": self.description,
            "method": self.method,
            "path": self.path,
            "work_id": self.work_id,
            "objective": objective,
            "requested_at": self.requested_at.to_string(),
            "expires_at": self.expires_at.to_string(),
            "decided_by": self.decided_by,
            "decided_verified": self.decider().map(|it| it.is_verified),
            "decided_at": self.decided_at.text_if_set(),
            "reason": self.reason,
            "denied_before": denied_before,
            "preview": visible(&self.preview),
            "size": self.size,
            "arguments": arguments,
        })
    }

    /// Whether a person can still allow it, deny it or make it wait again.
    pub(super) fn is_changeable(&self) -> bool {
        !matches!(self.status, ApprovalStatus::Spent | ApprovalStatus::Expired)
            && self.expires_at > Time::now()
    }

    /// As it will be once the database has caught up with the clock.
    pub(super) fn caught_up(mut self) -> Self {
        if !self.is_changeable() {
            self.arguments = None;
            if matches!(self.status, ApprovalStatus::Pending | ApprovalStatus::Allowed) {
                (self.status, self.version) = (ApprovalStatus::Expired, self.version + 1);
            }
        }
        self
    }

    pub(super) fn decider(&self) -> Option<Decider> {
        Decider::stored(self.decided_by.as_deref(), self.decided_verified)
    }

    /// Such as `denied by (unverified) oncall`. After the name, the mark could pass for a reason.
    pub(super) fn standing(&self) -> String {
        let by = self.decider().map_or_else(String::new, |Decider { name, is_verified }| {
            format!(" by {}{name}", if is_verified { "" } else { "(unverified) " })
        });
        match self.status {
            ApprovalStatus::Pending => "waiting".to_owned(),
            ApprovalStatus::Allowed => format!("allowed{by}"),
            ApprovalStatus::Denied => format!("denied{by}"),
            ApprovalStatus::Spent => format!("allowed{by}, and used"),
            ApprovalStatus::Expired => "expired".to_owned(),
        }
    }

    pub(super) fn scope(&self) -> EventScope {
        EventScope {
            server: self.server.clone(),
            caller: self.caller.clone(),
            tool: Some(self.tool.clone()),
            call_id: None,
            work_id: self.work_id.clone(),
        }
    }
}

/// A heading and the arguments, for a person to read.
impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, tool, effect, caller, server, .. } = self;
        let mut head = format!("{id}  {tool} ({effect})  by {caller}  on {server}");
        if self.is_changeable() {
            let minutes = self.expires_at.since(Time::now()).as_secs().div_ceil(60);
            head += &format!("  expires in {minutes} min");
        }
        if self.status != ApprovalStatus::Pending {
            head += &format!("  {}", self.standing());
            head.extend(self.reason.iter().flat_map(|reason| [": ", reason]));
        }
        let arguments = self.arguments.as_ref().unwrap_or(&self.preview).replace('\n', "\n    ");
        writeln!(f, "{}\n    {}", visible(&head.replace('\n', " ")), visible(&arguments))
    }
}
