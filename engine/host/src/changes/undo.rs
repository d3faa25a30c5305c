//! Undoing a turn. The undo is a changeset itself, so it can be undone in turn.

use std::time::{Duration, SystemTime};

use atlas_git::{LATE, UndoItem, some_of};
use atlas_model::{
    Result,
    timing::{SNAPSHOT_WAIT, as_millis},
    workdir::{Changeset, Snapshot, Workdir},
};
use atlas_protocol::{Conflicts, Error, TurnId, TurnState, UndoPlan};
use uuid::Uuid;

use super::{History, review};

impl History {
    /// The reason why a changeset's changes may not all be its own, if they may not.
    async fn warning(&self, changeset: &Changeset) -> Result<Option<&'static str>> {
        let ended_at = changeset.ended_at.unwrap_or(i64::MAX);
        // An undo has no end but its second snapshot.
        let due =
            changeset.turn_ended_at.unwrap_or(changeset.began_at) + as_millis(SNAPSHOT_WAIT * 3);
        if changeset.state == Some(TurnState::Interrupted) || ended_at > due {
            return Ok(Some(LATE));
        }
        let (root, span) =
            (self.workspace.root.to_string_lossy().into(), (changeset.began_at, ended_at));
        let others = self.repositories.store.folders_busy_between(self.id, root, span).await?;
        let shared = self.workspace.shares_files_with(others).await?;
        Ok(shared.then_some("Another conversation worked here at the same time"))
    }

    /// Plans the undo of a changeset. The caller holds the lock, so a turn that starts from now on
    /// waits for its first snapshot.
    async fn prepare(
        &self,
        workdir: &Workdir,
        id: TurnId,
    ) -> Result<(Changeset, Snapshot, Vec<UndoItem>)> {
        self.repositories.refuse_while_busy(&self.workspace, workdir).await?;
        let changeset = review::find(&self.changesets().await?, id)?.clone();
        let after = changeset
            .after
            .as_ref()
            .ok_or_else(|| Error::conflict("That turn is still running."))?;
        let (now, warning) = (self.workspace.snapshot().await?, self.warning(&changeset).await?);
        // Times are stored in whole milliseconds, so the end was before the next one.
        let ended = changeset.turn_ended_at.filter(|end| changeset.ended_at > Some(*end));
        let ended =
            ended.map(|end| SystemTime::UNIX_EPOCH + Duration::from_millis(end.unsigned_abs() + 1));
        let items =
            self.workspace.plan_undo([&changeset.before, after, &now], warning, ended).await?;
        Ok((changeset, now, items))
    }

    pub async fn undo_plan(&self, workdir: &Workdir, id: TurnId) -> Result<UndoPlan> {
        let _lock = self.workspace.lock().await;
        Ok(self.workspace.shown_plan(&self.prepare(workdir, id).await?.2))
    }

    /// Undoes a changeset, and gives the id by which the undo can be undone.
    pub async fn undo(
        &self,
        workdir: &Workdir,
        id: TurnId,
        plan: &str,
        conflicts: Option<Conflicts>,
    ) -> Result<TurnId> {
        let (_lock, began) = (self.workspace.lock().await, SystemTime::now());
        let (changeset, now, items) = self.prepare(workdir, id).await?;
        let ready =
            self.workspace.prepare_undo(&changeset.before, items, plan, conflicts, began).await?;
        let (undo, undo_notice) =
            (TurnId(Uuid::new_v4()), undo_notice(&changeset, &ready.changed, &ready.left));
        self.repositories
            .store
            .begin_changeset(self.id, undo, Some(id), &now, Some(undo_notice))
            .await?;
        let written = self.workspace.apply_undo(ready).await;
        self.end_changesets().await?;
        written.map(|()| undo)
    }
}

/// What the agent is told with the next prompt.
fn undo_notice(changeset: &Changeset, done: &[String], left: &[String]) -> String {
    let what = match changeset.undoes {
        Some(_) => "took back an earlier undo".into(),
        None => {
            format!(
                "undid the file changes of the turn that began {}",
                atlas_model::json(&changeset.prompt)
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
