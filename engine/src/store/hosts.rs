//! Hosts, their leases, and the burial of one whose lease has lapsed.

use atlas_protocol::{
    Activity, AgentState, ConversationId, Ending, HostId, Note, Offer, Problem, RunId, TurnId,
    TurnState,
};
use uuid::Uuid;

use super::{
    Result, Store, StoreError, Topic, connection::Connection, conversations::Conversation,
    field::Json, frames, turns,
};
use crate::{Timing, metrics::METRICS, timing::as_millis};

/// A host's right to write. It ends when the host starts again or is buried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    pub host: HostId,
    epoch: i64,
}

#[derive(Clone, Debug)]
pub struct HostRow {
    pub id: HostId,
    pub offer: Offer,
    pub responsive: bool,
}

#[derive(Debug)]
pub enum Registration {
    Granted(Fence),
    /// Another host has this label, and may be alive.
    LabelInUse,
    /// Another process has taken this host over.
    Superseded,
}

/// The one test for "provably dead". Keepers end their trees before the lease can lapse.
fn provably_dead(lease_until: i64, now: i64) -> bool {
    lease_until < now
}

impl Store {
    /// Begins a transaction that commits only while the fence holds.
    pub(super) async fn write_as(&self, fence: Fence) -> Result<Connection> {
        let mut db = self.write().await?;
        let held = db.first::<(i64,)>(self.0.dialect.fence(), &[&fence.host, &fence.epoch]).await?;
        held.map(|_| db).ok_or(StoreError::Fenced)
    }

    /// Takes the host's lease under a new epoch. Whoever has just locked the data folder takes
    /// over `from_anyone`; an instance that was buried returns only if nobody else has.
    pub async fn register(
        &self,
        host: HostId,
        instance: Uuid,
        from_anyone: bool,
        offer: &Offer,
        timing: &Timing,
    ) -> Result<Registration> {
        let mut db = self.write().await?;
        let now = db.now().await?;
        let sql = "UPDATE hosts SET label = id WHERE label = $1 AND id <> $2 RETURNING lease_until";
        let namesake = db.first(sql, &[&offer.host, &host]).await?;
        if namesake.is_some_and(|(lease_until,)| !provably_dead(lease_until, now)) {
            return Ok(Registration::LabelInUse);
        }
        let sql =
            "INSERT INTO hosts (id, label, instance, epoch, responsive_until, lease_until, offer, stop_wait)
                   VALUES ($1, $2, $3, 1, 0, 0, $4, $6)
                   ON CONFLICT (id) DO UPDATE
                   SET label = $2, instance = $3, epoch = hosts.epoch + 1, offer = $4, stop_wait = $6
                   WHERE hosts.instance = $3 OR $5 = 1
                   RETURNING epoch";
        let (offer_json, stop_wait) = (Json(offer.clone()), as_millis(timing.stop_wait()));
        let epoch = match db
            .first(sql, &[&host, &offer.host, &instance, &offer_json, &from_anyone, &stop_wait])
            .await
        {
            Ok(Some((epoch,))) => epoch,
            Ok(None) => return Ok(Registration::Superseded),
            Err(StoreError::Database(error))
                if error.as_database_error().is_some_and(|error| error.is_unique_violation()) =>
            {
                return Ok(Registration::LabelInUse);
            }
            Err(error) => return Err(error),
        };
        extend(&mut db, host, timing).await?;
        db.commit().await?;
        Ok(Registration::Granted(Fence { host, epoch }))
    }

    pub async fn renew(&self, fence: Fence, timing: &Timing) -> Result<()> {
        let mut db = self.write_as(fence).await?;
        extend(&mut db, fence.host, timing).await?;
        db.commit().await
    }

    /// Gives the lease up. Only for a host none of whose agents lives.
    pub async fn release(&self, fence: Fence) -> Result<()> {
        let mut db = self.write_as(fence).await?;
        let sql = "UPDATE hosts SET responsive_until = 0, lease_until = 0 WHERE id = $1";
        db.run(sql, &[&fence.host]).await?;
        db.commit().await
    }

