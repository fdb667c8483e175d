//! The logins that the settings and the description of one backend lead to.

use mcpgen_backend::oauth::Logins;
use mcpgen_backend::{BackendOptions, HttpBackend};
use mcpgen_catalog::Catalog;

use super::{Manner, log_in, log_out};
use crate::failure::Failure;
use crate::pull_credentials::Guess;

pub(crate) struct Found {
    logins: Logins,
    /// Those with which the description is fetched. They are others if it names another origin.
    of_description: Logins,
    /// Why the description could not be read, if the backend's address is therefore a guess.
    unread: Option<Failure>,
}

impl From<Logins> for Found {
    fn from(logins: Logins) -> Self {
        Self { logins, of_description: Logins::default(), unread: None }
    }
}

impl Found {
    pub(crate) fn new(
        catalog: &Catalog,
        options: BackendOptions,
        guess: Option<Guess>,
    ) -> Result<Self, Failure> {
        let logins = HttpBackend::new(catalog, options.clone())?.logins();
        let Some(Guess { catalog, unread }) = guess else { return Ok(logins.into()) };
        // Settings that do not fit the guess have never opened a description.
        let of_description = HttpBackend::new(&catalog, options).map(|it| it.logins());
        Ok(Self { logins, of_description: of_description.unwrap_or_default(), unread })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.logins.0.is_empty()
    }

    pub(crate) async fn log_in(&self, manner: Manner) -> Result<(), Failure> {
        self.note_guess();
        for login in &self.logins.0 {
            log_in(login, manner).await?;
        }
        Ok(())
    }

    /// One that fails does not keep the others.
    pub(crate) async fn log_out(&self) -> Result<(), Failure> {
        if let Some(unread) = &self.unread
            && self.logins.0.iter().all(|login| login.is_missing())
        {
            return Err(Failure::failed(format!(
                "no login was found, but only the description says where the backend is, and it \
                 cannot be read; try again later, or state the backend's base URL: {}",
                unread.message
            )));
        }
        self.note_guess();
        let mut failures = Vec::new();
        for login in &self.logins.0 {
            failures.extend(log_out(login).await.err().map(|it| it.message));
        }
        for login in &self.of_description.0 {
            let is_done = self.logins.0.iter().any(|it| it.place() == login.place());
            if !is_done && !login.is_missing() {
                failures.extend(log_out(login).await.err().map(|it| it.message));
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Failure::failed(failures.join(" Also, "))) }
    }

    fn note_guess(&self) {
        if let (Some(_), Some(login)) = (&self.unread, self.logins.0.first()) {
            eprintln!(
                "note: the description cannot be read now, so the backend is taken to be at {}; \
                 if it is elsewhere, state its base URL",
                login.place()
            );
        }
    }
}
