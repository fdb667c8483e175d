//! Prompts and resources as they are declared. Each is a function that takes a tool's way through
//! the server, and that only a client's get or read can name.

use mcpgen_catalog::Effect;
use mcpgen_core::output::OutputParts;
use mcpgen_core::{Content, Extension, Output};
use serde_json::Value;

use super::{Declaration, Tool, ToolKind};

/// Messages that a person picks in the client, to start a task with.
///
/// [`#[mcp_prompt]`](crate::mcp_prompt) on a function `triage` provides one as `triage::prompt()`.
#[derive(Debug, Clone)]
pub struct Prompt(pub(crate) Tool);

/// A document that a client reads by its URI, or many under one template.
///
/// [`#[mcp_resource]`](crate::mcp_resource) on a function `readme` provides one as
/// `readme::resource()`.
#[derive(Debug, Clone)]
pub struct Resource(pub(crate) Tool);

/// One message of a [`Prompt`]: a text, or any other [`Content`].
#[derive(Debug, Clone, PartialEq)]
pub struct PromptMessage {
    speaker: Speaker,
    content: Content,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Speaker {
    User,
    Assistant,
}

/// What a prompt or a resource has, and a tool has not.
#[doc(hidden)]
#[derive(Debug, Clone, Default)]
pub struct LibraryItem {
    /// A resource's URI or template. For a mount's resources, what all their URIs start with.
    pub(crate) uri: String,
    pub(crate) media_type: Option<&'static str>,
    pub(crate) mount: Option<String>,
    pub(crate) roles: Vec<String>,
    /// The resources and templates that a mount lists.
    pub(crate) listed: Vec<Value>,
}

impl PromptMessage {
    /// What the user says.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { speaker: Speaker::User, content: content.into() }
    }

    /// What the model is shown to have said.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { speaker: Speaker::Assistant, content: content.into() }
    }

    /// What is said.
    pub fn content(&self) -> &Content {
        &self.content
    }
}

/// Messages pass the guards as pieces of content, with their speakers beside them.
pub fn output_of_messages(messages: Vec<PromptMessage>) -> Output {
    let (speakers, pieces): (Vec<_>, Vec<_>) =
        messages.into_iter().map(|message| (message.speaker, message.content)).unzip();
    OutputParts { extension: Extension::new(speakers), ..Output::from(pieces).into() }.into()
}

/// The speaker of each piece.
pub(crate) fn speakers(output: &OutputParts) -> Vec<Speaker> {
    output.extension.get().cloned().unwrap_or_default()
}

impl Tool {
    /// The same function as a prompt or a resource.
    pub(crate) fn shelved(mut self, kind: ToolKind, item: LibraryItem) -> Self {
        if let Declaration::Written(written, _) = &mut self.0 {
            (written.kind, written.effect, written.item) = (kind, Effect::Read, Some(item.into()));
        }
        self
    }
}
