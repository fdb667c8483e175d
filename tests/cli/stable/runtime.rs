//! `mcpgen-runtime`, apart from what is in `model` and `macros`.

use std::borrow::Cow;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;

use mcpgen_runtime::{
    Api, BackendOptions, Call, Caller, Content, Context, Credential, Effect, Error, ErrorCode,
    Listing, Model, OAuth, Output, Result, Server, ServerBuilder, SetupError, Tool,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{PlainData, Shareable, resolves_to};

/// They are the same crates, at the same major version, that a 0.1 manifest names.
fn re_exported_crates() {
    let _: fn(mcpgen_runtime::schemars::Schema) -> schemars::Schema = |same| same;
    let _: fn(mcpgen_runtime::serde::de::IgnoredAny) -> serde::de::IgnoredAny = |same| same;
    let _: fn(mcpgen_runtime::serde_json::Value) -> Value = |same| same;
}

fn server<Text: Into<String>>(server: &Server, tool: &str) {
    implements!(Server => Clone + Debug + Shareable);
    let _: fn(Text) -> ServerBuilder = Server::builder;
    let _: fn(&Server) -> Context = Server::context;
    let _: fn(&Server) -> Vec<Listing> = Server::tools;
    let _: fn(&Server) -> String = Server::instructions;
    let _: fn(&Server) -> Vec<String> = Server::notices;
    let _: for<'a> fn(&Server, &'a str) -> Cow<'a, str> = Server::redact;
    let _: fn(&Server, &str) = Server::add_secret;
    resolves_to::<Result<Output>>(Server::call(server, tool, Value::Null));
}

fn transports<In, Out, Stop>(server: &Server, input: In, output: Out, stop: fn() -> Stop)
where
    In: AsyncRead + Send + Unpin + 'static,
    Out: AsyncWrite + Send + Unpin + 'static,
    Stop: Future<Output = ()> + Send,
{
    resolves_to::<io::Result<()>>(Server::serve_stdio(server));
    resolves_to::<io::Result<()>>(Server::serve_stdio_until(server, stop()));
    resolves_to::<io::Result<()>>(Server::serve_streams(server, input, output, stop()));
}

/// The future that stops a transport need not be `Send`.
async fn transports_on_one_thread<Stop: Future<Output = ()>>(server: &Server, stop: fn() -> Stop) {
    let _: io::Result<()> = server.serve_stdio_until(stop()).await;
    let _: io::Result<()> =
        server.serve_streams(tokio::io::empty(), tokio::io::sink(), stop()).await;
}

fn server_builder<Text, Change, State>()
where
    Text: Into<String>,
    Change: FnOnce(BackendOptions) -> BackendOptions,
    State: Send + Sync + 'static,
{
    implements!(ServerBuilder => Debug + Shareable);
    let _: fn(ServerBuilder, Text) -> ServerBuilder = ServerBuilder::version;
    let _: fn(ServerBuilder, Text) -> ServerBuilder = ServerBuilder::instructions;
    let _: fn(ServerBuilder, Api) -> ServerBuilder = ServerBuilder::api;
    let _: fn(ServerBuilder, Change) -> ServerBuilder = ServerBuilder::backend;
    let _: fn(ServerBuilder, Tool) -> ServerBuilder = ServerBuilder::tool;
    let _: fn(ServerBuilder, State) -> ServerBuilder = ServerBuilder::state::<State>;
    let _: fn(ServerBuilder, bool) -> ServerBuilder = ServerBuilder::allow_writes;
    let _: fn(ServerBuilder, Duration) -> ServerBuilder = ServerBuilder::timeout;
    let _: fn(ServerBuilder, bool) -> ServerBuilder = ServerBuilder::output_schemas;
    let _: fn(ServerBuilder) -> Result<Server, SetupError> = ServerBuilder::build;
}

