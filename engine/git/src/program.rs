//! Runs the `git` program: with no shell and no terminal, and with bounded output.
//!
//! Dropping a run ends it and all that it started, which is how its time is bounded.

use std::{
    env,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    sync::LazyLock,
};

use atlas_model::Result;
use atlas_protocol::Error;
use atlas_system::blocking;
use regex::Regex;
use rustix::process::{Pid, Signal, kill_process_group, setsid};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe,
    process::{Child, ChildStdin, ChildStdout, Command},
};

use crate::disk::disk_error;

const OUTPUT_BYTES: u64 = 64 << 20;
/// How much is kept of the end of what git or a hook says to a person.
const MESSAGE_BYTES: usize = 16 << 10;

/// The variables that say who the user is and how to reach a remote, by how their names begin. Any
/// other might point git at another repository, or change what it prints.
const KEPT: &str = "GIT_SSH GIT_SSL_ GIT_PROXY_ GIT_ASKPASS GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL \
    GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM \
    GIT_CONFIG_COUNT GIT_CONFIG_KEY_ GIT_CONFIG_VALUE_ GIT_EXEC_PATH GIT_CEILING_DIRECTORIES";

/// The options for Atlas's own work, which runs no hook from the hooks folder, writes nothing
/// beside the user's index, and starts no `git gc` after a partial clone's fetch.
const UNSEEN: &str = "--no-optional-locks -c core.hooksPath=/dev/null -c core.splitIndex=false \
    -c core.safecrlf=false -c core.bigFileThreshold=8m -c maintenance.auto=false -c gc.auto=0";

pub struct Git {
    /// The program with its own options, which the arguments follow.
    command: Command,
    arguments: Vec<OsString>,
    folder: PathBuf,
    verb: &'static str,
    input: Vec<u8>,
}

/// A running git. Dropping it asks its process group to end, on which git removes its lock files.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            kill_process_group(leader, Signal::TERM).unwrap_or_else(drop);
        }
    }
}

impl Git {
    /// A git command for Atlas's own work. `words` is the command and its fixed flags.
    pub fn new(folder: &Path, words: &'static str) -> Self {
        let mut git = Self::with(folder, UNSEEN, words);
        git.command.process_group(0);
        git
    }

    /// A git command that runs as if the user had typed it, hooks and all.
    pub fn as_user(folder: &Path, words: &'static str) -> Self {
        let mut git = Self::with(folder, "", words);
        // In a session of its own, ssh and gpg find no terminal to ask on.
        // SAFETY: `setsid` is one system call, and so safe between fork and exec.
        unsafe { git.command.pre_exec(|| Ok(setsid().map(drop)?)) };
        git
    }

