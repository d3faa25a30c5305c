//! The snapshots around a turn. None of them can fail the turn, or hold it up for long.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use atlas_protocol::{ConversationId, Error, ErrorKind, Note, TurnId};
use tokio::{sync::oneshot, time::timeout};
use uuid::Uuid;

use super::{
    Snapshot,
    compare::RENAMES,
    repository::{Repository, may_be_in_one},
};
use crate::{Result, host::Tenure, lock, timing::SNAPSHOT_WAIT};

/// The step whose first snapshot is the folder as the conversation found it.
pub const BEGINNING: TurnId = TurnId(Uuid::nil());

/// By folder, how many first snapshots in a row took too long.
static LATE: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());
/// After this many, prompts do not wait for one until the folder has been read in time again.
const HOPELESS: usize = 2;

fn tally<T>(cwd: &str, outcome: Result<T>) -> Result<T> {
    match &outcome {
        Err(error) if error.kind == ErrorKind::Unavailable => {
            *lock(&LATE).entry(cwd.into()).or_default() += 1;
        }
        _ => drop(lock(&LATE).remove(cwd)),
    }
    outcome
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::unavailable("The snapshot took too long.");
    timeout(SNAPSHOT_WAIT, work).await.map_err(late)?
}

/// Works on in the background. The receiver wakes once the work drops the sender, or ends.
fn start<F>(
    host: &Arc<Tenure>,
    id: ConversationId,
    work: impl FnOnce(oneshot::Sender<()>) -> F,
) -> oneshot::Receiver<()>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let (holding, released) = oneshot::channel();
    let work = timeout(SNAPSHOT_WAIT * 3, work(holding));
    host.spawn(async move {
        if let Ok(Err(error)) = work.await {
            tracing::warn!(%error, conversation = %id, "no snapshot was taken");
        }
    });
    released
}

/// Returns as soon as the files have been read. The snapshot is stored while the agent begins.
pub async fn begin(host: &Arc<Tenure>, id: ConversationId, cwd: &str, step: TurnId) {
    if !may_be_in_one(cwd) {
        return;
    }
    let (owned, cwd) = (host.clone(), cwd.to_owned());
    let work = move |holding| async move {
        let host = owned;
        if lock(&LATE).get(&cwd) >= Some(&HOPELESS) {
            drop(holding);
            // The agent is at work meanwhile, so this tells only how long it takes.
            let trial = async { Repository::around(&host, &cwd).await?.capture().await.map(drop) };
            return tally(&cwd, in_time(trial).await);
        }
        let reading = in_time(async {
            let repository = Repository::around(&host, &cwd).await?;
            let lock = repository.lock().await;
            let capture = repository.capture().await?;
            Ok((repository, lock, capture))
        });
        let (repository, _lock, capture) = tally(&cwd, reading.await)?;
        drop(holding);
        let snapshot = repository.seal(&capture).await?;
        repository.keep(&host, id, &snapshot).await?;
        for (open, before, _) in host.store.open_steps(id).await? {
            if open != step {
                repository.end_step(&host, id, open, &before, &snapshot).await?;
            }
        }
        host.store.begin_step(id, step, None, &snapshot, None).await?;
        if step == BEGINNING {
            host.store.end_step(id, step, &snapshot).await?;
        }
        Ok(())
    };
    drop(start(host, id, work).await);
}

/// Takes the running turn's first snapshot. Gives what the agent has to be told of undos.
pub async fn before_turn(
    host: &Arc<Tenure>,
    id: ConversationId,
    turn: TurnId,
    cwd: &str,
) -> Option<String> {
    if !may_be_in_one(cwd) {
        return None;
    }
    begin(host, id, cwd, turn).await;
    // What cannot be read now stays untold until the next prompt.
    let untold = host.store.untold(id).await.ok()?;
    Some(untold.join("\n\n")).filter(|text| !text.is_empty())
}

impl Repository {
    /// Gives each step that is over its second snapshot, if it has none. The caller holds the lock.
    pub(super) async fn end_steps(
        &self,
        host: &Arc<Tenure>,
        id: ConversationId,
        also: Option<TurnId>,
    ) -> Result<()> {
        let mut open = host.store.open_steps(id).await?;
        open.retain(|(step, _, running)| !running || Some(*step) == also);
        if !open.is_empty() {
            let after = self.snapshot().await?;
            self.keep(host, id, &after).await?;
            for (step, before, _) in open {
                self.end_step(host, id, step, &before, &after).await?;
            }
        }
        Ok(())
    }

    async fn end_step(
        &self,
        host: &Arc<Tenure>,
        id: ConversationId,
        step: TurnId,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<()> {
        host.store.end_step(id, step, after).await?;
        if before != after
            && let Ok(changes) = self.between(before, after, &[RENAMES]).await
            && !changes.is_empty()
        {
            let undo = host.store.is_undo(id, step).await?;
            host.note(id, Note::FilesChanged { step, files: changes.len(), undo }).await?;
        }
        Ok(())
    }
}

/// The snapshot at a turn's end. The end waits for it, so that no edit made after a person has seen
/// that end counts as the turn's.
#[derive(Default)]
pub struct LastSnapshot {
    turn: Option<TurnId>,
    taking: Option<oneshot::Receiver<()>>,
}

impl LastSnapshot {
    /// Starts it, if this is the first time of asking.
    pub fn is_taken(
        &mut self,
        host: &Arc<Tenure>,
        id: ConversationId,
        turn: TurnId,
        cwd: &str,
    ) -> bool {
        if self.turn.replace(turn) != Some(turn) {
            let (owned, folder) = (host.clone(), cwd.to_owned());
            let work = move |holding| {
                in_time(async move {
                    let _holding = holding;
                    let repository = Repository::around(&owned, &folder).await?;
                    let _lock = repository.lock().await;
                    repository.end_steps(&owned, id, Some(turn)).await
                })
            };
            self.taking = may_be_in_one(cwd).then(|| start(host, id, work));
        }
        self.taking.is_none()
    }

    /// Waits for ever if none is being taken.
    pub async fn taken(&mut self) {
        match &mut self.taking {
            Some(taking) => drop(taking.await),
            None => std::future::pending().await,
        }
        self.taking = None;
    }
}
