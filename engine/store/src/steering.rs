//! Prompts that go into a running turn. One that has not been sent by that turn's end is queued.

use atlas_model::{prompt::Prompt, timing::now};
use atlas_protocol::{Attachment, ConversationId, TurnId};

use super::{
    Fence, Result, Store, connection::Connection, conversations::Conversation, field::Text, queue,
    turns,
};

/// Aims a queued prompt at the running turn, if there is one.
pub(super) async fn aim(db: &mut Connection, id: ConversationId, prompt: TurnId) -> Result<()> {
    let sql = "UPDATE turns
               SET steers = (SELECT id FROM turns WHERE conversation_id = $1 AND state = 'running')
               WHERE conversation_id = $1 AND id = $2";
    db.run(sql, &[&id, &prompt]).await.map(drop)
}

/// Records that a claimed prompt is on its way, or queues one that the agent has refused. If the
/// turn has been stopped meanwhile, that one is withdrawn.
pub(super) async fn settle(
    db: &mut Connection,
    conversation: &Conversation,
    prompt: TurnId,
    is_taken: bool,
) -> Result<()> {
    let id = conversation.id;
    let sql = match is_taken {
        // A Stop that came during this commit has withdrawn it, but the agent gets it all the same.
        true => {
            "UPDATE turns
             SET state = 'steered', ended_at = $3, marked_at = NULL, just_withdrawn = 0, restorable = 0,
                 steers = (SELECT id FROM turns WHERE conversation_id = $1 AND state = 'running')
             WHERE conversation_id = $1 AND id = $2 AND state IN ('steered', 'stopped')"
        }
        false => {
            "UPDATE turns SET state = 'queued', steers = NULL, ended_at = $3
                  WHERE conversation_id = $1 AND id = $2 AND state = 'steered'"
        }
    };
    db.run(sql, &[&id, &prompt, &is_taken.then(now)]).await?;
    if !is_taken && turns::running(db, id).await?.is_some_and(|turn| turn.marked) {
        queue::withdraw(db, id, Some(prompt), i64::MAX).await?;
    }
    conversation.changed(db);
    Ok(())
}

/// Puts the claimed prompts that the agent does not have back in the queue.
pub(super) async fn requeue(db: &mut Connection, id: ConversationId) -> Result<()> {
    let sql = "UPDATE turns SET state = 'queued', steers = NULL
               WHERE conversation_id = $1 AND state = 'steered' AND ended_at IS NULL";
    db.run(sql, &[&id]).await.map(drop)
}

/// The turn that does a prompt's work: the one that it went into, or else its own.
pub(super) async fn carrier(
    db: &mut Connection,
    id: ConversationId,
    prompt: TurnId,
) -> Result<TurnId> {
    let sql =
        "SELECT steers FROM turns WHERE conversation_id = $1 AND id = $2 AND state = 'steered'";
    Ok(db.first(sql, &[&id, &prompt]).await?.unwrap_or(prompt))
}

impl Store {
    /// Takes the next prompt that is meant for `turn` out of the queue, unless `turn` is over or
    /// marked.
    pub async fn claim_steering(
        &self,
        fence: Fence,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<Option<(TurnId, Prompt)>> {
        let mut db = self.write_as(fence).await?;
        let conversation = Conversation::lock_as_host(&mut db, id).await?;
        let sql = "SELECT id, prompt, attachments FROM due_turns
                   WHERE conversation_id = $1 AND steers = $2
                     AND EXISTS (SELECT 1 FROM turns WHERE conversation_id = $1 AND id = $2
                                   AND state = 'running' AND marked_at IS NULL)
                   ORDER BY place LIMIT 1";
        let row = db.first::<(TurnId, Text, Vec<Attachment>)>(sql, &[&id, &turn]).await?;
        let Some((prompt, Text(text), attachments)) = row else { return Ok(None) };
        let sql = "UPDATE turns SET state = 'steered' WHERE conversation_id = $1 AND id = $2";
        db.run(sql, &[&id, &prompt]).await?;
        conversation.changed(&mut db);
        db.commit().await.map(|()| Some((prompt, Prompt::new(text, attachments))))
    }
}
