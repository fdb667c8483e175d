//! SQLite: a file that several processes on one machine can share.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::types::{Value as Cell, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, params_from_iter};
use serde_json::Value;

use super::db::{Connection, Row};
use super::queue::STATEMENT_TIME;
use super::{DbError, schema};

const GONE: &str = "its file is gone; restore it, or restart to begin anew";

struct Sqlite {
    connection: rusqlite::Connection,
    path: PathBuf,
    identity: Option<u64>,
}

pub(super) fn connect(path: &Path, may_create: bool) -> Result<Box<dyn Connection>, DbError> {
    // Closing any descriptor of a file drops all of a process's locks on it, so our other
    // connection must not open the file while `create` has it open.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();

    match (path.exists(), may_create) {
        (true, _) => {}
        (false, true) => create(path).map_err(DbError::new)?,
        (false, false) => return Err(DbError::new(GONE)),
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = rusqlite::Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(STATEMENT_TIME)?;
    let mut sqlite = Sqlite { connection, path: path.to_owned(), identity: identity(path) };
    // Before any setting, since those are written to the file.
    schema::version(&mut sqlite)?;
    sqlite.configure()?;
    Ok(Box::new(sqlite))
}

/// An empty file that only this user can read, whose mode SQLite gives to its own files too.
fn create(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(cause),
        _ => Ok(()),
    }
}

fn identity(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return fs::metadata(path).ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file));
    #[cfg(not(unix))]
    path.exists().then_some(0)
}

impl Sqlite {
    /// SQLite does not wait for other processes when it changes to a write-ahead log.
    fn configure(&self) -> rusqlite::Result<()> {
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; \
                        PRAGMA fullfsync = ON; PRAGMA secure_delete = ON";
        let started = Instant::now();
        loop {
            let outcome = self.connection.execute_batch(settings);
            let code = outcome.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
            if code != Some(ErrorCode::DatabaseBusy) || started.elapsed() > STATEMENT_TIME {
                return outcome;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Connection for Sqlite {
    fn begin(&mut self, writes: bool) -> Result<(), DbError> {
        // A deleted file takes writes as before, and loses them all.
        if identity(&self.path) != self.identity {
            return Err(DbError::new(GONE));
        }
        Ok(self.connection.execute_batch(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" })?)
    }

    fn query(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>, DbError> {
        let mut statement = self.connection.prepare(&sql.replace('$', "?"))?;
        let names: Vec<_> = statement.column_names().map(str::to_owned).collect();
        let read = |row: &rusqlite::Row<'_>| {
            let column = |(at, name): (usize, &String)| Ok((name.clone(), value(row.get_ref(at)?)));
            names.iter().enumerate().map(column).collect::<rusqlite::Result<Row>>()
        };
        let rows = statement.query_map(params_from_iter(parameters.into_iter().map(cell)), read)?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DbError> {
        // `table_exists` answers from the schema as it was last read, before another process's turn.
        let sql = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = $1";
        Ok(!self.query(sql, vec![name.into()])?.is_empty())
    }

    fn counter_type(&self) -> &'static str {
        "INTEGER PRIMARY KEY AUTOINCREMENT"
    }
}

fn cell(parameter: Value) -> Cell {
    match parameter {
        Value::String(text) => Cell::Text(text),
        other => other.as_i64().map_or(Cell::Null, Cell::Integer),
    }
}

fn value(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Integer(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        _ => Value::Null,
    }
}

impl From<rusqlite::Error> for DbError {
    fn from(cause: rusqlite::Error) -> Self {
        Self::new(cause)
    }
}
