//! The backend of one catalog: its address, and the protocol of each operation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mcpgen_catalog::{Binding, Catalog, Effect, FunctionBinding, FunctionKind, Operation};
use mcpgen_core::error::ErrorExt;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::{Error, ErrorCode, Output, Result, SetupError};
use mcpgen_net::{is_secret_setting, origin, remove_query, web_url};
use mcpgen_schema::Definitions;
use reqwest::Method;
use serde_json::{Map, Value};
use url::Url;

use crate::convex::ConvexFunction;
use crate::downloads::DownloadFolder;
use crate::files::UploadFolder;
use crate::functions::{internal_function, malformed, route_url};
use crate::graphql::{GraphqlOperation, GraphqlSchema};
use crate::jsonrpc::RpcMethod;
use crate::lunora::{self, Bookmarks, LunoraFunction};
use crate::oauth::Logins;
use crate::openapi::{HttpRoute, Routes, StatusAddress};
use crate::options::{BackendOptions, LoginIds};
use crate::protocol::{CallScope, OperationCall, Protocol, ReplySettings, RequestInput};
use crate::sender::Sender;
use crate::transport::HttpRequest;
use crate::transport::headers::ShownHeaders;

const NO_BASE_URL: &str = "The description does not say where the backend is. \
    Start the server with --base-url, or set MCPGEN_BASE_URL.";

/// The backend of one catalog.
pub struct HttpBackend {
    base_url: Option<Url>,
    /// Whether `base_url` also replaces the servers of single operations.
    base_url_is_forced: bool,
    routes: Routes,
    sender: Sender,
    secrets: Secrets,
    login_ids: LoginIds,
    definitions: Arc<Definitions>,
    graphql: Arc<GraphqlSchema>,
    uploads: Option<UploadFolder>,
    bookmarks: Bookmarks,
    replies: ReplySettings,
    notices: Vec<String>,
    /// Set by the first success, which shows that the base URL is right.
    has_answered: AtomicBool,
}

impl HttpBackend {
    /// Checks the options. Nothing is loaded or connected before the first call.
    pub fn new(catalog: &Catalog, mut options: BackendOptions) -> Result<Self, SetupError> {
        options.apply_fallback_token();
        let forced = options.take_base_url()?;
        let base_url_is_forced = forced.is_some();
        let base_url = forced.or_else(|| web_url(catalog.base_url.as_deref()?, None));
        let (secrets, login_ids) = options.authorized.take().unzip();
        let secrets = secrets.unwrap_or_default();
        options.secrets.iter().for_each(|secret| secrets.add(secret));
        let sender = Sender::new(catalog, &options, base_url.as_ref(), &secrets)?;
        let login_ids = login_ids.unwrap_or_else(|| sender.credentials.logins().into_ids());

        let lacks_server = |operation: &Operation| operation.binding.base_url().is_none();
        let no_base_url = base_url.is_none() && catalog.operations.iter().any(lacks_server);
        let mut notices = Vec::from_iter(no_base_url.then(|| NO_BASE_URL.to_owned()));
        notices.extend(sender.notices(catalog, base_url.as_ref()));
        notices.extend(sender.credentials.oauth_notices(catalog, &options));
        notices.extend(crate::credentials::unused_login_notice(&sender.credentials, catalog));
        let limit = options.limits.download_bytes as u64;
        let downloads = options.download_folder.as_deref().map(|it| DownloadFolder::new(it, limit));
        let replies = ReplySettings {
            headers: ShownHeaders::new(catalog, &options.reply_headers)?,
            downloads: downloads.transpose()?,
        };
        Ok(Self {
            base_url,
            base_url_is_forced,
            routes: Routes::of(catalog),
            sender,
            secrets,
            login_ids,
            definitions: definitions(catalog),
            graphql: Arc::new(GraphqlSchema::of(catalog)),
            uploads: options.upload_folder.as_deref().map(UploadFolder::new).transpose()?,
            bookmarks: Bookmarks::default(),
            replies,
            notices,
            has_answered: AtomicBool::new(false),
        })
    }

    /// Calls one operation. Dropping the future closes the request.
    ///
    /// The outcome is as the backend gave it: masks and redaction are still to come.
    pub async fn call(
        &self,
        operation: &Operation,
        arguments: &Map<String, Value>,
        scope: CallScope<'_>,
    ) -> Result<Output> {
        let protocol = self.protocol(operation, arguments).map_err(Error::unsent)?;
        self.call_by(&*protocol, operation, arguments, scope).await
    }

