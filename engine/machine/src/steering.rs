//! Prompts that go into a running turn.

use atlas_acp::{AgentError, AgentReply, AgentRequest, Protocol, RequestId, Steering};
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
        let (text, attachments) = (prompt.text.clone(), prompt.attachments.clone());
        self.note(&Note::Steered { prompt_id: id, prompt: text, attachments });
        let session = self.session_id();
        match self.steering() {
            Steering::Fetched => return self.unfetched.push((id, prompt)),
            // The last prompt's answer is the end, also if that one came too late to join the others.
            Steering::ByPrompt => {
                let blocks = self.blocks(&prompt);
                let request = self.request(AgentRequest::Prompt { session, blocks });
                self.step_to(Step::Working { request: Some(request) });
            }
            Steering::Advertised => {
                let blocks = self.blocks(&prompt);
                let open = (self.request(AgentRequest::Steer { session, blocks }), Some(id));
                self.state.turn.iter_mut().for_each(|turn| turn.open_requests.push(open));
            }
        }
        self.steering_sent(id);
    }

    pub(super) fn steering(&self) -> Steering {
        let preset = self.setup.agent.preset.filter(|_| self.spoken() == Protocol::V1);
        preset.map(|preset| preset.steering).unwrap_or_default()
    }

    pub(super) fn on_steering_wanted(&mut self, request: &RequestId) {
        let is_open = self.steerable_turn().is_some();
        let prompts = if is_open { std::mem::take(&mut self.unfetched) } else { Vec::new() };
        let blocks = prompts.iter().map(|(_, prompt)| self.blocks(prompt)).collect();
        self.send(request.report_steering(blocks));
        prompts.into_iter().for_each(|(id, _)| self.steering_sent(id));
    }

    pub(super) fn decline_unfetched(&mut self) {
        for (id, _) in std::mem::take(&mut self.unfetched) {
            self.steering_declined(id, "");
        }
    }

    fn steering_declined(&mut self, prompt: TurnId, cause: &str) {
        self.effects.changes.push(Change::Steered { prompt, is_taken: false });
        // After a Stop, the store withdraws it.
        let fate = if self.is_stopping() { "withdrawn" } else { "queued" };
        let agent = &self.setup.agent.name;
        let message =
            format!("{agent} did not take the message into this turn{cause}, so it is {fate}.");
        self.note(&Note::Warning { message });
    }

    fn steering_sent(&mut self, id: TurnId) {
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
            self.steering_declined(prompt, cause);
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
