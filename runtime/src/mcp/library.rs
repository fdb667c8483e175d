//! Getting a prompt and reading a resource, on any transport.

use mcpgen_core::content::Piece;
use mcpgen_core::output::{OutputParts, Payload};
use mcpgen_core::{Content, Error, ErrorCode};
use rmcp::model::{
    CallToolRequestParams, CompleteRequestParams, CompleteResult, CompletionInfo, ContentBlock,
    GetPromptRequestParams, GetPromptResponse, GetPromptResult, MetaObject, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Reference,
    ResourceContents, Role,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Map, Value, json};

use super::call::Ended;
use super::handler::Handler;
use super::results::to_block;
use crate::context::call::Target;
use crate::hooks::Demand;
use crate::tool::ToolKind;
use crate::tool::library::{Speaker, speakers};

/// A read has no arguments, so the id of its approval follows its URI.
const APPROVAL_SUFFIX: &str = "?_approval=";

/// Where in `_meta` a result says what was masked or redacted.
const NOTES: &str = "mcpgen/notes";

impl Handler {
    pub(super) async fn get(
        &self,
        get: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let mut request = CallToolRequestParams::new(get.name);
        (request.input_responses, request.request_state) = (get.input_responses, get.request_state);
        // Clients send an empty text for each field of their form that was left blank.
        let given = get.arguments.into_iter().flatten().filter(|(_, value)| value != "");
        request.arguments = Some(given.collect());

        let (output, meta) = match self.run_within(context, Target::Prompt, request).await {
            Ended::Asks(question) => return Ok(GetPromptResponse::InputRequired(question)),
            Ended::Invalid(error) | Ended::Ran { outcome: Err(error), .. } => {
                return Err(refusal(&error, Map::new()));
            }
            Ended::Ran { outcome: Ok(output), meta, .. } => (OutputParts::from(output), meta),
        };
        let (speakers, meta) = (speakers(&output), with_notes(meta, &output));
        let messages = speakers.into_iter().zip(pieces(output)).map(|(speaker, piece)| {
            let role = if speaker == Speaker::User { Role::User } else { Role::Assistant };
            PromptMessage::new(role, to_block(piece))
        });
        let mut result = GetPromptResult::new(messages.collect());
        result.meta = Some(meta);
        Ok(result.into())
    }

    pub(super) async fn read(
        &self,
        read: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let approved = read.uri.rsplit_once(APPROVAL_SUFFIX);
        let uri = approved.map_or(read.uri.as_str(), |(uri, _)| uri);
        let mut request = CallToolRequestParams::new(uri.to_owned());
        (request.input_responses, request.request_state) =
            (read.input_responses, read.request_state);
        request.arguments =
            approved.map(|(_, id)| Map::from_iter([("_approval".into(), id.into())]));

        let (output, entry, meta) = match self.run_within(context, Target::Resource, request).await
        {
            Ended::Asks(question) => return Ok(ReadResourceResponse::InputRequired(question)),
            Ended::Invalid(error) | Ended::Ran { outcome: Err(error), .. } => {
                return Err(refused_read(&error, &self.server.redact(uri)));
            }
            Ended::Ran { outcome: Ok(output), entry, meta } => {
                (OutputParts::from(output), entry, meta)
            }
        };
        let declared = entry.as_ref().and_then(|entry| entry.item()?.media_type);
        let media_type = declared.or(output.as_json().map(|_| "application/json"));
        let (uri, meta) = (self.server.redact(uri), with_notes(meta, &output));
        let contents = pieces(output).into_iter().filter_map(|it| contents(it, &uri, media_type));
        let mut result = ReadResourceResult::new(contents.collect());
        result.meta = Some(meta);
        Ok(result.into())
    }

    pub(super) fn completion(
        &self,
        request: &CompleteRequestParams,
    ) -> Result<CompleteResult, ErrorData> {
        let (kind, name) = match &request.r#ref {
            Reference::Prompt(prompt) => (ToolKind::Prompt, &prompt.name),
            Reference::Resource(resource) => (ToolKind::Resource, &resource.uri),
            _ => return Err(ErrorData::invalid_params("Name a prompt or a resource.", None)),
        };
        let view = self.server.directory().view(&self.caller);
        let choices = view.choices(kind, name, &request.argument.name);
        let unknown = || refusal(&view.unknown_item(kind, &self.server.redact(name)), Map::new());
        let (mut values, typed) =
            (choices.ok_or_else(unknown)?, request.argument.value.to_lowercase());
        values.retain(|value| value.to_lowercase().starts_with(&typed));
        let mut completion = CompletionInfo::default();
        completion.has_more = Some(values.len() > CompletionInfo::MAX_VALUES);
        values.truncate(CompletionInfo::MAX_VALUES);
        completion.values = values;
        Ok(CompleteResult::new(completion))
    }
}

fn with_notes(mut meta: MetaObject, output: &OutputParts) -> MetaObject {
    if !output.notes.is_empty() {
        meta.insert(NOTES.to_owned(), output.notes.clone().into());
    }
    meta
}

fn pieces(output: OutputParts) -> Vec<Content> {
    let own = match output.payload {
        Payload::Json(json) => vec![Content::text(json)],
        Payload::Content(pieces) => pieces,
        Payload::Empty(_) => vec![Content::text("")],
    };
    own.into_iter().chain(output.attachments).collect()
}

/// A piece that does not say what it is gets the URI that was read, and the declared media type.
fn contents(content: Content, uri: &str, declared: Option<&str>) -> Option<ResourceContents> {
    let text = |text: String, usual| Content::text_resource(uri, text, declared.unwrap_or(usual));
    let resource = match Piece::split(content).0 {
        Piece::Text(words) => text(words, "text/plain"),
        Piece::Link(link) => text(link.to_string(), "application/json"),
        Piece::Image { bytes, media_type } | Piece::Audio { bytes, media_type } => {
            Content::resource(uri, bytes, media_type)
        }
        Piece::Resource { uri: own, bytes, .. } if own.is_empty() => {
            Content::resource(uri, bytes, declared.unwrap_or("application/octet-stream"))
        }
        whole => whole.annotated(None),
    };
    match to_block(resource) {
        ContentBlock::Resource(embedded) => Some(embedded.resource),
        _ => None,
    }
}

/// rmcp gives a modern client the code that its version has for a missing resource.
fn refused_read(error: &Error, uri: &str) -> ErrorData {
    let mut refusal = refusal(error, Map::from_iter([("uri".to_owned(), uri.into())]));
    match error.code() {
        ErrorCode::NotFound => refusal.code = rmcp::model::ErrorCode::RESOURCE_NOT_FOUND,
        ErrorCode::NeedsApproval => {
            let advice = format!(" For a resource, put `{APPROVAL_SUFFIX}ID` after its URI.");
            refusal.message.to_mut().push_str(&advice);
        }
        _ => {}
    }
    refusal
}

/// Only a tool's result can say that it failed, so this is an error of the protocol, with ours in it.
fn refusal(error: &Error, mut data: Map<String, Value>) -> ErrorData {
    data.insert("error".to_owned(), json!(error));
    let data = Some(Demand::of(error).cloned().unwrap_or(data.into()));
    match error.code() {
        ErrorCode::InvalidArguments | ErrorCode::NotFound => {
            ErrorData::invalid_params(error.to_string(), data)
        }
        _ => ErrorData::internal_error(error.to_string(), data),
    }
}
