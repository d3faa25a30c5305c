//! Erasing what a database keeps of deleted rows, and returning their space, in the background.

use atlas_model::timing::{IDLE_POLL, POLL};
use sqlx::{Connection as _, Executor};
use tokio::time::{sleep, timeout};

use super::Dialect;
use crate::{Result, Store, StoreError, Topic, connection::Connection};

/// The statement that vacuums the tables of what was said. It skips one being vacuumed already.
const VACUUM: &str = "VACUUM (ANALYZE, SKIP_LOCKED) conversations, turns, frames, entries,
    checkpoints, permissions, controls, last_words, attachments, attachment_bytes, handovers,
    snapshots, search_progress, passages, requests";
/// The bound on a vacuum. That blocks nobody, so this only ends a wait on a cut connection.
const VACUUM_WAIT: std::time::Duration = std::time::Duration::from_secs(3600);

impl Connection {
    /// Has all traces of what this transaction deletes or replaces erased, after a crash too.
    pub async fn erase_soon(&mut self) -> Result<()> {
        self.wake(Topic::Erasure);
        self.run("UPDATE erasures SET requested = requested + 1", &[]).await.map(drop)
    }
}

impl Store {
    /// Finishes the deletions that were cut short, erases on request, and returns free space.
    pub async fn keep_erasing(self) {
        let (mut woken, mut failing) = (self.subscribe(Topic::Erasure), false);
        loop {
            let purged = self.purge_abandoned().await;
            let outcome = self.erase().await.and(purged);
            if let Err(error) = &outcome
                && !failing
            {
                tracing::warn!(%error, "deleted data could not be erased yet");
            }
            failing = outcome.is_err();
            woken.wait_up_to(IDLE_POLL * 3).await;
            // Deletions come in bursts, and one erasure serves them all.
            sleep(POLL).await;
        }
    }

    async fn erase(&self) -> Result<()> {
        let sql = "SELECT requested FROM erasures WHERE requested > done";
        let requested = self.read().await?.first::<i64>(sql, &[]).await?;
        let Some(requested) = requested else {
            if !self.is_shared() && self.has_room_to_return().await? {
                self.shrink().await?;
                self.empty_log().await?;
            }
            return Ok(());
        };
        match self.0.dialect {
            Dialect::Sqlite => {
                // The rows' bytes do not wait for the index, whose merge may be long or fail.
                self.empty_log().await?;
                let merged = self.drop_deleted_terms().await;
                let shrunk = self.shrink().await;
                // A backup reads the database as it was, for as long as it runs.
                while !self.empty_log().await? {
                    sleep(POLL).await;
                }
                merged.and(shrunk)?;
            }
            Dialect::Postgres => {
                let mut db = self.0.readers.acquire().await?.detach();
                timeout(VACUUM_WAIT, async {
                    db.execute(VACUUM).await?;
                    db.close().await
                })
                .await
                .map_err(|_| StoreError::Timeout)??;
            }
        }
        self.run("UPDATE erasures SET done = $1 WHERE done < $1", &[&requested]).await.map(drop)
    }
}
