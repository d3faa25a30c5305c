//! Copying rows from one database to another, at least one of which is SQLite.

mod groups;
mod tables;

use std::collections::HashMap;

use atlas_protocol::{ConversationId, Ending, HostId, HostInfo, Problem, TurnState, UserId};
use groups::Listed;
use sqlx::any::AnyRow;
use tables::{Column, OF_A_CONVERSATION, OF_AN_INSTALLATION, SESSION_OWNERS, Table, describe};
use uuid::Uuid;

use super::{
    Conversation, Result, Store, StoreError, Topic,
    connection::Connection,
    field::{Columns, Value},
    lease_expiry, permissions, queue, turns,
};

const BATCH_ROWS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;

/// A copy under way, which reads one database as it was at one moment, and writes to another.
pub struct Copier {
    source: Connection,
    target: Store,
    writing: Option<Connection>,
    tables: Vec<Table>,
    users: HashMap<UserId, UserId>,
    host: HostId,
}

/// How many conversations were in the source, by what became of them.
#[derive(Default)]
pub struct CopyStats {
    pub copied: Vec<ConversationId>,
    pub present: usize,
    /// The conversations that the target has already, but that go on further in the source.
    pub shorter: Vec<ConversationId>,
}

impl Copier {
    /// Matches users by name, adds those that the target lacks, and copies the sessions' owners.
    pub async fn begin(source: &Store, target: &Store, host: HostId, label: &str) -> Result<Self> {
        let tables = describe(if source.is_shared() { target } else { source }).await?;
        let mut source = source.read_consistently().await?;
        let mut db = target.write().await?;
        let mut users = HashMap::new();
        let sql = "SELECT id, name, created_at FROM users";
        for (id, name, created_at) in source.all::<(UserId, String, i64)>(sql, &[]).await? {
            let row: [&dyn Value; 3] = [&Uuid::new_v4(), &name, &created_at];
            db.insert_all("users (id, name, created_at)", &[row]).await?;
            users.insert(id, db.one("SELECT id FROM users WHERE name = $1", &[&name]).await?);
        }
        // A host that has never run counts as one whose lease has expired, until it registers.
        let info =
            HostInfo { host: label.into(), agents: vec![], projects: vec![], missing: vec![] };
        let sql = "INSERT INTO hosts (id, label, instance, epoch, responsive_until, lease_until, stop_wait, offer)
                   VALUES ($1, $1, $1, 0, 0, -1, 0, $2) ON CONFLICT DO NOTHING";
        db.run(sql, &[&host, &info]).await?;
        db.commit().await?;
        let mut copier =
            Self { source, target: target.clone(), writing: None, tables, users, host };
        let mut db = copier.transaction().await?;
        copier.rows(&mut db, SESSION_OWNERS, None).await?;
        db.commit().await.map(|()| copier)
    }

    /// The conversations, in the groups that are copied together.
    pub async fn groups(&mut self) -> Result<Vec<Vec<Listed>>> {
        groups::read(&mut self.source).await
    }

    /// Copies the group's conversations that the target lacks.
    pub async fn conversations(&mut self, group: &[Listed], stats: &mut CopyStats) -> Result<()> {
        let mut db = self.transaction().await?;
        let present = groups::present(&mut db, group).await?;
        let new: Vec<_> = group.iter().filter(|it| !present.contains_key(&it.id)).collect();
        let ids: Vec<_> = new.iter().map(|it| it.id).collect();
        for table in OF_A_CONVERSATION.iter().filter(|_| !ids.is_empty()) {
            self.rows(&mut db, table, Some(&ids)).await?;
        }
        for open in new.iter().filter(|it| !it.at_rest) {
            let is_asking = !permissions::open(&mut self.source, open.id).await?.is_empty();
            end_turns(&mut db, open.id, is_asking).await?;
        }
        let is_shorter = |it: &&Listed| present.get(&it.id).is_some_and(|end| *end < it.end);
        stats.shorter.extend(group.iter().filter(is_shorter).map(|it| it.id));
        stats.present += present.len();
        stats.copied.extend(ids);
        self.writing = Some(db);
        Ok(())
    }

    pub async fn logins(&mut self) -> Result<()> {
        let mut db = self.transaction().await?;
        for table in OF_AN_INSTALLATION {
            self.rows(&mut db, table, None).await?;
        }
        self.writing = Some(db);
        Ok(())
    }

    pub async fn commit(&mut self) -> Result<()> {
        let Some(mut db) = self.writing.take() else { return Ok(()) };
        db.wake(Topic::PendingWork(self.host));
        self.users.values().for_each(|user| db.wake(Topic::List(*user)));
        db.commit().await
    }

