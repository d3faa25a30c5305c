//! Sessions that come from elsewhere or go there: a terminal, a fork, another agent.

use atlas_model::commit::Saved;
use atlas_protocol::{Ending, Error, TurnState};

use super::{
    Machine,
    state::{Run, Session, State},
};

impl Machine {
    pub(super) fn has_history(&self) -> bool {
        self.state.session.prompted && self.state.session.id.is_some()
    }

    /// Makes the state of a probe that of a conversation which goes on with this session. A fork
    /// keeps the settings of its `original`. Any other session is its user's own.
    pub fn adopt_session(&mut self, id: String, original: Option<&Saved>) {
        let stored = original.and_then(|original| original.state.as_deref());
        let stored = stored.and_then(|state| serde_json::from_str::<State>(state).ok());
        let Session { choices, briefed, usage, .. } = stored.unwrap_or_default().session;
        let (id, shared) = (Some(id), original.is_none());
        // What the probe has heard of the controls is not stored.
        let own = Session { controls: None, ..std::mem::take(&mut self.state.session) };
        self.state.session = Session { id, prompted: true, shared, choices, briefed, usage, ..own };
    }

    pub(super) fn resume_command(&self) -> Option<&'static str> {
        self.setup.agent.preset?.resume
    }

    /// Ends the run, and gives the command that takes the session up in a terminal.
    pub fn hand_to_terminal(&mut self) -> Result<String, Error> {
        let (agent, id) = (&self.setup.agent.name, self.session_id());
        let refuse = |why: &str| Err(Error::conflict(why));
        let Some(resume) = self.resume_command() else {
            return refuse(&format!("Atlas knows no command that opens a session of {agent}."));
        };
        if !self.has_history() {
            return refuse("There is no session to go on with before the first prompt.");
        }
        self.require_rest()?;
        if self.state.run.iter().flat_map(Run::left_running).next().is_some() {
            return refuse("Commands are running in the background. End them first.");
        } else if id.starts_with('-')
            || [&id, &self.setup.cwd].iter().any(|it| it.contains(char::is_control))
        {
            return refuse("The session's id or its folder cannot be typed safely in a terminal.");
        }
        let command = format!("cd {} && {resume} {}", quoted(&self.setup.cwd), quoted(&id));
        self.state.session.shared = true;
        self.end_run(Ending::new(TurnState::Interrupted, None), true);
        Ok(command)
    }
}

/// One word for sh, zsh and fish, of which the last reads a backslash even between single quotes.
fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    let spell = |c| if matches!(c, '\'' | '\\') { format!("'\\{c}'") } else { c.into() };
    format!("'{}'", word.chars().map(spell).collect::<String>())
}
