//! Failing the turn of a conversation whose writes the database refuses.

use atlas_model::timing::now;
use atlas_protocol::{ConversationId, Ending, Note, TurnId, TurnState};

use super::{
    Conversation, Fence, Result, Store, StoreError, connection::Connection, frames, lease_expiry,
    permissions, turns,
};

/// The turn that a failure ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailedTurn {
    /// The running one, if any.
    Running,
    /// The running one or else the next in the queue, since that cannot be started.
    RunningOrNext,
}

/// How much of a failure is stored. Less may pass where more is refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailureDetail {
    /// All that any turn's end stores.
    Whole,
    /// The turn's state, and a frame with the cause.
    Cause,
    State,
}

impl Store {
    /// Ends the conversation's run, whose processes are dead, and its turn. The queue pauses, so
    /// doing it twice ends no second turn.
    pub async fn fail(
        &self,
        fence: Fence,
        id: ConversationId,
        failed_turn: FailedTurn,
        ending: &Ending,
        detail: FailureDetail,
    ) -> Result<()> {
        let mut db = self.write_as(fence).await?;
        let conversation = match Conversation::lock_as_host(&mut db, id).await {
            // It has been deleted.
            Err(StoreError::Damaged(_)) => return Ok(()),
            locked => locked?,
        };
        let running = turns::running(&mut db, id).await?;
        let next = match (running, failed_turn) {
            (None, FailedTurn::RunningOrNext) => turns::next(&mut db, id).await?,
            _ => None,
        };
        let ended = if detail == FailureDetail::Whole {
            lease_expiry::note_run_ended(&mut db, &conversation).await?;
            if let Some(next) = next {
                turns::start_queued(&mut db, &conversation, next).await?;
            }
            lease_expiry::close(&mut db, &conversation, ending).await?
        } else {
            let turn = running.map(|row| row.id).or(next.map(|(turn, ..)| turn));
            let ending = lease_expiry::ending_of(running, ending);
            if let Some(turn) = turn {
                end_plainly(&mut db, id, turn, &ending, detail).await?;
            }
            db.run("UPDATE conversations SET run_id = NULL, activity = NULL WHERE id = $1", &[&id])
                .await?;
            permissions::close_all(&mut db, id).await?;
            conversation.changed(&mut db);
            turn.map(|turn| (turn, ending.state))
        };
        db.commit().await?;
        if let Some((turn, state)) = ended {
            lease_expiry::report_end(id, turn, state);
        }
        Ok(())
    }
}

async fn end_plainly(
    db: &mut Connection,
    id: ConversationId,
    turn: TurnId,
    ending: &Ending,
    detail: FailureDetail,
) -> Result<()> {
    let sql = "UPDATE turns SET state = $3, started_at = COALESCE(started_at, $4), ended_at = $4, survived = $5
               WHERE conversation_id = $1 AND id = $2";
    db.run(sql, &[&id, &turn, &ending.state, &now(), &!ending.survivors.is_empty()]).await?;
    let sql = "UPDATE conversations SET latest_turn = $2, paused = $3 WHERE id = $1";
    db.run(sql, &[&id, &turn, &(ending.state != TurnState::Stopped)]).await?;
    if detail == FailureDetail::Cause {
        frames::append_note(db, id, Some(turn), &Note::TurnEnded(ending.clone())).await?;
    }
    Ok(())
}
