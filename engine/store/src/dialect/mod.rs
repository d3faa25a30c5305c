//! All that differs between SQLite and Postgres.

mod erasure;
mod fulltext;
mod health;
mod listen;
mod open;
mod sqlite_file;
mod vfs;

use atlas_model::Timing;
pub use open::OpenError;
use sqlx::AssertSqlSafe;

use super::Store;

pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// The statement that begins a write. SQLite takes its one write lock at once, so that a
    /// transaction never fails halfway for it.
    pub fn begin(&self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN ISOLATION LEVEL READ COMMITTED",
        }
    }

    pub fn begin_snapshot(&self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN",
            Self::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        }
    }

    pub fn now(&self) -> &'static str {
        match self {
            Self::Sqlite => "SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER)",
            Self::Postgres => "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
        }
    }

    pub fn notify(&self) -> Option<&'static str> {
        matches!(self, Self::Postgres).then_some("SELECT pg_notify('atlas', $1)")
    }

    /// The statement that lets a transaction idle for `$1`. Postgres counts the time that a
    /// statement takes to arrive as idle.
    pub fn allow_idle(&self) -> Option<&'static str> {
        let sql = "SELECT set_config('idle_in_transaction_session_timeout', $1, true)";
        matches!(self, Self::Postgres).then_some(sql)
    }

    /// The query that locks a host's row if its epoch is `$2`. On SQLite the transaction holds the
    /// only lock.
    pub fn fence(&self) -> &'static str {
        match self {
            Self::Sqlite => "SELECT epoch FROM hosts WHERE id = $1 AND epoch = $2",
            Self::Postgres => {
                "SELECT epoch FROM hosts WHERE id = $1 AND epoch = $2 FOR NO KEY UPDATE"
            }
        }
    }

    /// The statement that deletes the rows of `table` that a query gives. `from` is that query from
    /// its `FROM` on.
    pub fn delete_rows(&self, table: &str, from: &str) -> AssertSqlSafe<String> {
        AssertSqlSafe(match self {
            Self::Sqlite => format!("DELETE FROM {table} WHERE rowid IN (SELECT rowid {from})"),
            Self::Postgres => {
                format!("DELETE FROM {table} WHERE ctid = ANY(ARRAY(SELECT ctid {from}))")
            }
        })
    }

    fn connection_setup(&self, timing: &Timing) -> String {
        match self {
            Self::Sqlite => format!(
                "PRAGMA busy_timeout = {}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216;
                 PRAGMA secure_delete = ON",
                timing.database_wait().as_millis()
            ),
            // Compiling a query takes longer than running any of these.
            Self::Postgres => format!(
                "SET jit = off; SET lock_timeout = {}; SET idle_in_transaction_session_timeout = {}",
                timing.lock_wait().as_millis(),
                timing.transaction_idle().as_millis()
            ),
        }
    }
}

impl Store {
    /// Whether other instances may use this database, so that wake-ups can be lost.
    pub fn is_shared(&self) -> bool {
        matches!(self.0.dialect, Dialect::Postgres)
    }
}
