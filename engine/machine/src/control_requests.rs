//! Requests to the agent that run beside a turn: a setting, a title, the state of its login.

use atlas_acp::{AgentError, AgentReply, AgentRequest, ConfigOptions};

use super::{Machine, state::ControlRequest};

/// The most unanswered requests. Beyond that, the oldest is forgotten.
const MOST_OPEN: usize = 32;

impl Machine {
    pub(super) fn send_control_request(&mut self, control: ControlRequest) -> u64 {
        let session = self.session_id();
        let request = self.request(match &control {
            ControlRequest::Mode(mode) => AgentRequest::SetMode { session, mode: mode.clone() },
            ControlRequest::Model(model) => {
                AgentRequest::SetModel { session, model: model.clone() }
            }
            ControlRequest::EndSubagent(id) => {
                AgentRequest::EndSubagent { session, id: id.clone() }
            }
            ControlRequest::Option(choice) => {
                AgentRequest::SetOption { session, choice: choice.clone() }
            }
            ControlRequest::Title(title) => {
                AgentRequest::SetTitle { session, title: title.clone() }
            }
            ControlRequest::LoginStatus => AgentRequest::LoginStatus,
        });
        if let Some(run) = &mut self.state.run {
            let open = &mut run.control_requests;
            open.drain(..open.len().saturating_sub(MOST_OPEN - 1));
            open.push((request, control));
        }
        request
    }

    /// Withdraws a request. An answer that comes all the same is still taken in.
    pub fn give_up(&mut self, request: u64) {
        self.send(atlas_acp::withdraw(request));
    }

    pub fn retitle(&mut self, title: String) {
        if self.ready_run().and(self.capabilities()).is_some_and(|it| it.title) {
            self.send_control_request(ControlRequest::Title(title));
        }
    }

    /// Asks whether the agent is logged in, and gives the request. Its outcome is an error if the
    /// agent is not.
    pub fn ask_about_login(&mut self) -> Option<u64> {
        self.capabilities()?
            .login_status
            .then(|| self.send_control_request(ControlRequest::LoginStatus))
    }

    pub(super) fn control_request_answered(
        &mut self,
        id: u64,
        result: &Result<AgentReply, AgentError>,
    ) {
        let Some(run) = &mut self.state.run else { return };
        let Some((_, control)) =
            run.control_requests.extract_if(.., |(open, _)| *open == id).next()
        else {
            return;
        };
        let mut outcome = Ok(());
        match (control, result) {
            (ControlRequest::LoginStatus, Ok(reply)) if reply.is_logged_out() => {
                let error = AgentError::default();
                outcome = Err(self.login_problem(&error).message);
            }
            (ControlRequest::LoginStatus | ControlRequest::Title(_), _) => {}
            (_, Err(error)) => outcome = Err(error.message.clone()),
            // The answer to `session/set_mode` does not repeat the mode.
            (ControlRequest::Mode(mode), Ok(_)) => self.choices_changed(Some(mode), None),
            (ControlRequest::Model(model), Ok(_)) => {
                run.choices.model = Some(model);
                self.choices_changed(None, None);
            }
            (ControlRequest::EndSubagent(id), Ok(_)) => self.hidden_subagent_ended(&id),
            (ControlRequest::Option(choice), Ok(reply)) => {
                let options = reply.session().options.unwrap_or_else(|| {
                    let mut chosen = run.choices.options.clone();
                    chosen
                        .iter_mut()
                        .filter(|it| it.id == choice.id)
                        .for_each(|it| *it = choice.clone());
                    ConfigOptions {
                        chosen,
                        offered: self.config.options.clone(),
                        fixed: Vec::new(),
                    }
                });
                self.choices_changed(None, Some(options));
            }
        }
        self.effects.outcomes.push((id, outcome));
    }
}
