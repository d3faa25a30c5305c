//! The store's errors, and which of them another try may cure.

use std::sync::Arc;

use atlas_model::timing::RETRY;
use atlas_protocol::Error;
use sqlx::{error::DatabaseError, postgres::PgDatabaseError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The database is out of reach, busy or out of space, whatever was asked of it.
    #[error("{0}")]
    Database(Arc<sqlx::Error>),
    /// The database objects to this statement or its data, and would do so again.
    #[error("{0}")]
    Refused(Arc<sqlx::Error>),
    #[error("it did not answer in time")]
    Timeout,
    #[error("it holds {0} that cannot be read")]
    Damaged(&'static str),
    #[error("this host has lost its lease")]
    Fenced,
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

impl StoreError {
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Database(_) | Self::Timeout)
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error as Sql;
        let is_transient = match &error {
            Sql::Database(error) => is_transient(&**error),
            Sql::Encode(_)
            | Sql::Decode(_)
            | Sql::ColumnDecode { .. }
            | Sql::ColumnNotFound(_)
            | Sql::ColumnIndexOutOfBounds { .. }
            | Sql::TypeNotFound { .. }
            | Sql::InvalidArgument(_)
            | Sql::AnyDriverError(_) => false,
            _ => true,
        };
        if is_transient { Self::Database(Arc::new(error)) } else { Self::Refused(Arc::new(error)) }
    }
}

fn is_transient(error: &dyn DatabaseError) -> bool {
    match error.try_downcast_ref::<PgDatabaseError>() {
        Some(error) => is_transient_in_postgres(error.code()),
        None => error.code().and_then(|code| code.parse().ok()).is_none_or(is_transient_in_sqlite),
    }
}

fn is_transient_in_postgres(sqlstate: &str) -> bool {
    const TRANSIENT: [&str; 13] = [
        "08",    // the connection, and whatever a pooler reports
        "25",    // a read-only standby, or a transaction that idled
        "26",    // a prepared statement that a pooler has lost
        "28",    // the login
        "3D",    // no such database, as during a restore
        "40",    // a deadlock, or a conflict with recovery
        "42P05", // a prepared statement of a pooler's other client
        "53",    // a full disk, or no memory or connection left
        "55",    // a lock's time-out, or an object in use
        "57",    // a shutdown, a start, or a cancelled statement
        "58",    // input and output
        "72",    // a snapshot that is too old
        "F0",    // the server's configuration
    ];
    TRANSIENT.iter().any(|class| sqlstate.starts_with(class))
}

fn is_transient_in_sqlite(extended_code: i32) -> bool {
    // PERM, ABORT, BUSY, LOCKED, NOMEM, READONLY, INTERRUPT, IOERR; FULL, CANTOPEN, PROTOCOL;
    // SCHEMA.
    matches!(extended_code & 0xff, 3..=10 | 13..=15 | 17)
}

impl From<StoreError> for Error {
    /// Never makes `Unavailable` of a refusal, since pages and commands try again after that.
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Refused(cause) => {
                let cause =
                    cause.as_database_error().map_or(cause.to_string(), |it| it.message().into());
                Self::conflict(format!("The database refused a statement: {cause}."))
            }
            _ => Self::unavailable(format!("The database is not available: {error}.")),
        }
    }
}

/// Tries until it succeeds or fails for good. What it tries must be safe to do twice, because a
/// commit whose reply was lost looks like one that failed.
pub async fn retry<T, F: Future<Output = Result<T>>>(mut attempt: impl FnMut() -> F) -> Result<T> {
    let mut pause = RETRY.0;
    loop {
        match attempt().await {
            Err(error) if error.is_transient() => {
                if pause == RETRY.0 {
                    tracing::warn!(%error, "the database is not available; trying again");
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(RETRY.1);
            }
            settled => return settled,
        }
    }
}

#[test]
fn the_state_of_the_database_is_transient_and_a_flaw_in_a_statement_is_not() {
    // A full disk, a standby, a lock's time-out, a shutdown, a deadlock and a pooler.
    let transient = ["53100", "25006", "55P03", "57P01", "40P01", "08P01"];
    assert!(transient.into_iter().all(is_transient_in_postgres));
    // A long index key, NUL in text, a foreign key, a trigger, a privilege and corruption.
    let permanent = ["54000", "22021", "23503", "P0001", "42501", "XX001"];
    assert!(!permanent.into_iter().any(is_transient_in_postgres));
    // BUSY_SNAPSHOT, FULL and IOERR_WRITE; then CORRUPT, TOOBIG and CONSTRAINT_TRIGGER.
    assert!([517, 13, 778].into_iter().all(is_transient_in_sqlite));
    assert!(![11, 18, 1811].into_iter().any(is_transient_in_sqlite));
}
