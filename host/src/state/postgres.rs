//! PostgreSQL: a server that replicas on many machines can share.

use std::error::Error as _;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Fault;
use super::db::{Connection, Row};
use super::store::STATEMENT_TIME;

/// Settings are local to the transaction, which is all that a pooler such as PgBouncer keeps. The
/// timeout frees the lock of a replica that froze. The lock's number is "mcpgen" in ASCII.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; \
    SET LOCAL idle_in_transaction_session_timeout = '5s'; \
    SELECT pg_advisory_xact_lock(120273855014254)";
const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

const CONNECT_TIME: Duration = Duration::from_secs(5);

pub(super) struct Address {
    config: tokio_postgres::Config,
    /// The authorities to trust in place of the system's.
    authorities: Option<RootCertStore>,
}

impl Address {
    /// TLS is always verified, and is used unless `sslmode` is `disable` or the host is this one.
    pub(super) fn parse(url: &str) -> Result<Self, String> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let is_ours =
            |pair: &&str| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert=");
        let others: Vec<_> = query.split('&').filter(|pair| !is_ours(pair)).collect();
        let mut config: tokio_postgres::Config =
            (format!("{base}?{}", others.join("&")).parse())
                .map_err(|cause| format!("is not a PostgreSQL address: {}", explain(&cause)))?;
        let option = |name: &str| {
            let mut pairs = url::form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
        };
        let is_plain = match option("sslmode").as_deref() {
            None | Some("allow" | "prefer") => config.get_hosts().iter().all(is_local),
            Some("disable") => true,
            Some("require" | "verify-ca" | "verify-full") => false,
            Some(_) => return Err("has an unknown sslmode; use disable or verify-full".into()),
        };
        config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIME);
        }
        let file = option("sslrootcert").filter(|file| file != "system");
        Ok(Self { config, authorities: file.as_deref().map(authorities).transpose()? })
    }

    pub(super) fn name(&self) -> String {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name,
            _ => "localhost",
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        format!("postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }

    pub(super) fn connect(&self) -> Result<Box<dyn Connection>, Fault> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().build().map_err(Fault::new)?;
        let client = if self.config.get_ssl_mode() == SslMode::Disable {
            let (client, connection) = wait(&runtime, self.config.connect(NoTls))?;
            runtime.spawn(connection);
            client
        } else {
            let tls = MakeRustlsConnect::new(self.tls().map_err(Fault::new)?);
            let (client, connection) = wait(&runtime, self.config.connect(tls))?;
            runtime.spawn(connection);
            client
        };
        Ok(Box::new(Postgres { client, runtime, queued: Vec::new() }))
    }

    fn tls(&self) -> Result<ClientConfig, rustls::Error> {
        let provider = Arc::new(mcpgen_runtime::internal::crypto());
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = match &self.authorities {
            Some(authorities) => builder.with_root_certificates(authorities.clone()),
            None => builder.with_platform_verifier()?,
        };
        Ok(builder.with_no_client_auth())
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn authorities(file: &str) -> Result<RootCertStore, String> {
    let mut store = RootCertStore::empty();
    let found = CertificateDer::pem_file_iter(file).into_iter().flatten().map_while(Result::ok);
    match store.add_parsable_certificates(found) {
        (0, _) => Err(format!("names the sslrootcert {file}, which is not a readable PEM file")),
        _ => Ok(store),
    }
}

struct Postgres {
    client: Client,
    /// The store's thread has none, and this one drives only this connection.
    runtime: Runtime,
    /// Sent together, so that a group of records costs one round trip.
    queued: Vec<(String, Vec<Value>)>,
}

impl Connection for Postgres {
    fn begin(&mut self, writes: bool) -> Result<(), Fault> {
        let sql = if writes { BEGIN_WRITING } else { BEGIN_READING };
        wait(&self.runtime, self.client.batch_execute(sql))
    }

    fn execute(&mut self, sql: &str, parameters: Vec<Value>) -> Result<(), Fault> {
        self.queued.push((sql.to_owned(), parameters));
        Ok(())
    }

    fn query(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>, Fault> {
        self.execute(sql, parameters)?;
        // The statements go out in the order of their first polls, which is that of the list.
        let sent =
            self.queued.drain(..).map(|(sql, parameters)| send(&self.client, sql, parameters));
        let mut results = wait(&self.runtime, try_join_all(sent))?;
        Ok(results.pop().unwrap_or_default().iter().map(row).collect())
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.query("COMMIT", Vec::new()).map(drop)
    }

    fn has_table(&mut self, name: &str) -> Result<bool, Fault> {
        let sql = "SELECT 1 FROM pg_tables \
                   WHERE tablename = $1 AND schemaname = ANY (current_schemas(false))";
        Ok(!self.query(sql, vec![name.into()])?.is_empty())
    }

    fn counter_type(&self) -> &'static str {
        "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    }
}

async fn send(
    client: &Client,
    sql: String,
    parameters: Vec<Value>,
) -> Result<Vec<tokio_postgres::Row>, tokio_postgres::Error> {
    let typed = |parameter| -> (Box<dyn ToSql + Sync>, Type) {
        match parameter {
            Value::Number(number) => (Box::new(number.as_i64()), Type::INT8),
            Value::String(text) => (Box::new(text), Type::TEXT),
            _ => (Box::new(None::<String>), Type::TEXT),
        }
    };
    let owned: Vec<_> = parameters.into_iter().map(typed).collect();
    let borrowed: Vec<_> = owned.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
    client.query_typed(&sql, &borrowed).await
}

fn row(row: &tokio_postgres::Row) -> Row {
    let value = |at: usize| {
        (row.try_get::<_, String>(at).map(Value::from))
            .or_else(|_| row.try_get::<_, i64>(at).map(Value::from))
            .or_else(|_| row.try_get::<_, i32>(at).map(Value::from))
            .unwrap_or_default()
    };
    let columns = row.columns().iter().enumerate();
    columns.map(|(at, column)| (column.name().to_owned(), value(at))).collect()
}

fn wait<T>(
    runtime: &Runtime,
    step: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Fault> {
    let outcome = runtime.block_on(async { tokio::time::timeout(STATEMENT_TIME, step).await });
    let outcome = outcome.map_err(|_| Fault::new("it does not answer"))?;
    outcome.map_err(|cause| Fault::new(explain(&cause)))
}

/// Without the server's details, which may quote a row.
fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
