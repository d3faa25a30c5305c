//! Closing or deleting the agent's session, as the last thing that a run does.

use atlas_acp::{AgentError, AgentReply, AgentRequest};
use atlas_keeper::wire::Command;
use atlas_model::commit::Saved;
use atlas_protocol::{Ending, TurnState};

use super::{
    Machine,
    state::{Phase, Session, State},
};

impl Session {
    fn goes_with_conversation(&self) -> bool {
        self.deletable && !self.shared && self.prompted
    }
}

/// The saved session, if the agent is to delete it when the conversation is deleted.
pub fn session_to_delete(saved: &Saved) -> Option<String> {
    let state: State = serde_json::from_str(saved.state.as_deref()?).ok()?;
    saved.session.clone().filter(|_| state.session.goes_with_conversation())
}

impl Machine {
    /// Ends the run if it is idle.
    pub fn close(&mut self) {
        if self.idle_since().is_some() {
            self.close_session();
        }
    }

    /// Ends the turn and the run, whatever they are doing.
    pub fn dispose(&mut self) {
        if self.ready_run().is_some() && self.turn().is_none() {
            return self.delete_session();
        }
        self.owes_deletion = self.state.session.goes_with_conversation() && self.has_history();
        if let Some(turn) = self.turn() {
            self.stop_before_mark(turn, self.effects.time);
        }
        self.end_run(Ending::new(TurnState::Interrupted, None), false);
    }

    /// Whether a run has to be started now, to delete the session. It says so once.
    pub fn begin_deletion(&mut self) -> bool {
        self.deleting = std::mem::take(&mut self.owes_deletion);
        self.deleting
    }

    pub(super) fn delete_session(&mut self) {
        match self.capabilities().is_some_and(|it| it.delete && !self.state.session.shared) {
            true => self.close_with(AgentRequest::Delete { session: self.session_id() }),
            false => self.close_session(),
        }
    }

    fn close_session(&mut self) {
        match self.ready_run().and(self.capabilities()).is_some_and(|it| it.close) {
            true => self.close_with(AgentRequest::Close { session: self.session_id() }),
            false => self.end_run(Ending::new(TurnState::Interrupted, None), true),
        }
    }

    fn close_with(&mut self, call: AgentRequest) {
        let request = self.request(call);
        self.state.run.iter_mut().for_each(|run| run.close_request = Some(request));
        self.enter(Phase::Leaving(Ending::new(TurnState::Interrupted, None)));
    }

    pub(super) fn close_answered(&mut self, id: u64, result: &Result<AgentReply, AgentError>) {
        if self.state.run.as_ref().is_some_and(|run| run.close_request == Some(id)) {
            if result.is_err() {
                tracing::warn!(agent = self.setup.agent.name, "an agent has kept its session");
            }
            self.end_after_close();
        }
    }

    pub(super) fn end_after_close(&mut self) {
        self.state.run.iter_mut().for_each(|run| run.close_request = None);
        self.effects.command(Command::End { gently: true });
        self.waiting_since = self.now;
    }
}
