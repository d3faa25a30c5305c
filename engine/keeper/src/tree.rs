//! The agent's descendants: whose each one is, and killing those that have to go.
//!
//! Each process inherits a tag from its parent, whatever it does to its session, its environment
//! or its parentage. The keeper gives the agent a new tag for each turn, so the workers that a dev
//! server forks later still carry the tag of the turn that started the server.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread::sleep,
    time::{Duration, Instant},
};

use atlas_protocol::{Process, RunId};

use crate::{
    system::{self, Identity, Listed, Since, TURN_BITS, Tracker, descendants},
    wire::{Launch, MCP_VARIABLE, SweepScope, Swept},
};

/// How long a process may outlive its SIGKILL before it is reported as a survivor.
const DYING_WAIT: Duration = Duration::from_secs(2);
/// The most processes that a report names.
const NAMED: usize = 50;
/// Enough to reach past the script that an agent may put around a command.
const COMMAND_CHARS: usize = 400;

/// A run's first tag. The folder's inode goes into it, so a copy of a data folder never claims the
/// original's processes. Tags lie far above any real limit, and below the value for "unlimited".
fn first_tag(run: RunId, folder: &Path) -> io::Result<u64> {
    let own = run.0.as_u64_pair().1 ^ fs::metadata(folder)?.ino();
    Ok((1 << 62) | ((own << TURN_BITS) % (1 << 62)))
}

/// Where the keeper leaves its identity, by which a server finds it.
fn keeper_file(folder: &Path, first_tag: u64) -> PathBuf {
    folder.join(format!("keeper-{first_tag:x}"))
}

pub struct Tree {
    keeper: i32,
    tracker: Tracker,
    helper_patterns: Vec<String>,
    /// The run's first tag. Those of its earlier turns are in `first_tag..tag`.
    first_tag: u64,
    tag: u64,
    /// The agent and all that it had started before its first prompt.
    helpers: Option<HashSet<Identity>>,
    /// All that lived when the current turn began.
    before_turn: HashSet<Identity>,
    /// The processes that act for the agent, but did not take the turn's tag.
    untagged: HashSet<i32>,
    /// The shells that the agent keeps open, and how much each had read when the turn began.
    shells: HashMap<Identity, Option<u64>>,
}

impl Tree {
    pub fn new(folder: &Path, launch: &Launch) -> io::Result<Self> {
        let (keeper, tag) = (std::process::id().cast_signed(), first_tag(launch.run, folder)?);
        let identity = system::identify(keeper)
            .ok_or_else(|| io::Error::other("the system's processes cannot be listed"))?;
        fs::write(keeper_file(folder, tag), serde_json::to_vec(&identity)?)?;
        Ok(Self {
            keeper,
            tracker: Tracker::start(folder, tag, identity)?,
            helper_patterns: launch.helpers.clone(),
            first_tag: tag,
            tag,
            helpers: None,
            before_turn: HashSet::new(),
            untagged: HashSet::new(),
            shells: HashMap::new(),
        })
    }

    /// The environment variable by which the keeper's descendants are known, where one is needed.
    pub fn variable(&self) -> Option<(String, String)> {
        self.tracker.variable().map(|name| (name, "1".into()))
    }

    fn is_helper(&self, process: &Listed) -> bool {
        self.helpers.as_ref().is_none_or(|helpers| helpers.contains(&process.identity))
            || !self.helper_patterns.is_empty() && {
                let command = system::command(process.identity.pid);
                self.helper_patterns.iter().any(|pattern| command.contains(pattern))
            }
            || self.is_mcp_server(process.identity.pid)
    }

    /// Whether the process is an MCP server. All that one starts inherits its variable, but only a
    /// launcher such as `npx` hands on its stdout: anything else there would break the protocol.
    fn is_mcp_server(&self, pid: i32) -> bool {
        let has_variable = |pid| system::has_variable(pid, MCP_VARIABLE);
        has_variable(pid)
            && system::parent(pid).filter(|parent| *parent != self.keeper).is_some_and(|parent| {
                !has_variable(parent)
                    || system::shares_stdout(pid, parent) && self.is_mcp_server(parent)
            })
    }

