//! Prompts that go into a running turn.

use atlas_acp::{AgentError, AgentReply, AgentRequest, Protocol};
use atlas_model::{commit::Change, prompt::Prompt};
use atlas_protocol::{Note, TurnId};

use super::{
    Machine,
    state::{Run, Step},
};

impl Machine {
    /// The running turn, if it would take a prompt now.
    pub fn steerable_turn(&self) -> Option<TurnId> {
        let can = self.ready_run().and(self.capabilities()).is_some_and(|it| it.steering);
        self.turn().filter(|_| can && matches!(self.step(), Some(Step::Working { .. })))
    }

    /// Sends the prompt `id` into `turn`. If that is too late, the store queues it at the turn's end.
    pub fn steer(&mut self, turn: TurnId, id: TurnId, prompt: Prompt) {
        if self.steerable_turn() != Some(turn) {
            return;
        }
        let blocks = self.blocks(&prompt);
        let Prompt { text, attachments, .. } = prompt;
        self.note(&Note::Steered { prompt_id: id, prompt: text, attachments });
        let request = self.request(AgentRequest::Steer { session: self.session_id(), blocks });
        self.state.turn.iter_mut().for_each(|turn| turn.open_requests.push((request, Some(id))));
        self.effects.changes.push(Change::Steered { prompt: id, is_taken: true });
        (self.last_user_line, self.last_work) = (self.effects.last_seq, self.now);
    }

    pub(super) fn open_request_answered(
        &mut self,
        id: u64,
        result: &Result<AgentReply, AgentError>,
    ) {
        let Some(turn) = &mut self.state.turn else { return };
        let Some((_, prompt)) = turn.open_requests.extract_if(.., |(open, _)| *open == id).next()
        else {
            return;
        };
        let (is_last, has_outcome) = (turn.open_requests.is_empty(), turn.outcome.is_some());
        let refusal = match result {
            Ok(reply) => reply.declines_steering().then(String::new),
            Err(error) => Some(format!(" ({})", error.message.trim_end_matches('.'))),
        };
        if let (Some(prompt), Some(cause)) = (prompt, &refusal) {
            self.effects.changes.push(Change::Steered { prompt, is_taken: false });
            // After a Stop, the store withdraws it.
            let fate = if turn.stopped { "withdrawn" } else { "queued" };
            let agent = &self.setup.agent.name;
            let message =
                format!("{agent} did not take the message into this turn{cause}, so it is {fate}.");
            self.note(&Note::Warning { message });
        }
        if is_last && matches!(self.step(), Some(Step::Finishing)) {
            self.finish();
        } else if self.spoken() == Protocol::V2 {
            // A prompt that was taken may begin work that has yet to be reported.
            self.settle(has_outcome && (prompt.is_none() || refusal.is_some()));
        } else if self.state.run.iter().any(Run::reports_work) {
            self.settle(true);
        }
    }
}