    fn with(folder: &Path, options: &str, words: &'static str) -> Self {
        let mut command = Command::new("git");
        command.arg("-C").arg(folder).args(options.split_whitespace());
        for (name, _) in env::vars_os() {
            let begins = |start: &str| name.as_encoded_bytes().starts_with(start.as_bytes());
            if begins("ATLAS_") || begins("GIT_") && !KEPT.split_whitespace().any(begins) {
                command.env_remove(&name);
            }
        }
        command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::piped()).stdout(Stdio::piped());
        let arguments = words.split_whitespace().map(OsString::from).collect();
        let verb = words.split(' ').next().unwrap_or_default();
        Self { command, arguments, folder: folder.into(), verb, input: Vec::new() }
    }

    /// An option of git itself, which goes before the command.
    pub fn option(mut self, option: impl AsRef<OsStr>) -> Self {
        self.command.arg(option);
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.arguments.push(argument.as_ref().into());
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Works on this index in place of the user's.
    pub fn index(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", file)
    }

    pub fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    /// Gives git these as its input, each followed by a NUL.
    pub fn records(self, records: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.input(records.into_iter().flat_map(|one| [one.as_ref(), b"\0"].concat()).collect())
    }

    /// Starts git off the runtime, since searching `PATH` may meet a mount that hangs.
    async fn spawn(self) -> Result<Running> {
        let Self { mut command, arguments, folder, .. } = self;
        let spawned = blocking::run(folder, move || command.args(arguments).spawn().map(Running));
        spawned.await?.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                Error::conflict("The program git is not installed on the host.")
            }
            _ => Error::conflict(format!("The program git could not be started: {error}.")),
        })
    }

    /// Starts git, and gives the work of writing its input. One that stops reading has failed, and
    /// says why itself.
    async fn start(mut self) -> Result<(Running, impl Future<Output = ()>)> {
        let input = std::mem::take(&mut self.input);
        let mut running = self.spawn().await?;
        let stdin = running.0.stdin.take();
        Ok((running, async move {
            if let Some(mut stdin) = stdin {
                stdin.write_all(&input).await.unwrap_or_else(drop);
            }
        }))
    }

    /// Starts a command that answers each line as it gets it.
    pub async fn batch(mut self) -> Result<BatchProcess> {
        self.command.stderr(Stdio::null());
        let mut running = self.spawn().await?;
        let pipes = running.0.stdin.take().zip(running.0.stdout.take());
        let (stdin, stdout) = pipes.expect("both are piped");
        Ok(BatchProcess { _running: running, stdin, stdout: BufReader::new(stdout) })
    }

    /// Runs git, and gives its status, output and message. There is no status if it was ended for
    /// having more than `most` bytes to say.
    async fn finish(mut self, most: u64) -> Result<(Option<ExitStatus>, Vec<u8>, String)> {
        self.command.stderr(Stdio::piped());
        let (mut running, feeding) = self.start().await?;
        let (stdout, stderr) = (running.0.stdout.take(), running.0.stderr.take());
        let (stderr, mut output, mut message) = (stderr.expect("it is piped"), vec![], vec![]);
        let reading = async {
            let Some(stdout) = stdout else { return running.0.wait().await.map(Some) };
            match stdout.take(most).read_to_end(&mut output).await? as u64 {
                read if read == most => Ok(None),
                _ => running.0.wait().await.map(Some),
            }
        };
        let status =
            pump_pipes(reading, feeding, stderr, &mut message).await.map_err(disk_error)?;
        Ok((status, output, text(&message)))
    }

    /// The first `most` bytes of its output, and whether that is all.
    pub async fn first(self, most: u64) -> Result<(Vec<u8>, bool)> {
        let verb = self.verb;
        match self.finish(most).await? {
            (Some(status), _, message) if !status.success() => Err(failure(verb, status, &message)),
            (status, output, _) => Ok((output, status.is_some())),
        }
    }

    pub async fn output(self) -> Result<Vec<u8>> {
        let verb = self.verb;
        match self.first(OUTPUT_BYTES).await? {
            (output, true) => Ok(output),
            _ => Err(Error::conflict(format!("git {verb} gave more than the limit of 64 MiB."))),
        }
    }

    pub async fn line(self) -> Result<String> {
        Ok(text(&self.output().await?))
    }

    /// Gives its output, of any length, to the other as input.
    pub async fn pipe_into(mut self, mut next: Self) -> Result<()> {
        let (reader, writer) = io::pipe().map_err(disk_error)?;
        self.command.stdout(writer);
        next.command.stdin(reader);
        tokio::try_join!(self.output(), next.output()).map(drop)
    }

    /// The output, or `None` from a command that says no by failing.
    pub async fn try_output(self) -> Result<Option<Vec<u8>>> {
        let (status, output, _) = self.finish(OUTPUT_BYTES).await?;
        Ok(status.filter(ExitStatus::success).map(|_| output))
    }

    /// The output as text, on the same terms.
    pub async fn try_line(self) -> Result<Option<String>> {
        Ok(self.try_output().await?.as_deref().map(text))
    }

    /// Gives what it and its hooks said, in order. If it fails, the error holds that.
    pub async fn combined_output(mut self) -> Result<String> {
        let (writer, reader) = pipe::pipe().map_err(disk_error)?;
        let writer = writer.into_blocking_fd().map_err(disk_error)?;
        self.command.stdout(writer.try_clone().map_err(disk_error)?).stderr(writer);
        let (verb, mut message) = (self.verb, Vec::new());
        let (mut running, feeding) = self.start().await?;
        let status = pump_pipes(running.0.wait(), feeding, reader, &mut message).await;
        match status.map_err(disk_error)? {
            status if status.success() => Ok(plain(&message)),
            status => Err(failure(verb, status, &plain(&message))),
        }
    }
}

