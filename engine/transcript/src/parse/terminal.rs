//! The commands that Atlas runs for an agent, whose output shows in the calls that name them.

use std::collections::{BTreeMap, BTreeSet};

use atlas_protocol::Seq;

use super::{Call, Excerpt, Extent, Output, headline};

pub enum TerminalEvent {
    Printed(String),
    /// The command's end, with its failure if it had one.
    Ended(Option<String>),
}

#[derive(Clone, Default)]
pub struct Terminal {
    /// The output, with the frame that brought the first of it.
    pub output: Option<(Seq, Output)>,
    pub failure: Option<String>,
}

impl Terminal {
    pub fn failure(code: Option<i64>, signal: Option<&str>) -> Option<String> {
        let signal = signal.map(|signal| format!("Killed by {}", headline(signal, 40)));
        signal.or(code.filter(|code| *code != 0).map(|code| format!("Exit {code}")))
    }
}

/// The terminals by id, each with the keys of the calls that show it. Its output may come before
/// any does.
#[derive(Default)]
pub struct Terminals(BTreeMap<String, (Terminal, BTreeSet<String>)>);

impl Terminals {
    /// Takes in a terminal's output or end, and gives the keys of the calls that must be brought up
    /// to date.
    pub fn record(&mut self, seq: Seq, id: String, update: TerminalEvent) -> Vec<String> {
        let (terminal, calls) = self.0.entry(id).or_default();
        match update {
            TerminalEvent::Printed(text) => {
                let empty = (seq, Output::Text(String::new(), Excerpt::default()));
                if let (_, Output::Text(_, all)) = terminal.output.get_or_insert(empty) {
                    all.push(&text, Extent::Shown);
                }
            }
            TerminalEvent::Ended(failure) => terminal.failure = failure,
        }
        calls.iter().cloned().collect()
    }

    pub fn show_in(&mut self, key: &str, call: &mut Call) {
        for (id, shown) in &mut call.terminals {
            let (terminal, calls) = self.0.entry(id.clone()).or_default();
            calls.insert(key.to_owned());
            shown.clone_from(terminal);
        }
    }
}
