//! Asks the host for the changes, and has them drawn as HTML.

use atlas_host::calls;
use atlas_model::{Result, review::Scope};
use atlas_protocol::{ConversationId, ErrorKind, Html, TurnId, UserId};
use atlas_system::compute;
use atlas_views::changes::{self, MOST_FILES, dialogs, diff};

use crate::changes::Changes;

const CONTEXT: u32 = 3;

impl Changes {
    /// Shows the first `most` files.
    pub async fn changes_view(
        &self,
        user: UserId,
        id: ConversationId,
        scope: Scope,
        most: usize,
    ) -> Result<Html> {
        let (_, workdir) = self.store.workdir(user, id).await?;
        let most = most.min(MOST_FILES);
        match self.git(user, id, |workdir| calls::ReviewChanges { workdir, scope, most }).await {
            Ok(review) => Ok(changes::pane(&review, scope, &workdir)),
            Err(error) if error.kind == ErrorKind::Conflict => {
                Ok(changes::unavailable(&error.message, scope, &workdir))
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
    ) -> Result<Html> {
        let one_sided = ids.contains(&None);
        let context = if whole { diff::MOST_LINES as u32 } else { CONTEXT };
        let (patch, complete): (String, bool) =
            self.git(user, id, |workdir| calls::ReadPatch { workdir, ids, context }).await?;
        let layout = diff::Layout { split: split && !one_sided, whole, one_sided, complete };
        Ok(compute(|| diff::draw(&path, &patch, layout)).await)
    }

    pub async fn undo_view(&self, user: UserId, id: ConversationId, turn: TurnId) -> Result<Html> {
        Ok(dialogs::undo(&self.undo_plan(user, id, turn).await?))
    }

    pub async fn commit_view(&self, user: UserId, id: ConversationId) -> Result<Html> {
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
    pub async fn worktree_view(&self, user: UserId, id: ConversationId) -> Result<Html> {
        match self.store.workdir(user, id).await?.1.worktree {
            Some(_) => Ok(dialogs::worktree(&self.worktree(user, id).await?)),
            None => Ok(Html::default()),
        }
    }
}