pub struct BatchProcess {
    _running: Running,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
}

impl BatchProcess {
    /// Sends a line, and gives the first line of the answer.
    pub async fn ask(&mut self, line: &str) -> Result<String> {
        let mut answer = Vec::new();
        self.stdin.write_all(format!("{line}\n").as_bytes()).await.map_err(disk_error)?;
        self.stdout.read_until(b'\n', &mut answer).await.map_err(disk_error)?;
        Ok(text(&answer))
    }

    /// The next bytes of the answer, unless they are too many.
    pub async fn take(&mut self, bytes: u64) -> Result<Option<Vec<u8>>> {
        if bytes > OUTPUT_BYTES {
            return Ok(None);
        }
        let mut output = vec![0; bytes as usize];
        self.stdout.read_exact(&mut output).await.map_err(disk_error)?;
        Ok(Some(output))
    }
}

/// Serves a program's pipes until `work` is done. It does not wait long for their ends, since a
/// hook may have left something running that holds them.
async fn pump_pipes<T>(
    work: impl Future<Output = T>,
    feeding: impl Future<Output = ()>,
    mut speech: impl AsyncRead + Unpin,
    message: &mut Vec<u8>,
) -> T {
    let listening = async {
        let mut piece = vec![0; MESSAGE_BYTES];
        while let Ok(read @ 1..) = speech.read(&mut piece).await {
            message.extend(&piece[..read]);
            message.drain(..message.len().saturating_sub(MESSAGE_BYTES));
        }
    };
    let (mut work, mut pipes) =
        (std::pin::pin!(work), std::pin::pin!(futures::future::join(feeding, listening)));
    tokio::select! {
        _ = &mut pipes => work.await,
        done = &mut work => {
            drop(tokio::time::timeout(atlas_model::timing::POLL, pipes).await);
            done
        }
    }
}

/// The message, without the colours that a hook or `color.ui = always` may have put in.
fn plain(message: &[u8]) -> String {
    static CODES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("\x1b\\[[0-9;?]*[A-Za-z]").expect("a valid pattern"));
    CODES.replace_all(&text(message), "").into()
}

fn failure(verb: &str, status: ExitStatus, message: &str) -> Error {
    Error::conflict(match message {
        "" => format!("git {verb} failed without a word ({status})."),
        _ => format!("git {verb} failed:\n{message}"),
    })
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().into()
}

/// The records of NUL-separated output.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// The fields and the path of a record from `ls-files` or `ls-tree`.
pub fn fields_and_path(record: &[u8]) -> Option<(&[u8], &[u8])> {
    let tab = record.iter().position(|byte| *byte == b'\t')?;
    Some((&record[..tab], &record[tab + 1..]))
}

/// Whether a record from `ls-files -v` is marked assume-unchanged or skip-worktree. Git does not
/// look at such a file.
pub fn is_unwatched(record: &[u8]) -> bool {
    !matches!(record.first(), Some(b'H' | b'M'))
}

/// A path in git's quotes, for the few places that take no NUL-separated ones.
pub fn quoted(path: &[u8]) -> Vec<u8> {
    let mut line = vec![b'"'];
    for &byte in path {
        match byte {
            b'"' | b'\\' | ..b' ' => line.extend(format!("\\{byte:03o}").bytes()),
            _ => line.push(byte),
        }
    }
    line.push(b'"');
    line
}

/// A pathspec that means just this path. The flag for that would reach the user's hooks.
pub fn literal(path: &[u8]) -> Vec<u8> {
    [b":(literal)", path].concat()
}
