//! SQLite's file: giving back its free pages, and emptying its write-ahead log.

use std::path::Path;

use atlas_system::blocking;
use sqlx::{AssertSqlSafe, Executor};
use tokio::time::Instant;

use crate::{Result, Store, conversations::give_way, field::struct_row};

/// The pages that one transaction gives back.
const SHRINK_STEP: &str = "PRAGMA incremental_vacuum(512)";
/// The free space that is kept, as it will soon be used again: in bytes, and as a part of the file.
const SPARE: (u64, u64) = (1 << 20, 16);
/// How long emptying the log waits for readers, in milliseconds. Writers wait meanwhile.
const READERS_WAIT: u32 = 100;
const NOT_REWRITTEN: &str =
    "the database cannot shrink, and keeps traces of what is deleted, until Atlas";

struct Size {
    total: u64,
    free: u64,
    can_shrink: bool,
}

struct_row!(Size { total, free, can_shrink });

impl Store {
    async fn file_size(&self) -> Result<Size> {
        let sql = "SELECT page_count * page_size, freelist_count * page_size, auto_vacuum = 2
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size, pragma_auto_vacuum";
        self.read().await?.one(sql, &[]).await
    }

    /// Rewrites a file that cannot shrink, which also drops all that was ever deleted from it. It
    /// holds the write lock throughout, so it is for a server that is starting.
    pub async fn make_shrinkable(&self, data_dir: &Path) {
        if !self.is_shared()
            && let Err(error) = self.rewrite(data_dir).await
        {
            tracing::warn!(%error, "{NOT_REWRITTEN} has rewritten it at a later start");
        }
    }

    async fn rewrite(&self, data_dir: &Path) -> Result<()> {
        let Size { total, free, can_shrink: false } = self.file_size().await? else {
            return Ok(());
        };
        let (needed, folder) = (2 * (total - free), data_dir.to_owned());
        if let Ok(Ok(disk)) = blocking::run(data_dir, || rustix::fs::statvfs(folder)).await
            && disk.f_blocks > 0
            && disk.f_bavail.saturating_mul(disk.f_frsize) < needed
        {
            tracing::warn!(
                "{NOT_REWRITTEN} starts with {} MB free on its disk",
                needed.div_ceil(1_000_000)
            );
            return Ok(());
        }
        if total > SPARE.0 {
            tracing::info!("rewriting the database once, so that it can shrink");
        }
        let mut db = self.write().await?;
        db.erase_soon().await?;
        db.commit().await?;
        let mut db = self.0.writers.acquire().await?;
        db.execute("PRAGMA auto_vacuum = INCREMENTAL; VACUUM").await?;
        Ok(())
    }

    pub(super) async fn has_room_to_return(&self) -> Result<bool> {
        let Size { total, free, can_shrink } = self.file_size().await?;
        Ok(can_shrink && free > SPARE.0.max(total / SPARE.1))
    }

    /// Moves the last pages into the free ones. The file is cut when the log is next emptied.
    pub(super) async fn shrink(&self) -> Result<()> {
        while let Size { free: 1.., can_shrink: true, .. } = self.file_size().await? {
            let mut db = self.write().await?;
            let began = Instant::now();
            db.run(SHRINK_STEP, &[]).await?;
            db.commit().await?;
            give_way(began).await;
        }
        Ok(())
    }

    /// Moves the log into the file and cuts it to nothing. False if a reader still needs it.
    pub(super) async fn empty_log(&self) -> Result<bool> {
        let wait = |millis: u128| AssertSqlSafe(format!("PRAGMA busy_timeout = {millis}"));
        let mut db = self.0.writers.acquire().await?;
        db.execute(wait(READERS_WAIT.into())).await?;
        let checkpoint = sqlx::query_as("PRAGMA wal_checkpoint(TRUNCATE)");
        let outcome: sqlx::Result<(i64,)> = checkpoint.fetch_one(&mut *db).await;
        db.execute(wait(self.0.wait.as_millis())).await?;
        // Only the file's pages are cleaned, and a cached one would be logged again as it was.
        db.execute("PRAGMA shrink_memory").await?;
        Ok(outcome? == (0,))
    }
}
