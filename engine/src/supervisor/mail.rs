//! What is asked of a supervisor: by the rows that its host watches, and by mail.

use atlas_protocol::{Error, Resumed, StopOutcome};
use serde_json::json;

use super::{Link, Mail, Supervisor, Wish};

const DELETING: &str = "The conversation is being deleted.";

impl Supervisor {
    pub(super) fn obey(&mut self) {
        let orders = self.inbox.orders.borrow_and_update().clone();
        self.queued = orders.queued;
        for (request, option) in orders.answers {
            self.machine().answer(request, Some(option));
        }
        if let Some(turn) = orders.running.filter(|_| orders.marked) {
            self.machine().stop(turn);
        }
    }

    pub(super) async fn open(&mut self, mail: Mail) {
        match mail {
            Mail::Stop(turn) => self.stop_unstored(turn).await,
            Mail::Retire if self.queued || !self.wishes.is_empty() => {}
            Mail::Retire => self.machine().retire(),
            Mail::Resume(reply) | Mail::Configure(Wish { reply, .. })
                if !self.disposing.is_empty() =>
            {
                self.pending.reply([reply], Err(Error::conflict(DELETING)));
            }
            Mail::Configure(wish) => self.wish(wish),
            Mail::Retitle(title, reply) => {
                self.machine().retitle(title);
                self.pending.reply([reply], Ok(json!(null)));
            }
            Mail::Note(note, reply) => {
                self.machine().note(&note);
                // A commit with a change checks that the conversation has not been deleted.
                self.machine.journal.save(self.saved.clone());
                self.pending.reply([reply], Ok(json!(null)));
            }
            Mail::Close(reply) => {
                if !self.queued && self.wishes.is_empty() {
                    self.machine().close();
                }
                self.pending.reply([reply], Ok(json!(null)));
            }
            Mail::Release(reply) if self.queued => {
                let waiting = "A prompt is waiting to run. Stop it, or wait for its end.";
                self.pending.reply([reply], Err(Error::conflict(waiting)));
            }
            Mail::Release(reply) => match self.machine().release() {
                Ok(command) => {
                    self.refuse_waiters(Error::conflict("The session is going on in a terminal."));
                    self.releasing.push((reply, command));
                }
                Err(error) => self.pending.reply([reply], Err(error)),
            },
            Mail::Dispose(reply) => {
                self.refuse_waiters(Error::conflict(DELETING));
                if self.disposing.is_empty() {
                    self.machine().dispose();
                }
                self.disposing.push(reply);
            }
            Mail::Resume(reply) => {
                self.machine().keep_awake();
                self.resuming.push(reply);
            }
            Mail::FreshStart(reply) => {
                let started = self.machine().fresh_start();
                self.pending.reply([reply], started.map(|()| json!(null)));
            }
            Mail::EndBackground(reply) if self.machine().end_background() => {
                self.ending_background.push(reply)
            }
            Mail::EndBackground(reply) => {
                self.pending.reply([reply], Ok(json!(StopOutcome::NotFound)))
            }
        }
    }

    /// Answers all who wait for a run.
    pub(super) fn refuse_waiters(&mut self, error: Error) {
        self.pending.reply(self.resuming.drain(..).chain(self.wishes.take_waiting()), Err(error));
    }

    pub(super) fn answer_resumes(&mut self) {
        if self.closing {
            return self.refuse_waiters(Error::unavailable("The host is shutting down."));
        }
        self.resuming.retain(|reply| !reply.is_closed());
        let connected = self.link.as_ref().is_some_and(Link::is_connected);
        if let Some(run) =
            self.machine.ready_run().filter(|_| connected && !self.resuming.is_empty())
        {
            self.pending.reply(self.resuming.drain(..), Ok(json!(Resumed { run })));
        }
    }
}
