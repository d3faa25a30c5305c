//! A supervisor's part in background work: ending one piece of it, and measuring commands.

use atlas_keeper::{sweep_command, wire::Swept, work_done};
use atlas_machine::TaskEnding;
use atlas_protocol::{Process, StopOutcome};
use atlas_system::blocking;

use super::Supervisor;
use crate::mailbox::Reply;

impl Supervisor {
    pub(super) async fn end_task(&mut self, task: String, reply: Reply<StopOutcome>) {
        let outcome = match (self.machine().end_task(&task), self.machine.run()) {
            (TaskEnding::Asked, _) => return self.ending_tasks.push((task, reply)),
            (TaskEnding::Kill(pid), Some(run)) => {
                let folder = self.epoch.context.run_folder(run);
                let swept =
                    blocking::wait(folder.clone(), move || sweep_command(run, &folder, pid));
                let swept = swept.await.unwrap_or_else(|error| Swept::unknown(&error));
                self.machine().command_killed(pid, swept)
            }
            _ => StopOutcome::NotFound,
        };
        self.pending.reply([reply], Ok(outcome));
    }

    /// Answers those who wait for a task's end. One that goes with its run is over once that is.
    pub(super) fn answer_ended_tasks(&mut self) {
        let machine = &self.machine;
        self.ending_tasks.retain(|(_, reply)| !reply.is_closed());
        let is_over =
            |(task, _): &mut (String, _)| !machine.is_leaving() && !machine.has_task(task);
        let ended = self.ending_tasks.extract_if(.., is_over).map(|(_, reply)| reply);
        self.pending.reply(ended, Ok(StopOutcome::Aborted));
    }

    pub(super) async fn commands_listed(&mut self, processes: Vec<Process>) {
        match self.machine().commands_to_measure(&processes) {
            Some(pids) => {
                let done = blocking::wait(&self.epoch.context.runs, move || work_done(&pids)).await;
                self.machine().measured(done);
            }
            None => self.machine().background_listed(processes),
        }
    }
}
