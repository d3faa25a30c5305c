//! The snapshots around a turn. None of them can fail the turn, or hold it up for long.

use std::{collections::BTreeMap, pin::Pin, sync::Mutex};

use atlas_model::{
    Result, lock,
    timing::{GIT_WAIT, POLL, SNAPSHOT_WAIT},
    workdir::BEGINNING,
};
use atlas_protocol::{ConversationId, Error, ErrorKind, TurnId};
use tokio::{
    sync::oneshot,
    time::{Timeout, timeout},
};

use super::Repositories;

/// How many first snapshots in a row took too long, by folder.
static LATE: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());
/// The late snapshots after which prompts wait for none, until the folder is read in time again.
const HOPELESS: usize = 2;

const NO_SNAPSHOT: &str = "This turn has no snapshot, so it cannot be reviewed or undone.";

/// The wait for a snapshot, which is bounded whatever becomes of the snapshot.
type Hold = Pin<Box<Timeout<oneshot::Receiver<()>>>>;

fn count_late<T>(cwd: &str, outcome: Result<T>) -> Result<T> {
    match &outcome {
        Err(error) if error.kind == ErrorKind::Unavailable => {
            *lock(&LATE).entry(cwd.into()).or_default() += 1;
        }
        _ => drop(lock(&LATE).remove(cwd)),
    }
    outcome
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let most = SNAPSHOT_WAIT.as_secs();
    let late = |_| Error::unavailable(format!("Reading the folder took more than {most} seconds."));
    timeout(SNAPSHOT_WAIT, work).await.map_err(late)?
}

/// Starts `work` in the background. The hold is over once the work drops the sender, or ends.
fn start<F>(
    repositories: &Repositories,
    id: ConversationId,
    work: impl FnOnce(oneshot::Sender<()>) -> F,
) -> Hold
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let (holding, released) = oneshot::channel();
    let work = timeout(GIT_WAIT, Box::pin(work(holding)));
    repositories.tasks.spawn(async move {
        if let Ok(Err(error)) = work.await {
            tracing::warn!(%error, conversation = %id, "a snapshot failed");
        }
    });
    Box::pin(timeout(SNAPSHOT_WAIT + POLL, released))
}

/// Takes a changeset's first snapshot. It returns as soon as the files have been read, and the
/// snapshot is stored while the agent begins.
pub async fn begin(repositories: &Repositories, id: ConversationId, cwd: &str, changeset: TurnId) {
    drop(start_first(repositories, id, cwd, changeset).await);
}

fn start_first(
    repositories: &Repositories,
    id: ConversationId,
    cwd: &str,
    changeset: TurnId,
) -> Hold {
    let (owned, cwd) = (repositories.clone(), cwd.to_owned());
    let work = move |holding| async move {
        let (repositories, mut holding) = (&owned, Some(holding));
        let explain = async |why: &str| match changeset {
            BEGINNING => Ok(()),
            _ => repositories.warn(id, NO_SNAPSHOT, why).await,
        };
        let is_hopeless = lock(&LATE).get(&cwd) >= Some(&HOPELESS);
        if is_hopeless {
            explain("Reading the folder has lately taken too long.").await?;
            holding = None;
        }
        let reading = in_time(async {
            let Some(history) = repositories.find(id, &cwd).await? else { return Ok(None) };
            let lock = if is_hopeless { None } else { Some(history.workspace.lock().await) };
            Ok(history
                .workspace
                .capture_unless_ignored()
                .await?
                .map(|capture| (history, lock, capture)))
        });
        let read = count_late(&cwd, reading.await);
        // The agent has been at work meanwhile, so this told only how long it takes.
        if is_hopeless {
            return read.map(drop);
        }
        let storing = async {
            let Some((history, lock, capture)) = read? else { return Ok(None) };
            drop(holding.take());
            let snapshot = in_time(history.workspace.write_trees(&capture)).await?;
            repositories.store.begin_changeset(id, changeset, None, &snapshot, None).await?;
            Ok::<_, Error>(Some((history, lock, snapshot)))
        };
        let stored = storing.await;
        if let Err(error) = &stored {
            explain(&error.message).await?;
        }
        let Some((history, _lock, snapshot)) = stored? else { return Ok(()) };
        let open = repositories.store.open_changesets(id).await?.into_iter();
        let over = open.filter(|(open, ..)| *open != changeset || changeset == BEGINNING);
        let over = over.map(|(changeset, before, _)| (changeset, before)).collect();
        history.close_changesets(over, &snapshot).await?;
        history.workspace.keep_start(&snapshot).await
    };
    start(repositories, id, work)
}

