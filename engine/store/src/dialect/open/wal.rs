//! Tying SQLite's write-ahead log to its database, which SQLite does not do: it replays whatever
//! WAL it finds onto whatever file it finds, such as a backup that was copied in after a crash.
//!
//! Each time the WAL starts over, its first transaction puts a random **stamp** in the database's
//! header, beside the stamp that it replaces. So the WAL names the very file that it continues, and
//! each stamp that a checkpoint can have given that file since.

use std::path::Path;

use atlas_model::timing::POLL;
use atlas_system::{
    blocking,
    data_folder::database_file::{Found, Header, inspect, wal_of},
};
use futures::future::join;
use sqlx::{AnyConnection, AssertSqlSafe, Connection as _};
use tokio::time::timeout;
use uuid::Uuid;

use crate::{OpenError, Result, Store, connection::Connection, dialect::health::is_corruption};

/// A checkpoint that waits for no other process, and so holds up no server.
const CHECKPOINT: &str = "PRAGMA wal_checkpoint(PASSIVE)";

/// Refuses a database beside which lies another one's WAL, and changes neither. Says whether this
/// process is the only one to open it. `url` is that of `database`, without a query.
pub async fn check(database: &Path, url: &str) -> Result<bool, OpenError> {
    let path = database.to_owned();
    let inspection = blocking::run(database, move || Ok((inspect(&path)?, wal_of(&path)))).await;
    let (found, wal) =
        inspection.unwrap_or_else(|error| Err(error.into())).map_err(|error: std::io::Error| {
            OpenError::Database { name: database.display().to_string(), cause: error.to_string() }
        })?;
    let belongs = match &found {
        Found::InUse => return Ok(false),
        Found::NothingToReplay => true,
        Found::Wal { file, logged } => match by_stamps(file, logged) {
            Some(belongs) => belongs,
            None => by_contents(url).await,
        },
    };
    if belongs { Ok(true) } else { Err(OpenError::ForeignWal { database: database.into(), wal }) }
}

/// Whether the WAL belongs to the file. That is unknown if 0.1.0 or another program wrote it.
fn by_stamps(file: &Header, logged: &[Header]) -> Option<bool> {
    if !file.is_in_wal_mode() {
        return Some(false);
    }
    let stamps = logged.iter().map(Header::stamp);
    if !stamps.chain([logged.first()?.previous_stamp()]).any(|stamp| stamp == file.stamp()) {
        return Some(false);
    }
    (file.stamp() != 0).then_some(true)
}

/// Whether a WAL without stamps belongs to the file. It does not if it would take a user or a host
/// from the file, since those are never deleted, or would damage a sound file. A crash during a
/// checkpoint can leave a file that is unreadable alone, so that is no evidence.
async fn by_contents(url: &str) -> bool {
    let (alone, replayed) = (format!("{url}?immutable=1"), format!("{url}?mode=ro"));
    let ids = "SELECT id FROM users UNION ALL SELECT id FROM hosts";
    let faults = "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
                  UNION ALL SELECT parent FROM pragma_foreign_key_check LIMIT 1";
    let Ok(before) = texts(&alone, ids).await else { return true };
    if texts(&replayed, ids).await.is_ok_and(|after| before.iter().any(|id| !after.contains(id))) {
        return false;
    }
    let is_damaged = match texts(&replayed, faults).await {
        Ok(faults) => !faults.is_empty(),
        Err(error) => is_corruption(&error),
    };
    !(is_damaged && texts(&alone, faults).await.is_ok_and(|faults| faults.is_empty()))
}

async fn texts(url: &str, sql: &'static str) -> sqlx::Result<Vec<String>> {
    let mut connection = AnyConnection::connect(url).await?;
    let texts = sqlx::query_scalar(sql).fetch_all(&mut connection).await;
    connection.close().await.and(texts)
}

impl Connection {
    /// Whether the WAL starts over with the next write, as it may once all of it is in the file.
    pub(crate) async fn wal_starts_over(&mut self) -> Result<bool> {
        let (_, logged, copied) =
            self.one::<(i64, i64, i64)>("PRAGMA wal_checkpoint(NOOP)", &[]).await?;
        Ok(logged == copied)
    }

    /// Stamps the database, inside a transaction.
    pub(crate) async fn stamp(&mut self) -> Result<()> {
        let previous: i64 = self.one("PRAGMA user_version", &[]).await?;
        let stamp = Uuid::new_v4().as_fields().0.max(1).cast_signed();
        let sql = format!("PRAGMA application_id = {previous}; PRAGMA user_version = {stamp}");
        self.run(AssertSqlSafe(sql), &[]).await.map(drop)
    }
}

impl Store {
    /// Stamps the file itself and then a new WAL, which so fits no copy from before this start.
    pub(super) async fn start_wal(&self) -> Result<()> {
        for _ in 0..2 {
            sqlx::query(CHECKPOINT).execute(&self.0.writers).await?;
            self.write().await?.commit().await?;
        }
        Ok(())
    }

    /// Ends this process's use of an SQLite database, and says whether all of it is now in its one
    /// file. If another process's read prevents that, that process does it when it closes.
    pub async fn close(&self) -> Result<bool> {
        if self.is_shared() {
            return Ok(true);
        }
        let (readers, writers) = (&self.0.readers, &self.0.writers);
        // Open throughout, so that it is the last to close: SQLite then removes the WAL.
        let url = writers.connect_options().database_url.clone();
        let mut last = AnyConnection::connect(url.as_str()).await?;
        sqlx::query("PRAGMA schema_version").execute(&mut last).await?;
        if timeout(POLL * 3, join(readers.close(), writers.close())).await.is_err() {
            tracing::debug!("the database is closed while a query is under way");
        }
        let (busy, logged, copied): (i64, i64, i64) =
            sqlx::query_as(CHECKPOINT).fetch_one(&mut last).await?;
        last.close().await?;
        Ok(busy == 0 && logged == copied)
    }
}
