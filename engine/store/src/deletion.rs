//! Deleting a conversation. One transaction hides it, and its rows then go in steps, so that no
//! other write waits long and a crash shows no half of it.

use atlas_model::workdir::Leftovers;
use atlas_protocol::{ConversationId, Error, UserId};
use sqlx::AssertSqlSafe;
use tokio::time::Instant;

use crate::{
    Result, Store,
    connection::Connection,
    conversations::{HIDDEN, give_way, leftovers},
    turns,
};

/// What one transaction deletes, unless a single row is larger.
const STEP_BYTES: u64 = 2 << 20;
/// The bytes that each row counts for beyond its size, which bounds their number.
const ROW_BYTES: u64 = 4 << 10;

/// The tables that are emptied in steps, each with the order of its rows and a row's size. The rows
/// of all others go with the conversation's own.
const LARGE: [(&str, &str, &str); 6] = [
    ("passages", "seq, part", "length(words)"),
    ("entries", "renderer, id", "length(html)"),
    ("frames", "last_seq", "length(packed)"),
    ("attachment_bytes", "id", "length(bytes)"),
    ("turns", "number", "COALESCE(length(prompt), 0)"),
    ("snapshots", "number", "0"),
];

impl Store {
    /// Hides a conversation for good, unless its agent may be alive. Says whether it did.
    pub async fn delete(&self, user: UserId, leftovers: Leftovers) -> Result<bool, Error> {
        let id = leftovers.workdir.id;
        let (mut db, conversation) = self.change(user, id).await?;
        if conversation.has_run || turns::running(&mut db, id).await?.is_some() {
            return Ok(false);
        }
        // Its queue must not run, and its folder must not keep a worktree in use.
        let sql = "UPDATE conversations
                   SET user_id = $2, paused = 1, cwd = '', acp_session_id = NULL WHERE id = $1";
        db.run(sql, &[&id, &HIDDEN]).await?;
        db.run("DELETE FROM notifications WHERE conversation_id = $1", &[&id]).await?;
        leftovers::insert(&mut db, conversation.host, leftovers).await?;
        conversation.changed(&mut db);
        db.commit().await?;
        Ok(true)
    }

    /// Removes every row of a hidden conversation. Any number of instances may do so at once.
    pub async fn purge(&self, id: ConversationId) -> Result<()> {
        loop {
            let mut db = self.write().await?;
            let began = Instant::now();
            let sql =
                "UPDATE conversations SET building_epoch = NULL WHERE id = $1 AND user_id = $2";
            if db.run(sql, &[&id, &HIDDEN]).await? == 0 {
                return Ok(());
            }
            db.expect_bulk().await?;
            if !self.delete_some(&mut db, id).await? {
                db.run("DELETE FROM conversations WHERE id = $1", &[&id]).await?;
                db.erase_soon().await?;
                return db.commit().await;
            }
            db.commit().await?;
            give_way(began).await;
        }
    }

    /// Purges the hidden conversations that no host is still building.
    pub(crate) async fn purge_abandoned(&self) -> Result<()> {
        let sql = "SELECT id FROM conversations c WHERE user_id = $1
                   AND COALESCE(building_epoch, -1) <> (SELECT epoch FROM hosts WHERE id = c.host_id)";
        let abandoned = self.read().await?.all(sql, &[&HIDDEN]).await?;
        let mut outcome = Ok(());
        for id in abandoned {
            outcome = outcome.and(self.purge(id).await);
        }
        outcome
    }

    /// Deletes one step's rows, and says whether there may be more.
    async fn delete_some(&self, db: &mut Connection, id: ConversationId) -> Result<bool> {
        let mut bytes = 0;
        for (table, order, size) in LARGE {
            let first_rows =
                format!("FROM {table} WHERE conversation_id = $1 ORDER BY {order} LIMIT $2");
            let sizes = AssertSqlSafe(format!("SELECT CAST({size} AS BIGINT) {first_rows}"));
            let mut rows = 0_u64;
            for size in db.all::<u64>(sizes, &[&id, &(STEP_BYTES / ROW_BYTES)]).await? {
                if bytes < STEP_BYTES {
                    (bytes, rows) = (bytes + ROW_BYTES + size, rows + 1);
                }
            }
            if rows > 0 {
                db.run(self.0.dialect.delete_rows(table, &first_rows), &[&id, &rows]).await?;
            }
            if bytes >= STEP_BYTES {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
