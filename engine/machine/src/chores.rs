//! Requests for files and terminals. Each stays open here until its answer is logged, so the next
//! server serves again whatever this one did not finish.

use atlas_acp::{ChoreKind, Fault, FileResult, RequestId};
use atlas_keeper::wire::Event;
use atlas_protocol::Seq;

use super::{Machine, state::OpenChore};

const OPEN_CHORES: usize = 256;

impl Machine {
    pub(super) fn chore_asked(&mut self, seq: Seq, id: RequestId, kind: ChoreKind) {
        let (turn, stopping) = (self.turn(), self.is_stopping());
        let Some(run) = &mut self.state.run else { return };
        let fault = if !self.setup.agent.client_tools {
            Fault::method_not_found()
        } else if stopping && kind == ChoreKind::Work {
            Fault::request_cancelled()
        } else if run.chores.len() >= OPEN_CHORES {
            Fault::invalid_request().with_data(format!("The limit is {OPEN_CHORES} open requests."))
        } else {
            self.last_work = self.now;
            return run.chores.push(OpenChore { seq, id, kind, turn });
        };
        self.send(id.refuse(&fault));
    }

    /// The frames of the requests that may be carried out, in order. None acts before it is stored.
    pub fn chores(&self) -> impl Iterator<Item = Seq> {
        let run = self.state.run.iter().filter(|_| !self.is_leaving());
        let frames = run.flat_map(|run| &run.chores).map(|chore| chore.seq);
        frames.take_while(|seq| *seq <= self.journal.committed)
    }

    pub fn chore_done(&mut self, seq: Seq, result: Result<FileResult, Fault>) {
        self.close_chore(seq, |id| match result {
            Ok(result) => id.report_file(&result),
            Err(fault) => id.refuse(&fault),
        });
    }

    pub(super) fn keeper_said(&mut self, line: &[u8]) {
        match serde_json::from_slice(line) {
            Ok(Event::Note(note)) => self.note(&note),
            Ok(Event::Answer(seq, answer)) => {
                self.close_chore(seq, |id| id.report_terminal(answer))
            }
            Err(error) => tracing::warn!(%error, "a keeper's event cannot be read"),
        }
    }

    fn close_chore(&mut self, seq: Seq, reply: impl FnOnce(&RequestId) -> Vec<u8>) {
        let leaving = self.is_leaving();
        let Some(run) = self.state.run.as_mut().filter(|_| !leaving) else { return };
        let closed = run.chores.extract_if(.., |chore| chore.seq == seq).next();
        if let Some(chore) = closed {
            self.last_work = self.now;
            self.send(reply(&chore.id));
        }
    }

    /// Cancels a wait that the agent has withdrawn. Any other request is about to be answered
    /// anyway, and may have had its effect.
    pub(super) fn wait_withdrawn(&mut self, id: &RequestId) {
        self.cancel_where(|chore| chore.kind == ChoreKind::Wait && chore.id.is(id));
    }

    /// Cancels the stopped turn's writes, new commands and waits.
    pub(super) fn cancel_chores(&mut self) {
        let turn = self.turn();
        self.cancel_where(|chore| chore.turn == turn && chore.kind != ChoreKind::Other);
    }

    fn cancel_where(&mut self, wanted: impl Fn(&OpenChore) -> bool) {
        let chores = self.state.run.iter().flat_map(|run| &run.chores);
        for seq in chores.filter(|chore| wanted(chore)).map(|chore| chore.seq).collect::<Vec<_>>() {
            self.chore_done(seq, Err(Fault::request_cancelled()));
        }
    }
}