fn api_and_tool<Modules: IntoIterator<Item = Vec<Tool>>>() {
    implements!(Api => Debug + Shareable);
    let _: fn(&'static str, Modules) -> Api = Api::new;
    implements!(Tool => Clone + Debug + Shareable);
    let _: fn(&Tool) -> &str = Tool::name;
}

fn listing() {
    implements!(Listing => Debug + Clone + PartialEq + Serialize + PlainData);
    let _: fn(&Listing) -> &str = Listing::name;
    let _: fn(&Listing) -> &str = Listing::title;
    let _: fn(&Listing) -> &str = Listing::description;
    let _: fn(&Listing) -> Effect = Listing::effect;
    let _: fn(&Listing) -> &Map<String, Value> = Listing::input_schema;
}

fn context<Text: Into<String>, State: Send + Sync + 'static, Arguments: Model, T>(cx: &Context) {
    implements!(Context => Clone + Default + Debug + Shareable);
    let _: fn(&Context) -> &Caller = Context::caller;
    let _: fn(&Context) -> Result<&State> = Context::state::<State>;
    let _: fn(&Context, f64, Option<f64>) = Context::progress;
    let _: fn(&Context, f64, Option<f64>, Text) = Context::progress_message;
    let _: fn(&Context) -> bool = Context::is_cancelled;
    let _: fn(&Context, &'static str, &Arguments) -> Call<T> = Context::operation::<T>;
    let _: fn(&Context, Text, Value) -> Call<Output> = Context::call;
    let _: fn(&Context) -> Result<&Server> = Context::server;
    let _: fn(Context, State) -> Context = Context::with_state::<State>;
    let _: fn(Context, Caller) -> Context = Context::with_caller;
    resolves_to::<()>(Context::cancelled(cx));
}

fn call<T: 'static, Reply: Model + 'static>() {
    type Boxed<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;
    implements!(Call<T> => Debug + Shareable);
    let _: fn(Call<T>) -> Call<Output> = Call::raw;
    let _: fn(Call<Output>) -> Boxed<Output> = IntoFuture::into_future;
    let _: fn(Call<Reply>) -> Boxed<Reply> = IntoFuture::into_future;
}

fn caller<Text: Into<String>, Roles: IntoIterator<Item = Text>>() {
    implements!(Caller => Clone + Default + Debug + PlainData);
    let _: fn(Text) -> Caller = Caller::new;
    let _: fn(&Caller) -> &str = Caller::id;
    let _: fn(&Caller) -> &[String] = Caller::roles;
    let _: fn(Caller, Roles) -> Caller = Caller::with_roles;
    let _: fn(Caller, Text) -> Caller = Caller::with_backend_token;
}

fn output<T: Serialize + ?Sized>() {
    implements!(Output => Debug + Clone + PartialEq + From<Content> + From<Vec<Content>> + PlainData);
    let _: fn(&T) -> Result<Output> = Output::json::<T>;
    let _: fn(&Output) -> Option<&str> = Output::as_json;
    let _: fn(&Output) -> &[Content] = Output::content;
}

fn content<Text: Into<String>, Bytes: Into<Vec<u8>>>() {
    implements!(Content => Debug + Clone + PartialEq + PlainData);
    let _: fn(Text) -> Content = Content::text;
    let _: fn(Bytes, Text) -> Content = Content::image;
    let _: fn(Bytes, Text) -> Content = Content::audio;
    let _: fn(Text, Bytes, Text) -> Content = Content::resource;
    let _: fn(Text, Text, Text) -> Content = Content::text_resource;
    let _: fn(&Content) -> Option<&str> = Content::as_text;
    let _: fn(&Content) -> &[u8] = Content::as_bytes;
    let _: fn(&Content) -> &str = Content::media_type;
}

fn errors<Text: Into<String>, Cause: Display, T, E>() {
    implements!(Error, SetupError => std::error::Error + Clone + PlainData);
    implements!(Error => Serialize + From<io::Error> + From<serde_json::Error>);
    let _: fn(Result<T>) -> std::result::Result<T, Error> = |same| same;
    let _: fn(Result<T, E>) -> std::result::Result<T, E> = |same| same;
    let _: fn(ErrorCode, Text) -> Error = Error::new;
    let _: fn(Cause) -> Error = Error::internal;
    let _: fn(Text, Text) -> Error = Error::invalid_argument;
    let _: fn(Error, bool) -> Error = Error::with_retryable;
    let _: fn(Error, Duration) -> Error = Error::with_retry_after;
    let _: fn(Error, u16) -> Error = Error::with_status;
    let _: fn(Error, Text) -> Error = Error::with_request_id;
    let _: fn(Error, Value) -> Error = Error::with_details;
    let _: fn(&Error) -> ErrorCode = Error::code;
    let _: fn(&Error) -> &str = Error::message;
    let _: fn(&Error) -> bool = Error::is_retryable;
    let _: fn(&Error) -> Option<u16> = Error::status;
    let _: fn(&Error) -> Option<&Value> = Error::details;
    let _: fn(&Error) -> String = Error::to_json;
}

fn backend_options<Text: Into<String>, Bytes: Into<Vec<u8>>, Place: Into<PathBuf>>() {
    type Options = BackendOptions;
    implements!(Options => Clone + Default + Debug + PlainData);
    let _: fn(Options, Text) -> Options = Options::base_url;
    let _: fn(Options, Text) -> Options = Options::token;
    let _: fn(Options, Text, Text) -> Options = Options::header;
    let _: fn(Options, Credential) -> Options = Options::credential;
    let _: fn(Options, Text, Credential) -> Options = Options::scheme_credential;
    let _: fn(Options, Bytes) -> Options = Options::ca_pem;
    let _: fn(Options, Bytes) -> Options = Options::identity_pem;
    let _: fn(Options, Place) -> Options = Options::upload_folder;
    let _: fn(Options, usize) -> Options = Options::max_reply_bytes;
    let _: fn(Options, Duration) -> Options = Options::stream_time;
    let _: fn(Options, bool) -> Options = Options::allow_plain_http;
    let _: fn(Options, u32) -> Options = Options::retries;
    let _: fn(Options, Text) -> Options = Options::idempotency_header;
    let _: fn(Options, Text) -> Options = Options::secret;
}

fn credentials<Text: Into<String>>() {
    implements!(Credential, OAuth => Clone + Debug + PlainData);
    let _: fn(Text) -> Credential = Credential::token;
    let _: fn(Text, Text) -> Credential = Credential::basic;
    let _: fn(Vec<String>) -> Credential = Credential::command;
    let _: fn(OAuth) -> Credential = Credential::oauth;
    let _: fn(Credential, Text) -> Credential = Credential::in_header;
    let _: fn(Credential, Text) -> Credential = Credential::in_query;
    let _: fn(Credential, Text) -> Credential = Credential::in_cookie;
    let _: fn(Credential, Text) -> Credential = Credential::prefix;
    let _: fn(Text) -> OAuth = OAuth::new;
    let _: fn(OAuth, Text) -> OAuth = OAuth::client_secret;
    let _: fn(OAuth, Text) -> OAuth = OAuth::token_url;
    let _: fn(OAuth, Text) -> OAuth = OAuth::refresh_token;
    let _: fn(OAuth, Vec<String>) -> OAuth = OAuth::scopes;
    let _: fn(OAuth, Text) -> OAuth = OAuth::audience;
}

#[test]
fn effects_keep_their_words_and_their_order() {
    implements!(Effect => Debug + Copy + Ord + Hash + Serialize + DeserializeOwned + PlainData);
    let _: fn(Effect) -> &'static str = Effect::as_str;
    let effects = [Effect::Read, Effect::Write, Effect::Destructive];
    let words = ["read", "write", "destructive"];
    assert_eq!(effects.map(Effect::as_str), words);
    assert_eq!(json!(effects), json!(words));
    assert!(effects.is_sorted());
}

#[test]
fn error_codes_keep_their_words() {
    implements!(ErrorCode => Debug + Copy + Eq + Hash + Serialize + PlainData);
    let _: fn(ErrorCode) -> &'static str = ErrorCode::as_str;
    for (code, word) in [
        (ErrorCode::InvalidArguments, "invalid_arguments"),
        (ErrorCode::NotFound, "not_found"),
        (ErrorCode::Blocked, "blocked"),
        (ErrorCode::NeedsApproval, "needs_approval"),
        (ErrorCode::Denied, "denied"),
        (ErrorCode::PaymentRequired, "payment_required"),
        (ErrorCode::Unauthenticated, "unauthenticated"),
        (ErrorCode::RateLimited, "rate_limited"),
        (ErrorCode::Timeout, "timeout"),
        (ErrorCode::Unavailable, "unavailable"),
        (ErrorCode::BackendError, "backend_error"),
        (ErrorCode::TooLarge, "too_large"),
        (ErrorCode::LimitReached, "limit_reached"),
        (ErrorCode::Internal, "internal"),
    ] {
        assert_eq!(code.as_str(), word);
        assert_eq!(json!(code), word);
    }
}
