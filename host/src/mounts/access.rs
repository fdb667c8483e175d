//! The credential of an MCP server behind a URL, where it is more than a fixed header.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgen_backend::{Authorizer, BackendOptions, LoginPlace, with_logins};
use mcpgen_catalog::Catalog;
use mcpgen_config::{Auth, Backend, Config, ConfigError};
use mcpgen_runtime::{Error, ErrorCode, Result};
use reqwest::Request;
use tokio::runtime::Handle;
use url::Url;

use crate::settings::backend::{self, Overrides};
use crate::settings::credential::login_place;

const LOOK_FOR_LOGIN_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Access {
    pub authorizer: Authorizer,
    /// Present if the settings name no credential. A login is then used if there is one, and this
    /// is the command that makes one.
    optional_login: Option<String>,
    /// Whether the last look found that login. It spares the other servers a look at each call.
    has_login: AtomicBool,
    /// Why the last request lacked a credential, and the ids of the logins at that time.
    lack: Mutex<Option<(Error, Vec<String>)>>,
}

impl Access {
    /// Nothing, if a fixed header is all that the server gets. `mount` is none for the backend.
    pub(super) fn new(
        mount: Option<&str>,
        url: &Url,
        backend: &Backend,
        has_authorization: bool,
        config: &Config,
    ) -> Result<Option<Self>, ConfigError> {
        let is_configured = backend.auth.is_some() || backend.aws.is_some();
        if !is_configured && has_authorization {
            return Ok(None);
        }
        let login = (!is_configured).then(|| Auth { login: true, ..Auth::default() });
        let auth = login.or(backend.auth.clone());
        let backend = Backend { auth, token: None, headers: Default::default(), ..backend.clone() };
        let overrides = Overrides { base_url: Some(url.to_string()), token: None };
        let options = backend::apply(BackendOptions::default(), &backend, overrides, config)?;
        let place = LoginPlace { mcp_server: Some(url.clone()), ..login_place(mount) };
        let optional_login = (!is_configured).then(|| place.command.clone());
        let authorizer = Authorizer::new(&Catalog::default(), with_logins(options, place));
        let authorizer = authorizer.map_err(|cause| config.error(cause.to_string()))?;
        let (has_login, lack) = Default::default();
        Ok(Some(Self { authorizer, optional_login, has_login, lack }))
    }

    /// Whether a request needs [`exchange`](Self::exchange).
    pub(super) fn is_in_use(&self, is_call: bool) -> bool {
        self.optional_login.is_none() || ((!is_call || self.has_login.load(Relaxed)) && self.look())
    }

    /// After a 401 to a request without a credential: fails unless somebody has logged in since.
    pub(super) fn after_refusal(&self) -> Result<()> {
        let Some(command) = self.optional_login.as_ref().filter(|_| !self.look()) else {
            return Ok(());
        };
        let message = format!(
            "The MCP server wants a valid credential. Ask the user to run `{command}` with this \
             server's settings, or to set one in `headers`."
        );
        Err(self.note(Error::new(ErrorCode::Unauthenticated, message)))
    }

    /// Sends a request with the credential, and once more with a new one if it `is_refused`.
    /// Tokens are renewed on `home`, since a connection's own runtime may end in the middle.
    pub(super) async fn exchange<T, F: Future<Output = T>>(
        &self,
        home: &Handle,
        request: &Request,
        send: impl Fn(Request) -> F,
        is_refused: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let (mut presentation, mut is_renewed) = (self.authorizer.presentation(), false);
        loop {
            let presented = within(home, presentation.present(request)).await;
            let presented = presented.map_err(|error| self.note(error))?;
            *self.last_lack() = None;
            let outcome = send(presented).await;
            let may_renew = is_refused(&outcome) && !std::mem::replace(&mut is_renewed, true);
            if !(may_renew && presentation.reject().await) {
                return Ok(outcome);
            }
        }
    }

    /// What to tell a caller of a server that is down for want of a credential.
    pub(super) fn lack(&self) -> Option<Error> {
        let (error, ids) = self.last_lack().clone()?;
        (ids == self.authorizer.logins().ids()).then_some(error)
    }

    /// Completes when somebody logs in to a server that lacked a credential.
    pub(super) async fn regained(&self) {
        if self.last_lack().is_none() || self.authorizer.logins().0.is_empty() {
            return pending().await;
        }
        while self.lack().is_some() {
            tokio::time::sleep(LOOK_FOR_LOGIN_EVERY).await;
        }
        *self.last_lack() = None;
    }

    fn look(&self) -> bool {
        let has_login = !self.authorizer.logins().0.iter().all(|login| login.is_missing());
        self.has_login.store(has_login, Relaxed);
        has_login
    }

    fn note(&self, error: Error) -> Error {
        let is_lack = error.code() == ErrorCode::Unauthenticated;
        *self.last_lack() = is_lack.then(|| (error.clone(), self.authorizer.logins().ids()));
        error
    }

    fn last_lack(&self) -> MutexGuard<'_, Option<(Error, Vec<String>)>> {
        self.lack.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The tasks that `future` starts belong to `runtime`.
async fn within<T>(runtime: &Handle, future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    poll_fn(|task| {
        let _entered = runtime.enter();
        future.as_mut().poll(task)
    })
    .await
}