    /// Gives a new tag to every process through which the agent may start this turn's work.
    pub fn begin_turn(&mut self, agent: i32) -> io::Result<()> {
        let processes = self.tracker.below_keeper()?;
        self.tracker.begin_turn();
        self.before_turn = processes.iter().map(|process| process.identity).collect();
        self.helpers.get_or_insert_with(|| self.before_turn.clone());
        self.tag += 1;
        // The commands of terminals are the keeper's own children.
        self.tracker.set_tag(self.keeper, self.tag);
        self.untagged.clear();
        self.shells.clear();
        let mut acting = HashSet::new();
        for process in &processes {
            let pid = process.identity.pid;
            // Whatever the agent can type into may run the new turn's commands.
            let driven = acting.contains(&process.parent) && system::is_fed(pid, process.parent);
            if driven && is_bare_shell(&system::command(pid)) {
                self.shells.insert(process.identity, system::bytes_read(pid));
            }
            if pid == agent || driven || self.is_helper(process) {
                acting.insert(pid);
                if !self.tracker.set_tag(pid, self.tag) {
                    self.untagged.insert(pid);
                }
            }
        }
        Ok(())
    }

    fn select(&mut self, scope: SweepScope) -> io::Result<Vec<Listed>> {
        let mut processes = self.tracker.below_keeper()?;
        let suspects: HashSet<_> =
            descendants(processes.clone(), |process| self.untagged.contains(&process.parent))
                .iter()
                .map(|process| process.identity)
                .collect();
        let is_earlier = |process: &Listed| {
            let tag = self.tracker.tag(process.identity.pid);
            self.before_turn.contains(&process.identity)
                || !suspects.contains(&process.identity)
                    && tag.is_some_and(|tag| (self.first_tag + 1..self.tag).contains(&tag))
        };
        // Killing only its child would have such a shell go on with the rest of what it was told.
        // One that is still busy with an earlier command has yet to read this turn's.
        let was_typed_into = |process: &Listed| {
            self.shells.get(&process.identity).is_some_and(|&read| {
                let pid = process.identity.pid;
                system::bytes_unread(pid) != Some(0)
                    || read.is_none()
                    || read != system::bytes_read(pid)
            })
        };
        processes.retain(|process| match scope {
            SweepScope::Turn => {
                was_typed_into(process) || !self.is_helper(process) && !is_earlier(process)
            }
            SweepScope::Background => !self.is_helper(process),
        });
        Ok(processes)
    }

    /// The commands that turns have left running, without their own children.
    pub fn background(&mut self) -> io::Result<Vec<Process>> {
        let mut processes = self.select(SweepScope::Background)?;
        processes.retain(|process| !process.zombie);
        let pids: HashSet<_> = processes.iter().map(|process| process.identity.pid).collect();
        let roots = processes.iter().filter(|process| !pids.contains(&process.parent));
        Ok(roots.take(NAMED).map(describe).collect())
    }

    pub fn sweep(&mut self, scope: SweepScope, reap: impl FnMut()) -> io::Result<Swept> {
        let swept = kill_until_gone(|| self.select(scope), reap)?;
        let since = if scope == SweepScope::Turn { Since::Turn } else { Since::Run };
        Ok(with_unexplained(swept, &self.tracker, since))
    }

    /// Kills everything, the agent included.
    pub fn kill_all(&mut self, reap: impl FnMut()) -> io::Result<Swept> {
        let swept = kill_until_gone(|| self.tracker.below_keeper(), reap)?;
        Ok(with_unexplained(swept, &self.tracker, Since::Run))
    }
}

/// Kills all that is left of a run whose keeper cannot: it was killed, or does not answer.
pub fn sweep_strays(run: RunId, folder: &Path) -> io::Result<Swept> {
    let mut tracker = tracker_of(run, folder)?;
    let swept = kill_until_gone(|| tracker.whole_run(), || ())?;
    Ok(with_unexplained(swept, &tracker, Since::Run))
}