/// Takes the running turn's first snapshot. Gives what the agent has to be told of undos.
pub async fn before_turn(
    repositories: &Repositories,
    id: ConversationId,
    turn: TurnId,
    cwd: &str,
) -> Option<String> {
    begin(repositories, id, cwd, turn).await;
    // What cannot be read now stays untold until the next prompt.
    let untold = repositories.store.undo_notes(id).await.ok()?;
    Some(untold.join("\n\n")).filter(|text| !text.is_empty())
}

/// Takes a turn's last snapshot. `was_prepared` says that [`begin`] has had its say on the first.
async fn end(
    repositories: &Repositories,
    id: ConversationId,
    turn: TurnId,
    cwd: &str,
    was_prepared: bool,
) -> Result<()> {
    let taking = in_time(async {
        let Some(history) = repositories.find(id, cwd).await? else { return Ok(None) };
        let lock = history.workspace.lock().await;
        let ending = history.ending(Some(turn)).await?;
        Ok(Some((history, lock, ending)))
    });
    match taking.await {
        Ok(None) => Ok(()),
        Ok(Some((history, _lock, ending))) => {
            if let Some((open, after)) = ending {
                history.close_changesets(open, &after).await?;
            }
            if was_prepared || repositories.store.has_changeset(id, turn).await? {
                return Ok(());
            }
            let why = "Atlas was restarted around its start.";
            repositories.warn(id, NO_SNAPSHOT, why).await
        }
        Err(error) => {
            if repositories.store.has_changeset(id, turn).await? {
                let what = "The snapshot at this turn's end failed, so a later one will stand in.";
                repositories.warn(id, what, &error.message).await?;
            }
            Err(error)
        }
    }
}

/// The snapshot at a turn's end. The end waits for it, so that no edit made after a person has seen
/// that end counts as the turn's.
#[derive(Default)]
pub struct LastSnapshot {
    /// The latest turn whose first snapshot this supervisor has begun.
    pub prepared: Option<TurnId>,
    turn: Option<TurnId>,
    taking: Option<Hold>,
}

impl LastSnapshot {
    /// Takes a turn's first snapshot beside the agent's work, unless that has been begun. The last
    /// one waits for it.
    pub fn begin(
        &mut self,
        repositories: &Repositories,
        id: ConversationId,
        turn: TurnId,
        cwd: &str,
    ) {
        if self.prepared.replace(turn) != Some(turn) {
            self.taking = Some(start_first(repositories, id, cwd, turn));
        }
    }

    /// Whether the turn's last snapshot has been taken. The first call for a turn starts it.
    pub fn is_taken(
        &mut self,
        repositories: &Repositories,
        id: ConversationId,
        turn: TurnId,
        cwd: &str,
    ) -> bool {
        if self.taking.is_none() && self.turn.replace(turn) != Some(turn) {
            let (owned, cwd, was_prepared) =
                (repositories.clone(), cwd.to_owned(), self.prepared == Some(turn));
            let work = move |holding| async move {
                let _holding = holding;
                end(&owned, id, turn, &cwd, was_prepared).await
            };
            self.taking = Some(start(repositories, id, work));
        }
        self.taking.is_none()
    }

    /// Waits for the snapshot, or for ever if none is being taken.
    pub async fn taken(&mut self) {
        match &mut self.taking {
            Some(taking) => drop(taking.await),
            None => std::future::pending().await,
        }
        self.taking = None;
    }
}
