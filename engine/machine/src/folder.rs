//! A conversation's folder that is gone, and going on in another.

use atlas_model::{commit::Change, workdir::Workdir};
use atlas_protocol::{Ending, Error, Note, Problem, TurnState};

use super::{Machine, state::Step};

impl Machine {
    /// The cause and the remedy, for a folder that is gone.
    pub fn missing_folder_message(folder: &str) -> String {
        format!(
            "The folder {folder} is gone. If it was moved or renamed, choose the new folder. \
             Otherwise restore it, and try again."
        )
    }

    /// Fails the turn whose prompt was being prepared.
    pub fn folder_is_missing(&mut self, folder: String) {
        let problem = Problem::new(Self::missing_folder_message(&folder));
        self.state.missing_folder = Some(folder);
        self.step_to(Step::Over(Ending::new(TurnState::Failed, Some(problem))));
    }

    /// Goes on in `workdir`: in the same session if the agent can, and otherwise in a new one that
    /// is told `transcript`.
    pub fn change_folder(&mut self, workdir: Workdir, transcript: String) -> Result<(), Error> {
        self.require_rest()?;
        self.state.missing_folder = None;
        self.note(&Note::FolderChanged { folder: workdir.project.clone() });
        let former = std::mem::replace(&mut self.setup.cwd, workdir.cwd.clone());
        // A worktree may have stayed where it was while its project moved.
        if former != workdir.cwd {
            self.leave_session();
            let session = &mut self.state.session;
            if !transcript.is_empty() {
                session.former_folder.get_or_insert(former);
            }
            if !session.prompted {
                session.id = None;
            } else if self.setup.agent.preset.is_some_and(|preset| preset.resumes_elsewhere) {
                session.lost = false;
            } else {
                self.replace_session(transcript);
            }
        }
        self.effects.changes.push(Change::Workdir(workdir));
        Ok(())
    }

    /// The words that tell the agent of a new folder, since what it remembers has the old paths.
    pub(super) fn folder_news(&self) -> Option<String> {
        let former = self.state.session.former_folder.as_ref()?;
        let cwd = &self.setup.cwd;
        (former != cwd)
            .then(|| format!("[Atlas] The working folder is now {cwd}, and no longer {former}."))
    }
}
