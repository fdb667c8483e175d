//! The one interface to both databases.

use std::fmt;

use mcpgen_runtime::{Error, ErrorCode};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Columns by name: integers, text or null.
pub(super) type Row = Map<String, Value>;

/// What a database must do. Parameters are `$1`, `$2`, ...: integers, text, or null for text.
pub(super) trait Connection {
    /// Starts a transaction, which if it writes is the only such in any process.
    fn begin(&mut self, writes: bool) -> Result<(), DbError>;

    /// Runs a statement, no later than the next query or the commit.
    fn execute(&mut self, sql: &str, parameters: Vec<Value>) -> Result<(), DbError> {
        self.query(sql, parameters).map(drop)
    }

    fn query(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>, DbError>;

    /// Makes the transaction durable. To roll it back, drop the connection.
    fn commit(&mut self) -> Result<(), DbError> {
        self.query("COMMIT", Vec::new()).map(drop)
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DbError>;

    /// The type of a primary key that counts up and never gives a number twice.
    fn counter_type(&self) -> &'static str;
}

/// A transaction. Parameters are given as a JSON array.
pub struct Db<'a>(pub(super) &'a mut dyn Connection);

impl Db<'_> {
    pub(crate) fn execute(&mut self, sql: &str, parameters: Value) -> Result<(), DbError> {
        self.0.execute(sql, list(parameters))
    }

    /// Adds a row, given as an object whose keys are the columns.
    pub(crate) fn insert(&mut self, table: &str, row: Value) -> Result<(), DbError> {
        let row = if let Value::Object(row) = row { row } else { Row::new() };
        let (columns, values): (Vec<_>, Vec<_>) = row.into_iter().unzip();
        let places: Vec<_> = (1..=values.len()).map(|number| format!("${number}")).collect();
        let (columns, places) = (columns.join(", "), places.join(", "));
        self.execute(&format!("INSERT INTO {table} ({columns}) VALUES ({places})"), values.into())
    }

    /// The rows, each as a struct whose fields are named like the columns.
    pub(crate) fn rows<T: DeserializeOwned>(
        &mut self,
        sql: &str,
        parameters: Value,
    ) -> Result<Vec<T>, DbError> {
        let rows = self.0.query(sql, list(parameters))?;
        rows.into_iter().map(|row| Ok(serde_json::from_value(row.into())?)).collect()
    }

    /// The one integer that a query gives, or zero.
    pub(crate) fn number(&mut self, sql: &str, parameters: Value) -> Result<i64, DbError> {
        let rows = self.0.query(sql, list(parameters))?;
        Ok(rows.first().and_then(|row| row.values().next()?.as_i64()).unwrap_or_default())
    }
}

/// PostgreSQL refuses a NUL, and one caller's id must not fail the jobs that commit with it.
fn list(parameters: Value) -> Vec<Value> {
    let Value::Array(mut parameters) = parameters else { return vec![parameters] };
    for parameter in &mut parameters {
        if let Some(text) = parameter.as_str().filter(|text| text.contains('\0')) {
            *parameter = text.replace('\0', "\u{fffd}").into();
        }
    }
    parameters
}

/// Why the database could not do a job.
#[derive(Debug, Clone, PartialEq)]
pub struct DbError {
    cause: String,
    /// Which database it is. The operator is told, and a caller never is.
    database: Option<String>,
}

impl DbError {
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        Self { cause: cause.to_string(), database: None }
    }

    pub(super) fn at(self, database: impl fmt::Display) -> Self {
        Self { database: Some(database.to_string()), ..self }
    }
}

impl fmt::Display for DbError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let database = self.database.as_deref().unwrap_or("of this server");
        write!(f, "cannot use the database {database}: {}", self.cause)
    }
}

impl From<serde_json::Error> for DbError {
    fn from(cause: serde_json::Error) -> Self {
        Self::new(format!("a record is damaged ({cause})"))
    }
}

impl From<DbError> for Error {
    fn from(DbError { cause, .. }: DbError) -> Self {
        let message = format!(
            "The call was not run, because this server cannot use the database that keeps its \
             records: {cause}. Try again later, or tell its operator."
        );
        Self::new(ErrorCode::Unavailable, message)
    }
}