    /// The request that [`call`](Self::call) would send, as text and without its secrets.
    pub fn show(
        &self,
        operation: &Operation,
        arguments: &Map<String, Value>,
        scope: CallScope<'_>,
    ) -> Result<String> {
        let protocol = self.protocol(operation, arguments)?;
        let call = OperationCall { operation, scope, replies: &self.replies };
        self.sender.show(self.encode(&*protocol, arguments, call)?, &*protocol, call)
    }

    fn protocol<'a>(
        &'a self,
        operation: &'a Operation,
        arguments: &'a Map<String, Value>,
    ) -> Result<Box<dyn Protocol + 'a>> {
        Ok(match &operation.binding {
            Binding::Http(route) => {
                self.routes.check(route, arguments)?;
                Box::new(HttpRoute(route))
            }
            Binding::Lunora(function) => {
                Box::new(LunoraFunction::new(function, arguments, &self.bookmarks))
            }
            Binding::Convex(function) => Box::new(ConvexFunction(function)),
            Binding::JsonRpc(method) => Box::new(RpcMethod(method)),
            Binding::Graphql(binding) => {
                Box::new(GraphqlOperation { binding, schema: &self.graphql })
            }
            Binding::Mcp(_) => {
                let message = "The backend is an MCP server, which only a program run by \
                               mcpgen-host can call.";
                return Err(Error::internal(message));
            }
        })
    }

    /// Gets `location` with the credentials of the operation whose reply named it.
    pub async fn follow(
        &self,
        operation: &Operation,
        location: &str,
        scope: CallScope<'_>,
    ) -> Result<Output> {
        let operation = Operation { effect: Effect::Read, ..operation.clone() };
        self.call_by(&StatusAddress(location), &operation, &Map::new(), scope).await
    }

    /// Reads one of a Lunora deployment's admin routes, which describe its functions and tables.
    pub async fn lunora_admin(&self, route: &str, scope: CallScope<'_>) -> Result<Value> {
        // It is retried and given its credential as a query is.
        let query =
            FunctionBinding { path: route.into(), kind: FunctionKind::Query, shard_argument: None };
        let operation = &internal_function(Binding::Lunora, query.kind, route);
        let call = OperationCall { operation, scope, replies: &self.replies };
        let request = HttpRequest::new(Method::GET, route_url(self.base_url(operation)?, route));
        let no_arguments = Map::new();
        let protocol = LunoraFunction::new(&query, &no_arguments, &self.bookmarks);
        let reply = self.sender.send(request, &protocol, call).await;
        let reply = reply.map_err(|error| admin_error(error, route))?;
        let text = reply.media_type.decode(reply.body);
        serde_json::from_str(&text).map_err(|_| malformed(lunora::PROTOCOL, &text, call))
    }

    /// The arguments of an operation that the settings send, whatever a caller gives for them.
    pub fn supplied(&self, operation: &Operation, has_own_token: bool) -> Vec<String> {
        let base_url = self.base_url(operation).ok();
        let credentials = &self.sender.credentials;
        let mut supplied = credentials.supplied(operation, base_url.as_ref(), has_own_token);
        supplied.extend(self.sender.supplied_additions(operation));
        supplied
    }

    /// What checks the selections of its GraphQL operations.
    pub fn graphql_schema(&self) -> Arc<GraphqlSchema> {
        self.graphql.clone()
    }

    /// What the operator should know at start-up.
    pub fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    /// Its credentials that a person must log in for.
    pub fn logins(&self) -> Logins {
        self.sender.credentials.logins()
    }

    /// What tells one person's account there from another's.
    pub fn login_ids(&self) -> LoginIds {
        self.login_ids.clone()
    }

    /// Whether a file argument may be given as a path.
    pub fn accepts_paths(&self) -> bool {
        self.uploads.is_some()
    }

    /// Its credentials, and the tokens that it has fetched.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Its address, without any part that could hold a credential.
    pub fn destination(&self) -> Option<String> {
        let url = self.base_url.as_ref()?;
        let address = origin(url) + url.path().trim_end_matches('/');
        Some(self.secrets.redact_text(&address).into_owned())
    }

    async fn call_by(
        &self,
        protocol: &dyn Protocol,
        operation: &Operation,
        arguments: &Map<String, Value>,
        scope: CallScope<'_>,
    ) -> Result<Output> {
        let call = OperationCall { operation, scope, replies: &self.replies };
        let request = self.encode(protocol, arguments, call).map_err(Error::unsent)?;
        let reply = self.sender.send(request, protocol, call).await;
        let reply = reply.map_err(|error| {
            let error = protocol.decode_error(error, call);
            match self.doubtful_address(&error, protocol, arguments, call) {
                Some(address) => error.with_advice(&format!(
                    "The request was {address}. If the API is not there, correct the base URL."
                )),
                None => error,
            }
        })?;
        if !self.has_answered.load(Ordering::Relaxed) {
            self.has_answered.store(true, Ordering::Relaxed);
        }
        call.check_encoding(&reply)?;
        let is_read = operation.effect == Effect::Read;
        scope.share.turn_for_reply(reply.body.len(), is_read, scope.deadline).await?;
        protocol.decode(reply, call)
    }

    fn encode(
        &self,
        protocol: &dyn Protocol,
        arguments: &Map<String, Value>,
        OperationCall { operation, scope: CallScope { pins, kept, .. }, .. }: OperationCall<'_>,
    ) -> Result<HttpRequest> {
        let (definitions, uploads) = (&self.definitions, self.uploads.as_ref());
        let mut base_url = self.base_url(operation)?;
        if kept.is_some() {
            // A key in the address is the operator's login too.
            remove_query(&mut base_url, |name, value| {
                is_secret_setting(name) || self.secrets.redact_text(value) != value
            });
        }
        protocol.encode(RequestInput { operation, arguments, pins, base_url, definitions, uploads })
    }

    /// The method and address behind a 404 that may come from a wrong base URL. An API says "no
    /// such item" in JSON, and only of a request that names an item.
    fn doubtful_address(
        &self,
        error: &Error,
        protocol: &dyn Protocol,
        arguments: &Map<String, Value>,
        call: OperationCall<'_>,
    ) -> Option<String> {
        if error.status() != Some(404) || self.has_answered.load(Ordering::Relaxed) {
            return None;
        }
        let route = call.operation.binding.http();
        let is_json = error
            .details()
            .is_some_and(|details| details["body"].is_object() || details["body"].is_array());
        if is_json && (route.is_none() || !arguments.is_empty()) {
            return None;
        }
        let HttpRequest { method, url, .. } = self.encode(protocol, arguments, call).ok()?;
        let path = match route.filter(|_| !call.scope.pins.is_empty()) {
            // The path as it is described, since a pin's value is not for the caller to see.
            Some(route) => {
                let base_url = self.base_url(call.operation).ok()?;
                [base_url.path().trim_end_matches('/'), &route.path].concat()
            }
            None => url.path().to_owned(),
        };
        Some(format!("{method} {}{path}", origin(&url)))
    }

    /// Where an operation is served. It may name a server of its own.
    fn base_url(&self, operation: &Operation) -> Result<Url> {
        let url = match operation.binding.base_url().filter(|_| !self.base_url_is_forced) {
            Some(own) => web_url(own, self.base_url.as_ref()),
            None => self.base_url.clone(),
        };
        url.ok_or_else(|| Error::new(ErrorCode::Unavailable, NO_BASE_URL).with_retryable(false))
    }
}

/// HTTP routes and GraphQL are encoded without their schemas, so thousands of definitions need no copy.
fn definitions(catalog: &Catalog) -> Arc<Definitions> {
    let needs_none = |it: &Operation| matches!(it.binding, Binding::Http(_) | Binding::Graphql(_));
    if catalog.operations.iter().all(needs_none) {
        return Arc::default();
    }
    Arc::new(Definitions::new(catalog.definitions.clone()))
}

/// An admin route takes no arguments, so the usual advice for these statuses would mislead.
fn admin_error(error: Error, route: &str) -> Error {
    let message = match error.status() {
        Some(400) => format!("The deployment is not set up to answer /{route}. Do without it."),
        Some(404) => {
            format!("The backend has no /{route}. Ask the user to check the deployment's URL.")
        }
        Some(401 | 403) => {
            let message = "The deployment refused the admin token. Ask the user to check \
                           LUNORA_ADMIN_TOKEN, or MCPGEN_PULL_TOKEN if that is set.";
            return error.reworded(ErrorCode::Unauthenticated, message.to_owned());
        }
        _ => return error,
    };
    error.reworded(ErrorCode::BackendError, message)
}
