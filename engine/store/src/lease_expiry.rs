//! Ending the runs and turns of a host whose lease has lapsed.

use atlas_model::stop::TurnRow;
use atlas_protocol::{
    Activity, AgentState, ConversationId, Ending, HostId, HostInfo, Note, Problem, TurnId,
    TurnState,
};
use atlas_system::metrics::METRICS;

use super::{
    Conversation, Result, Store, Topic, connection::Connection, frames, hosts::provably_dead,
    permissions, turns,
};

impl Store {
    /// Ends the turns and runs of every host that is provably dead, apart from `except`.
    pub async fn expire_leases(&self, except: Option<HostId>) -> Result<()> {
        let mut db = self.read().await?;
        let now = db.now().await?;
        let hosts = db.all("SELECT id, lease_until FROM hosts WHERE lease_until >= 0", &[]).await?;
        drop(db);
        for (host, lease_until) in hosts {
            if provably_dead(lease_until, now) && Some(host) != except {
                self.expire(host, lease_until).await?;
            }
        }
        Ok(())
    }

    async fn expire(&self, host: HostId, lapsed: i64) -> Result<()> {
        let mut db = self.write().await?;
        // A lease of -1 marks the expiry as done. One that was renewed meanwhile no longer matches.
        let sql = "UPDATE hosts SET epoch = epoch + 1, lease_until = -1
                   WHERE id = $1 AND lease_until = $2 RETURNING offer";
        let Some(info) = db.first::<HostInfo>(sql, &[&host, &lapsed]).await? else {
            return Ok(());
        };
        tracing::warn!(host = info.host, "a host's lease has ended; closing its turns");
        let problem = Problem::new(format!("The host {} stopped responding.", info.host));
        let ending = Ending::new(TurnState::Interrupted, Some(problem));
        let sql = "SELECT id FROM conversations WHERE host_id = $1 AND run_id IS NOT NULL
                   UNION SELECT c.id FROM turns t JOIN conversations c ON c.id = t.conversation_id
                   WHERE t.state = 'running' AND c.host_id = $1";
        let mut ended = Vec::new();
        for id in db.all(sql, &[&host]).await? {
            let conversation = Conversation::lock_as_host(&mut db, id).await?;
            note_run_ended(&mut db, &conversation).await?;
            ended.extend(close(&mut db, &conversation, &ending).await?.map(|turn| (id, turn)));
        }
        db.run("DELETE FROM requests WHERE host_id = $1", &[&host]).await?;
        db.wake(Topic::PendingWork(host));
        db.commit().await?;
        ended.into_iter().for_each(|(id, (turn, state))| report_end(id, turn, state));
        Ok(())
    }
}

/// Counts and logs the stored end of a turn that no supervisor has ended.
pub(super) fn report_end(id: ConversationId, turn: TurnId, state: TurnState) {
    METRICS.turn_ended(state);
    tracing::info!(conversation = %id, %turn, state = state.name(), "a turn has ended");
}

pub(super) async fn note_run_ended(db: &mut Connection, conversation: &Conversation) -> Result<()> {
    let sql = "SELECT run_id FROM conversations WHERE id = $1";
    let Some(run) = db.one(sql, &[&conversation.id]).await? else { return Ok(()) };
    let note = Note::RunEnded { run, problem: None };
    frames::append_note(db, conversation.id, None, &note).await.map(drop)
}

/// How a turn ends: as `unmarked` says, or as stopped if it has a mark.
pub(super) fn ending_of(turn: Option<TurnRow>, unmarked: &Ending) -> Ending {
    match turn {
        Some(TurnRow { marked: true, .. }) => {
            Ending { state: TurnState::Stopped, problem: None, ..unmarked.clone() }
        }
        _ => unmarked.clone(),
    }
}

/// Ends the run and the turn of a conversation whose agent is out of reach for good. Gives that
/// turn, and how it ended.
pub(super) async fn close(
    db: &mut Connection,
    conversation: &Conversation,
    ending: &Ending,
) -> Result<Option<(TurnId, TurnState)>> {
    let id = conversation.id;
    let turn = turns::running(db, id).await?;
    let ending = &ending_of(turn, ending);
    if let Some(turn) = turn {
        turns::end(db, conversation, turn.id, ending).await?;
    }
    let sql = "SELECT activity FROM conversations WHERE id = $1";
    let last = db.one::<Option<Activity>>(sql, &[&id]).await?.unwrap_or_default();
    let asleep =
        Activity { agent: AgentState::Asleep, background: Vec::new(), tasks: Vec::new(), ..last };
    let sql = "UPDATE conversations SET run_id = NULL, activity = $2 WHERE id = $1";
    db.run(sql, &[&id, &asleep]).await?;
    permissions::close_all(db, id).await?;
    conversation.changed(db);
    Ok(turn.map(|turn| (turn.id, ending.state)))
}
