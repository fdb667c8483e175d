//! A backend's credentials, for fetching its description.

use std::cell::{Cell, OnceCell};

use mcpgen_backend::{Authorizer, BackendOptions, with_logins};
use mcpgen_catalog::{Catalog, SecurityScheme};
use mcpgen_config::{Backend, Config};
use mcpgen_net::{Presenter, SendOnce, origin, web_url};
use reqwest::{Request, StatusCode};

use crate::failure::Failure;
use crate::settings::backend::{self, Overrides};
use crate::settings::credential::login_place;

/// What a pull may present. Nothing is fetched before it does.
#[derive(Clone)]
pub struct PullCredentials {
    /// Stands for the description that is not there yet.
    catalog: Catalog,
    /// Those for every request.
    general: Result<BackendOptions, String>,
    /// Those of the schemes too. Operations ask for them, so a description gets them only if it
    /// is refused otherwise.
    with_schemes: Option<Result<BackendOptions, String>>,
}

/// Whose description is fetched.
#[derive(Clone, Copy, Default)]
pub struct PullTarget<'a> {
    /// The description's address.
    pub url: &'a str,
    /// The backend's, if a flag gives it.
    pub base_url: Option<&'a str>,
    /// The last pull's catalog.
    pub lock: Option<&'a Catalog>,
    /// Its name, if the backend is a mount.
    pub mount: Option<&'a str>,
}

/// A backend that is taken to be where its description is, since no setting says where it is.
pub struct Guess {
    /// Stands for the description.
    pub catalog: Catalog,
    /// Why the description, which would say, could not be read.
    pub unread: Option<Failure>,
}

struct Presenting {
    general: Result<Authorizer, String>,
    with_schemes: Option<Result<Authorizer, String>>,
    uses_schemes: Cell<bool>,
    /// Why a credential could not be had. A pull makes many requests, and does not try again.
    lack: OnceCell<String>,
}

impl PullCredentials {
    /// Nothing if a pull has all that there is already, or if the description lies on another
    /// origin than the backend.
    pub fn new(target: PullTarget<'_>, backend: &Backend, config: &Config) -> Option<Self> {
        let is_fetched = backend.auth.as_ref().is_some_and(|auth| !auth.is_fixed());
        if !(is_fetched || backend.cookies || backend.aws.is_some() || !backend.schemes.is_empty())
        {
            return None;
        }
        let catalog = target.stand_in(backend, config)?;
        let home = |url| web_url(url, None).as_ref().map(origin);
        if home(catalog.base_url.as_deref()?) != home(target.url) {
            return None;
        }
        let options = |backend: Backend| {
            let overrides = Overrides { base_url: catalog.base_url.clone(), token: None };
            let backend = Backend { token: None, ..backend };
            let options = backend::apply(BackendOptions::default(), &backend, overrides, config);
            Ok(with_logins(options.map_err(|it| it.to_string())?, login_place(target.mount)))
        };
        let general = options(Backend { schemes: Default::default(), ..backend.clone() });
        let with_schemes = (!backend.schemes.is_empty()).then(|| options(backend.clone()));
        Some(Self { catalog, general, with_schemes })
    }

    /// For one pull. It blocks, as the pull does.
    pub fn presenter(&self) -> Box<dyn Presenter> {
        let authorizer = |options: &Result<BackendOptions, String>| {
            Authorizer::new(&self.catalog, options.clone()?).map_err(|cause| cause.to_string())
        };
        Box::new(Presenting {
            general: authorizer(&self.general),
            with_schemes: self.with_schemes.as_ref().map(authorizer),
            uses_schemes: Cell::new(false),
            lack: OnceCell::new(),
        })
    }
}

impl PullTarget<'_> {
    /// Nothing if a flag or a setting says where the backend is.
    pub fn guess(
        &self,
        backend: &Backend,
        config: &Config,
        unread: Option<Failure>,
    ) -> Option<Guess> {
        let is_stated =
            self.base_url.is_some_and(|url| !url.is_empty()) || backend.base_url.is_some();
        Some(Guess { catalog: self.stand_in(backend, config).filter(|_| !is_stated)?, unread })
    }

    /// What is known of the backend without its description: where it is, and its schemes. Unless
    /// a setting or the lock says otherwise, it is where the description is and takes bearer tokens.
    pub fn stand_in(&self, backend: &Backend, config: &Config) -> Option<Catalog> {
        let base_url = match (self.base_url.filter(|url| !url.is_empty()), &backend.base_url) {
            (Some(url), _) => url.to_owned(),
            (None, Some(url)) => config.text(url).ok()?,
            (None, None) => match self.lock.and_then(|lock| lock.base_url.clone()) {
                Some(url) => url,
                None => origin(&web_url(self.url, None)?),
            },
        };
        let mut security_schemes =
            self.lock.map(|it| it.security_schemes.clone()).unwrap_or_default();
        for name in backend.schemes.keys() {
            security_schemes.entry(name.clone()).or_insert(SecurityScheme::Bearer);
        }
        let security = self.lock.and_then(|it| it.security.clone()).filter(|it| !it.is_empty());
        Some(Catalog { base_url: Some(base_url), security_schemes, security, ..Catalog::default() })
    }
}

impl Presenter for Presenting {
    fn exchange(&self, request: &Request, send: &mut SendOnce<'_>) -> Result<(), String> {
        let mut is_refused = true;
        if !self.uses_schemes.get() {
            is_refused = self.send_with(&self.general, request, send);
        }
        if let (true, Some(authorizer)) = (is_refused, &self.with_schemes) {
            is_refused = self.send_with(authorizer, request, send);
            self.uses_schemes.set(!is_refused);
        }
        self.lack.get().filter(|_| is_refused).map_or(Ok(()), |lack| Err(lack.clone()))
    }

    fn is_in(&self, text: &str) -> bool {
        let mut all = self.general.iter().chain(self.with_schemes.iter().flatten());
        all.any(|authorizer| authorizer.secrets().redact_text(text) != text)
    }
}

impl Presenting {
    /// Says whether the request was refused. Most descriptions are public, so it goes without a
    /// credential that cannot be had.
    fn send_with(
        &self,
        authorizer: &Result<Authorizer, String>,
        request: &Request,
        send: &mut SendOnce<'_>,
    ) -> bool {
        let presented = match self.lack.get() {
            Some(lack) => Err(lack.clone()),
            None => {
                authorizer.as_ref().map_err(Clone::clone).and_then(|it| present(it, request, send))
            }
        };
        let status = presented.unwrap_or_else(|lack| {
            self.lack.get_or_init(|| lack);
            Some(send(request.try_clone()?)?.0)
        });
        matches!(status, Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN))
    }
}

fn present(
    authorizer: &Authorizer,
    request: &Request,
    send: &mut SendOnce<'_>,
) -> Result<Option<StatusCode>, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| format!("cannot start the async runtime: {cause}"))?;
    let (mut presentation, mut is_renewed) = (authorizer.presentation(), false);
    loop {
        let presented = runtime.block_on(presentation.present(request));
        let Some((status, headers)) = send(presented.map_err(|it| it.message().to_owned())?) else {
            return Ok(None);
        };
        authorizer.keep_cookies(request.url(), &headers);
        let may_renew =
            status == StatusCode::UNAUTHORIZED && !std::mem::replace(&mut is_renewed, true);
        if !(may_renew && runtime.block_on(presentation.reject())) {
            return Ok(Some(status));
        }
    }
}
