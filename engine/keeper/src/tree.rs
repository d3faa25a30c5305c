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
    system::{self, Identity, Listed},
    wire::{Launch, MCP_VARIABLE, Scope, Swept},
};

/// A tag's low bits count turns, and the others are the run's.
const TURN_BITS: u32 = 24;
/// What still lives this long after its SIGKILL is reported as a survivor.
const DYING_WAIT: Duration = Duration::from_secs(2);
/// The most processes that a report names.
const NAMED: usize = 50;
const COMMAND_CHARS: usize = 200;

/// The folder's inode goes into the tag, so a copy of a data folder never claims the original's
/// processes. Tags lie far above any real limit, and below the value that means "unlimited".
fn first_tag(run: RunId, folder: &Path) -> io::Result<u64> {
    let own = run.0.as_u64_pair().1 ^ fs::metadata(folder)?.ino();
    Ok((1 << 62) | ((own << TURN_BITS) % (1 << 62)))
}

/// Where the keeper leaves its identity, which finds it on systems without tags.
fn keeper_file(folder: &Path, first_tag: u64) -> PathBuf {
    folder.join(format!("keeper-{first_tag:x}"))
}

pub struct Tree {
    keeper: i32,
    helper_patterns: Vec<String>,
    /// The tags of this run's earlier turns are in `first_tag..tag`.
    first_tag: u64,
    tag: u64,
    /// The agent and all that it had started before its first prompt.
    helpers: Option<HashSet<Identity>>,
    /// All that lived when the current turn began.
    before_turn: HashSet<Identity>,
    /// Those of them that did not take the turn's tag, though they act for the agent.
    untagged: HashSet<i32>,
    /// The shells that the agent keeps open, and how much each had read when the turn began.
    shells: HashMap<Identity, Option<u64>>,
}

impl Tree {
    pub fn plant(folder: &Path, launch: &Launch) -> io::Result<Self> {
        let (keeper, tag) = (std::process::id().cast_signed(), first_tag(launch.run, folder)?);
        system::set_tag(keeper, tag);
        fs::write(keeper_file(folder, tag), serde_json::to_vec(&system::identify(keeper))?)?;
        Ok(Self {
            keeper,
            helper_patterns: launch.helpers.clone(),
            first_tag: tag,
            tag,
            helpers: None,
            before_turn: HashSet::new(),
            untagged: HashSet::new(),
            shells: HashMap::new(),
        })
    }

    /// The keeper's descendants, parents before their children.
    fn list(&self) -> io::Result<Vec<Listed>> {
        Ok(descendants(system::list()?, |process| process.parent == self.keeper))
    }

    fn is_helper(&self, process: &Listed) -> bool {
        self.helpers.as_ref().is_none_or(|helpers| helpers.contains(&process.identity))
            || !self.helper_patterns.is_empty() && {
                let command = system::command(process.identity.pid);
                self.helper_patterns.iter().any(|pattern| command.contains(pattern))
            }
            || self.is_mcp_server(process.identity.pid)
    }

    /// All that a server starts inherits its variable. But only a launcher such as `npx` hands on its
    /// stdout, since anything else that wrote there would break the protocol.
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
        let processes = self.list()?;
        self.before_turn = processes.iter().map(|process| process.identity).collect();
        self.helpers.get_or_insert_with(|| self.before_turn.clone());
        self.tag += 1;
        // The commands of terminals are the keeper's own children.
        system::set_tag(self.keeper, self.tag);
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
                if !system::set_tag(pid, self.tag) {
                    self.untagged.insert(pid);
                }
            }
        }
        Ok(())
    }

    fn select(&self, scope: Scope) -> io::Result<Vec<Listed>> {
        let mut processes = self.list()?;
        let suspects: HashSet<_> =
            descendants(processes.clone(), |process| self.untagged.contains(&process.parent))
                .iter()
                .map(|process| process.identity)
                .collect();
        let is_earlier = |process: &Listed| {
            let tag = system::tag(process.identity.pid);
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
            Scope::Turn => {
                was_typed_into(process) || !self.is_helper(process) && !is_earlier(process)
            }
            Scope::Background => !self.is_helper(process),
        });
        Ok(processes)
    }

    /// The commands that turns have left running, without their own children.
    pub fn background(&self) -> io::Result<Vec<Process>> {
        let mut processes = self.select(Scope::Background)?;
        processes.retain(|process| !process.zombie);
        let pids: HashSet<_> = processes.iter().map(|process| process.identity.pid).collect();
        let roots = processes.iter().filter(|process| !pids.contains(&process.parent));
        Ok(roots.take(NAMED).map(describe).collect())
    }

    pub fn sweep(&self, scope: Scope, reap: impl FnMut()) -> io::Result<Swept> {
        kill_until_gone(|| self.select(scope), reap)
    }

    /// Kills everything, the agent included.
    pub fn fell(&self, reap: impl FnMut()) -> io::Result<Swept> {
        kill_until_gone(|| self.list(), reap)
    }
}

/// Kills all that is left of a run whose keeper cannot: it was killed, or does not answer.
pub fn sweep_strays(run: RunId, folder: &Path) -> io::Result<Swept> {
    let first_tag = first_tag(run, folder)?;
    let recorded = fs::read(keeper_file(folder, first_tag)).unwrap_or_default();
    let keeper: Option<Identity> = serde_json::from_slice(&recorded).unwrap_or_default();
    let is_ours = |process: &Listed| {
        let tag = system::tag(process.identity.pid);
        Some(process.identity) == keeper
            || tag.is_some_and(|tag| tag >> TURN_BITS == first_tag >> TURN_BITS)
    };
    kill_until_gone(|| Ok(descendants(system::list()?, is_ours)), || ())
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

/// The roots and all below them, parents first.
fn descendants(all: Vec<Listed>, is_root: impl Fn(&Listed) -> bool) -> Vec<Listed> {
    let (mut found, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_root);
    let mut children = HashMap::<i32, Vec<Listed>>::new();
    for process in others {
        children.entry(process.parent).or_default().push(process);
    }
    let mut next = 0;
    while let Some(process) = found.get(next) {
        let below = children.remove(&process.identity.pid);
        found.extend(below.into_iter().flatten());
        next += 1;
    }
    found
}

fn describe(process: &Listed) -> Process {
    let pid = process.identity.pid;
    Process { pid, command: system::command(pid).chars().take(COMMAND_CHARS).collect() }
}

/// A listing is not atomic, and a dying process may have forked. So the work is done only when
/// two listings in a row show nothing alive and no corpse that is new.
fn kill_until_gone(
    find: impl Fn() -> io::Result<Vec<Listed>>,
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
            if new && !process.zombie && swept.killed.len() < NAMED {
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
