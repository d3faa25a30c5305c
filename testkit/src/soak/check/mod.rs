//! The checker. It gathers what is known of each conversation, and holds that to the promises.

mod answers;
mod deletions;
mod log;
mod requests;
mod stops;
mod tolerances;
mod turns;

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use atlas_protocol::{Ending, Note, TurnId, TurnState};
use futures::FutureExt;

use super::database::REFUSED_TITLE;
use super::history::{History, Record, Span};
use super::site::Site;
use super::verdict::{Promise, Verdict};
use crate::{Conversation, Logged, Received};

/// One conversation, after the run.
struct Case<'a> {
    history: &'a History,
    record: &'a Record,
    frames: Vec<Logged>,
    states: HashMap<TurnId, TurnState>,
    /// The turns that started and ended.
    ran: HashMap<TurnId, Ran>,
    /// What each of its agent processes read.
    runs: Vec<Vec<Received>>,
}

struct Ran {
    first_frame: u64,
    span: Span,
    ending: Ending,
}

impl Ran {
    /// Whether the cause of its end has this text.
    fn says(&self, text: &str) -> bool {
        self.ending.problem.as_ref().is_some_and(|problem| problem.message.contains(text))
    }
}

pub async fn promises(site: &Site, history: &History, verdict: &mut Verdict) {
    let mut runs = runs_by_folder(site).await;
    let (mut states, mut survivors, mut refused, mut steered) = (Vec::new(), 0, 0, 0);
    for record in &history.records {
        for (promise, how) in &record.broken {
            verdict.require(false, *promise, || format!("{}: {how}", record.id));
        }
        let runs = runs.remove(&record.folder.display().to_string()).unwrap_or_default();
        let Some(case) = Case::gather(site, history, record, runs, verdict).await else { continue };
        case.check_log(verdict);
        case.check_turns(verdict);
        case.check_stops(verdict);
        case.check_answers(verdict);
        states.extend(case.ran.values().map(|ran| ran.ending.state));
        refused += case.ran.values().filter(|ran| ran.says(REFUSED_TITLE)).count();
        steered += case.states.values().filter(|state| **state == TurnState::Steered).count();
        let completed = case.ran.values().filter(|ran| ran.ending.state == TurnState::Completed);
        survivors += completed.filter(|ran| case.saw_restart(ran.span)).count();
    }
    verdict.tally("turns that ran", states.into_iter());
    verdict.figure("completed across a restart of their server", survivors);
    verdict.figure("failed with the planted error", refused);
    let own_turns: usize = history.records.iter().map(|record| record.own_turns.len()).sum();
    verdict.figure("turns that an agent began", own_turns);
    verdict.figure("prompts that went into a running turn", steered);
    verdict.tally("faults", history.faults.iter().map(|fault| fault.harm));
    figures(history, verdict);
    requests::check(site, history, verdict).await;
    deletions::check(site, history, verdict).await;
}

fn figures(history: &History, verdict: &mut Verdict) {
    let lapses = history.faults.iter().filter(|fault| fault.span.length() > super::site::LEASE);
    verdict.figure("faults that outlasted the lease", lapses.count());
    let faulty: Duration = history.bursts.iter().map(|burst| burst.length()).sum();
    let calm = 100.0 * (1.0 - faulty.div_duration_f64(verdict.length));
    verdict.figure("time with no fault active", format!("{calm:.0}%"));
    for (name, calm) in [("Stops with no fault active", true), ("Stops in bursts", false)] {
        let stops = history.records.iter().flat_map(|record| &record.stops);
        let stops = stops.filter(|stop| history.is_calm(stop.span) == calm);
        verdict.tally(name, stops.map(|stop| stop.reply.map(|reply| reply.outcome)));
    }
    let answers = history.records.iter().flat_map(|record| &record.answers);
    verdict.tally("answers accepted", answers.map(|answer| answer.accepted));
    let sights: usize = history.records.iter().map(|record| record.sights.len()).sum();
    verdict.figure("viewers' connections", sights);
}

/// A run begins with `initialize`, and its next line names its folder.
async fn runs_by_folder(site: &Site) -> HashMap<String, Vec<Vec<Received>>> {
    let (mut runs, mut latest) = (Vec::<Vec<Received>>::new(), HashMap::new());
    for instance in &site.instances {
        for received in instance.atlas.lock().await.received() {
            if received.message["method"] == "initialize" {
                latest.insert(received.pid, runs.len());
                runs.push(Vec::new());
            }
            runs[latest[&received.pid]].push(received);
        }
    }
    let mut by_folder = HashMap::<_, Vec<_>>::new();
    for run in runs.into_iter().filter(|run| run.len() > 1) {
        let folder = run[1].message["params"]["cwd"].as_str().expect("a session's folder");
        by_folder.entry(folder.to_owned()).or_default().push(run);
    }
    by_folder
}

impl<'a> Case<'a> {
    async fn gather(
        site: &Site,
        history: &'a History,
        record: &'a Record,
        runs: Vec<Vec<Received>>,
        verdict: &mut Verdict,
    ) -> Option<Self> {
        let client = site.client(record.user, (record.host + 1) % site.instances.len());
        let conversation = Conversation { id: record.id, folder: record.folder.clone(), client };
        // Reading panics at a gap.
        let frames = AssertUnwindSafe(conversation.frames()).catch_unwind().await.ok();
        verdict.require(frames.is_some(), Promise::OneLog, || format!("{} has a gap", record.id));
        let turns = conversation.report().await.turns;
        let states = turns.iter().map(|turn| (turn.id, turn.state)).collect();
        let mut case = Self { history, record, frames: frames?, states, ran: HashMap::new(), runs };
        case.ran = case.read_turns(verdict);
        Some(case)
    }

    /// Turns start once, and follow one another.
    fn read_turns(&self, verdict: &mut Verdict) -> HashMap<TurnId, Ran> {
        let (mut ran, mut open) = (HashMap::new(), None);
        for frame in &self.frames {
            let Some(turn) = frame.turn else { continue };
            let in_order = match frame.note() {
                Some(Note::TurnStarted { .. }) => {
                    open.replace((turn, frame)).is_none() && !ran.contains_key(&turn)
                }
                Some(Note::TurnEnded(ending)) => open.take().is_some_and(|(started, first)| {
                    let span = Span { from: first.time, to: frame.time };
                    ran.insert(turn, Ran { first_frame: first.seq, span, ending });
                    started == turn
                }),
                _ => open.is_some_and(|(started, _)| started == turn),
            };
            let how = || self.about(turn, format!("frame {} is out of turn", frame.seq));
            verdict.require(in_order, Promise::AtMostOnce, how);
        }
        ran
    }

    /// Each time that an agent read the turn's prompt.
    fn deliveries(&self, turn: TurnId) -> Vec<&Received> {
        let id = turn.to_string();
        self.runs.iter().flatten().filter(|received| received.line.contains(&id)).collect()
    }

    /// The turn that did a prompt's work: the one that it was steered into, or else its own.
    fn carrier(&self, prompt: TurnId) -> Option<TurnId> {
        let sends_it = |it: &&Logged| matches!(it.note(), Some(Note::Steered { prompt_id, .. }) if prompt_id == prompt);
        match self.states.get(&prompt) {
            Some(TurnState::Steered) => self.frames.iter().rfind(sends_it)?.turn,
            _ => Some(prompt),
        }
    }

    fn about(&self, turn: TurnId, what: String) -> String {
        format!("{} turn {turn} ({:?}): {what}", self.record.id, self.states.get(&turn))
    }
}
