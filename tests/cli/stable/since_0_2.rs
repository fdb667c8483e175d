//! What version 0.2 added.

use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Duration;

use mcpgen_codegen::Build;
use mcpgen_host::{Embedded, Host};
use mcpgen_runtime::{
    Api, AskError, Backend, BackendCall, BackendOptions, Call, Content, Context, Effect, Error,
    ErrorCode, File, FinishedCall, IntoField, Maybe, Model, Output, Paged, Prompt, PromptMessage,
    Reply, Resource, Result, Server, ServerBuilder, SetupError, TestDouble, Tool, ToolBuilder,
    mcp_prompt, mcp_resource, mcp_tool,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Shareable, resolves_to};

fn builder<Own: Backend, Pinned: Into<Value>, Observe: Fn(&FinishedCall<'_>) + Shareable>() {
    type Builder = ServerBuilder;
    let _: [fn(Builder, &str) -> Builder; 2] = [Builder::deny, Builder::hide];
    let _: fn(Builder, &str, &str, Pinned) -> Builder = Builder::pin;
    let _: fn(Builder, &str, &str) -> Builder = Builder::mask;
    let _: fn(Builder, usize, usize) -> Builder = Builder::max_concurrency;
    let _: fn(Builder, u32, u32, Duration) -> Builder = Builder::max_rate;
    let _: fn(Builder, Own) -> Builder = Builder::custom_backend;
    let _: fn(Builder, Observe) -> Builder = Builder::observer;
    let _: fn(Builder, Prompt) -> Builder = Builder::prompt;
    let _: fn(Builder, Resource) -> Builder = Builder::resource;
    let _: [fn(&Server) -> &str; 2] = [Server::name, Server::version];
}

fn extensions<'a>(call: BackendCall<'a>, finished: FinishedCall<'a>, tool: ToolBuilder) {
    implements!(BackendCall<'a>, FinishedCall<'a> => Copy + Debug + Send + Sync);
    implements!(ToolBuilder => Debug + Send);
    let _: (&'a str, &'a str, Effect) = (call.name(), call.path(), call.effect());
    let _: (&'a Map<String, Value>, &'a Context) = (call.arguments(), call.context());
    let _: (tokio::time::Instant, Option<&'a str>) = (call.deadline(), call.caller_token());
    let _: Vec<(&'a str, &'a str)> = call.trace_headers().collect();
    let FinishedCall { context, tool: name, outcome, duration, .. } = finished;
    let _: (&Context, &str, &'static str, Duration) = (context, name, outcome, duration);
    let _: fn(String) -> ToolBuilder = Tool::builder;
    let tool = tool.description("").effect(Effect::Read).input_schema(Value::Null);
    let _: Tool = tool.timeout(duration).handler(|_: Context, _| async { Ok(Output::default()) });
}

fn calls(call: fn() -> Call<Vec<i64>>, mut items: Paged<i64>, reply: Reply<i64>) {
    implements!(Paged<i64> => Debug + Send + Unpin);
    implements!(Reply<i64> => Clone + Debug + Shareable);
    let _: (Paged<Vec<i64>>, Paged<i64>) = (call().pages(), call().items());
    let _: Paged<usize> = call().items_in(|page| [page.len()]);
    resolves_to::<Result<Option<i64>>>(items.try_next());
    resolves_to::<Result<Vec<i64>>>(items.collect_all());
    resolves_to::<Result<Reply<Vec<i64>>>>(call().reply());
    let _: &[Value] = reply.errors();
    let _: (i64, Option<u16>, Option<&str>) = (reply.body, reply.status(), reply.header(""));
    let _: Vec<(&str, &str)> = reply.headers().collect();
}

fn clients<Own: Backend>(operation: fn(&Context, String) -> Call<i64>) {
    implements!(TestDouble => Backend + Clone + Debug + Default);
    let _: fn(Api, BackendOptions) -> Result<Context, SetupError> = Api::client;
    let _: fn(Api, Own) -> Result<Context, SetupError> = Api::client_of;
    let double = TestDouble::new();
    let _: &TestDouble = double.on(operation, |_: String| Ok(1));
    let _: (Vec<String>, Vec<String>) = (double.calls(operation), double.called());
}

fn prompts_and_questions<Piece: Into<Content>>(cx: &Context, error: Error) {
    implements!(Prompt, Resource, PromptMessage => Clone + Debug + Shareable);
    implements!(AskError => std::error::Error + Clone + From<Error> + Into<Error>);
    let _: [fn(Piece) -> PromptMessage; 2] = [PromptMessage::user, PromptMessage::assistant];
    let _: fn(&PromptMessage) -> &Content = PromptMessage::content;
    resolves_to::<Result<Value, AskError>>(cx.ask(""));
    let _: Context = cx.clone().with_answers(|_: &str| Ok::<_, AskError>(Value::Null));
    let _ = [AskError::Declined, AskError::Cancelled, AskError::Failed(error)];
    let _ = ErrorCode::NeedsAnswer;
}

fn errors<Text: Into<String>>() {
    let _: fn(Error) -> Error = Error::in_doubt;
    let _: fn(&Error) -> bool = Error::is_in_doubt;
    let _: fn(&Error) -> Option<Duration> = Error::retry_after;
    let _: fn(Text) -> SetupError = SetupError::new;
    let _: fn(&Context, &str) -> String = Context::redact;
}

fn options<Text: Into<String>, Place: Into<PathBuf>>() {
    type Options = BackendOptions;
    let _: fn(Options, Place) -> Options = Options::download_folder;
    let _: fn(Options, usize) -> Options = Options::max_download_bytes;
    let _: fn(Options, Text) -> Options = Options::reply_header;
    let _: fn(Build, u32) -> Build = Build::edition;
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    name: String,
}

#[derive(Default, Model)]
#[model(setters)]
struct Patch {
    title: Option<String>,
    milestone: Maybe<i64>,
}

#[mcp_tool]
fn first() {}

#[mcp_tool(calls(first))]
async fn calling(_: &Context) {}

#[mcp_prompt(name = "renamed", title = "A title", calls(first))]
async fn prompting(_: &Context, named: Named) -> Result<Vec<PromptMessage>> {
    Ok(vec![PromptMessage::user(named.name)])
}

#[mcp_resource(uri = "a://{+name}", mime_type = "text/csv", name = "b", title = "C", calls(first))]
fn reading(named: Named) -> String {
    named.name
}

fn macros() {
    let _: (Tool, Prompt, Resource) = (calling::tool(), prompting::prompt(), reading::resource());
    let _: &'static str = mcpgen_runtime::include_lock!("../../fixtures/0.2/harbour.lock.json");
    let _: Patch = Patch::default().title("").milestone(Maybe::Null);
}

fn values<Text: Into<String>>(file: File) {
    implements!(File => JsonSchema);
    implements!(Output => Default);
    let _: Option<String> = file.text;
    let _: fn(i64) -> Maybe<i64> = IntoField::into_field;
    implements!(&str, String => IntoField<Option<String>> + Into<Content>);
    let _: fn(Text) -> File = File::from_text;
}

fn embedding<State: Clone + Shareable>(host: Host, embedded: Embedded) {
    resolves_to::<Result<Embedded, SetupError>>(host.embed());
    let _: fn(&Embedded) -> &Server = Embedded::server;
    let _: [axum::Router<State>; 2] = [embedded.router(), embedded.monitoring_router()];
    resolves_to::<()>(embedded.drain_after(async {}));
    resolves_to::<Result<(), SetupError>>(embedded.stop());
    let _: fn() = mcpgen_host::run_script_if_asked;
}
