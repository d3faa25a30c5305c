//! What people do to turns: prompt, edit, reorder and withdraw.

use atlas_model::timing::now;
use atlas_protocol::{
    AttachmentId, ConversationId, Earlier, Error, Message, TurnId, TurnState, UserId, WhenBusy,
    WhenPaused, command_name, limits::QUEUED_PROMPTS,
};

use super::{
    Result, Store, attachments,
    connection::Connection,
    conversations::Conversation,
    field::{Columns, Row, Text, struct_row},
    steering,
    turns::{self, NewTurn},
};

const TITLE_CHARS: usize = 80;

impl Row for Message {
    fn read(row: &mut Columns) -> Result<Self> {
        Ok(Self { text: row.text()?, attachments: row.read()? })
    }
}

struct_row!(Earlier { number, message });

impl Store {
    /// Queues a prompt. For a turn that is already there it only says how that one stands.
    pub async fn prompt(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        text: String,
        attachments: &[AttachmentId],
        (when_busy, when_paused): (WhenBusy, WhenPaused),
    ) -> Result<TurnState, Error> {
        let (mut db, conversation) = self.change(user, id).await?;
        let (title, text) = (title(&text), Text(text));
        let state = if let Some(known) = turns::find(&mut db, id, turn).await? {
            // The turn of a Stop that overtook this prompt has no text yet.
            let sql = "UPDATE turns SET prompt = $3
                       WHERE conversation_id = $1 AND id = $2 AND prompt IS NULL AND started_at IS NULL";
            if db.run(sql, &[&id, &turn, &text]).await? == 0 {
                return Ok(known.state);
            }
            attach(&mut db, id, turn, attachments).await?;
            known.state
        } else {
            let sql = "SELECT COUNT(*) FROM turns WHERE conversation_id = $1 AND state = 'queued'";
            if db.one::<u64>(sql, &[&id]).await? >= QUEUED_PROMPTS as u64 {
                let message = format!("{QUEUED_PROMPTS} prompts are waiting, which is the limit.");
                return Err(Error::conflict(message));
            }
            let attached = attachments::mark_sent(&mut db, id, attachments).await?;
            let named = attached.first().filter(|_| title.is_empty());
            let title = named.map_or(title, |first| self::title(&first.name));
            // An agent runs a command only at the start of a turn.
            let is_command = command_name(&text.0).is_some();
            turns::insert(&mut db, id, turn, NewTurn::Prompt(text, attached)).await?;
            if when_paused == WhenPaused::Overtake {
                overtake(&mut db, id, turn).await?;
            }
            match when_busy {
                WhenBusy::Interrupt => take_over(&mut db, id, turn).await?,
                WhenBusy::Steer if !is_command => steering::aim(&mut db, id, turn).await?,
                WhenBusy::Steer | WhenBusy::Queue => {}
            }
            let sql = "UPDATE conversations SET paused = 0, active_at = $2,
                       shelf = CASE WHEN shelf = -1 THEN 0 ELSE shelf END,
                       title = CASE WHEN title = '' THEN $3 ELSE title END WHERE id = $1";
            db.run(sql, &[&id, &now(), &title]).await?;
            TurnState::Queued
        };
        conversation.changed(&mut db);
        db.commit().await?;
        Ok(state)
    }

