//! Requests to the agent that run beside a turn: a setting, a title, the state of its login.

use atlas_acp::{Call, Options, Refusal, Reply};

use super::{Machine, state::Errand};

/// The most unanswered requests. Beyond that, the oldest is forgotten.
const ERRANDS: usize = 32;

impl Machine {
    pub(super) fn run_errand(&mut self, errand: Errand) -> u64 {
        let session = self.session_id();
        let request = self.call(match &errand {
            Errand::Mode(mode) => Call::SetMode { session, mode: mode.clone() },
            Errand::Option(choice) => Call::SetOption { session, choice: choice.clone() },
            Errand::Title(title) => Call::SetTitle { session, title: title.clone() },
            Errand::LoginStatus => Call::LoginStatus,
        });
        if let Some(run) = &mut self.state.run {
            run.errands.drain(..run.errands.len().saturating_sub(ERRANDS - 1));
            run.errands.push((request, errand));
        }
        request
    }

    /// Withdraws a request. An answer that comes all the same is still taken in.
    pub fn give_up(&mut self, request: u64) {
        self.send(atlas_acp::withdraw(request));
    }

    pub fn retitle(&mut self, title: String) {
        if self.ready_run().and(self.abilities()).is_some_and(|abilities| abilities.title) {
            self.run_errand(Errand::Title(title));
        }
    }

    /// Asks whether the agent is logged in, and gives the request. Its outcome is an error if the
    /// agent is not.
    pub fn ask_about_login(&mut self) -> Option<u64> {
        self.abilities()?.login_status.then(|| self.run_errand(Errand::LoginStatus))
    }

    pub(super) fn errand_answered(&mut self, id: u64, result: &Result<Reply, Refusal>) {
        let Some(run) = &mut self.state.run else { return };
        let Some((_, errand)) = run.errands.extract_if(.., |(open, _)| *open == id).next() else {
            return;
        };
        let mut outcome = Ok(());
        match (errand, result) {
            (Errand::LoginStatus, Ok(reply)) if reply.is_logged_out() => {
                let refusal = Refusal { needs_login: true, message: String::new() };
                outcome = Err(self.login_problem(&refusal).message);
            }
            (Errand::LoginStatus | Errand::Title(_), _) => {}
            (_, Err(refusal)) => outcome = Err(refusal.message.clone()),
            // The answer to `session/set_mode` does not repeat the mode.
            (Errand::Mode(mode), Ok(_)) => self.choices_changed(Some(mode), None),
            (Errand::Option(choice), Ok(reply)) => {
                let options = reply.session().options.unwrap_or_else(|| {
                    let mut chosen = run.choices.options.clone();
                    chosen
                        .iter_mut()
                        .filter(|it| it.id == choice.id)
                        .for_each(|it| *it = choice.clone());
                    Options { chosen, offered: self.offered.options.clone(), fixed: Vec::new() }
                });
                self.choices_changed(None, Some(options));
            }
        }
        self.journal.outcomes.push((id, outcome));
    }
}
