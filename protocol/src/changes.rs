//! What differs on disk, and the answers to undoing, committing and removing a worktree.

use serde::{Deserialize, Serialize};

use crate::named_enum;

/// The answer to `POST /api/changes`. Paths are relative to the conversation's folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub files: Vec<ChangedFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// The path. A byte that is not UTF-8 is spelled `\xE9`. An uncompared folder ends in `/`.
    pub path: String,
    pub status: FileStatus,
    /// The path before a rename.
    pub from: Option<String>,
    /// Git's ids of the two contents, where they can be compared as text.
    pub old: Option<String>,
    pub new: Option<String>,
    /// The lines added and removed.
    pub added: u64,
    pub removed: u64,
    /// What the lines do not say, such as "Binary".
    pub remark: String,
}

named_enum! {
    pub enum FileStatus {
        Added = "added",
        Deleted = "deleted",
        Modified = "modified",
        Renamed = "renamed",
    }
}

/// What undoing a turn would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UndoPlan {
    /// A hash of exactly these changes. `undo` takes it, and refuses if they have changed since.
    pub plan: String,
    pub files: Vec<UndoneFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UndoneFile {
    pub action: UndoAction,
    /// The change from the file as it is to the file as it would be.
    #[serde(flatten)]
    pub change: ChangedFile,
}

named_enum! {
    pub enum UndoAction {
        /// The file becomes what it was before the turn.
        Restore = "restore",
        /// The file was edited since, in other lines, and keeps those edits.
        Merge = "merge",
        /// Restoring the file may discard someone else's edit, so a person has to choose.
        Conflict = "conflict",
        /// The file cannot be restored, and is left alone.
        Leave = "leave",
    }
}

named_enum! {
    /// What an undo does with the files that conflict.
    pub enum Conflicts {
        Keep = "keep",
        Overwrite = "overwrite",
    }
}

/// A conversation's worktree, and the work that exists nowhere else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: String,
    pub branch: String,
    /// Whether another conversation works in it too, so that it cannot be removed.
    pub shared: bool,
    pub uncommitted: Vec<String>,
    /// Each commit that no other branch, tag or remote has: its short id and its subject.
    pub unmerged: Vec<String>,
    /// Ignored files, and the repositories of submodules.
    pub other: Vec<String>,
    /// A hash of all that work, if any. `remove_worktree` takes it as the yes to losing it.
    pub discard: Option<String>,
}

named_enum! {
    /// What a control in the changes pane or its dialogs does. The markup names it in `data-do`.
    pub enum ChangesAction {
        /// Chooses which changes are shown.
        Scope = "scope",
        /// Shows the whole conversation's changes.
        ShowAll = "all",
        /// Lists more of the files.
        ShowMore = "more",
        /// Shows all lines of one file.
        WholeFile = "whole",
        /// Switches between unified and side-by-side diffs.
        Split = "split",
        Refresh = "refresh",
        Comment = "comment",
        CloseComment = "done",
        RemoveComment = "uncomment",
        Undo = "undo",
        Commit = "commit",
        /// Ticks all files for a commit, or none.
        TickAll = "tick",
        Push = "push",
        RemoveWorktree = "worktree",
    }
}
