//! The commands that an agent has Atlas run. They are the keeper's children, so a Stop finds them
//! and a restart of the server does not touch them.

mod output;

use std::{
    io,
    os::{fd::BorrowedFd, unix::process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
};

use atlas_protocol::{Note, Seq, Source};
use output::Output;
use rustix::process::WaitStatus;
use signal_hook::low_level::signal_name;

use crate::{
    agent::DRAINING_READS,
    lines::Pipe,
    spool::Writer,
    tree,
    wire::{Answer, Event, Launch, Program, Status, Task},
};

const TERMINALS: usize = 64;
/// The waits that are remembered for one terminal.
const WAITS: usize = 1000;

pub struct Terminals {
    /// The terminals, oldest first.
    all: Vec<Terminal>,
    /// The number of the last task.
    served: Seq,
    cwd: PathBuf,
    env: Vec<(String, String)>,
}

struct Terminal {
    id: String,
    pid: i32,
    /// Its output, read for as long as anything holds it, so no background process gets a SIGPIPE.
    pipe: Pipe,
    output: Output,
    status: Option<Status>,
    waits: Vec<Seq>,
    released: bool,
}

fn tell(spool: &mut Writer, event: &Event) -> io::Result<()> {
    let mut line = serde_json::to_vec(event)?;
    line.push(b'\n');
    spool.append(Source::Atlas, &line)
}

impl Terminals {
    pub fn new(launch: &Launch) -> Self {
        Self { all: Vec::new(), served: Seq(0), cwd: launch.cwd.clone(), env: launch.env.clone() }
    }

    pub fn readable(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.all.iter().filter_map(|terminal| terminal.pipe.fd())
    }

    pub fn serve(&mut self, number: Seq, task: Task, spool: &mut Writer) -> io::Result<()> {
        if number <= self.served {
            return Ok(());
        }
        self.served = number;
        let answer = match &task {
            Task::Start(program) => Some(self.start(number, program).unwrap_or_else(|error| {
                Answer::Refused(format!("The command could not be started: {error}."))
            })),
            Task::Output(id) | Task::Wait(id) | Task::Kill(id) | Task::Release(id) => {
                match self.all.iter_mut().find(|known| known.id == *id && !known.released) {
                    Some(terminal) => terminal.serve(number, &task)?,
                    None => Some(Answer::Refused("There is no such terminal.".into())),
                }
            }
        };
        answer.map_or(Ok(()), |answer| tell(spool, &Event::Answer(number, answer)))
    }

    fn start(&mut self, number: Seq, program: &Program) -> io::Result<Answer> {
        if self.all.len() >= TERMINALS {
            // An agent that is stopped may never release what it had.
            let over = self.all.iter().enumerate().filter(|(_, known)| known.status.is_some());
            let (oldest, _) =
                over.min_by_key(|(_, known)| known.pipe.fd().is_some()).ok_or_else(|| {
                    io::Error::other(format!("the limit is {TERMINALS} commands at once"))
                })?;
            self.all.remove(oldest);
        }
        let cwd = program.cwd.as_ref().map_or(self.cwd.clone(), |cwd| self.cwd.join(cwd));
        if !cwd.is_dir() {
            return Err(io::Error::other(format!("{} is not a folder", cwd.display())));
        }
        // Some agents give a whole line for the shell as the command.
        let is_line = program.args.is_empty() && !cwd.join(&program.command).is_file();
        let mut command = Command::new(if is_line { "/bin/sh" } else { &program.command });
        if is_line {
            command.arg("-c").arg(&program.command);
        }
        let (reader, writer) = io::pipe()?;
        command.args(&program.args).envs(self.env.iter().chain(&program.env).cloned());
        command.current_dir(&cwd).env("PWD", &cwd).process_group(0);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let id = format!("terminal-{number}");
        self.all.push(Terminal {
            id: id.clone(),
            pipe: Pipe::new(reader)?,
            pid: command.spawn()?.id().cast_signed(),
            output: Output::new(program.kept_bytes),
            status: None,
            waits: Vec::new(),
            released: false,
        });
        Ok(Answer::Started(id))
    }

    pub fn spool_output(&mut self, spool: &mut Writer) -> io::Result<()> {
        for terminal in &mut self.all {
            if terminal.pipe.fd().is_some() {
                terminal.pipe.read(&mut terminal.output.raw);
                terminal.log(terminal.pipe.fd().is_none(), spool)?;
            }
        }
        self.all.retain(|it| !it.released || it.status.is_none() || it.pipe.fd().is_some());
        Ok(())
    }

    /// Records the exit of a reaped child, if it is a terminal's.
    pub fn exited(&mut self, pid: i32, status: WaitStatus, spool: &mut Writer) -> io::Result<()> {
        let found = self.all.iter_mut().find(|known| known.pid == pid && known.status.is_none());
        let Some(terminal) = found else { return Ok(()) };
        for _ in 0..DRAINING_READS {
            terminal.pipe.read(&mut terminal.output.raw);
            terminal.log(false, spool)?;
        }
        terminal.log(true, spool)?;
        let name = |signal| signal_name(signal).map_or_else(|| signal.to_string(), Into::into);
        let code = status.exit_status().map(i32::cast_unsigned);
        let status = Status { code, signal: status.terminating_signal().map(name) };
        let (id, signal) = (terminal.id.clone(), status.signal.clone());
        tell(spool, &Event::Note(Note::TerminalExited { terminal: id, code, signal }))?;
        for number in terminal.waits.drain(..) {
            tell(spool, &Event::Answer(number, Answer::Exited(status.clone())))?;
        }
        terminal.status = Some(status);
        Ok(())
    }
}

impl Terminal {
    /// The answer, unless that has to wait for the command's end.
    fn serve(&mut self, number: Seq, task: &Task) -> io::Result<Option<Answer>> {
        Ok(Some(match (task, self.status.clone()) {
            (Task::Output(_), status) => {
                let (text, truncated) = self.output.kept();
                Answer::Output { text: text.into(), truncated, status }
            }
            (Task::Wait(_), Some(status)) => Answer::Exited(status),
            (Task::Wait(_), None) if self.waits.len() >= WAITS => {
                Answer::Refused(format!("The limit is {WAITS} waits for one terminal."))
            }
            (Task::Wait(_), None) => {
                self.waits.push(number);
                return Ok(None);
            }
            (_, status) => {
                self.released = matches!(task, Task::Release(_));
                if status.is_none() {
                    tree::kill_branch(self.pid)?;
                }
                Answer::Done
            }
        }))
    }

    fn log(&mut self, is_last: bool, spool: &mut Writer) -> io::Result<()> {
        let text = self.output.absorb(is_last);
        if text.is_empty() {
            return Ok(());
        }
        tell(spool, &Event::Note(Note::TerminalOutput { terminal: self.id.clone(), text }))
    }
}
