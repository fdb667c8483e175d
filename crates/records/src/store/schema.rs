//! The tables, and how an older database gets them.

use serde_json::json;

use super::db::Connection;
use super::{Db, DbError};

/// A released migration never changes: add another. Times are milliseconds since 1970.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

/// Brings a database up to date in one transaction. A newer one is only read.
pub(super) fn migrate(connection: &mut dyn Connection, may_create: bool) -> Result<(), DbError> {
    connection.begin(false)?;
    let found = version(connection)?;
    connection.commit()?;
    if found == MIGRATIONS.len() {
        return Ok(());
    }
    if found == 0 && !may_create {
        return Err(DbError::new("its tables are gone; restore it, or restart to begin anew"));
    }

    connection.begin(true)?;
    // Another process may have got here first.
    let found = version(connection)?;
    let counter = connection.counter_type();
    let mut db = Db(connection);
    for statement in MIGRATIONS[found..].iter().flat_map(|script| script.split_terminator(";\n")) {
        db.execute(&statement.replace("COUNTER", counter), json!([]))?;
    }
    db.execute("UPDATE mcpgen_schema SET version = $1", json!([MIGRATIONS.len()]))?;
    connection.commit()
}

pub(super) fn version(connection: &mut dyn Connection) -> Result<usize, DbError> {
    if !connection.has_table("mcpgen_schema")? {
        return Ok(0);
    }
    let found = Db(connection).number("SELECT version FROM mcpgen_schema", json!([]))?;
    usize::try_from(found).ok().filter(|found| *found <= MIGRATIONS.len()).ok_or_else(|| {
        DbError::new(format!(
            "it was written by a newer mcpgen (format {found}, and this one knows {}); \
             upgrade, or name another with --state",
            MIGRATIONS.len()
        ))
    })
}
