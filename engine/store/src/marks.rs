//! What a Stop does to a conversation's rows.

use std::{sync::OnceLock, time::Duration};

use atlas_model::stop::{Action, Facts, decide};
use atlas_protocol::{ConversationId, TurnId, UserId};

use super::{
    Result, Store,
    connection::Connection,
    conversations::Conversation,
    queue::{mark_running, withdraw},
    steering,
    turns::{self, NewTurn},
};

pub struct Marked {
    pub conversation: Conversation,
    pub action: Action,
    /// How long the conversation's host may need to confirm a Stop.
    pub wait: Duration,
}

impl Store {
    /// Stores what a Stop means. Gives nothing for a conversation that is not the user's.
    ///
    /// All tries of one Stop share `first`, because an earlier one may have committed unseen, and a
    /// Stop that names no turn must not go on to a second target.
    pub async fn mark(
        &self,
        user: UserId,
        id: ConversationId,
        turn: Option<TurnId>,
        first: &OnceLock<Action>,
    ) -> Result<Option<Marked>> {
        let mut db = self.write().await?;
        let Some(conversation) = Conversation::lock(&mut db, user, id).await? else {
            return Ok(None);
        };
        let turn = turn.or(first.get().and_then(|action| action.running_turn()));
        let action = stop(&mut db, &conversation, turn, i64::MAX).await?;
        let action = action.after(*first.get_or_init(|| action));
        let sql = "SELECT stop_wait FROM hosts WHERE id = $1";
        let wait = Duration::from_millis(db.one(sql, &[&conversation.host]).await?);
        db.commit().await?;
        Ok(Some(Marked { conversation, action, wait }))
    }
}

/// Carries out the decision about a Stop, in a transaction that has locked the conversation.
/// Prompts that arrived after `queued_by` are not the Stop's to withdraw.
pub(super) async fn stop(
    db: &mut Connection,
    conversation: &Conversation,
    turn: Option<TurnId>,
    queued_by: i64,
) -> Result<Action> {
    let id = conversation.id;
    let facts = match turn {
        Some(named) => {
            let turn = steering::carrier(db, id, named).await?;
            Facts::Named { id: turn, row: turns::find(db, id, turn).await? }
        }
        None => {
            let sql =
                "SELECT t.id FROM due_turns t JOIN conversations c ON c.id = t.conversation_id
                       WHERE c.id = $1 AND c.paused = 0 LIMIT 1";
            Facts::Unnamed {
                about_to_run: db.exists(sql, &[&id]).await?,
                running: turns::running(db, id).await?,
                last_ended: turns::last_ended(db, id).await?,
            }
        }
    };
    let action = decide(facts);
    match action {
        Action::Mark(_) => {
            mark_running(db, id).await?;
            steering::requeue(db, id).await?;
            withdraw(db, id, None, queued_by).await?;
        }
        Action::Withdraw(turn) => withdraw(db, id, turn, queued_by).await?,
        Action::StoreAsStopped(turn) => turns::insert(db, id, turn, NewTurn::Stopped).await?,
        Action::Await(_) | Action::EndBackground { .. } | Action::Answer(_) => return Ok(action),
    }
    conversation.changed(db);
    Ok(action)
}
