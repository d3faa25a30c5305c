//! A turn's row, and how its host starts and ends it.

use atlas_model::{commit::Claimed, prompt::Prompt, stop::TurnRow, timing::now};
use atlas_protocol::{Attachment, ConversationId, Ending, Note, Seq, TurnId, TurnState};

use super::{
    Fence, Result, Store,
    connection::{Connection, Parameters},
    conversations::Conversation,
    field::{Columns, Row, Text},
    frames, notifications, steering,
};

impl Row for TurnRow {
    fn read(row: &mut Columns) -> Result<Self> {
        let (id, state, marked_at, survived) = row.read::<(_, _, Option<i64>, _)>()?;
        Ok(Self { id, state, marked: marked_at.is_some(), survived })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ended {
    /// The log now reaches this far.
    At(Seq),
    /// Nothing was changed: the turn has a mark, so it must be swept and end as stopped.
    Marked,
}

pub(super) enum NewTurn {
    Prompt(Text, Vec<Attachment>),
    /// A Stop came before the prompt.
    Stopped,
    /// The agent started work by itself.
    Unprompted,
}

pub(super) async fn insert(
    db: &mut Connection,
    conversation: ConversationId,
    turn: TurnId,
    new: NewTurn,
) -> Result<()> {
    let (state, prompt, attached) = match new {
        NewTurn::Prompt(text, attached) => (TurnState::Queued, Some(text), attached),
        NewTurn::Unprompted => (TurnState::Queued, None, Vec::new()),
        NewTurn::Stopped => (TurnState::Stopped, None, Vec::new()),
    };
    let stopped_at = (state == TurnState::Stopped).then(now);
    let sql = "INSERT INTO turns (conversation_id, id, number, place, state, prompt, created_at,
                                  marked_at, ended_at, just_withdrawn, restorable, attachments)
               SELECT $1, $2, COALESCE(MAX(number), 0) + 1, COALESCE(MAX(number), 0) + 1,
                      $3, $4, $5, $6, $6, $7, $7, $8
               FROM turns WHERE conversation_id = $1";
    let withdrawn = stopped_at.is_some();
    let values: Parameters =
        &[&conversation, &turn, &state, &prompt, &now(), &stopped_at, &withdrawn, &attached];
    db.run(sql, values).await.map(drop)
}

pub(super) async fn find(
    db: &mut Connection,
    id: ConversationId,
    turn: TurnId,
) -> Result<Option<TurnRow>> {
    let sql =
        "SELECT id, state, marked_at, survived FROM turns WHERE conversation_id = $1 AND id = $2";
    db.first(sql, &[&id, &turn]).await
}

pub(super) async fn running(db: &mut Connection, id: ConversationId) -> Result<Option<TurnRow>> {
    let sql = "SELECT id, state, marked_at, survived FROM turns
               WHERE conversation_id = $1 AND state = 'running'";
    db.first(sql, &[&id]).await
}

/// The turn that ended last, of the one that started last and those withdrawn since.
pub(super) async fn last_ended(db: &mut Connection, id: ConversationId) -> Result<Option<TurnRow>> {
    let sql = "SELECT id, state, marked_at, survived FROM (
                 SELECT id, state, marked_at, survived, ended_at FROM turns
                 WHERE conversation_id = $1 AND just_withdrawn = 1
                 UNION ALL SELECT id, state, marked_at, survived, ended_at FROM turns
                 WHERE conversation_id = $1 AND ended_at IS NOT NULL
                   AND id = (SELECT latest_turn FROM conversations WHERE id = $1)
               ) ended ORDER BY survived DESC, ended_at DESC LIMIT 1";
    db.first(sql, &[&id]).await
}

pub(super) async fn claimed(db: &mut Connection, id: ConversationId) -> Result<Option<Claimed>> {
    let sql = "SELECT id, prompt, attachments, marked_at FROM turns
               WHERE conversation_id = $1 AND state = 'running'";
    let row = db.first::<(_, Option<Text>, Vec<Attachment>, Option<i64>)>(sql, &[&id]).await?;
    Ok(row.map(|(id, text, attachments, mark)| Claimed {
        id,
        prompt: text.map(|Text(text)| Prompt::new(text, attachments)),
        marked: mark.is_some(),
    }))
}

pub(super) async fn start(
    db: &mut Connection,
    conversation: &Conversation,
    turn: TurnId,
) -> Result<()> {
    let id = conversation.id;
    let sql = "UPDATE turns SET state = 'running', started_at = $3 WHERE conversation_id = $1 AND id = $2";
    db.run(sql, &[&id, &turn, &now()]).await?;
    db.run("UPDATE conversations SET latest_turn = $2 WHERE id = $1", &[&id, &turn]).await?;
    let sql =
        "UPDATE turns SET just_withdrawn = 0 WHERE conversation_id = $1 AND just_withdrawn = 1";
    db.run(sql, &[&id]).await?;
    conversation.changed(db);
    Ok(())
}

