//! Taking back the changes between two snapshots, in a folder that may have changed since.

mod plan;
mod restore;

use std::time::SystemTime;

use atlas_model::{Result, workdir::Snapshot};
use atlas_protocol::{Conflicts, Error, UndoAction, UndoPlan, UndoneFile};
pub use plan::{LATE, UndoItem};
use restore::Staged;

use crate::{
    describe::{fingerprint, some_of},
    workspace::Workspace,
};

/// An undo whose files are ready to be moved into place.
pub struct Undo {
    staged: Staged,
    /// The files that it changes, and those that it leaves as they are.
    pub changed: Vec<String>,
    pub left: Vec<String>,
}

impl Workspace {
    pub fn shown_plan(&self, items: &[UndoItem]) -> UndoPlan {
        let file = |item: &UndoItem| {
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

    /// Prepares the items, if they are still the `plan` that a person saw. No file is changed yet.
    pub async fn prepare_undo(
        &self,
        before: &Snapshot,
        items: Vec<UndoItem>,
        plan: &str,
        conflicts: Option<Conflicts>,
        began: SystemTime,
    ) -> Result<Undo> {
        if self.shown_plan(&items).plan != plan {
            return Err(restore::outdated());
        }
        let names = |items: &[UndoItem]| {
            items.iter().map(|it| self.shown(&it.change.path)).collect::<Vec<_>>()
        };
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
        let staged = self.stage(before, &done, began).await?;
        Ok(Undo { staged, changed: names(&done), left: names(&left) })
    }
}
