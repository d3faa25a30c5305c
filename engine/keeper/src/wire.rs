//! What the server and a keeper say to each other over the keeper's socket.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use atlas_protocol::{Note, Process, RunId, Seq};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::system;

/// The protocol's version. A keeper outlives an upgrade of the server, so any change to these
/// messages or to the spool's format needs a new number, but for a field that either side can do
/// without. [`Report::Hello`] keeps its shape.
pub const VERSION: u32 = 2;

/// The variable that marks an MCP server, which is a helper of the agent whenever it starts.
pub const MCP_VARIABLE: &str = "ATLAS_MCP_SERVER";

/// The size of the exit file: enough for an [`Exit`] with its stderr and processes.
const EXIT_BYTES: usize = 32 << 10;

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub run: RunId,
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    /// Texts that mark a process as part of the agent, whenever it started, by its command line.
    pub helpers: Vec<String>,
    /// Whether to make the named pipe `extension` in the run's folder, for the agent's extension.
    pub extension: bool,
    pub deadline: Deadline,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    /// The first command of all.
    Launch(Launch),
    /// Writes the payload to the agent, unless this number was written before.
    Write {
        number: Seq,
        begins_turn: bool,
    },
    /// Writes the payload at once, without a number.
    WriteAhead,
    /// Ends the turn: what starts from now on is not its own. Ignored if the extension has spoken
    /// past the offset `seen`, since the agent may then be at work on a turn of its own already.
    EndTurn {
        seen: u64,
    },
    /// A task for a terminal. Numbers rise, and each is served once. The answer goes to the spool,
    /// as an [`Event`].
    Terminal {
        number: Seq,
        task: Task,
    },
    Survey,
    Sweep(SweepScope),
    Extend(Deadline),
    /// Ends the whole tree, and then the keeper. Gently means that the agent may tidy up first.
    End {
        gently: bool,
    },
}

/// What an agent asks of a terminal. Each string is the id that `Start` was answered with.
#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    Start(Program),
    Output(String),
    Wait(String),
    Kill(String),
    Release(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// How much of the end of its output the agent wants.
    pub kept_bytes: Option<u64>,
}

/// A line that the keeper itself puts in the spool, so that the server has it exactly once.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Note(Note),
    Answer(Seq, Answer),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    Started(String),
    Output { text: String, truncated: bool, status: Option<Status> },
    Exited(Status),
    Done,
    Refused(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub code: Option<u32>,
    pub signal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SweepScope {
    /// What the current turn started.
    Turn,
    /// What any turn started.
    Background,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// The first report on each connection.
    Hello {
        version: u32,
        written: Seq,
    },
    /// The spool has grown.
    Spooled,
    Background(Vec<Process>),
    Swept(SweepScope, Swept),
    /// The last report. It is also left in the run's folder, for a server that is away.
    Exit(Exit),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Swept {
    pub killed: Vec<Process>,
    pub survivors: Vec<Process>,
}

impl Swept {
    /// The result of a sweep that failed, and so has proved nothing dead.
    pub fn unknown(error: &io::Error) -> Self {
        let command = format!("(any process, since none could be looked for: {error})");
        Self { killed: Vec::new(), survivors: vec![Process { pid: 0, command }] }
    }
}

/// How a run ended. Its whole tree is dead by then, but for `swept.survivors`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub cause: Cause,
    /// The end of the agent's stderr.
    pub stderr: String,
    pub swept: Swept,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    NotFound,
    NotStarted(String),
    Exited(i32),
    Signalled(i32),
    ClosedOutput,
    LineTooLong,
    NotReading,
    Deadline,
    /// The server asked.
    Asked,
    /// The keeper was told to terminate, or was killed.
    KeeperEnded,
    /// The keeper could not do its work, as on a full disk.
    Broken(String),
}

impl Exit {
    fn path(folder: &Path) -> PathBuf {
        folder.join("exit")
    }

    /// Reserves the file's space in advance, since a full disk is a cause that it may tell of.
    pub(crate) fn make_room(folder: &Path) -> io::Result<()> {
        std::fs::write(Self::path(folder), vec![b' '; EXIT_BYTES])
    }

    pub(crate) fn leave(&self, folder: &Path) -> io::Result<()> {
        let file =
            File::options().write(true).create(true).truncate(false).open(Self::path(folder));
        file?.write_all(&serde_json::to_vec(self)?)
    }

    pub fn left_in(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(Self::path(folder)).ok()?).ok()
    }
}

/// A moment on a clock that all of the machine's processes share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadline {
    /// The moment by the clock that 0.1.0 reads.
    at: Duration,
    counts_sleep: bool,
    /// The moment by the system's best clock. A server of 0.1.0 sends none.
    steady_at: Option<Duration>,
}

impl Deadline {
    pub fn after(span: Duration, counts_sleep: bool) -> Self {
        let steady_at = Some(system::clock(counts_sleep) + span);
        Self { at: system::legacy_clock(counts_sleep) + span, counts_sleep, steady_at }
    }

    pub fn remaining(self) -> Duration {
        match self.steady_at {
            Some(at) => at.saturating_sub(system::clock(self.counts_sleep)),
            None => self.at.saturating_sub(system::legacy_clock(self.counts_sleep)),
        }
    }
}

/// Appends a message: the two lengths, its JSON, and bytes that pass through untouched.
pub fn encode(message: &impl Serialize, payload: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    for length in [json.len(), payload.len()] {
        out.extend(u32::try_from(length).map_err(io::Error::other)?.to_le_bytes());
    }
    out.extend(json);
    out.extend(payload);
    Ok(())
}

/// Takes the first message out of `buffer`, if all of it is there.
pub fn decode<T: DeserializeOwned>(buffer: &mut Vec<u8>) -> io::Result<Option<(T, Vec<u8>)>> {
    let ([json, payload, ..], _) = buffer.as_chunks::<4>() else { return Ok(None) };
    let payload_at = 8 + u32::from_le_bytes(*json) as usize;
    let end = payload_at + u32::from_le_bytes(*payload) as usize;
    if buffer.len() < end {
        return Ok(None);
    }
    let message = serde_json::from_slice(&buffer[8..payload_at])?;
    let payload = buffer[payload_at..end].to_vec();
    buffer.drain(..end);
    buffer.shrink_to(4096);
    Ok(Some((message, payload)))
}

/// Sends as much of `pending` as a non-blocking `write` takes now.
pub fn flush(
    pending: &mut Vec<u8>,
    mut write: impl FnMut(&[u8]) -> io::Result<usize>,
) -> io::Result<()> {
    let mut sent = 0;
    while sent < pending.len() {
        match write(&pending[sent..]) {
            Ok(count) => sent += count,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    pending.drain(..sent);
    pending.shrink_to(4096);
    Ok(())
}

#[test]
fn a_deadline_goes_by_the_steady_clock_and_is_understood_across_versions() {
    let hour = Duration::from_secs(3600);
    let is_ahead = |deadline: Deadline| (hour / 2..=hour).contains(&deadline.remaining());
    for counts_sleep in [false, true] {
        let deadline = Deadline::after(hour, counts_sleep);
        // As after a sleep, which only the other clock has counted.
        assert!(is_ahead(Deadline { at: Duration::ZERO, ..deadline }));
        let old = serde_json::json!({"at": deadline.at, "counts_sleep": counts_sleep});
        assert!(is_ahead(serde_json::from_value(old).unwrap()));
    }
}