type Queued = (TurnId, Text, Vec<Attachment>);

/// The first turn in the queue, unless it waits for a person.
pub(super) async fn next(db: &mut Connection, id: ConversationId) -> Result<Option<Queued>> {
    let sql = "SELECT t.id, t.prompt, t.attachments
               FROM due_turns t JOIN conversations c ON c.id = t.conversation_id
               WHERE c.id = $1 AND c.paused = 0 ORDER BY t.place LIMIT 1";
    db.first(sql, &[&id]).await
}

/// Starts a queued turn and logs its prompt. Says how far the log then reaches.
pub(super) async fn start_queued(
    db: &mut Connection,
    conversation: &Conversation,
    (turn, Text(text), attachments): Queued,
) -> Result<(Claimed, Seq)> {
    start(db, conversation, turn).await?;
    let prompt = Some(Prompt::new(text.clone(), attachments.clone()));
    let note = Note::TurnStarted { prompt: Some(text), attachments };
    let seq = frames::append_note(db, conversation.id, Some(turn), &note).await?;
    Ok((Claimed { id: turn, prompt, marked: false }, seq))
}

/// Ends a running turn, once. Only `stopped` can end a marked one.
pub(super) async fn end(
    db: &mut Connection,
    conversation: &Conversation,
    turn: TurnId,
    ending: &Ending,
) -> Result<()> {
    let (id, survived) = (conversation.id, !ending.survivors.is_empty());
    let sql = "UPDATE turns SET state = $3, ended_at = $4, survived = $5
               WHERE conversation_id = $1 AND id = $2 AND state = 'running'
                 AND (marked_at IS NULL OR $3 = 'stopped')";
    if db.run(sql, &[&id, &turn, &ending.state, &now(), &survived]).await? == 1 {
        let seq = frames::append_note(db, id, Some(turn), &Note::TurnEnded(ending.clone())).await?;
        if let Some(point) = ending.fork_point.as_deref() {
            let sql = "UPDATE turns SET fork_point = $3, fork_seq = $4
                       WHERE conversation_id = $1 AND id = $2";
            db.run(sql, &[&id, &turn, point, &seq]).await?;
        }
        steering::requeue(db, id).await?;
        notifications::turn_ended(db, conversation, turn, ending.state, seq).await?;
        if ending.state.went_wrong() {
            db.run("UPDATE conversations SET paused = 1 WHERE id = $1", &[&id]).await?;
        }
        conversation.changed(db);
    }
    Ok(())
}

impl Store {
    /// Starts the next queued turn, and says how far the log then reaches. If a turn is running
    /// already, as after a claim whose reply was lost, it gives that one.
    pub async fn claim(&self, fence: Fence, id: ConversationId) -> Result<Option<(Claimed, Seq)>> {
        let mut db = self.write_as(fence).await?;
        let conversation = Conversation::lock_as_host(&mut db, id).await?;
        if let Some(turn) = claimed(&mut db, id).await? {
            return Ok(Some((turn, frames::head(&mut db, id).await?.seq)));
        }
        let Some(next) = next(&mut db, id).await? else { return Ok(None) };
        let started = start_queued(&mut db, &conversation, next).await?;
        db.commit().await.map(|()| Some(started))
    }

    pub async fn end_turn(
        &self,
        fence: Fence,
        id: ConversationId,
        turn: TurnId,
        ending: &Ending,
    ) -> Result<Ended> {
        let mut db = self.write_as(fence).await?;
        let conversation = Conversation::lock_as_host(&mut db, id).await?;
        end(&mut db, &conversation, turn, ending).await?;
        if running(&mut db, id).await?.is_some_and(|row| row.id == turn) {
            return Ok(Ended::Marked);
        }
        let seq = frames::head(&mut db, id).await?.seq;
        db.commit().await.map(|()| Ended::At(seq))
    }

    /// How a turn stands, and then which turn is running.
    pub async fn turn_state(
        &self,
        conversation: &Conversation,
        turn: Option<TurnId>,
    ) -> Result<(Option<TurnRow>, Option<TurnId>)> {
        let mut db = self.read().await?;
        let row = match turn {
            Some(turn) => find(&mut db, conversation.id, turn).await?,
            None => None,
        };
        Ok((row, running(&mut db, conversation.id).await?.map(|row| row.id)))
    }
}
