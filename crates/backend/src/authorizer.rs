//! A backend's credentials for requests that others send: a pull's, and those to an MCP server.

use mcpgen_catalog::{Binding, Catalog, FunctionKind, Operation};
use mcpgen_core::secrets::Secrets;
use mcpgen_core::{Result, SetupError};
use mcpgen_net::web_url;
use reqwest::header::HeaderMap;
use url::Url;

use crate::credentials::CallCredentials;
use crate::functions::internal_function;
use crate::oauth::Logins;
use crate::options::BackendOptions;
use crate::sender::Sender;
use crate::transport::HttpRequest;

/// It presents what a call to an operation without requirements of its own would.
pub struct Authorizer {
    sender: Sender,
    operation: Operation,
    secrets: Secrets,
    /// Its requests are all the operator's, so they are one session.
    #[cfg(feature = "cookies")]
    jar: Option<crate::cookies::Jar>,
}

/// The credentials of one request, and of its repetition.
pub struct Presentation<'a> {
    authorizer: &'a Authorizer,
    credentials: CallCredentials<'a>,
}

impl Authorizer {
    /// Checks the options. Nothing is fetched before the first request.
    pub fn new(catalog: &Catalog, mut options: BackendOptions) -> Result<Self, SetupError> {
        let base_url = options.take_base_url()?;
        let base_url = base_url.or_else(|| web_url(catalog.base_url.as_deref()?, None));
        let secrets = Secrets::default();
        let sender = Sender::new(catalog, &options, base_url.as_ref(), &secrets)?;
        let operation = internal_function(Binding::Lunora, FunctionKind::Query, "");
        Ok(Self {
            sender,
            operation,
            secrets,
            #[cfg(feature = "cookies")]
            jar: options.additions.cookies.then(Default::default),
        })
    }

    /// For one request.
    pub fn presentation(&self) -> Presentation<'_> {
        let Self { sender, operation, .. } = self;
        let credentials = CallCredentials::choose(&sender.credentials, operation, None, |_| None);
        Presentation { authorizer: self, credentials }
    }

    /// Keeps the cookies that the reply from `url` sets, if the options ask for that.
    #[cfg_attr(not(feature = "cookies"), expect(unused_variables))]
    pub fn keep_cookies(&self, url: &Url, headers: &HeaderMap) {
        #[cfg(feature = "cookies")]
        for line in headers.get_all(reqwest::header::SET_COOKIE) {
            let secrets = self.jar.iter().flat_map(|jar| jar.keep(line.as_bytes(), url));
            secrets.for_each(|secret| self.secrets.add(&secret));
        }
    }

    /// Its credentials, and the tokens that it has fetched.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Its credentials that a person must log in for.
    pub fn logins(&self) -> Logins {
        self.sender.credentials.logins()
    }

    /// The options of a backend whose requests this authorizes. That backend then hides the tokens
    /// that are fetched here, and fetches none itself.
    pub fn attach(&self, mut options: BackendOptions) -> BackendOptions {
        options.credentials.clear();
        options.authorized = Some((self.secrets.clone(), self.logins().into_ids()));
        options
    }
}

impl Presentation<'_> {
    /// The request with its credentials. Whoever calls this knows that it goes to the backend.
    pub async fn present(&mut self, plain: &reqwest::Request) -> Result<reqwest::Request> {
        let body = plain.body().and_then(reqwest::Body::as_bytes);
        let mut request = HttpRequest {
            headers: plain.headers().clone(),
            body: body.map(bytes::Bytes::copy_from_slice),
            ..HttpRequest::new(plain.method().clone(), plain.url().clone())
        };
        let sender = &self.authorizer.sender;
        sender.clients.check_may_send_credentials(&request.url)?;
        #[cfg(feature = "cookies")]
        for cookie in self.authorizer.jar.iter().flat_map(|jar| jar.cookies_for(&request.url)) {
            mcpgen_net::set_cookie(&mut request.headers, &cookie.name, &cookie.value);
        }
        self.credentials.present(&mut request).await?;
        #[cfg(feature = "aws")]
        if let Some(signer) = &sender.signer {
            self.authorizer.secrets.add_fetched("the signature", &signer.sign(&mut request)?);
        }
        let mut presented = reqwest::Request::new(request.method, request.url);
        *presented.headers_mut() = request.headers;
        *presented.body_mut() = request.body.map(Into::into);
        Ok(presented)
    }

    /// Takes note of a 401, and says whether presenting again would bring another credential.
    pub async fn reject(&mut self) -> bool {
        self.credentials.reject().await.unwrap_or_default()
    }
}
