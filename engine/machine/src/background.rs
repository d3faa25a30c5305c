//! The commands that turns have left running: keeping track of them, and ending them.

use atlas_keeper::wire::{Command, SweepScope, Swept};
use atlas_protocol::{Ending, Note, Process, StopOutcome, TurnState};

use super::{Machine, state::Run};

impl Machine {
    /// Asks the keeper what the turns have left running. The agent does not count as idle until it
    /// has said.
    pub(super) fn forget_and_list_background(&mut self) {
        if let Some(run) = self.state.run.as_mut().filter(|run| run.has_had_turn()) {
            run.background.take_if(|known| known.is_empty());
            self.list_background();
        }
    }

    pub(super) fn list_background(&mut self) {
        self.background_asked_at = self.now;
        self.effects.command(Command::Survey);
    }

    /// Gives each process its command as it was written, and without secrets.
    pub(super) fn prepare_to_show(&self, processes: &mut [Process]) {
        for Process { command, .. } in &mut *processes {
            if let Some(written) =
                self.setup.agent.preset.and_then(|it| it.written_command(command))
            {
                *command = written.into();
            }
        }
        self.setup.secrets.hide_in_commands(processes);
    }

    pub fn background_listed(&mut self, mut background: Vec<Process>) {
        self.prepare_to_show(&mut background);
        let Some(run) = &mut self.state.run else { return };
        // The end of a background command may set the agent to work again.
        if background.is_empty() && run.background.as_ref().is_some_and(|known| !known.is_empty()) {
            self.last_work = self.now;
        }
        run.background = Some(background);
    }

    /// Ends the background commands, and says whether it could. Inside a turn it cannot, since a
    /// sweep would hit that turn too.
    pub fn end_background(&mut self) -> bool {
        let possible = self.ready_run().is_some() && self.turn().is_none();
        let killed = self.state.run.iter().flat_map(Run::left_running).collect::<Vec<_>>();
        if possible && self.has_inner_work() && !killed.is_empty() {
            // It would take the death of a command as news to act on, or start the command again.
            self.note(&Note::BackgroundEnded { killed });
            self.end_run(Ending::new(TurnState::Interrupted, None), false);
        } else if possible {
            self.effects.command(Command::Sweep(SweepScope::Background));
        }
        possible
    }

    pub fn background_swept(&mut self, swept: Swept) -> StopOutcome {
        self.background_listed(swept.survivors.clone());
        self.note_swept(swept)
    }

    /// Logs what a person has had killed outside a Stop, and says how that went.
    pub(super) fn note_swept(&mut self, Swept { mut killed, survivors }: Swept) -> StopOutcome {
        self.prepare_to_show(&mut killed);
        let outcome = match (killed.is_empty(), survivors.is_empty()) {
            (_, false) => StopOutcome::Unconfirmed,
            (false, true) => StopOutcome::Aborted,
            (true, true) => StopOutcome::NotFound,
        };
        if !killed.is_empty() {
            self.expect_reaction(self.reacts_to_kills());
            self.note(&Note::BackgroundEnded { killed });
        }
        outcome
    }
}
