//! PostgreSQL: a server that replicas on many machines can share.

mod address;
mod parameters;
mod syntax;
mod tls;

use std::error::Error as _;
use std::io;

use futures_util::future::try_join_all;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) use self::address::Address;
use super::DbError;
use super::db::{Connection, Row};
use super::queue::STATEMENT_TIME;

/// Settings are local to the transaction, which is all that a pooler such as PgBouncer keeps. The
/// timeout frees the lock of a replica that froze. The lock's number is "mcpgen" in ASCII.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; \
    SET LOCAL idle_in_transaction_session_timeout = '5s'; \
    SELECT pg_advisory_xact_lock(120273855014254)";
/// Compiling a search of the journal would take longer than running it. Before version 11
/// there is no such setting.
const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SELECT set_config('jit', 'off', true) WHERE current_setting('jit', true) IS NOT NULL";

/// Takes the first of the address's servers that lets it in.
pub(super) fn connect(address: &Address) -> Result<Box<dyn Connection>, DbError> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().map_err(DbError::new)?;
    let tls = address.uses_tls().then(|| tls::config(&address.parameters)).transpose();
    let tls = tls.map_err(|why| DbError::new(format!("its address {why}")))?;
    let tls = tls.map(MakeRustlsConnect::new);
    // A server may need no password, so a file that is of no use matters only if all else fails.
    let (passwords, mut causes) = (address.password_file(), Vec::new());
    for config in address.attempts(passwords.as_deref().unwrap_or_default()) {
        let opening = async {
            tokio::time::timeout(address.time_for_a_server(), open(&config, tls.clone())).await
        };
        causes.push(match runtime.block_on(opening) {
            Ok(Ok(client)) => {
                return Ok(Box::new(Postgres { client, runtime, queued: Vec::new() }));
            }
            Ok(Err(cause)) => explain(&cause),
            Err(_) => "it does not answer".into(),
        });
    }
    causes.dedup();
    causes.extend(passwords.err());
    Err(DbError::new(causes.join("; ")))
}

async fn open(
    config: &Config,
    tls: Option<MakeRustlsConnect>,
) -> Result<Client, tokio_postgres::Error> {
    if let Some(tls) = tls {
        let (client, connection) = config.connect(tls).await?;
        tokio::spawn(connection);
        return Ok(client);
    }
    let (client, connection) = config.connect(NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

struct Postgres {
    client: Client,
    /// The store's thread has no runtime, so each connection brings its own.
    runtime: Runtime,
    /// Sent together, so that a group of records costs one round trip.
    queued: Vec<(String, Vec<Value>)>,
}

impl Connection for Postgres {
    fn begin(&mut self, writes: bool) -> Result<(), DbError> {
        let sql = if writes { BEGIN_WRITING } else { BEGIN_READING };
        wait(&self.runtime, self.client.batch_execute(sql))
    }

    fn execute(&mut self, sql: &str, parameters: Vec<Value>) -> Result<(), DbError> {
        self.queued.push((sql.to_owned(), parameters));
        Ok(())
    }

    fn query(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>, DbError> {
        self.execute(sql, parameters)?;
        // The statements go out in the order of their first polls, which is that of the list.
        let sent =
            self.queued.drain(..).map(|(sql, parameters)| send(&self.client, sql, parameters));
        let mut results = wait(&self.runtime, try_join_all(sent))?;
        Ok(results.pop().unwrap_or_default().iter().map(row).collect())
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DbError> {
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
) -> Result<T, DbError> {
    let outcome = runtime.block_on(async { tokio::time::timeout(STATEMENT_TIME, step).await });
    let outcome = outcome.map_err(|_| DbError::new("it does not answer"))?;
    outcome.map_err(|cause| DbError::new(explain(&cause)))
}

/// The error's message, without the server's details, which may quote a row.
fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => {
            let of_tls =
                cause.downcast_ref::<io::Error>().and_then(|it| it.get_ref()?.downcast_ref());
            format!("{error}: {cause}{}", of_tls.map_or("", tls::advice))
        }
        (None, None) => error.to_string(),
    }
}
