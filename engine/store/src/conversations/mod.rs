//! A conversation's row: making, finding, locking, pinning and archiving it.

pub(crate) mod leftovers;
mod owners;

use atlas_model::{timing::now, workdir::Workdir};
use atlas_protocol::{ConversationId, Error, HostId, TurnId, UserId};
pub(super) use owners::{own_sessions, sessions_opened};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::{
    Result, Store, Topic,
    connection::{Connection, Parameters},
    field::{Columns, Row, fields},
};

/// The owner of a conversation while it is built or deleted in steps. Nobody can log in as this
/// user, so no query on a user's behalf finds it.
pub(super) const HIDDEN: UserId = UserId(Uuid::nil());

/// The pause after one step of a long write, in which another process can get SQLite's lock.
pub(super) async fn give_way(step_began: Instant) {
    sleep(step_began.elapsed() / 4).await;
}

/// Proof that the conversation exists, and whose it is.
#[derive(Clone, Copy, Debug)]
pub struct Conversation {
    pub id: ConversationId,
    pub user: UserId,
    pub host: HostId,
    pub has_run: bool,
}

/// The section of the list in which a conversation stands. It is stored in the column `shelf`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListSection {
    Archived = -1,
    Plain = 0,
    Pinned = 1,
}

fields! {
    ListSection as i64: |section| *section as i64, |column| {
        [Self::Archived, Self::Plain, Self::Pinned].into_iter().find(|it| *it as i64 == column)
    };
}

impl Row for Conversation {
    fn read(row: &mut Columns) -> Result<Self> {
        let (id, user, host, run) = row.read::<(_, _, _, Option<String>)>()?;
        Ok(Self { id, user, host, has_run: run.is_some() })
    }
}

impl Conversation {
    /// Locks the conversation's row. Every change to its turns begins so, and they never
    /// interleave. The user's id here is the authorisation: for anyone else there is no row.
    pub(super) async fn lock(
        db: &mut Connection,
        user: UserId,
        id: ConversationId,
    ) -> Result<Option<Self>> {
        let sql = "UPDATE conversations SET paused = paused WHERE id = $1 AND user_id = $2
                   RETURNING id, user_id, host_id, run_id";
        db.first(sql, &[&id, &user]).await
    }

    pub(super) async fn lock_as_host(db: &mut Connection, id: ConversationId) -> Result<Self> {
        let sql = "UPDATE conversations SET paused = paused WHERE id = $1 AND user_id <> $2
                   RETURNING id, user_id, host_id, run_id";
        db.one(sql, &[&id, &HIDDEN]).await
    }

    /// Has pages look again once the transaction commits.
    pub(super) fn wake_viewers(&self, db: &mut Connection) {
        db.wake(Topic::Status(self.id));
        db.wake(Topic::List(self.user));
    }

    /// Has pages and the host look again once the transaction commits.
    pub(super) fn changed(&self, db: &mut Connection) {
        self.wake_viewers(db);
        db.wake(Topic::PendingWork(self.host));
    }
}

pub(crate) async fn insert(
    db: &mut Connection,
    user: UserId,
    host: HostId,
    agent: String,
    Workdir { id, cwd, project, worktree }: &Workdir,
) -> Result<Conversation> {
    let (root, branch) = worktree.clone().map(|it| (it.root, it.branch)).unzip();
    let sql = "INSERT INTO conversations (id, user_id, host_id, agent, cwd, project, created_at, active_at,
                                          worktree, branch)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $7, $8, $9)";
    db.run(sql, &[id, &user, &host, &agent, cwd, project, &now(), &root, &branch]).await?;
    db.wake(Topic::List(user));
    Ok(Conversation { id: *id, user, host, has_run: false })
}

impl Store {
    /// Begins a transaction in which the user's conversation is locked.
    pub(super) async fn change(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<(Connection, Conversation), Error> {
        let mut db = self.write().await?;
        let conversation = Conversation::lock(&mut db, user, id).await?;
        Ok((db, conversation.ok_or_else(Error::no_conversation)?))
    }

    /// Keeps a conversation from being deleted during the transaction, and gives its user. None if
    /// it is deleted or hidden.
    pub(super) async fn lock_against_deletion(
        &self,
        db: &mut Connection,
        id: ConversationId,
    ) -> Result<Option<UserId>> {
        let user = db.first(self.0.dialect.keep_conversation(), &[&id]).await?;
        Ok(user.filter(|user| *user != HIDDEN))
    }

    pub async fn create_conversation(
        &self,
        user: UserId,
        host: HostId,
        agent: String,
        workdir: &Workdir,
    ) -> Result<()> {
        let mut db = self.write().await?;
        insert(&mut db, user, host, agent, workdir).await?;
        db.commit().await
    }

    pub async fn title(&self, user: UserId, id: ConversationId) -> Result<String, Error> {
        let sql = "SELECT title FROM conversations WHERE id = $1 AND user_id = $2";
        self.read().await?.first(sql, &[&id, &user]).await?.ok_or_else(Error::no_conversation)
    }

    pub async fn conversation(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<Option<Conversation>> {
        let sql =
            "SELECT id, user_id, host_id, run_id FROM conversations WHERE id = $1 AND user_id = $2";
        self.read().await?.first(sql, &[&id, &user]).await
    }

    /// The conversation, or an error unless it is the user's.
    pub async fn authorize(&self, user: UserId, id: ConversationId) -> Result<Conversation, Error> {
        self.conversation(user, id).await?.ok_or_else(Error::no_conversation)
    }

    pub async fn user_of(&self, id: ConversationId) -> Result<Option<UserId>> {
        let sql = "SELECT user_id FROM conversations WHERE id = $1 AND user_id <> $2";
        self.read().await?.first(sql, &[&id, &HIDDEN]).await
    }

    /// Whether the conversation has a row, as a hidden one does too.
    pub async fn has_conversation(&self, id: ConversationId) -> Result<bool> {
        self.read().await?.exists("SELECT id FROM conversations WHERE id = $1", &[&id]).await
    }

    pub async fn rename(
        &self,
        user: UserId,
        id: ConversationId,
        title: &str,
    ) -> Result<Conversation, Error> {
        let sql = "UPDATE conversations SET title = $2, renamed = 1 WHERE id = $1";
        self.amend(user, id, sql, &[&id, &title]).await
    }

    /// Puts a conversation in a section, or takes it out if it is in that one.
    pub async fn set_section(
        &self,
        user: UserId,
        id: ConversationId,
        section: ListSection,
        on: bool,
    ) -> Result<Conversation, Error> {
        let sql = match on {
            true => "UPDATE conversations SET shelf = $2 WHERE id = $1",
            false => "UPDATE conversations SET shelf = 0 WHERE id = $1 AND shelf = $2",
        };
        self.amend(user, id, sql, &[&id, &section]).await
    }

    pub async fn mark_read(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<(), Error> {
        let sql = "UPDATE conversations SET read_turn = $2
                   WHERE id = $1 AND latest_turn = $2 AND read_turn <> $2 AND NOT EXISTS
                     (SELECT 1 FROM turns WHERE conversation_id = $1 AND state = 'running')";
        self.amend(user, id, sql, &[&id, &turn]).await.map(drop)
    }

    async fn amend(
        &self,
        user: UserId,
        id: ConversationId,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Conversation, Error> {
        let (mut db, conversation) = self.change(user, id).await?;
        if db.run(sql, parameters).await? > 0 {
            conversation.wake_viewers(&mut db);
            db.commit().await?;
        }
        Ok(conversation)
    }
}
