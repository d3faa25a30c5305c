//! The host's answers to a person who reviews changes: which files, and which lines.

use std::sync::Arc;

pub use atlas_model::review::Review;
use atlas_model::{
    Result,
    review::{ChangesetLabel, Scope},
    workdir::Changeset,
};
use atlas_protocol::{Error, TurnId, TurnState};
use futures::future::OptionFuture;

use super::{
    Workdir,
    compare::{LINES, RENAMES, State},
    snapshot::Capture,
    turns::BEGINNING,
    workspace::Workspace,
};
use crate::host::Epoch;

const PATCH_BYTES: u64 = 2 << 20;
/// The turns that can be chosen from a list. Older ones are reached from the transcript.
const CHOICES: usize = 200;

pub fn find(steps: &[Changeset], id: TurnId) -> Result<&Changeset> {
    let step = steps.iter().find(|step| step.id == id && id != BEGINNING);
    match step {
        None => Err(Error::conflict("There is no snapshot of that turn.")),
        Some(step) if step.is_expired => Err(Error::conflict(
            "The snapshots of that turn have expired, so it can no longer be reviewed or undone.",
        )),
        Some(step) => Ok(step),
    }
}

impl Workspace {
    /// The conversation's steps, once each that is over has both of its snapshots.
    pub(super) async fn steps(
        &self,
        host: &Arc<Epoch>,
        workdir: &Workdir,
    ) -> Result<Vec<Changeset>> {
        self.end_steps(host, workdir.id).await?;
        Ok(host.store.steps(workdir.id).await?)
    }

    /// The folder as it is. No step keeps these objects, but a sweep spares new ones.
    pub async fn present(&self) -> Result<(State, Capture)> {
        let capture = self.capture().await?;
        let (tree, omitted) = (self.files_of(&capture).await?, capture.scan.omitted.clone());
        Ok((State { tree, omitted, is_commit: false }, capture))
    }

    pub async fn review(
        &self,
        host: &Arc<Epoch>,
        workdir: &Workdir,
        scope: Scope,
        most: usize,
    ) -> Result<Review> {
        let steps = {
            let _lock = self.lock().await;
            self.steps(host, workdir).await?
        };
        let (old, new) = match (scope, steps.first()) {
            (Scope::Step(id), _) => {
                find(&steps, id).map(|it| (Some(&it.before), it.after.as_ref()))?
            }
            (Scope::Conversation, Some(first))
                if !first.is_expired
                    && (first.id == BEGINNING
                        || host.store.first_turn(workdir.id).await? == Some(first.id)) =>
            {
                (Some(&first.before), None)
            }
            _ => (None, None),
        };
        let old = async {
            match OptionFuture::from(old.map(|snapshot| self.state(snapshot))).await {
                Some(Ok(state)) => Ok((state, false)),
                Some(Err(gone)) if scope != Scope::Conversation => Err(gone),
                _ => Ok((self.committed().await?, scope == Scope::Conversation)),
            }
        };
        let new = async {
            match new {
                Some(snapshot) => self.state(snapshot).await,
                None => Ok(self.present().await?.0),
            }
        };
        let ((old, mut from_commit), new, branch) = tokio::try_join!(old, new, self.branch())?;
        let changes = match self.compare(&old, &new, &[RENAMES, LINES]).await {
            // `git gc` has taken something that the beginning only borrowed.
            Err(_) if scope == Scope::Conversation && !from_commit => {
                from_commit = true;
                self.compare(&self.committed().await?, &new, &[RENAMES, LINES]).await?
            }
            changes => changes?,
        };
        let mut files: Vec<_> = changes.iter().map(|change| self.describe(change)).collect();
        let (added, removed) =
            files.iter().fold((0, 0), |(a, r), it| (a + it.added, r + it.removed));
        files.truncate(most);
        let choices = choices(&steps, scope);
        Ok(Review { files, total: changes.len(), added, removed, from_commit, choices, branch })
    }

    /// The unified diff of two contents, and whether that is all of it.
    pub async fn patch(&self, ids: [Option<String>; 2], context: u32) -> Result<(String, bool)> {
        let mut git =
            self.git("diff --no-ext-diff --no-textconv --no-color --inter-hunk-context=0");
        git = git.arg(format!("--unified={context}"));
        for id in ids {
            // A name such as `HEAD:path`, or a tree's id, would reach files that are never shown.
            let is_blob = async |id: &str| {
                let is_id =
                    matches!(id.len(), 40 | 64) && id.bytes().all(|b| b.is_ascii_hexdigit());
                is_id
                    && self.git("cat-file -t").arg(id).line().await.is_ok_and(|kind| kind == "blob")
            };
            git = git.arg(match id {
                Some(id) if is_blob(&id).await => id,
                Some(_) => {
                    return Err(Error::conflict(
                        "The host does not hold that version of the file. Refresh the changes.",
                    ));
                }
                None => self.store.write_blob(Vec::new()).await?,
            });
        }
        let (patch, whole) = git.arg("--").first(PATCH_BYTES).await?;
        Ok((String::from_utf8_lossy(&patch).into(), whole))
    }
}

fn choices(steps: &[Changeset], scope: Scope) -> Vec<ChangesetLabel> {
    let (mut choices, mut turns) = (Vec::<ChangesetLabel>::new(), 0);
    for step in steps.iter().filter(|step| step.id != BEGINNING) {
        let label = match step.undoes.and_then(|id| choices.iter().rfind(|it| it.id == id)) {
            Some(undone) if undone.is_undo => "Undo of an undo".into(),
            Some(undone) => format!("Undo of {}", undone.label),
            None => {
                turns += 1;
                let words = step.prompt.split_whitespace().collect::<Vec<_>>().join(" ");
                let start = &words[..words.floor_char_boundary(60)];
                format!("{turns}. {start}{}", if start == words { "" } else { "…" })
            }
        };
        let (is_undo, running) = (step.undoes.is_some(), step.state == Some(TurnState::Running));
        choices.push(ChangesetLabel { id: step.id, label, is_undo, running });
    }
    let latest = choices.into_iter().rev().enumerate();
    latest
        .filter(|(age, it)| *age < CHOICES || scope == Scope::Step(it.id))
        .map(|(_, it)| it)
        .collect()
}
