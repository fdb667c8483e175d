//! What `#[mcp_prompt]` and `#[mcp_resource]` add to the [expansion](super::expansion) of a tool.

use mcpgen_core::{Content, Output, Result};

use super::expansion::{Answer, ToolResult};
use super::library::{LibraryItem, Prompt, PromptMessage, Resource, output_of_messages};
use super::{Tool, ToolKind, uri_template};

pub fn prompt(function: Tool) -> Prompt {
    Prompt(function.shelved(ToolKind::Prompt, LibraryItem::default()))
}

pub fn resource(function: Tool, uri: &str, media_type: Option<&'static str>) -> Resource {
    let item = LibraryItem { uri: uri.to_owned(), media_type, ..LibraryItem::default() };
    Resource(function.shelved(ToolKind::Resource, item))
}

/// Runs while the resource is compiled, where a panic is a compile error at its URI.
#[track_caller]
pub const fn check_uri(template: &str) {
    if let Some(fault) = uri_template::fault(template) {
        panic!("{}", fault);
    }
}

impl<T> Answer<T> {
    pub fn into_prompt(self) -> Result<Output>
    where
        T: PromptResult,
    {
        Ok(output_of_messages(self.0.messages()))
    }
}

#[diagnostic::on_unimplemented(
    message = "a prompt cannot return `{Self}`",
    note = "a prompt returns text, a `PromptMessage` or a `Vec` of them, or a `Result` of one"
)]
pub trait PromptResult {
    fn messages(self) -> Vec<PromptMessage>;
}

#[diagnostic::do_not_recommend]
impl PromptResult for Vec<PromptMessage> {
    fn messages(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl PromptResult for PromptMessage {
    fn messages(self) -> Vec<Self> {
        vec![self]
    }
}

#[diagnostic::do_not_recommend]
impl PromptResult for String {
    fn messages(self) -> Vec<PromptMessage> {
        vec![PromptMessage::user(self)]
    }
}

#[diagnostic::do_not_recommend]
impl PromptResult for &str {
    fn messages(self) -> Vec<PromptMessage> {
        vec![PromptMessage::user(self)]
    }
}

impl<T: ResourceContent> Answer<T> {
    pub fn into_resource(self) -> Result<Output> {
        Ok(self.0.output())
    }
}

pub trait AsJsonResource<T> {
    fn into_resource(self) -> Result<Output>
    where
        T: ToolResult;
}

impl<T> AsJsonResource<T> for Answer<T> {
    fn into_resource(self) -> Result<Output>
    where
        T: ToolResult,
    {
        self.0.to_output()
    }
}

/// What a resource gives as it is, and not as JSON.
pub trait ResourceContent {
    fn output(self) -> Output;
}

macro_rules! resource_content {
    ($($($kind:ty),* => $convert:expr;)*) => {$($(
        impl ResourceContent for $kind {
            fn output(self) -> Output {
                $convert(self).into()
            }
        }
    )*)*};
}

resource_content! {
    Output, Content, Vec<Content> => Output::from;
    String, &str => Content::text;
    // The read supplies the URI, and the declaration the media type.
    Vec<u8>, &[u8] => |bytes| Content::resource("", bytes, "");
}