    async fn transaction(&mut self) -> Result<Connection> {
        if let Some(db) = self.writing.take() {
            return Ok(db);
        }
        let mut db = self.target.write().await?;
        db.expect_bulk().await.map(|()| db)
    }

    async fn rows(
        &mut self,
        db: &mut Connection,
        name: &str,
        of: Option<&[ConversationId]>,
    ) -> Result<()> {
        let Self { source, tables, users, host, .. } = self;
        let table = tables.iter().find(|table| table.name == name);
        let Table { names, columns, .. } = table.ok_or(StoreError::Damaged("a table"))?;
        let key = if name == "conversations" { "id" } else { "conversation_id" };
        let (filter, parameters) = of.map(|ids| groups::filter(key, ids)).unwrap_or_default();
        let (into, width) = (format!("{name} ({names})"), columns.len());
        let mut batch = Batch::default();
        let take = async |row: AnyRow| {
            let mut row = Columns::of(&row);
            for column in columns {
                batch.push(&mut row, *column, users, *host)?;
            }
            if batch.bytes > BATCH_BYTES || batch.values.len() >= BATCH_ROWS * width {
                std::mem::take(&mut batch).insert(db, &into, width).await?;
            }
            Ok(())
        };
        source.each(format!("SELECT {names} FROM {name} {filter}"), &parameters, take).await?;
        batch.insert(db, &into, width).await
    }
}

#[derive(Default)]
struct Batch {
    values: Vec<Box<dyn Value>>,
    bytes: usize,
}

impl Batch {
    fn push(
        &mut self,
        row: &mut Columns,
        column: Column,
        users: &HashMap<UserId, UserId>,
        host: HostId,
    ) -> Result<()> {
        self.values.push(match column {
            Column::Integer => Box::new(row.read::<Option<i64>>()?),
            Column::Text => Box::new(row.read::<Option<String>>()?),
            Column::Bytes => {
                let bytes = row.read::<Option<Vec<u8>>>()?;
                self.bytes += bytes.as_ref().map_or(0, Vec::len);
                Box::new(bytes)
            }
            Column::Frames => {
                let bytes = row.read::<Vec<u8>>()?;
                self.bytes += bytes.len();
                Box::new(crate::packed::format::redacted(&bytes).unwrap_or(bytes))
            }
            Column::User => {
                let user: UserId = row.read()?;
                Box::new(*users.get(&user).ok_or(StoreError::Damaged("a user"))?)
            }
            // Whichever host it had, it gets the target's.
            Column::Host => Box::new(row.read::<Option<String>>().map(|_| host)?),
        });
        Ok(())
    }

    async fn insert(self, db: &mut Connection, into: &str, width: usize) -> Result<()> {
        let values: Vec<_> = self.values.iter().map(Box::as_ref).collect();
        db.insert_rows(into, width, &values).await
    }
}

/// Ends a copied conversation's turns, so that none can run in both places. `is_asking` says
/// whether its agent waited for an answer.
async fn end_turns(db: &mut Connection, id: ConversationId, is_asking: bool) -> Result<()> {
    let problem = Problem::new("This turn was running when the conversation was copied.");
    let conversation = Conversation::lock_as_host(db, id).await?;
    queue::withdraw(db, id, None, i64::MAX).await?;
    // An idle run ends without a note, so that the log of a finished conversation stays the same.
    if is_asking || turns::running(db, id).await?.is_some() {
        lease_expiry::note_run_ended(db, &conversation).await?;
    }
    let ending = Ending::new(TurnState::Interrupted, Some(problem));
    lease_expiry::close(db, &conversation, &ending).await.map(drop)
}

impl Store {
    /// Ends the turns in a copy of the database's file, as a [`Copier`] does for its rows.
    pub async fn end_copied_turns(&self) -> Result<()> {
        let mut db = self.write().await?;
        db.expect_bulk().await?;
        for open in groups::read(&mut db).await?.iter().flatten().filter(|it| !it.at_rest) {
            let is_asking = !permissions::open(&mut db, open.id).await?.is_empty();
            end_turns(&mut db, open.id, is_asking).await?;
        }
        db.commit().await
    }

    /// Whether an SQLite database lacks no row that another refers to, and has been in use.
    pub async fn is_whole(&self) -> Result<bool> {
        let mut db = self.read().await?;
        db.expect_bulk().await?;
        let sql = "SELECT COUNT(*) FROM users
             WHERE NOT EXISTS (SELECT 1 FROM pragma_foreign_key_check) AND name <> ''";
        db.one(sql, &[]).await
    }
}
