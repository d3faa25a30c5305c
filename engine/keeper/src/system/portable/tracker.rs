//! Finding a run's processes where an orphan goes to the system's first process.
//!
//! A process is the run's if it was before, if it carries the run's variable, or if its parent or
//! its session is the run's. An orphan can lack all of these, since its environment may be emptied
//! or hidden. So a new process that is not shown to be someone else's is *unexplained*: it is never
//! killed, and no sweep counts as complete while it lives.

use std::{
    collections::{HashMap, HashSet},
    fs, io, mem,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{
    native,
    ps::{self, Row},
};
use crate::system::{Identity, Listed, Since, descendants};

/// The start of a variable's name. The run's tag is the rest, so a run within a run has both.
const VARIABLE: &str = "KEPT_BY_ATLAS_";
/// How long a session stays the run's without a known process in it. Its id can be used again.
const SESSION_MEMORY: Duration = Duration::from_secs(5);

/// The machine as the run found it. It is also on disk, for a server whose keeper is lost.
#[derive(Serialize, Deserialize)]
struct Origin {
    coalition: Option<u64>,
    processes: HashSet<Identity>,
}

struct Member {
    row: Row,
    tag: u64,
}

pub struct Tracker {
    keeper: Option<Identity>,
    first_tag: u64,
    origin: Option<Origin>,
    /// All that lived on the machine when the current turn began.
    before_turn: HashSet<Identity>,
    /// The run's processes in the latest listing, by pid.
    members: HashMap<i32, Member>,
    /// The rest of that listing.
    others: Vec<Row>,
    listed_at: Instant,
}

fn origin_file(folder: &Path, first_tag: u64) -> PathBuf {
    folder.join(format!("origin-{first_tag:x}"))
}

fn identities(rows: &[Row]) -> HashSet<Identity> {
    rows.iter().map(|row| row.listed.identity).collect()
}

/// The names of the runs' variables that the process is seen to carry.
fn run_variables(row: &Row) -> Vec<String> {
    let strings = native::start_strings(row.pid()).unwrap_or_default();
    let strings = String::from_utf8_lossy(&strings);
    let names = strings.split('\0').filter_map(|string| Some(string.split_once('=')?.0));
    names.filter(|name| name.starts_with(VARIABLE)).map(Into::into).collect()
}

impl Tracker {
    /// Starts tracking, in the keeper and before it starts the agent.
    pub fn start(folder: &Path, first_tag: u64, keeper: Identity) -> io::Result<Self> {
        let mut processes = identities(&ps::all()?);
        processes.remove(&keeper);
        let origin = Origin { coalition: native::coalition(keeper.pid), processes };
        fs::write(origin_file(folder, first_tag), serde_json::to_vec(&origin)?)?;
        Ok(Self::new(first_tag, Some(keeper), Some(origin)))
    }

    /// Takes up the tracking, in a server whose keeper is lost.
    pub fn recover(folder: &Path, first_tag: u64, keeper: Option<Identity>) -> io::Result<Self> {
        let recorded = fs::read(origin_file(folder, first_tag)).unwrap_or_default();
        let origin: Option<Origin> = serde_json::from_slice(&recorded).ok();
        let alive = identities(&ps::all()?);
        // Only a reboot ends every process, and nothing of the run outlives one.
        let origin = origin.filter(|origin| !origin.processes.is_disjoint(&alive));
        // A keeper of 0.1.0 recorded its start in local time.
        let is_keeper = |pid| ps::command(pid) == format!("atlas keeper {}", folder.display());
        let running = keeper.filter(|keeper| is_keeper(keeper.pid));
        let keeper = running.and_then(|keeper| super::identify(keeper.pid)).or(keeper);
        Ok(Self::new(first_tag, keeper, origin))
    }

    fn new(first_tag: u64, keeper: Option<Identity>, origin: Option<Origin>) -> Self {
        let (before_turn, members, others) = Default::default();
        Self { keeper, first_tag, origin, before_turn, members, others, listed_at: Instant::now() }
    }

    /// The name of the variable that the keeper's children must get.
    pub fn variable(&self) -> Option<String> {
        Some(self.own_variable())
    }

    fn own_variable(&self) -> String {
        format!("{VARIABLE}{:X}", self.first_tag)
    }

    /// The run's processes without the keeper, parents first.
    pub fn below_keeper(&mut self) -> io::Result<Vec<Listed>> {
        let mut processes = self.whole_run()?;
        processes.retain(|process| Some(process.identity) != self.keeper);
        Ok(processes)
    }

    /// The run's processes with the keeper, parents first.
    pub fn whole_run(&mut self) -> io::Result<Vec<Listed>> {
        let found = self.split(ps::all()?);
        let mut rows: HashMap<_, _> = found.iter().map(|row| (row.pid(), row.clone())).collect();
        let listed = found.iter().map(|row| row.listed.clone()).collect();
        let listed = descendants(listed, |process| !rows.contains_key(&process.parent));
        let (earlier, alive) = (mem::take(&mut self.members), identities(&found));
        let newest = earlier.values().map(|member| member.tag).max().unwrap_or(self.first_tag);
        for row in listed.iter().filter_map(|process| rows.remove(&process.identity.pid)) {
            let own =
                earlier.get(&row.pid()).filter(|it| it.row.listed.identity == row.listed.identity);
            // An orphan takes after its process group. In doubt it is the newest turn's.
            let group = || earlier.values().filter(|member| member.row.group == row.group);
            let group_lives = || group().any(|member| alive.contains(&member.row.listed.identity));
            let tag = (own.or(self.members.get(&row.listed.parent)).map(|member| member.tag))
                .or_else(|| group().map(|member| member.tag).max().filter(|_| group_lives()))
                .unwrap_or(newest);
            self.members.insert(row.pid(), Member { row, tag });
        }
        self.listed_at = Instant::now();
        Ok(listed)
    }

    /// Gives the run's rows, and keeps the others.
    fn split(&mut self, rows: Vec<Row>) -> Vec<Row> {
        let is_old = |row: &&Row| {
            self.origin.as_ref().is_some_and(|it| it.processes.contains(&row.listed.identity))
        };
        let old_sessions: HashSet<_> = rows.iter().filter(is_old).map(|row| row.session).collect();
        let (mut found, mut others): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| {
            let identity = row.listed.identity;
            Some(identity) == self.keeper
                || self.members.get(&row.pid()).is_some_and(|it| it.row.listed.identity == identity)
                || !is_old(&row)
                    && self.is_near(row)
                    && run_variables(row).contains(&self.own_variable())
        });
        let is_recent = self.listed_at.elapsed() < SESSION_MEMORY;
        let remembered = self.members.values().map(|it| it.row.session).filter(|_| is_recent);
        loop {
            let pids: HashSet<_> = found.iter().map(Row::pid).collect();
            let mut sessions: HashSet<_> =
                found.iter().map(|row| row.session).chain(remembered.clone()).collect();
            sessions.retain(|session| session.is_some() && !old_sessions.contains(session));
            found.extend(others.extract_if(.., |row| {
                pids.contains(&row.listed.parent) || sessions.contains(&row.session)
            }));
            if found.len() == pids.len() {
                self.others = others;
                return found;
            }
        }
    }

    /// Whether the process is in the keeper's coalition, as all its descendants are. An app that
    /// the agent had launchd open is not, though it may have been handed the variable.
    fn is_near(&self, row: &Row) -> bool {
        let is_same = |origin: &Origin| origin.coalition == native::coalition(row.pid());
        row.pid() > 1 && self.origin.as_ref().is_some_and(is_same)
    }

    /// Begins a turn as of the latest listing.
    pub fn begin_turn(&mut self) {
        self.before_turn = identities(&self.others);
    }

    /// Tags a process. Tags are kept here, and a process gets its parent's when it is first listed.
    pub fn set_tag(&mut self, pid: i32, tag: u64) -> bool {
        self.members.get_mut(&pid).map(|member| member.tag = tag).is_some()
    }

    pub fn tag(&self, pid: i32) -> Option<u64> {
        self.members.get(&pid).map(|member| member.tag)
    }

    /// The new processes of the latest listing that may or may not be the run's.
    pub fn unexplained(&self, since: Since) -> Vec<Listed> {
        let Some(origin) = &self.origin else { return Vec::new() };
        let atlas = ps::find(std::process::id().cast_signed()).map(|row| row.program);
        let near = self.others.iter().filter(|row| !row.listed.zombie && self.is_near(row));
        let (mut explained, mut open): (Vec<_>, Vec<_>) = near.partition(|row| {
            origin.processes.contains(&row.listed.identity)
                || since == Since::Turn && self.before_turn.contains(&row.listed.identity)
                // Other keepers, and a restarted server.
                || atlas.as_ref() == Some(&row.program)
                || run_variables(row).iter().any(|name| *name != self.own_variable())
        });
        while let Some(known) = explained.pop() {
            explained.extend(open.extract_if(.., |row| {
                row.listed.parent == known.pid()
                    || row.session.is_some() && row.session == known.session
            }));
        }
        open.into_iter().map(|row| row.listed.clone()).collect()
    }
}
