//! What a run has shown: its figures, and each promise as kept or broken.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Promise {
    ServerOwnsTurn,
    OneLog,
    AtMostOnce,
    StopNeverLies,
    OneAnswer,
    Outlives,
    EverythingSettles,
    ByteForByte,
    RequestAtMostOnce,
    DeletedIsGone,
    NoFalseAlarm,
    Flat,
    NothingLeft,
}

const NAMES: [(Promise, &str); 13] = [
    (Promise::ServerOwnsTurn, "1. The server owns the turn"),
    (Promise::OneLog, "2. Every viewer sees a prefix of one log"),
    (Promise::AtMostOnce, "3. A prompt runs at most once"),
    (Promise::StopNeverLies, "4. Stop never lies"),
    (Promise::OneAnswer, "5. A permission request gets one answer"),
    (Promise::Outlives, "6. A conversation outlives its processes"),
    (Promise::EverythingSettles, "7. Everything settles"),
    (Promise::ByteForByte, "8. Frames are kept byte for byte"),
    (Promise::RequestAtMostOnce, "A request to a host runs at most once, and is answered truly"),
    (Promise::DeletedIsGone, "What is deleted is gone"),
    (Promise::NoFalseAlarm, "No Stop is unconfirmed and no request fails without a fault"),
    (Promise::Flat, "Memory and descriptors do not grow"),
    (Promise::NothingLeft, "Nothing is left behind"),
];

pub struct Verdict {
    plan: Plan,
    pub(super) length: Duration,
    figures: Vec<(String, String)>,
    /// For each promise, how many checks were made and what the failed ones found.
    checks: BTreeMap<Promise, (usize, Vec<String>)>,
    pub(super) evidence: Option<PathBuf>,
}

impl Verdict {
    pub(super) fn new(plan: Plan, length: Duration) -> Self {
        Self { plan, length, figures: Vec::new(), checks: BTreeMap::new(), evidence: None }
    }

    pub fn is_clean(&self) -> bool {
        self.checks.values().all(|(_, broken)| broken.is_empty())
    }

    pub(super) fn require(&mut self, holds: bool, promise: Promise, how: impl FnOnce() -> String) {
        let (count, broken) = self.checks.entry(promise).or_default();
        *count += 1;
        broken.extend((!holds).then(how));
    }

    pub(super) fn figure(&mut self, name: &str, value: impl ToString) {
        self.figures.push((name.into(), value.to_string()));
    }

    /// A figure that says how often each kind occurs.
    pub(super) fn tally<K: fmt::Debug>(&mut self, name: &str, kinds: impl Iterator<Item = K>) {
        let mut counts = BTreeMap::<_, usize>::new();
        kinds.for_each(|kind| *counts.entry(format!("{kind:?}")).or_default() += 1);
        let each: Vec<_> = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        self.figure(name, format!("{} ({})", counts.values().sum::<usize>(), each.join(", ")));
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?} took {} s", self.plan, self.length.as_secs())?;
        for (name, value) in &self.figures {
            writeln!(f, "  {name}: {value}")?;
        }
        for (promise, name) in NAMES {
            match self.checks.get(&promise) {
                None => writeln!(f, "untried {name}")?,
                Some((count, broken)) if broken.is_empty() => {
                    writeln!(f, "kept    {name} ({count} checks)")?;
                }
                Some((count, broken)) => {
                    writeln!(f, "BROKEN  {name} ({} of {count} checks)", broken.len())?;
                    broken.iter().take(5).try_for_each(|how| writeln!(f, "    {how:.900}"))?;
                }
            }
        }
        self.evidence.iter().try_for_each(|it| writeln!(f, "The evidence is in {}", it.display()))
    }
}
