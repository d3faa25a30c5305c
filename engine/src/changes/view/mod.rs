//! The changes as HTML, which the page shows as it is. Its `data-` attributes say what a press does.

mod dialogs;
mod files;
mod lines;

use atlas_host::calls;
use atlas_model::{Result, review::Scope};
use atlas_protocol::{ConversationId, ErrorKind, TurnId, UserId};
use atlas_system::compute;

use crate::changes::Changes;

/// The most rows in any list.
const MOST_FILES: usize = 20_000;
const CONTEXT: u32 = 3;

impl Changes {
    /// Shows the first `most` files.
    pub async fn changes_view(
        &self,
        user: UserId,
        id: ConversationId,
        scope: Scope,
        most: usize,
    ) -> Result<String> {
        let (_, workdir) = self.store.workdir(user, id).await?;
        let most = most.min(MOST_FILES);
        match self.git(user, id, |workdir| calls::ReviewChanges { workdir, scope, most }).await {
            Ok(review) => Ok(files::pane(&review, scope, &workdir)),
            Err(error) if error.kind == ErrorKind::Conflict => {
                Ok(files::unavailable(&error.message, scope, &workdir))
            }
            Err(error) => Err(error),
        }
    }

    /// The diff between two contents, as `changes` names them. `path` chooses the colours.
    pub async fn diff_view(
        &self,
        user: UserId,
        id: ConversationId,
        path: String,
        ids: [Option<String>; 2],
        split: bool,
        whole: bool,
    ) -> Result<String> {
        let one_sided = ids.contains(&None);
        let context = if whole { lines::MOST_LINES as u32 } else { CONTEXT };
        let (patch, complete): (String, bool) =
            self.git(user, id, |workdir| calls::ReadPatch { workdir, ids, context }).await?;
        let shape = lines::Shape { split: split && !one_sided, whole, one_sided, complete };
        Ok(compute(|| lines::draw(&path, &patch, shape)).await)
    }

    pub async fn undo_view(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<String> {
        Ok(dialogs::undo(&self.undo_plan(user, id, turn).await?))
    }

    pub async fn commit_view(&self, user: UserId, id: ConversationId) -> Result<String> {
        let review = |scope| {
            self.git(user, id, move |workdir| calls::ReviewChanges {
                workdir,
                scope,
                most: MOST_FILES,
            })
        };
        let (uncommitted, own) =
            tokio::join!(review(Scope::Uncommitted), review(Scope::Conversation));
        // Without the conversation's snapshots, no file is ticked.
        let own = own.ok().filter(|own| !own.from_commit).map(|own| own.files);
        Ok(dialogs::commit(&uncommitted?, &own.unwrap_or_default()))
    }

    /// Empty if the conversation has none.
    pub async fn worktree_view(&self, user: UserId, id: ConversationId) -> Result<String> {
        match self.store.workdir(user, id).await?.1.worktree {
            Some(_) => Ok(dialogs::worktree(&self.worktree(user, id).await?)),
            None => Ok(String::new()),
        }
    }
}

fn button(class: &str, action: &str, label: &str) -> String {
    format!(r#"<button type="button" class="{class}" data-do="{action}">{label}</button>"#)
}

/// Groups a long list's rows, so that a browser lays out only the groups near the screen. Its
/// estimate of the others' height assumes that many rows, so the last few stand alone.
fn in_hundreds(rows: &[String]) -> String {
    let (hundreds, rest) = rows.as_chunks::<100>();
    let hundred = |rows: &[String; _]| format!(r#"<div class="hundred">{}</div>"#, rows.concat());
    hundreds.iter().map(hundred).chain([rest.concat()]).collect()
}
