//! What `#[mcp_tool]` expands to.
//!
//! The macro cannot see types, so it picks between behaviours by method resolution: an inherent
//! method whose bounds hold wins over a trait's method of the same name.

use std::any::Any;
use std::fmt::Display;
use std::marker::PhantomData;

use mcpgen_catalog::names;
use mcpgen_core::output::Payload;
use mcpgen_core::{Content, DecodeError, Error, Model, Output, Result};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Declaration, Tool, ToolBuilder, panicked};
pub use super::{ToolKind, Written};
use crate::context::Context;
use crate::context::call::Call;

pub fn generated(
    name: &'static str,
    typed: fn(&Context, &Value) -> Result<Value, DecodeError>,
) -> Tool {
    Tool(Declaration::Generated { name, typed })
}

/// Runs while the tool is compiled, where a panic is a compile error at its name.
#[track_caller]
pub const fn check_name(name: &str) {
    assert!(names::is_valid(name), "{}", names::RULE);
}

pub fn arguments_of<T>(call: Call<T>) -> Value {
    call.untyped.arguments
}

pub fn written<F>(tool: Written, handler: fn(Context, Map<String, Value>) -> F) -> Tool
where
    F: Future<Output = Result<Output>> + Send + 'static,
{
    ToolBuilder(Box::new(tool)).handler(handler)
}

/// A doc comment without the space that follows each `///`.
pub fn description(docs: &[&str]) -> String {
    let lines = docs.iter().flat_map(|doc| doc.split('\n'));
    let lines: Vec<_> = lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().to_owned()
}

/// Runs a plain function where it cannot hold up other calls.
pub async fn blocking(work: impl FnOnce() -> Result<Output> + Send + 'static) -> Result<Output> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(panicked()))
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the arguments of a tool",
    label = "needs `#[derive(Deserialize, JsonSchema)]`"
)]
pub trait ToolArguments: Sized {
    fn schema() -> Value;
    fn decode(arguments: Map<String, Value>) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> ToolArguments for T {
    fn schema() -> Value {
        let generator = SchemaSettings::draft2020_12().into_generator();
        let mut schema = generator.into_root_schema_for::<T>();
        // A struct without fields has no `properties`, and would then accept any argument.
        if schema.get("type").is_some_and(|kind| kind == "object") && is_bare(schema.as_value()) {
            schema.insert("properties".to_owned(), json!({}));
        }
        schema.to_value()
    }

    fn decode(arguments: Map<String, Value>) -> Result<Self> {
        T::deserialize(Value::Object(arguments))
            .map_err(|cause| Error::invalid_argument("", cause.to_string()))
    }
}

fn is_bare(schema: &Value) -> bool {
    let describes_members = ["properties", "additionalProperties", "oneOf", "anyOf", "allOf"];
    describes_members.iter().all(|keyword| schema.get(keyword).is_none())
}

pub fn no_arguments() -> Value {
    json!({ "type": "object", "properties": {}, "additionalProperties": false })
}

pub fn output_schema<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

/// The argument type of a replacement: a generated one keeps the operation's schema.
pub struct Replacing<T>(pub PhantomData<T>);

impl<T: Model> Replacing<T> {
    pub fn schema(&self) -> Option<Value> {
        None
    }

    pub fn decode(&self, arguments: Map<String, Value>) -> Result<T> {
        T::from_json(&Value::Object(arguments))
            .map_err(|cause| Error::invalid_argument("", cause.to_string()))
    }
}

pub trait OwnArguments<T> {
    fn schema(&self) -> Option<Value>
    where
        T: ToolArguments,
    {
        Some(T::schema())
    }

    fn decode(&self, arguments: Map<String, Value>) -> Result<T>
    where
        T: ToolArguments,
    {
        T::decode(arguments)
    }
}

impl<T> OwnArguments<T> for Replacing<T> {}

/// What a function returned: a `Result`, or a value that cannot fail.
pub struct Returned<T>(pub T);

impl<T, E> Returned<Result<T, E>> {
    pub fn split(self) -> Result<Answer<T>, Failure<E>> {
        self.0.map(Answer).map_err(Failure)
    }
}

pub trait Infallible<T> {
    fn split(self) -> Result<Answer<T>, Failure<Error>>;
}

impl<T> Infallible<T> for Returned<T> {
    fn split(self) -> Result<Answer<T>, Failure<Error>> {
        Ok(Answer(self.0))
    }
}

/// A function's error: one that converts to ours, or any that can be displayed.
pub struct Failure<E>(E);

impl<E: Into<Error>> Failure<E> {
    pub fn into_error(self) -> Error {
        self.0.into()
    }
}

pub trait Displayed<E> {
    fn into_error(self) -> Error
    where
        E: Display + 'static;
}

impl<E> Displayed<E> for Failure<E> {
    fn into_error(self) -> Error
    where
        E: Display + 'static,
    {
        as_error(&self.0, &self.0)
    }
}

/// Our own error keeps its code in a box too. Any other is the tool's fault.
fn as_error(error: &dyn Any, text: &dyn Display) -> Error {
    type Boxed = Box<dyn std::error::Error>;
    type Shared = Box<dyn std::error::Error + Send + Sync>;
    (error.downcast_ref::<Boxed>().and_then(|boxed| boxed.downcast_ref()))
        .or_else(|| error.downcast_ref::<Shared>()?.downcast_ref())
        .map_or_else(|| Error::internal(format_args!("{text:#}")), Error::clone)
}

/// A successful value: content as it is, and anything else as JSON.
pub struct Answer<T>(pub(super) T);

impl<T: Verbatim> Answer<T> {
    pub fn into_output(self) -> Result<Output> {
        Ok(self.0.verbatim())
    }
}

pub trait AsJson<T> {
    fn into_output(self) -> Result<Output>
    where
        T: ToolResult;
}

impl<T> AsJson<T> for Answer<T> {
    fn into_output(self) -> Result<Output>
    where
        T: ToolResult,
    {
        self.0.to_output()
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "needs `#[derive(Serialize)]`",
    note = "a tool returns a serializable value, text, `Content` or `Output`, or a `Result` of one"
)]
pub trait ToolResult {
    fn to_output(&self) -> Result<Output>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToolResult for T {
    fn to_output(&self) -> Result<Output> {
        Output::json(self)
    }
}

pub trait Verbatim {
    fn verbatim(self) -> Output;
}

macro_rules! verbatim {
    ($($value:pat, $kind:ty => $output:expr;)*) => {$(
        impl Verbatim for $kind {
            fn verbatim(self) -> Output {
                let $value = self;
                $output
            }
        }
    )*};
}

verbatim! {
    output, Output => output;
    piece, Content => piece.into();
    pieces, Vec<Content> => pieces.into();
    text, String => Content::text(text).into();
    text, &str => Content::text(text).into();
    (), () => Payload::Empty(None).into();
}
