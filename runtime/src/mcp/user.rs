//! Asking the person at the client, in either era.

use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, ClientResult, ElicitRequest, InputRequest, InputRequiredResult,
    RequestMetaObject, ServerRequest,
};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};

use crate::exchange::{Confirmation, User};
use crate::tool::BoxFuture;

const REQUEST_KEY: &str = "confirm";

/// The question that a modern client is to be sent in place of the result.
pub(super) type Pending = Arc<OnceLock<InputRequiredResult>>;

/// How a client is asked.
pub(super) enum Era {
    /// By a request of our own, for which there is no way back without a session.
    Legacy(Option<Peer<RoleServer>>),
    /// By a result that makes it repeat its request.
    Modern,
}

pub(super) fn user(
    request: &mut CallToolRequestParams,
    meta: &RequestMetaObject,
    era: Era,
) -> Option<(Box<dyn User>, Pending)> {
    let capability = match &era {
        Era::Legacy(peer) => peer.as_ref()?.peer_info()?.capabilities.elicitation.clone()?,
        Era::Modern => meta.client_capabilities()?.elicitation?,
    };
    if capability.form.is_none() && capability.url.is_some() {
        return None;
    }
    let pending = Pending::default();
    if let Era::Legacy(peer) = era {
        return Some((Box::new(Legacy(peer?)), pending));
    }
    let answer = request.input_responses.take().and_then(|mut answers| answers.remove(REQUEST_KEY));
    let answered = request.request_state.take().zip(answer);
    Some((Box::new(Modern { answered, pending: pending.clone() }), pending))
}

struct Legacy(Peer<RoleServer>);

impl User for Legacy {
    fn confirm<'a>(
        &'a self,
        question: &'a str,
        _: &'a str,
        _: bool,
    ) -> BoxFuture<'a, Confirmation> {
        let ask = async move {
            let request = ServerRequest::ElicitRequest(request(question)?);
            match self.0.send_request(request).await.ok()? {
                ClientResult::ElicitResult(answer) => serde_json::to_value(answer).ok(),
                _ => None,
            }
        };
        Box::pin(async { read(&ask.await.unwrap_or_default()) })
    }
}

struct Modern {
    /// The key of an earlier question, and its answer.
    answered: Option<(String, Value)>,
    pending: Pending,
}

impl User for Modern {
    fn confirm<'a>(
        &'a self,
        question: &'a str,
        key: &'a str,
        is_nested: bool,
    ) -> BoxFuture<'a, Confirmation> {
        let confirmation = match (&self.answered, request(question)) {
            (Some((asked, answer)), _) if asked == key => read(answer),
            // The client answers by repeating its request, and so all that a tool had done by then.
            (_, Some(request)) if !is_nested => {
                let requests = [(REQUEST_KEY.to_owned(), InputRequest::Elicitation(request))];
                let _ = self
                    .pending
                    .set(InputRequiredResult::new(Some(requests.into()), Some(key.into())));
                Confirmation::Unanswered
            }
            _ => Confirmation::Unanswered,
        };
        Box::pin(std::future::ready(confirmation))
    }
}

/// A field must be set as well, since some clients accept an empty form without showing it.
fn request(question: &str) -> Option<ElicitRequest> {
    let allow = json!({"type": "boolean", "title": "Allow this call"});
    let schema = json!({"type": "object", "properties": {"allow": allow}, "required": ["allow"]});
    let params = json!({"mode": "form", "message": question, "requestedSchema": schema});
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

fn read(answer: &Value) -> Confirmation {
    match (answer["action"].as_str(), answer["content"]["allow"].as_bool()) {
        (Some("accept"), Some(true)) => Confirmation::Yes,
        (Some("accept"), Some(false)) | (Some("decline"), _) => Confirmation::No,
        _ => Confirmation::Unanswered,
    }
}