/// Kills one process with all that is below it, if it is one of the run's.
pub fn sweep_command(run: RunId, folder: &Path, pid: i32) -> io::Result<Swept> {
    let mut tracker = tracker_of(run, folder)?;
    let root = tracker.whole_run()?.into_iter().find(|process| process.identity.pid == pid);
    // A child whose parent has been killed is no longer below it.
    let mut known: HashSet<_> = root.iter().map(|process| process.identity).collect();
    let find = || {
        let found = descendants(tracker.whole_run()?, |process| known.contains(&process.identity));
        known.extend(found.iter().map(|process| process.identity));
        Ok(found)
    };
    kill_until_gone(find, || ())
}

/// A run's processes, as seen from outside its keeper.
fn tracker_of(run: RunId, folder: &Path) -> io::Result<Tracker> {
    let first_tag = first_tag(run, folder)?;
    let recorded = fs::read(keeper_file(folder, first_tag)).unwrap_or_default();
    let keeper: Option<Identity> = serde_json::from_slice(&recorded).unwrap_or_default();
    Tracker::recover(folder, first_tag, keeper)
}

/// Counts as a survivor each process that may be the run's, so that Stop claims nothing of it.
fn with_unexplained(mut swept: Swept, tracker: &Tracker, since: Since) -> Swept {
    let unexplained = tracker.unexplained(since);
    let named = unexplained.iter().take(NAMED.saturating_sub(swept.survivors.len())).map(describe);
    swept.survivors.extend(named.map(|Process { pid, command }| Process {
        pid,
        command: format!("{command} (left alone, since another program may have started it)"),
    }));
    swept
}

/// Kills an unreaped child that leads a process group, with that group and all that is below it.
pub fn kill_branch(child: i32) -> io::Result<()> {
    let branch = descendants(system::list()?, |process| process.identity.pid == child);
    system::kill_group(child);
    branch.iter().for_each(|process| system::kill(process.identity));
    Ok(())
}

/// A shell that was given neither a script nor a command, and so reads its commands.
fn is_bare_shell(command: &str) -> bool {
    let mut words = command.split(' ');
    let program = words.next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    ["sh", "ash", "bash", "dash", "fish", "ksh", "zsh"].contains(&program.trim_start_matches('-'))
        && words.all(|word| word.starts_with('-'))
}

fn describe(process: &Listed) -> Process {
    let pid = process.identity.pid;
    Process { pid, command: system::command(pid).chars().take(COMMAND_CHARS).collect() }
}

/// Kills what `find` lists, until two listings in a row show nothing alive and no new zombie. A
/// listing is not atomic, and a dying process may have forked.
fn kill_until_gone(
    mut find: impl FnMut() -> io::Result<Vec<Listed>>,
    mut reap: impl FnMut(),
) -> io::Result<Swept> {
    let (start, mut seen, mut quiet) = (Instant::now(), HashSet::new(), 0);
    let mut swept = Swept::default();
    while quiet < 2 {
        reap();
        let mut found = find()?;
        quiet += 1;
        found.retain(|process| {
            let new = seen.insert(process.identity);
            // One that has ended since it was listed has no tag left, and may be any turn's.
            let is_there = || system::identify(process.identity.pid) == Some(process.identity);
            if new && !process.zombie && swept.killed.len() < NAMED && is_there() {
                swept.killed.push(describe(process));
            }
            if new || !process.zombie {
                quiet = 0;
            }
            !process.zombie
        });
        found.iter().for_each(|process| system::kill(process.identity));
        if !found.is_empty() && start.elapsed() > DYING_WAIT {
            sleep(DYING_WAIT / 10);
            found = find()?;
            swept.survivors =
                found.iter().filter(|p| !p.zombie).take(NAMED).map(describe).collect();
            swept.killed.retain(|process| swept.survivors.iter().all(|s| s.pid != process.pid));
            break;
        }
        if !found.is_empty() {
            sleep(Duration::from_millis(1));
        }
    }
    reap();
    Ok(swept)
}

#[test]
fn a_process_that_has_ended_since_it_was_listed_does_not_count_as_killed() {
    let mut child = std::process::Command::new("true").spawn().unwrap();
    let identity = system::identify(child.id().cast_signed()).unwrap();
    child.wait().unwrap();
    let mut listing = vec![Listed { identity, parent: 1, zombie: false }];
    assert_eq!(kill_until_gone(|| Ok(std::mem::take(&mut listing)), || ()).unwrap().killed, []);
}
