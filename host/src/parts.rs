//! A server as its settings describe it. This is where the parts that are features are put together.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use mcpgen_config::Config;
use mcpgen_runtime::internal::Settings;
use mcpgen_runtime::{Server, ServerBuilder};
use tokio_util::sync::CancellationToken;

use crate::database::Database;
use crate::description::Loader;
use crate::failure::Failure;
use crate::flags::ServerFlags;
#[cfg(feature = "http")]
use crate::http;
use crate::kept::Kept;
#[cfg(feature = "mounts")]
use crate::mounts::{self, Mounts};
use crate::{functions, settings};

/// What a server is configured from.
#[derive(Clone, Copy)]
pub struct ServerSettings<'a> {
    /// The flags and their variables.
    pub flags: &'a ServerFlags,
    /// `mcpgen.toml`.
    pub config: &'a Config,
    /// Reads the descriptions that are mounted, in a program that can.
    pub loader: Option<Loader>,
}

/// Reads the settings again, and gives them with notices about them. It may block.
pub type Reread = Arc<dyn Fn() -> Result<(Config, Vec<String>), Failure> + Send + Sync>;

/// A server, and what runs beside its tools.
pub(crate) struct Parts {
    pub server: Server,
    pub flags: ServerFlags,
    pub config: Config,
    loader: Option<Loader>,
    kept: Kept,
    /// The address of `/mcp`, once the program's own listener has one.
    pub listening: Arc<OnceLock<SocketAddr>>,
    /// Present if the server keeps records.
    #[cfg(feature = "_records")]
    pub maintenance: Option<mcpgen_records::Maintenance>,
    #[cfg(feature = "mounts")]
    pub mounts: Mounts,
    #[cfg(feature = "http")]
    metrics: Arc<http::Metrics>,
    #[cfg(feature = "otlp")]
    exporter: Option<crate::otlp::Exporter>,
}

impl Parts {
    /// Checks the settings and builds the server. Nothing is started yet, and nothing about a
    /// `predecessor` changes.
    pub(crate) fn assemble(
        mut server: ServerBuilder,
        settings: ServerSettings<'_>,
        predecessor: Option<&Self>,
        notices: &mut Vec<String>,
    ) -> Result<Self, Failure> {
        let ServerSettings { flags, config, loader } = settings;
        let kept = predecessor.map(|parts| parts.kept.for_successor()).unwrap_or_default();
        Settings::of_mut(&mut server).predecessor = predecessor.map(|parts| parts.server.clone());
        let server = settings::keep_backend(server.state(kept.clone()), config, &kept)?;
        let server = settings::apply(server, flags, config)?;
        let server = functions::apply(server, flags, config, notices)?;
        let database = Database::new(flags.state.as_deref(), config);
        database.check_settings()?;
        let listening = predecessor.map(|parts| parts.listening.clone()).unwrap_or_default();
        #[cfg(feature = "_records")]
        let page = crate::page_address::of(config, listening.clone())?;
        #[cfg(feature = "_records")]
        let (server, maintenance) = database.attach(server, &kept, page, notices)?;
        #[cfg(all(feature = "payments", feature = "_records"))]
        let server = crate::payments::attach(server, maintenance.as_ref(), config)?;
        #[cfg(feature = "scripts")]
        let server = crate::scripts::attach(server, flags, config, &kept)?;
        #[cfg(feature = "mounts")]
        let (server, mounts) = mounts::attach(server, flags, config, loader, &kept)?;
        #[cfg(feature = "http")]
        let (server, metrics) = http::Metrics::attach(server, &kept);
        #[cfg(feature = "otlp")]
        let (server, exporter) = crate::otlp::Exporter::attach(server, config)?;
        Ok(Self {
            server: server.build()?,
            flags: flags.clone(),
            config: config.clone(),
            loader,
            kept,
            listening,
            #[cfg(feature = "_records")]
            maintenance,
            #[cfg(feature = "mounts")]
            mounts,
            #[cfg(feature = "http")]
            metrics,
            #[cfg(feature = "otlp")]
            exporter,
        })
    }

    pub(crate) fn settings(&self) -> ServerSettings<'_> {
        ServerSettings { flags: &self.flags, config: &self.config, loader: self.loader }
    }

    #[cfg(feature = "http")]
    pub(crate) fn keeps_records(&self) -> bool {
        Database::new(self.flags.state.as_deref(), &self.config).is_needed()
    }

    /// Waits until the records so far are on disk, and fails if the database cannot be used.
    pub(crate) async fn flush_records(&self) -> Result<(), Failure> {
        #[cfg(feature = "_records")]
        if let Some(maintenance) = &self.maintenance {
            maintenance.recorder.store.flush().await?;
        }
        Ok(())
    }

    /// Keeps up the records and exports traces, for as long as `serving` runs.
    pub(crate) async fn maintained_during<T>(&self, serving: impl Future<Output = T>) -> T {
        let end = CancellationToken::new();
        self.maintain_until(&end);
        let _on_any_end = end.drop_guard();
        self.traced_during(serving).await
    }

    /// Starts the work that is done between calls.
    #[cfg_attr(not(feature = "_records"), expect(unused_variables, reason = "it is for records"))]
    pub(crate) fn maintain_until(&self, end: &CancellationToken) {
        #[cfg(feature = "_records")]
        if let Some(maintenance) = &self.maintenance {
            maintenance.start(&self.server, end);
        }
    }

    pub(crate) async fn traced_during<T>(&self, serving: impl Future<Output = T>) -> T {
        #[cfg(feature = "otlp")]
        if let Some(exporter) = &self.exporter {
            return exporter.export_during(&self.server, serving).await;
        }
        serving.await
    }

    /// Starts the listeners that have addresses of their own, and gives what belongs beside `/mcp`.
    #[cfg(feature = "http")]
    #[cfg_attr(
        not(feature = "_records"),
        expect(unused_variables, reason = "they are for the page")
    )]
    pub(crate) fn start_listeners(
        &self,
        stopping: &CancellationToken,
        serving: http::Serving,
    ) -> Result<http::Additions, Failure> {
        let (config, mut beside) = (&self.config, Vec::new());
        let additions = http::Additions { metrics: self.metrics.clone(), ..Default::default() };
        #[cfg(feature = "mounts")]
        let additions =
            http::Additions { health: Some(Box::new(self.mounts.health())), ..additions };
        #[cfg(feature = "_records")]
        let additions = match &self.maintenance {
            Some(mcpgen_records::Maintenance { recorder, .. }) => {
                #[cfg(feature = "sign-in")]
                let (additions, sessions) = match serving {
                    http::Serving::Stdio => (additions, None),
                    _ => crate::sign_in::attach(additions, &self.server, recorder, config)?,
                };
                #[cfg(not(feature = "sign-in"))]
                let sessions = None;
                let page = crate::console::start(
                    &self.server,
                    recorder,
                    config,
                    sessions,
                    stopping,
                    serving,
                    &mut beside,
                )?;
                http::Additions { routes: additions.routes.merge(page), ..additions }
            }
            None => additions,
        };
        if let Some(address) = config.optional(&config.telemetry.metrics_listen)? {
            let metrics = http::metrics_beside(address, self.metrics.clone());
            match serving {
                http::Serving::OwnListener => beside.push(metrics),
                _ => metrics.listen(CancellationToken::new())?,
            }
        }
        let mut additions = http::Additions { beside, ..additions };
        if let Some(work) =
            additions.once_in_force.take_if(|_| serving != http::Serving::OwnListener)
        {
            work();
        }
        Ok(additions)
    }
}
