//! Chooses the snapshots that a review compares.

use atlas_model::{
    Result,
    review::{ChangesetLabel, Review, Scope},
    workdir::{BEGINNING, Changeset},
};
use atlas_protocol::{Error, TurnId, TurnState};

use super::History;

/// The most turns that can be chosen from a list. Older ones are reached from the transcript.
const CHOICES: usize = 200;

pub fn find(changesets: &[Changeset], id: TurnId) -> Result<&Changeset> {
    let changeset = changesets.iter().find(|changeset| changeset.id == id && id != BEGINNING);
    match changeset {
        None => Err(Error::conflict("There is no snapshot of that turn.")),
        Some(changeset) if changeset.is_expired => Err(Error::conflict(
            "The snapshots of that turn have expired, so it can no longer be reviewed or undone.",
        )),
        Some(changeset) => Ok(changeset),
    }
}

impl History {
    pub async fn review(&self, scope: Scope, most: usize) -> Result<Review> {
        let changesets = {
            let _lock = self.workspace.lock().await;
            self.changesets().await?
        };
        let (old, new) = match (scope, changesets.first()) {
            (Scope::Changeset(id), _) => {
                find(&changesets, id).map(|it| (Some(&it.before), it.after.as_ref()))?
            }
            (Scope::Conversation, Some(first))
                if !first.is_expired
                    && (first.id == BEGINNING
                        || self.repositories.store.first_turn(self.id).await?
                            == Some(first.id)) =>
            {
                (Some(&first.before), None)
            }
            _ => (None, None),
        };
        let review = self.workspace.review(old, new, scope, most).await?;
        Ok(Review { choices: choices(&changesets, scope), ..review })
    }
}

fn choices(changesets: &[Changeset], scope: Scope) -> Vec<ChangesetLabel> {
    let (mut choices, mut turns) = (Vec::<ChangesetLabel>::new(), 0);
    for changeset in changesets.iter().filter(|changeset| changeset.id != BEGINNING) {
        let label = match changeset.undoes.and_then(|id| choices.iter().rfind(|it| it.id == id)) {
            Some(undone) if undone.is_undo => "Undo of an undo".into(),
            Some(undone) => format!("Undo of {}", undone.label),
            None => {
                turns += 1;
                let words = changeset.prompt.split_whitespace().collect::<Vec<_>>().join(" ");
                let start = &words[..words.floor_char_boundary(60)];
                format!("{turns}. {start}{}", if start == words { "" } else { "…" })
            }
        };
        let (is_undo, running) =
            (changeset.undoes.is_some(), changeset.state == Some(TurnState::Running));
        choices.push(ChangesetLabel { id: changeset.id, label, is_undo, running });
    }
    let latest = choices.into_iter().rev().enumerate();
    latest
        .filter(|(age, it)| *age < CHOICES || scope == Scope::Changeset(it.id))
        .map(|(_, it)| it)
        .collect()
}