    pub async fn prompt_text(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<Option<Message>> {
        let sql = "SELECT t.prompt, t.attachments
                   FROM turns t JOIN conversations c ON c.id = t.conversation_id
                   WHERE c.id = $1 AND c.user_id = $2 AND t.id = $3 AND t.prompt IS NOT NULL";
        self.read().await?.first(sql, &[&id, &user, &turn]).await
    }

    /// The last prompt before the turn with this number, passing over repeats of that one.
    pub async fn earlier_prompt(
        &self,
        conversation: &Conversation,
        before: u64,
    ) -> Result<Option<Earlier>> {
        let sql = "SELECT t.number, t.prompt, t.attachments FROM turns t
                   WHERE t.conversation_id = $1 AND t.number < $2 AND t.prompt IS NOT NULL
                     AND NOT EXISTS (SELECT 1 FROM turns s WHERE s.conversation_id = $1 AND s.number = $2
                                       AND s.prompt = t.prompt AND s.attachments = t.attachments)
                   ORDER BY t.number DESC LIMIT 1";
        self.read().await?.first(sql, &[&conversation.id, &before]).await
    }

    /// Changes a queued turn, and says whether it was still queued. So that a lost reply does not
    /// make a rewrite look too late, that also counts if the prompt has left as it was rewritten.
    pub async fn revise(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        revision: Revision,
    ) -> Result<bool, Error> {
        let (mut db, conversation) = self.change(user, id).await?;
        if turns::find(&mut db, id, turn).await?.is_none_or(|row| row.state != TurnState::Queued) {
            let Revision::Rewrite { text, attachments, .. } = revision else { return Ok(false) };
            let sent = as_sent(&mut db, id, turn).await?;
            return Ok(sent.is_some_and(|it| it.text == text && it.attachment_ids() == attachments));
        }
        let sends_now =
            matches!(revision, Revision::SendNow | Revision::Rewrite { send_now: true, .. });
        let editing = matches!(revision, Revision::Hold(true));
        match revision {
            Revision::Rewrite { text, attachments, .. } => {
                let sql = "UPDATE turns SET prompt = $3 WHERE conversation_id = $1 AND id = $2";
                db.run(sql, &[&id, &turn, &Text(text)]).await?;
                attach(&mut db, id, turn, &attachments).await?;
            }
            Revision::Withdraw => withdraw(&mut db, id, Some(turn), i64::MAX).await?,
            Revision::Hold(_) | Revision::SendNow => {}
        }
        let sql = "UPDATE turns SET editing = $3 WHERE conversation_id = $1 AND id = $2";
        db.run(sql, &[&id, &turn, &editing]).await?;
        if sends_now {
            let sql = "UPDATE turns SET set_aside = 0 WHERE conversation_id = $1 AND id = $2";
            db.run(sql, &[&id, &turn]).await?;
            take_over(&mut db, id, turn).await?;
            unpause(&mut db, id).await?;
        }
        conversation.changed(&mut db);
        db.commit().await?;
        Ok(true)
    }

    /// Lets the prompts run that a failure has paused or set aside.
    pub async fn resume_queue(&self, user: UserId, id: ConversationId) -> Result<(), Error> {
        let (mut db, conversation) = self.change(user, id).await?;
        let sql = "UPDATE turns SET set_aside = 0 WHERE conversation_id = $1 AND state = 'queued'";
        db.run(sql, &[&id]).await?;
        unpause(&mut db, id).await?;
        conversation.changed(&mut db);
        Ok(db.commit().await?)
    }

    /// Stops offering these withdrawn prompts. Their text stays in the history.
    pub async fn dismiss(
        &self,
        user: UserId,
        id: ConversationId,
        turns: &[TurnId],
    ) -> Result<(), Error> {
        let (mut db, conversation) = self.change(user, id).await?;
        for turn in turns {
            let sql = "UPDATE turns SET restorable = 0 WHERE conversation_id = $1 AND id = $2";
            db.run(sql, &[&id, turn]).await?;
        }
        conversation.wake_viewers(&mut db);
        Ok(db.commit().await?)
    }
}

/// A change to a queued prompt. Each but `Hold(true)` ends its edit.
pub enum Revision {
    /// Says whether it is being edited.
    Hold(bool),
    Rewrite {
        text: String,
        attachments: Vec<AttachmentId>,
        send_now: bool,
    },
    Withdraw,
    SendNow,
}

/// A turn's prompt, unless it was withdrawn.
async fn as_sent(db: &mut Connection, id: ConversationId, turn: TurnId) -> Result<Option<Message>> {
    let sql = "SELECT prompt, attachments FROM turns WHERE conversation_id = $1 AND id = $2
               AND prompt IS NOT NULL AND (started_at IS NOT NULL OR marked_at IS NULL)";
    db.first(sql, &[&id, &turn]).await
}

async fn attach(
    db: &mut Connection,
    id: ConversationId,
    turn: TurnId,
    attachments: &[AttachmentId],
) -> Result<(), Error> {
    let attached = attachments::mark_sent(db, id, attachments).await?;
    let sql = "UPDATE turns SET attachments = $3 WHERE conversation_id = $1 AND id = $2";
    db.run(sql, &[&id, &turn, &attached]).await?;
    Ok(())
}

pub(super) async fn mark_running(db: &mut Connection, id: ConversationId) -> Result<()> {
    let sql = "UPDATE turns SET marked_at = $2
               WHERE conversation_id = $1 AND state = 'running' AND marked_at IS NULL";
    db.run(sql, &[&id, &now()]).await.map(drop)
}

/// Withdraws one queued prompt, or all, unless it arrived after `queued_by`.
pub(super) async fn withdraw(
    db: &mut Connection,
    id: ConversationId,
    only: Option<TurnId>,
    queued_by: i64,
) -> Result<()> {
    let sql = "UPDATE turns
               SET state = 'stopped', marked_at = $2, ended_at = $2, just_withdrawn = 1, restorable = 1
               WHERE conversation_id = $1 AND state = 'queued' AND id = COALESCE($3, id)
                 AND created_at <= $4";
    db.run(sql, &[&id, &now(), &only, &queued_by]).await.map(drop)
}

pub(super) async fn put_first(db: &mut Connection, id: ConversationId, turn: TurnId) -> Result<()> {
    let sql = "UPDATE turns SET place =
                 (SELECT MIN(place) - 1 FROM turns WHERE conversation_id = $1 AND state = 'queued')
               WHERE conversation_id = $1 AND id = $2";
    db.run(sql, &[&id, &turn]).await.map(drop)
}

async fn unpause(db: &mut Connection, id: ConversationId) -> Result<()> {
    db.run("UPDATE conversations SET paused = 0 WHERE id = $1", &[&id]).await.map(drop)
}

/// If the queue is paused, puts this turn first and sets the others aside.
async fn overtake(db: &mut Connection, id: ConversationId, turn: TurnId) -> Result<()> {
    let sql = "UPDATE turns SET set_aside = 1
               WHERE conversation_id = $1 AND state = 'queued' AND id <> $2
                 AND (SELECT paused FROM conversations WHERE id = $1) = 1";
    if db.run(sql, &[&id, &turn]).await? > 0 {
        put_first(db, id, turn).await?;
    }
    Ok(())
}

/// Puts a queued turn first, and marks the running one.
async fn take_over(db: &mut Connection, id: ConversationId, turn: TurnId) -> Result<()> {
    put_first(db, id, turn).await?;
    mark_running(db, id).await
}

/// The start of the prompt's first line.
fn title(prompt: &str) -> String {
    let line = prompt.trim_start().lines().next().unwrap_or_default().trim_end();
    let mut chars = line.chars().map(|c| if c.is_control() { ' ' } else { c });
    let title: String = chars.by_ref().take(TITLE_CHARS).collect();
    if chars.next().is_some() { title + "…" } else { title }
}
