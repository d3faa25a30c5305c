//! Requests for files and terminals. Each stays open here until its answer is logged, so the next
//! server serves again whatever this one did not finish.

use atlas_acp::{ClientRequestKind, FileResult, RequestId, RpcError};
use atlas_keeper::wire::Event;
use atlas_protocol::Seq;

use super::{Machine, state::OpenClientRequest};

const OPEN_CLIENT_REQUESTS: usize = 256;

impl Machine {
    pub(super) fn on_client_request(&mut self, seq: Seq, id: RequestId, kind: ClientRequestKind) {
        let (turn, stopping) = (self.turn(), self.is_stopping());
        let Some(run) = &mut self.state.run else { return };
        let error = if !self.setup.agent.client_tools {
            RpcError::method_not_found()
        } else if stopping && kind == ClientRequestKind::Work {
            RpcError::request_cancelled()
        } else if run.client_requests.len() >= OPEN_CLIENT_REQUESTS {
            RpcError::invalid_request()
                .with_data(format!("The limit is {OPEN_CLIENT_REQUESTS} open requests."))
        } else {
            self.last_work = self.now;
            return run.client_requests.push(OpenClientRequest { seq, id, kind, turn });
        };
        self.send(id.refuse(&error));
    }

    /// The frames of the requests that may be carried out, in order. None acts before it is stored.
    pub fn client_requests(&self) -> impl Iterator<Item = Seq> {
        let run = self.state.run.iter().filter(|_| !self.is_leaving());
        let frames =
            run.flat_map(|run| &run.client_requests).map(|client_request| client_request.seq);
        frames.take_while(|seq| *seq <= self.effects.committed)
    }

    pub fn finish_client_request(&mut self, seq: Seq, result: Result<FileResult, RpcError>) {
        self.close_client_request(seq, |id| match result {
            Ok(result) => id.report_file(&result),
            Err(error) => id.refuse(&error),
        });
    }

    pub(super) fn on_keeper_line(&mut self, line: &[u8]) {
        match serde_json::from_slice(line) {
            Ok(Event::Note(note)) => self.note(&note),
            Ok(Event::Answer(seq, answer)) => {
                self.close_client_request(seq, |id| id.report_terminal(answer))
            }
            Err(error) => tracing::warn!(%error, "a keeper's event cannot be read"),
        }
    }

    fn close_client_request(&mut self, seq: Seq, reply: impl FnOnce(&RequestId) -> Vec<u8>) {
        let leaving = self.is_leaving();
        let Some(run) = self.state.run.as_mut().filter(|_| !leaving) else { return };
        let closed =
            run.client_requests.extract_if(.., |client_request| client_request.seq == seq).next();
        if let Some(client_request) = closed {
            self.last_work = self.now;
            self.send(reply(&client_request.id));
        }
    }

    /// Cancels a wait that the agent has withdrawn. Any other request is about to be answered
    /// anyway, and may have had its effect.
    pub(super) fn wait_withdrawn(&mut self, id: &RequestId) {
        self.cancel_where(|client_request| {
            client_request.kind == ClientRequestKind::Wait && client_request.id.is(id)
        });
    }

    /// Cancels the stopped turn's writes, new commands and waits.
    pub(super) fn cancel_client_requests(&mut self) {
        let turn = self.turn();
        self.cancel_where(|client_request| {
            client_request.turn == turn && client_request.kind != ClientRequestKind::Other
        });
    }

    fn cancel_where(&mut self, wanted: impl Fn(&OpenClientRequest) -> bool) {
        let client_requests = self.state.run.iter().flat_map(|run| &run.client_requests);
        for seq in client_requests
            .filter(|client_request| wanted(client_request))
            .map(|client_request| client_request.seq)
            .collect::<Vec<_>>()
        {
            self.finish_client_request(seq, Err(RpcError::request_cancelled()));
        }
    }
}
