//! The commands that Atlas or an agent runs, whose output shows in the calls that name them.

use std::collections::{BTreeMap, BTreeSet};

use atlas_protocol::Seq;

use super::{Call, Excerpt, Extent, Output, headline};

/// More of a terminal's output or all of it, and its end.
pub struct TerminalEvent {
    pub output: Vec<u8>,
    pub is_snapshot: bool,
    pub exit: Option<Exit>,
}

/// The way in which a command ended.
#[derive(Clone, PartialEq)]
pub enum Exit {
    Well,
    /// A failure, in words.
    Failed(String),
    Stopped,
}

impl Exit {
    pub fn new(code: Option<i64>, signal: Option<&str>) -> Self {
        match (signal, code) {
            (Some(signal), _) => Self::Failed(format!("Killed by {}", headline(signal, 40))),
            (None, None | Some(0)) => Self::Well,
            (None, Some(code)) => Self::Failed(format!("Exit {code}")),
        }
    }
}

#[derive(Clone, Default)]
pub struct Terminal {
    /// The output, with the frame that brought the first of it.
    pub output: Option<(Seq, Output)>,
    /// The last bytes, which wait for the rest of their character or of their line's end.
    pending: Vec<u8>,
    pub exit: Option<Exit>,
    pub is_background: bool,
}

impl Terminal {
    pub fn update(&mut self, seq: Seq, event: TerminalEvent, extent: Extent) {
        let TerminalEvent { mut output, is_snapshot, exit } = event;
        self.exit = exit.or(self.exit.take());
        if output.is_empty() && self.output.is_none() {
            return;
        }
        let empty = (seq, Output::Text(String::new(), Excerpt::default()));
        let (_, Output::Text(_, all)) = self.output.get_or_insert(empty) else { return };
        if is_snapshot {
            (*all, self.pending) = Default::default();
        }
        output.splice(..0, self.pending.drain(..));
        if self.exit.is_none() {
            self.pending = output.split_off(output.len() - unfinished(&output));
        }
        all.push(&String::from_utf8_lossy(&output).replace("\r\n", "\n"), extent);
    }
}

/// The number of bytes at the end that may be the beginning of a character or of a CRLF.
fn unfinished(bytes: &[u8]) -> usize {
    let is_cut = |count: &usize| {
        let error = str::from_utf8(&bytes[bytes.len() - count..]).err();
        error.is_some_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(is_cut).unwrap_or(usize::from(bytes.ends_with(b"\r")))
}

/// The terminals by id, each with the keys of the calls that show it. Its output may come before
/// any does.
#[derive(Default)]
pub struct Terminals(BTreeMap<String, (Terminal, BTreeSet<String>)>);

impl Terminals {
    /// Takes in a terminal's output or end, and gives the keys of the calls that must be brought up
    /// to date.
    pub fn record(&mut self, seq: Seq, id: String, event: TerminalEvent) -> Vec<String> {
        let (terminal, calls) = self.0.entry(id).or_default();
        terminal.update(seq, event, Extent::Shown);
        calls.iter().cloned().collect()
    }

    /// Takes in that these terminals go on in the background, and gives the keys likewise.
    pub fn set_background(&mut self, ids: &[String]) -> Vec<String> {
        let mut keys = Vec::new();
        for id in ids {
            if let Some((terminal, calls)) = self.0.get_mut(id) {
                terminal.is_background = true;
                keys.extend(calls.iter().cloned());
            }
        }
        keys
    }

    pub fn show_in(&mut self, key: &str, call: &mut Call) {
        for (id, shown) in &mut call.terminals {
            let (terminal, calls) = self.0.entry(id.clone()).or_default();
            calls.insert(key.to_owned());
            shown.clone_from(terminal);
        }
    }
}
