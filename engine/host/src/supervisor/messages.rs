//! What is asked of a supervisor: by the rows that its host watches, and by message.

use atlas_protocol::{Error, Resumed, StopOutcome};

use super::Supervisor;
use crate::{
    keeper::KeeperClient,
    mailbox::{Message, SettingChange},
};

const DELETING: &str = "The conversation is being deleted.";

impl Supervisor {
    pub(super) fn apply_pending_work(&mut self) {
        let pending_work = self.inbox.pending_work.borrow_and_update().clone();
        self.queued = pending_work.queued;
        self.steering.is_wanted = !pending_work.steering.is_empty();
        for (request, option) in pending_work.answers {
            self.machine().answer(request, Some(option));
        }
        if let Some(turn) = pending_work.running.filter(|_| pending_work.marked) {
            self.machine().stop(turn);
        }
    }

    pub(super) async fn on_message(&mut self, message: Message) {
        match message {
            Message::Stop(turn) => self.stop_locally(turn).await,
            Message::Retire if self.queued || !self.setting_changes.is_empty() => {}
            Message::Retire => self.machine().retire(),
            Message::Resume(reply) if !self.awaiting_deletion.is_empty() => {
                self.pending.reply([reply], Err(Error::conflict(DELETING)));
            }
            Message::Configure(SettingChange { reply, .. })
                if !self.awaiting_deletion.is_empty() =>
            {
                self.pending.reply([reply], Err(Error::conflict(DELETING)));
            }
            Message::Configure(change) => self.queue_setting_change(change),
            Message::Retitle(title, reply) => {
                self.machine().retitle(title);
                self.pending.reply([reply], Ok(()));
            }
            Message::Note(note, reply) => {
                self.machine().note(&note);
                // A commit with a change checks that the conversation has not been deleted.
                self.machine.effects.save(self.saved.clone());
                self.pending.reply([reply], Ok(()));
            }
            Message::CloseSession(reply) => {
                if !self.queued && self.setting_changes.is_empty() {
                    self.machine().close();
                }
                self.pending.reply([reply], Ok(()));
            }
            Message::HandToTerminal(reply) if self.queued => {
                let waiting = "A prompt is waiting to run. Stop it, or wait for its end.";
                self.pending.reply([reply], Err(Error::conflict(waiting)));
            }
            Message::HandToTerminal(reply) => match self.machine().hand_to_terminal() {
                Ok(command) => {
                    self.refuse_waiters(Error::conflict("The session is going on in a terminal."));
                    self.awaiting_exit.push((reply, command));
                }
                Err(error) => self.pending.reply([reply], Err(error)),
            },
            Message::DeleteSession(reply) => {
                self.refuse_waiters(Error::conflict(DELETING));
                if self.awaiting_deletion.is_empty() {
                    self.machine().dispose();
                }
                self.awaiting_deletion.push(reply);
            }
            Message::Resume(reply) => {
                self.machine().keep_awake();
                self.resuming.push(reply);
            }
            Message::FreshStart(transcript, reply) => {
                let started = self.machine().fresh_start(transcript);
                self.pending.reply([reply], started);
            }
            Message::ChangeFolder(workdir, transcript, reply) => {
                let project = workdir.worktree.as_ref().map(|_| workdir.project.clone());
                let changed = self.machine().change_folder(*workdir, transcript);
                if changed.is_ok() {
                    self.project = project;
                    self.folder.cancel_before_run();
                }
                self.pending.reply([reply], changed);
            }
            Message::EndTask(task, reply) => self.end_task(task, reply).await,
            Message::EndBackground(reply) if self.machine().end_background() => {
                self.ending_background.push(reply)
            }
            Message::EndBackground(reply) => self.pending.reply([reply], Ok(StopOutcome::NotFound)),
        }
    }

    /// Answers all who wait for a run.
    pub(super) fn refuse_waiters(&mut self, error: Error) {
        self.pending.reply(self.resuming.drain(..), Err(error.clone()));
        self.pending.reply(self.setting_changes.take_waiting(), Err(error));
    }

    pub(super) fn answer_resumes(&mut self) {
        if self.closing {
            return self.refuse_waiters(Error::unavailable("The host is shutting down."));
        }
        self.resuming.retain(|reply| !reply.is_closed());
        let connected = self.keeper.as_ref().is_some_and(KeeperClient::is_connected);
        if let Some(run) =
            self.machine.ready_run().filter(|_| connected && !self.resuming.is_empty())
        {
            self.pending.reply(self.resuming.drain(..), Ok(Resumed { run }));
        }
    }
}
