//! Undoing a turn. The undo is a step between two snapshots itself, so it can be undone in turn.

mod plan;
mod restore;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use atlas_model::{
    Result,
    timing::{SNAPSHOT_WAIT, as_millis},
    workdir::Changeset,
};
use atlas_protocol::{Conflicts, Error, TurnId, TurnState, UndoAction, UndoPlan, UndoneFile};
use plan::Item;
use uuid::Uuid;

use super::{
    Snapshot, Workdir, fingerprint, repository::Repository, review, some_of, workspace::Workspace,
};
use crate::host::Epoch;

impl Repository {
    pub(super) async fn refuse_while_busy(&self, host: &Epoch, workdir: &Workdir) -> Result<()> {
        let busy = host.store.busy_folders(workdir.id).await?;
        match busy.contains(&workdir.cwd) || self.shares_files_with(busy).await? {
            true => Err(Error::conflict(
                "A turn is running in this folder. Stop it, or wait for its end.",
            )),
            false => Ok(()),
        }
    }
}

impl Workspace {
    /// Why the step's changes may not all be its own, if they may not.
    async fn doubt(
        &self,
        host: &Epoch,
        workdir: &Workdir,
        step: &Changeset,
    ) -> Result<Option<&'static str>> {
        let ended_at = step.ended_at.unwrap_or(i64::MAX);
        // An undo has no end but its second snapshot.
        let due = step.turn_ended_at.unwrap_or(step.began_at) + as_millis(SNAPSHOT_WAIT * 3);
        if step.state == Some(TurnState::Interrupted) || ended_at > due {
            return Ok(Some(plan::LATE));
        }
        let (root, span) = (self.root.to_string_lossy().into(), (step.began_at, ended_at));
        let others = host.store.folders_busy_between(workdir.id, root, span).await?;
        let shared = self.shares_files_with(others).await?;
        Ok(shared.then_some("Another conversation worked here at the same time"))
    }

    /// The caller holds the lock, so a turn that starts from now on waits for its first snapshot.
    async fn prepare(
        &self,
        host: &Arc<Epoch>,
        workdir: &Workdir,
        id: TurnId,
    ) -> Result<(Changeset, Snapshot, Vec<Item>)> {
        self.refuse_while_busy(host, workdir).await?;
        let step = review::find(&self.steps(host, workdir).await?, id)?.clone();
        let after =
            step.after.as_ref().ok_or_else(|| Error::conflict("That turn is still running."))?;
        let (now, doubt) = (self.snapshot().await?, self.doubt(host, workdir, &step).await?);
        // Times are stored in whole milliseconds, so the end was before the next one.
        let ended = step.turn_ended_at.filter(|end| step.ended_at > Some(*end));
        let ended =
            ended.map(|end| SystemTime::UNIX_EPOCH + Duration::from_millis(end.unsigned_abs() + 1));
        let items = self.plan([&step.before, after, &now], doubt, ended).await?;
        Ok((step, now, items))
    }

    fn shown_plan(&self, items: &[Item]) -> UndoPlan {
        let file = |item: &Item| {
            let mut change = self.describe(&item.change);
            change.remark = item.remark.map_or(change.remark, String::from);
            UndoneFile { action: item.action, change }
        };
        let files: Vec<_> = items.iter().map(file).collect();
        let versions = items.iter().flat_map(|item| [&item.change.old, &item.change.new]);
        let versions: Vec<_> =
            versions.map(|side| side.as_ref().map(|it| (&it.mode, &it.id))).collect();
        UndoPlan { plan: fingerprint(&(&files, versions)), files }
    }

    pub async fn undo_plan(
        &self,
        host: &Arc<Epoch>,
        workdir: &Workdir,
        id: TurnId,
    ) -> Result<UndoPlan> {
        let _lock = self.lock().await;
        Ok(self.shown_plan(&self.prepare(host, workdir, id).await?.2))
    }

    /// Gives the id by which the undo can be undone.
    pub async fn undo(
        &self,
        host: &Arc<Epoch>,
        workdir: &Workdir,
        id: TurnId,
        plan: &str,
        conflicts: Option<Conflicts>,
    ) -> Result<TurnId> {
        let (_lock, began) = (self.lock().await, SystemTime::now());
        let (step, now, items) = self.prepare(host, workdir, id).await?;
        if self.shown_plan(&items).plan != plan {
            return Err(restore::outdated());
        }
        let names =
            |items: &[Item]| items.iter().map(|it| self.shown(&it.change.path)).collect::<Vec<_>>();
        let (disputed, rest): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|it| it.action == UndoAction::Conflict);
        let (mut left, mut done): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|it| it.action == UndoAction::Leave);
        match conflicts {
            Some(Conflicts::Overwrite) => done.extend(disputed),
            None if !disputed.is_empty() => {
                return Err(Error::conflict(format!(
                    "Undoing may discard someone else's edits to {}. Choose whether to keep or overwrite these files.",
                    some_of(&names(&disputed), 20)
                )));
            }
            _ => left.extend(disputed),
        }
        if done.is_empty() {
            return Err(Error::conflict("There is nothing to undo."));
        }
        let ready = self.stage(&step.before, &done, began).await?;
        let (undo, news) = (TurnId(Uuid::new_v4()), news(&step, &names(&done), &names(&left)));
        host.store.begin_step(workdir.id, undo, Some(id), &now, Some(news)).await?;
        let written = self.restore(ready).await;
        self.end_steps(host, workdir.id).await?;
        written.map(|()| undo)
    }
}

/// What the agent is told with the next prompt.
fn news(step: &Changeset, done: &[String], left: &[String]) -> String {
    let what = match step.undoes {
        Some(_) => "took back an earlier undo".into(),
        None => {
            format!(
                "undid the file changes of the turn that began {}",
                atlas_model::json(&step.prompt)
            )
        }
    };
    let left = match left {
        [] => String::new(),
        _ => format!(" These were left as they are: {}.", some_of(left, 50)),
    };
    format!(
        "[Atlas] The user {what}. These files changed on disk, so read them again before you rely on them: {}.{left}",
        some_of(done, 50)
    )
}
