//! What the log takes from the settings, which a reload changes: the secrets and the level.

use std::sync::{Arc, LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use mcpgen_config::LogLevel;
use mcpgen_core::secrets::Secrets;
use mcpgen_runtime::Server;
use mcpgen_runtime::internal::secrets_of_server;
use tracing::level_filters::LevelFilter;

/// That of the process's log.
pub(crate) static KNOWN: LazyLock<Arc<Known>> = LazyLock::new(Arc::default);

#[derive(Default)]
pub(crate) struct Known(RwLock<Inner>);

#[derive(Default)]
struct Inner {
    level: Option<LogLevel>,
    /// Asked each time, since they learn more secrets while they run.
    servers: Vec<Server>,
    /// Those of the servers that are gone. A credential that was replaced may well still be valid.
    former: Secrets,
}

impl Known {
    pub(crate) fn add(&self, server: &Server) {
        self.write().servers.push(server.clone());
    }

    /// Lets go of a server, and goes on hiding its secrets.
    #[cfg(feature = "http")]
    pub(crate) fn remove(&self, server: &Server) {
        let secrets = secrets_of_server(server);
        let mut inner = self.write();
        inner.former.absorb(&secrets);
        inner.servers.retain(|other| !mcpgen_runtime::internal::is_same(other, server));
    }

    pub(crate) fn set_level(&self, level: LogLevel) {
        if self.write().level.replace(level).is_some_and(|before| before != level) {
            tracing::callsite::rebuild_interest_cache();
        }
    }

    pub(super) fn most_detail(&self) -> LevelFilter {
        match self.read().level {
            None | Some(LogLevel::Off) => LevelFilter::OFF,
            Some(LogLevel::Error) => LevelFilter::ERROR,
            Some(LogLevel::Warn) => LevelFilter::WARN,
            Some(LogLevel::Info) => LevelFilter::INFO,
            Some(LogLevel::Debug) => LevelFilter::DEBUG,
        }
    }

    pub(super) fn redact(&self, text: &str) -> String {
        let inner = self.read();
        match &inner.servers[..] {
            [only] if inner.former.is_empty() => only.redact(text).into_owned(),
            servers => {
                let present: Vec<_> = servers.iter().map(secrets_of_server).collect();
                Secrets::union(present.iter().chain([&inner.former])).redact_text(text).into_owned()
            }
        }
    }

    fn read(&self) -> RwLockReadGuard<'_, Inner> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Inner> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}
