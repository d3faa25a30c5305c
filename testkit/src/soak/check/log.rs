//! The log holds what passed between Atlas and the agent, and viewers showed what the log holds.

use atlas_protocol::{Note, Source, TurnState};

use super::Case;
use crate::Logged;
use crate::script::word_numbers;
use crate::soak::history::Sight;
use crate::soak::scripts::Script;
use crate::soak::verdict::{Promise, Verdict};

impl Case<'_> {
    pub(super) fn check_log(&self, verdict: &mut Verdict) {
        let words: Vec<_> = self.frames.iter().map(word).collect();
        for Sight { first, last, words: shown } in &self.record.sights {
            let logged = words.get(first.0 as usize - 1..last.0 as usize);
            let same = logged.is_some_and(|logged| logged.iter().flatten().eq(shown));
            let how =
                || format!("{}: frames {first} to {last} were shown as {shown:?}", self.record.id);
            verdict.require(same, Promise::OneLog, how);
        }
        for prompt in &self.record.prompts {
            self.check_output(&prompt.script, &words, verdict);
        }
        self.check_input(verdict);
    }

    /// A turn that was cut short has a prefix of what its script says, and a completed one has all.
    fn check_output(&self, script: &Script, words: &[Option<usize>], verdict: &mut Verdict) {
        let turn = script.turn;
        let own = || self.frames.iter().zip(words).filter(|(frame, _)| frame.turn == Some(turn));
        let said: Vec<_> = own().filter_map(|(_, word)| *word).collect();
        let completed = self.states.get(&turn) == Some(&TurnState::Completed);
        let due = 1..=if completed { script.words } else { said.len() };
        let how = || self.about(turn, format!("the log has the words {said:?}"));
        verdict.require(said.iter().copied().eq(due), Promise::OneLog, how);

        // The odd line comes before the first word.
        if !said.is_empty() {
            let kept = own().any(|(frame, _)| frame.body == script.odd_line);
            let how =
                || self.about(turn, format!("no frame is {}", script.odd_line.escape_ascii()));
            verdict.require(kept, Promise::ByteForByte, how);
        }
        for received in self.deliveries(turn) {
            let same = received.message["params"]["prompt"][0]["text"] == script.text;
            verdict.require(same, Promise::ByteForByte, || self.about(turn, received.line.clone()));
        }
    }

    /// Each agent read a prefix of what the log says that its run was sent. Cancels are left out,
    /// since they may go ahead of their commit.
    fn check_input(&self, verdict: &mut Verdict) {
        let runs = self.frames.split(|frame| matches!(frame.note(), Some(Note::RunStarted { .. })));
        let is_sent =
            |frame: &&Logged| frame.from == Source::Client && frame.json()["method"] != CANCEL;
        let logged: Vec<Vec<_>> =
            runs.map(|run| run.iter().filter(is_sent).map(|it| &it.body[..]).collect()).collect();
        for run in &self.runs {
            let read = run.iter().filter(|received| received.message["method"] != CANCEL);
            let read: Vec<_> = read.map(|received| received.line.as_bytes()).collect();
            let how =
                || format!("{}: the log differs from what {} read", self.record.id, run[0].pid);
            verdict.require(
                logged.iter().any(|it| it.starts_with(&read)),
                Promise::ByteForByte,
                how,
            );
        }
    }
}

const CANCEL: &str = "session/cancel";

fn word(frame: &Logged) -> Option<usize> {
    word_numbers(frame.json()["params"]["update"]["content"]["text"].as_str()?).next()
}
