//! Asking the person at the client, with or without a session.

use std::sync::{Arc, OnceLock};

use mcpgen_core::{Error, ErrorCode, Result};
use rmcp::model::{
    CallToolRequestParams, ClientResult, ElicitRequest, InputRequest, InputRequiredResult,
    ServerRequest,
};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};

#[cfg(feature = "backend")]
use super::rounds::Rounds;
use crate::context::conversation::{Conversation, Question, Response, User};
use crate::context::{BoxFuture, Context};
use crate::directory::entry::Entry;
use crate::hooks::APPROVAL_KEY;

const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// The question that a modern client is to be sent in place of the result.
pub(super) type Pending = Arc<OnceLock<InputRequiredResult>>;

/// Which versions of MCP a client speaks, which decides how it is asked.
pub(super) enum ProtocolMode {
    /// Before 2026-07-28. It is sent a request of our own, which needs a session to come back by.
    Legacy(Option<Peer<RoleServer>>),
    /// From 2026-07-28. It is sent a result that makes it repeat its request with the answer.
    Modern,
}

/// Lets the call ask, if its client can. It fails if the client brings a state that is not ours.
#[cfg_attr(
    not(feature = "backend"),
    expect(unused_variables, reason = "only sealed state needs it")
)]
pub(super) fn connect(
    cx: &mut Context,
    entry: &Entry,
    request: &mut CallToolRequestParams,
    protocol: ProtocolMode,
) -> Result<Option<Pending>> {
    let lacks_session = matches!(protocol, ProtocolMode::Legacy(None));
    let (conversation, pending) = match protocol {
        ProtocolMode::Legacy(peer) => {
            let can_ask = |peer: &Peer<RoleServer>| {
                let info = peer.peer_info();
                shows_forms(&json!(info.as_ref().map(|info| &info.capabilities.elicitation)))
            };
            (peer.filter(can_ask).map(|peer| Conversation::new(LegacyUser(peer))), None)
        }
        ProtocolMode::Modern => {
            let capabilities = cx.request.meta.get(CAPABILITIES_KEY);
            if !capabilities.is_some_and(|it| shows_forms(&it["elicitation"])) {
                return Ok(None);
            }
            // The ledger binds an approval to its call, so its id needs no seal, nor a shared key.
            let answers = request.input_responses.as_ref();
            let confirmation =
                answers.and_then(|it| it.get(APPROVAL_KEY)).and_then(|it| Response::read(it)?.ok());
            let has_approvals = cx.server()?.0.pipeline.hooks.is_some();
            let id = request.request_state.take_if(|state| has_approvals && is_approval_id(state));
            let user = ModernUser {
                confirmation: id.zip(confirmation),
                #[cfg(feature = "backend")]
                rounds: entry.written().map(|_| Rounds::open(cx, entry, request)).transpose()?,
                pending: Pending::default(),
            };
            let pending = user.pending.clone();
            (Some(Conversation::new(user)), Some(pending))
        }
    };
    let shared =
        Arc::get_mut(&mut cx.request).ok_or_else(|| Error::internal("The call has begun."))?;
    (shared.conversation, shared.lacks_session) = (conversation, lacks_session);
    Ok(pending)
}

/// A client that names no mode has forms.
fn shows_forms(elicitation: &Value) -> bool {
    elicitation.is_object() && (!elicitation["form"].is_null() || elicitation["url"].is_null())
}

/// A person can type an approval's id. A sealed state is several times as long.
fn is_approval_id(state: &str) -> bool {
    state.len() <= 16
}

struct LegacyUser(Peer<RoleServer>);

impl User for LegacyUser {
    fn ask<'a>(&'a self, question: &'a Question<'a>) -> BoxFuture<'a, Result<Response>> {
        Box::pin(async {
            let request = ServerRequest::ElicitRequest(elicitation(question)?);
            let answer = match self.0.send_request(request).await {
                Ok(ClientResult::ElicitResult(answer)) => Response::read(&json!(answer)),
                _ => None,
            };
            let message = "The client failed to put the tool's question to the user.";
            answer.unwrap_or_else(|| Err(Error::new(ErrorCode::NeedsAnswer, message)))
        })
    }
}

struct ModernUser {
    /// The approval that the client was last asked about, and its answer.
    confirmation: Option<(String, Response)>,
    /// Present if the tool is hand-written, or may call one that is.
    #[cfg(feature = "backend")]
    rounds: Option<Rounds>,
    pending: Pending,
}

impl User for ModernUser {
    fn ask<'a>(&'a self, question: &'a Question<'a>) -> BoxFuture<'a, Result<Response>> {
        let earlier = match (question.approval, &self.confirmation) {
            (Some(id), Some((asked, answer))) if id == asked => Some(answer.clone()),
            #[cfg(feature = "backend")]
            (None, _) => self.rounds.as_ref().and_then(|rounds| rounds.answer(question)),
            _ => None,
        };
        Box::pin(std::future::ready(Ok(earlier.unwrap_or(Response::OnRepeat))))
    }

    fn defer(&self, question: &Question<'_>, cx: &Context) -> Result<()> {
        let state =
            question.approval.map_or_else(|| self.seal(question, cx), |id| Ok(id.into()))?;
        let request = InputRequest::Elicitation(elicitation(question)?);
        let requests = [(question.key.to_owned(), request)].into();
        let _ = self.pending.set(InputRequiredResult::new(Some(requests), Some(state)));
        Ok(())
    }

    #[cfg(feature = "backend")]
    fn resume(&self, call: &str) -> Option<(crate::context::conversation::Spent, String)> {
        self.rounds.as_ref()?.resume(call)
    }
}

impl ModernUser {
    #[cfg(feature = "backend")]
    fn seal(&self, question: &Question<'_>, cx: &Context) -> Result<String> {
        let rounds = self.rounds.as_ref();
        rounds
            .ok_or_else(|| Error::internal("Only a hand-written tool can ask the user."))?
            .seal(question, cx)
    }

    #[cfg(not(feature = "backend"))]
    fn seal(&self, _: &Question<'_>, _: &Context) -> Result<String> {
        Err(Error::internal(
            "Asking the user of this client needs the feature `backend` of mcpgen-runtime, which \
             brings the cipher that protects earlier answers.",
        ))
    }
}

fn elicitation(Question { message, form, .. }: &Question<'_>) -> Result<ElicitRequest> {
    let params = json!({"mode": "form", "message": message, "requestedSchema": form});
    let params = serde_json::from_value(params)
        .map_err(|_| Error::internal("The question has a limit or a default that no form allows."));
    params.map(ElicitRequest::new)
}
