//! Each permission request got one answer, and that from a person.

use std::collections::HashSet;

use atlas_protocol::{Note, Source};

use super::Case;
use crate::Logged;
use crate::soak::verdict::{Promise, Verdict};

impl Case<'_> {
    pub(super) fn check_answers(&self, verdict: &mut Verdict) {
        for run in &self.runs {
            let replies = run.iter().filter(|received| received.message["method"].is_null());
            let mut ids = HashSet::new();
            for reply in replies {
                let how = || format!("{}: a second answer: {}", self.record.id, reply.line);
                verdict.require(ids.insert(&reply.message["id"]), Promise::OneAnswer, how);
            }
        }
        let asks = |frame: &&Logged| frame.json()["method"] == "session/request_permission";
        for request in self.frames.iter().filter(asks) {
            let given: Vec<_> =
                self.record.answers.iter().filter(|it| it.request.0.0 == request.seq).collect();
            let with =
                |reply| given.iter().filter(move |it| it.accepted == reply).map(|it| it.option);
            let accepted: Vec<_> = with(Some(true)).collect();
            let passed_on = self.options_sent(request);
            let holds = match (&accepted[..], &passed_on[..]) {
                ([] | [_], []) => true,
                ([accepted], [sent]) => accepted == sent,
                ([], [sent]) => with(None).any(|option| option == sent),
                _ => false,
            };
            let how = || format!("{}: the agent got {passed_on:?} for {given:?}", self.record.id);
            verdict.require(holds, Promise::OneAnswer, how);
        }
    }

    /// The agent's request ids start again with each run.
    fn options_sent(&self, request: &Logged) -> Vec<String> {
        let later = self.frames[request.seq as usize..].iter();
        let in_run = later.take_while(|it| !matches!(it.note(), Some(Note::RunStarted { .. })));
        let id = request.json()["id"].take();
        let sent = in_run.filter(|frame| frame.from == Source::Client).map(Logged::json);
        sent.filter(|message| message["id"] == id)
            .filter_map(|reply| Some(reply["result"]["outcome"]["optionId"].as_str()?.into()))
            .collect()
    }
}
