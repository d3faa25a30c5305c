//! What differs on disk: reviewing, undoing, committing and pushing it, and worktrees.

#[cfg(feature = "ssr")]
use atlas_engine::Scope;
use atlas_protocol::{Changes, Conflicts, ConversationId, Html, TurnId, UndoPlan, Worktree};
use serde::{Deserialize, Serialize};

use super::prelude::*;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Undone {
    /// Stands for a turn wherever changes are shown or undone.
    pub undo: TurnId,
}

#[cfg(feature = "ssr")]
fn scope(turn: Option<TurnId>, uncommitted: bool) -> Result<Scope, Error> {
    match (turn, uncommitted) {
        (None, false) => Ok(Scope::Conversation),
        (None, true) => Ok(Scope::Uncommitted),
        (Some(turn), false) => Ok(Scope::Changeset(turn)),
        _ => Err(Error::bad_request("Give `turn` or `uncommitted`, not both.")),
    }
}

#[server(name = GetChanges, endpoint = "changes", protocol = Call)]
pub async fn changes(
    conversation: ConversationId,
    turn: Option<TurnId>,
    #[server(default)] uncommitted: bool,
) -> Result<Changes> {
    Ok(engine().changes.changes(user(), conversation, scope(turn, uncommitted)?).await?)
}

#[server(name = GetUndoPlan, endpoint = "undo_plan", protocol = Call)]
pub async fn undo_plan(conversation: ConversationId, turn: TurnId) -> Result<UndoPlan> {
    Ok(engine().changes.undo_plan(user(), conversation, turn).await?)
}

#[server(endpoint = "undo", protocol = Call)]
pub async fn undo(
    conversation: ConversationId,
    turn: TurnId,
    plan: String,
    conflicts: Option<Conflicts>,
) -> Result<Undone> {
    Ok(Undone { undo: engine().changes.undo(user(), conversation, turn, plan, conflicts).await? })
}

/// Answers with what git and the hooks said.
#[server(endpoint = "commit", protocol = Call)]
pub async fn commit(
    conversation: ConversationId,
    paths: Vec<String>,
    message: String,
) -> Result<Text> {
    Ok(Text { text: engine().changes.commit(user(), conversation, paths, message).await? })
}

#[server(endpoint = "push", protocol = Call)]
pub async fn push(conversation: ConversationId) -> Result<Text> {
    Ok(Text { text: engine().changes.push(user(), conversation).await? })
}

#[server(name = GetWorktree, endpoint = "worktree", protocol = Call)]
pub async fn worktree(conversation: ConversationId) -> Result<Worktree> {
    Ok(engine().changes.worktree(user(), conversation).await?)
}

#[server(endpoint = "remove_worktree", protocol = Call)]
pub async fn remove_worktree(conversation: ConversationId, discard: Option<String>) -> Result<()> {
    Ok(engine().changes.remove_worktree(user(), conversation, discard).await?)
}

/// The parts of the page that the server draws.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Files { turn: Option<TurnId>, uncommitted: bool, most: usize },
    Lines { path: String, old: Option<String>, new: Option<String>, split: bool, whole: bool },
    Undo(TurnId),
    Commit,
    Worktree,
}

#[server(endpoint = "changes_view", protocol = Call)]
pub async fn changes_view(conversation: ConversationId, part: Part) -> Result<Text<Html>> {
    let (changes, id) = (&engine().changes, conversation);
    let html = match part {
        Part::Files { turn, uncommitted, most } => {
            changes.changes_view(user(), id, scope(turn, uncommitted)?, most).await
        }
        Part::Lines { path, old, new, split, whole } => {
            changes.diff_view(user(), id, path, [old, new], split, whole).await
        }
        Part::Undo(turn) => changes.undo_view(user(), id, turn).await,
        Part::Commit => changes.commit_view(user(), id).await,
        Part::Worktree => changes.worktree_view(user(), id).await,
    };
    Ok(Text { text: html? })
}