    pub async fn hosts(&self) -> Result<Vec<HostRow>> {
        let mut db = self.read().await?;
        let now = db.now().await?;
        let sql = "SELECT id, offer, responsive_until FROM hosts ORDER BY label";
        let rows = db.all::<(_, _, i64)>(sql, &[]).await?.into_iter();
        Ok(rows
            .map(|(id, Json(offer), until)| HostRow { id, offer, responsive: until >= now })
            .collect())
    }

    /// Ends the turns and runs of every host that is provably dead, apart from `except`.
    pub async fn bury_the_dead(&self, except: Option<HostId>) -> Result<()> {
        let mut db = self.read().await?;
        let now = db.now().await?;
        let hosts = db.all("SELECT id, lease_until FROM hosts WHERE lease_until >= 0", &[]).await?;
        drop(db);
        for (host, lease_until) in hosts {
            if provably_dead(lease_until, now) && Some(host) != except {
                self.bury(host, lease_until).await?;
            }
        }
        Ok(())
    }

    async fn bury(&self, host: HostId, lapsed: i64) -> Result<()> {
        let mut db = self.write().await?;
        // A lease of -1 marks a burial as done. One that was renewed meanwhile no longer matches.
        let sql = "UPDATE hosts SET epoch = epoch + 1, lease_until = -1
                   WHERE id = $1 AND lease_until = $2 RETURNING offer";
        let Some((Json::<Offer>(offer),)) = db.first(sql, &[&host, &lapsed]).await? else {
            return Ok(());
        };
        tracing::warn!(host = offer.host, "a host's lease has ended; closing its turns");
        let problem = Problem::new(format!("The host {} stopped responding.", offer.host));
        let ending = Ending::new(TurnState::Interrupted, Some(problem));
        let sql = "SELECT id FROM conversations WHERE host_id = $1 AND run_id IS NOT NULL
                   UNION SELECT c.id FROM turns t JOIN conversations c ON c.id = t.conversation_id
                   WHERE t.state = 'running' AND c.host_id = $1";
        let mut ended = Vec::new();
        for (id,) in db.all(sql, &[&host]).await? {
            ended.extend(close(&mut db, id, &ending).await?.map(|turn| (id, turn)));
        }
        db.run("DELETE FROM requests WHERE host_id = $1", &[&host]).await?;
        db.wake(Topic::Orders(host));
        db.commit().await?;
        for (id, (turn, state)) in ended {
            METRICS.turn_ended(state);
            tracing::info!(conversation = %id, %turn, state = state.name(), "a turn has ended");
        }
        Ok(())
    }
}

/// Ends the run and the turn of a conversation whose agent is out of reach for good. Gives that
/// turn, and how it ended.
pub(super) async fn close(
    db: &mut Connection,
    id: ConversationId,
    ending: &Ending,
) -> Result<Option<(TurnId, TurnState)>> {
    let conversation = Conversation::lock_as_host(db, id).await?;
    let sql = "SELECT run_id, activity FROM conversations WHERE id = $1";
    let (run, last) = db.one::<(Option<RunId>, Option<Json<Activity>>)>(sql, &[&id]).await?;
    if let Some(run) = run {
        frames::append_note(db, id, None, &Note::RunEnded { run, problem: None }).await?;
    }
    let (turn, stopped) = (turns::running(db, id).await?, Ending::new(TurnState::Stopped, None));
    let ending = if turn.is_some_and(|turn| turn.marked) { &stopped } else { ending };
    if let Some(turn) = turn {
        turns::end(db, &conversation, turn.id, ending).await?;
    }
    let last = last.map(|json| json.0).unwrap_or_default();
    let asleep = Activity { agent: AgentState::Asleep, background: Vec::new(), ..last };
    let sql = "UPDATE conversations SET run_id = NULL, activity = $2 WHERE id = $1";
    db.run(sql, &[&id, &Json(asleep)]).await?;
    db.run("DELETE FROM permissions WHERE conversation_id = $1", &[&id]).await?;
    conversation.changed(db);
    Ok(turn.map(|turn| (turn.id, ending.state)))
}

async fn extend(db: &mut Connection, host: HostId, timing: &Timing) -> Result<()> {
    let now = db.now().await?;
    let [responsive, lease] = [timing.responsive(), timing.lease].map(|span| now + as_millis(span));
    let sql = "UPDATE hosts SET responsive_until = $2, lease_until = $3 WHERE id = $1";
    db.run(sql, &[&host, &responsive, &lease]).await.map(drop)
}
