//! The portable keeper as a whole, with real orphans. Its agent is a shell, and a turn is a line.

use std::{
    env, fs,
    io::{Read, Write},
    os::{
        fd::OwnedFd,
        unix::net::{UnixListener, UnixStream},
    },
    path::PathBuf,
    process::{self, Child, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use atlas_protocol::{Process, RunId, Seq};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tempfile::TempDir;

use crate::{
    SocketPath, sweep_strays,
    system::{self, Identity},
    wire::{self, Command, Deadline, Launch, Report, SweepScope, Swept},
};

const PATIENCE: Duration = Duration::from_secs(60);
const FOLDER_VARIABLE: &str = "TEST_KEEPER_FOLDER";
/// A script that leaves its pid in the file that it is given, and stays.
const STAY: &str = "echo $$ > $1.new; mv $1.new $1; exec sleep 300";

#[test]
#[ignore = "the other tests run it as their keeper"]
fn keeper() {
    let Some(folder) = env::var_os(FOLDER_VARIABLE) else { return };
    // The simulated coalition, which keeps the rest of the machine out of the test.
    let coalition = Some(u64::from(process::id()) << 32);
    setrlimit(Resource::Locks, Rlimit { current: coalition, ..getrlimit(Resource::Locks) })
        .unwrap();
    crate::run(folder.as_ref());
}

struct Run {
    scratch: TempDir,
    id: RunId,
    folder: PathBuf,
    keeper: Child,
    stream: UnixStream,
    incoming: Vec<u8>,
    lines: u64,
    started: Vec<Identity>,
}

impl Run {
    fn start() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("longer than a socket's address ".repeat(5));
        fs::create_dir(&folder).unwrap();
        fs::write(scratch.path().join("stay"), STAY).unwrap();
        let listener = UnixListener::bind(SocketPath::new(&folder).unwrap().get()).unwrap();
        let stream = UnixStream::connect(SocketPath::new(&folder).unwrap().get()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut keeper = process::Command::new(env::current_exe().unwrap());
        keeper.args(["--ignored", "--exact", "tests::keeper"]).env(FOLDER_VARIABLE, &folder);
        let keeper = keeper.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).spawn().unwrap();
        let id: RunId = format!("{:032x}", keeper.id()).parse().unwrap();
        let launch = Launch {
            run: id,
            command: "sh".into(),
            args: Vec::new(),
            env: Vec::new(),
            cwd: scratch.path().into(),
            helpers: Vec::new(),
            extension: false,
            deadline: Deadline::after(5 * PATIENCE, false),
        };
        let (incoming, lines, started) = Default::default();
        let mut run = Self { scratch, id, folder, keeper, stream, incoming, lines, started };
        run.send(&Command::Launch(launch), "");
        run
    }

    fn send(&mut self, command: &Command, payload: &str) {
        let mut bytes = Vec::new();
        wire::encode(command, payload.as_bytes(), &mut bytes).unwrap();
        self.stream.write_all(&bytes).unwrap();
    }

    /// Begins a turn, and waits until the shell has run the line.
    fn turn(&mut self, line: &str) {
        self.lines += 1;
        let (number, done) = (Seq(self.lines), format!("done-{}", self.lines));
        self.send(&Command::Write { number, begins_turn: true }, &format!("{line}\n: > {done}\n"));
        self.file(&done);
    }

    fn file(&self, name: &str) -> String {
        let start = Instant::now();
        loop {
            if let Ok(text) = fs::read_to_string(self.scratch.path().join(name)) {
                return text;
            }
            assert!(start.elapsed() < PATIENCE, "no file {name}");
            sleep(Duration::from_millis(5));
        }
    }

    /// The process that ran `stay` with this name.
    fn process(&mut self, name: &str) -> Identity {
        let identity = system::identify(self.file(name).trim().parse().unwrap()).unwrap();
        self.started.push(identity);
        identity
    }

    fn ask(&mut self, command: &Command) -> Swept {
        self.send(command, "");
        loop {
            match wire::decode(&mut self.incoming).unwrap() {
                Some((Report::Swept(_, swept), _)) => return swept,
                Some((Report::Exit(exit), _)) => return exit.swept,
                Some(_) => {}
                None => {
                    let mut some = [0; 4096];
                    let count = self.stream.read(&mut some).unwrap();
                    assert!(count > 0, "the keeper has gone");
                    self.incoming.extend(&some[..count]);
                }
            }
        }
    }

    fn stop(&mut self) -> Swept {
        self.ask(&Command::Sweep(SweepScope::Turn))
    }

    fn lose_keeper(&mut self) -> Swept {
        self.keeper.kill().unwrap();
        self.keeper.wait().unwrap();
        sweep_strays(self.id, &self.folder).unwrap()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.lose_keeper();
        self.started.iter().copied().for_each(system::kill);
    }
}

fn lives(process: Identity) -> bool {
    system::list().unwrap().iter().any(|it| it.identity == process && !it.zombie)
}

fn pids(processes: &[Process]) -> Vec<i32> {
    processes.iter().map(|process| process.pid).collect()
}

/// Leaves a process in each way after which it can still be known.
fn leave_processes(run: &mut Run) -> [Identity; 5] {
    run.turn(
        "sh stay child &
        (sh stay orphan &)
        (setsid sh stay daemon &)
        (env -i sh stay without-variable &)
        setsid -w sh -c '(env -i sh stay in-known-session &); sleep 300 &'",
    );
    ["child", "orphan", "daemon", "without-variable", "in-known-session"].map(|it| run.process(it))
}

#[test]
fn orphans_are_killed_by_a_stop_by_the_end_of_the_run_and_after_the_keeper_is_lost() {
    let end = |run: &mut Run| run.ask(&Command::End { gently: false });
    let background = |run: &mut Run| run.ask(&Command::Sweep(SweepScope::Background));
    for sweep in [Run::stop, background, end, Run::lose_keeper] {
        let mut run = Run::start();
        let processes = leave_processes(&mut run);
        let swept = sweep(&mut run);
        assert_eq!(processes.map(lives), [false; 5]);
        assert_eq!(swept.survivors, []);
        assert!(processes.iter().all(|it| pids(&swept.killed).contains(&it.pid)));
    }
}

#[test]
fn a_stop_spares_other_runs_and_earlier_turns_with_the_workers_that_they_fork_later() {
    let (mut run, mut other) = (Run::start(), Run::start());
    let server = "until [ -e go ]; do sleep 0.01; done
        sh stay worker & (sh stay orphaned-worker &); . ./stay";
    run.turn(&format!("(setsid sh -c '{server}' sh server &)"));
    run.turn(": > go; (setsid sh stay tool &)");
    let spared = ["server", "worker", "orphaned-worker"].map(|name| run.process(name));
    let (tool, others) = (run.process("tool"), leave_processes(&mut other));

    let swept = run.stop();
    assert_eq!((pids(&swept.killed), pids(&swept.survivors)), (vec![tool.pid], vec![]));
    assert_eq!((spared.map(lives), others.map(lives)), ([true; 3], [true; 5]));
    run.ask(&Command::Sweep(SweepScope::Background));
    assert_eq!(spared.map(lives), [false; 3]);
}

#[test]
fn a_stop_kills_what_was_typed_into_a_program_that_the_agent_keeps_open() {
    let mut run = Run::start();
    let interpreter = "while read line; do eval \"$line\"; done";
    run.turn(&format!("mkfifo keys; cat keys | sh -c ': > open; {interpreter}' & exec 3> keys"));
    run.file("open");
    run.turn("echo 'sh stay typed &' >&3");
    let typed = run.process("typed");
    assert_eq!(pids(&run.stop().killed), [typed.pid]);
}

#[test]
fn an_orphan_that_shows_nothing_of_its_run_is_left_alone_and_keeps_a_sweep_from_being_complete() {
    let mut run = Run::start();
    run.turn("(env -i setsid sh stay hidden &)");
    let hidden = run.process("hidden");
    assert_eq!(pids(&run.stop().survivors), [hidden.pid]);
    run.turn("true");
    assert_eq!(run.stop(), Swept::default(), "it is not a later turn's");
    assert_eq!(pids(&run.lose_keeper().survivors), [hidden.pid]);
    assert!(lives(hidden));
}

#[test]
fn an_orphan_with_the_variable_of_another_run_is_neither_killed_nor_doubted() {
    let mut run = Run::start();
    run.turn("(env -i KEPT_BY_ATLAS_0=1 setsid sh -c 'env -i sh stay tool & wait' &)");
    let tool = run.process("tool");
    assert_eq!(run.stop(), Swept::default());
    assert!(lives(tool));
}
