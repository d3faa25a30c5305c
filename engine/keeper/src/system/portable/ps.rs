//! The process table, as `ps` prints it.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io,
    process::{Command, Stdio},
};

use crate::system::{Identity, Listed};

const COLUMNS: [&str; 7] = ["pid=", "ppid=", "pgid=", "stat=", "tty=", "lstart=", "ucomm="];

#[derive(Clone)]
pub struct Row {
    pub listed: Listed,
    pub group: i32,
    /// Its session, or `None` once the process has exited.
    pub session: Option<i32>,
    pub has_terminal: bool,
    /// The name of its executable's file.
    pub program: String,
}

impl Row {
    pub fn pid(&self) -> i32 {
        self.listed.identity.pid
    }

    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        let [pid, parent, group, state, terminal, rest @ ..] = &fields[..] else { return None };
        let (started, program) = rest.split_at_checked(5)?;
        let (pid, parent) = (pid.parse().ok()?, parent.parse().ok()?);
        let started = BuildHasherDefault::<DefaultHasher>::new().hash_one(started);
        let zombie = state.starts_with('Z');
        Some(Self {
            listed: Listed { identity: Identity { pid, started }, parent, zombie },
            group: group.parse().ok()?,
            session: session(pid),
            has_terminal: !terminal.starts_with(['?', '-']),
            program: program.join(" "),
        })
    }
}

fn session(pid: i32) -> Option<i32> {
    // SAFETY: the call takes and returns a number.
    Some(unsafe { libc::getsid(pid) }).filter(|session| pid > 0 && *session > 0)
}

/// The selected processes, without `ps` itself.
fn rows(selection: &[&str]) -> io::Result<Vec<Row>> {
    let mut ps = Command::new("ps");
    ps.arg("-ww").args(selection).args(COLUMNS.iter().flat_map(|column| ["-o", column]));
    // A start time is part of an identity, so it must read the same in any time zone.
    ps.env("TZ", "UTC0").env("LC_ALL", "C");
    let ps = ps.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let (own, output) = (ps.id().cast_signed(), ps.wait_with_output()?);
    // Part of a table would pass for proof that the others have gone.
    if !output.status.success() {
        return Err(io::Error::other(format!("`ps` ended with {}", output.status)));
    }
    let table = String::from_utf8_lossy(&output.stdout);
    Ok(table.lines().filter_map(Row::parse).filter(|row| row.pid() != own).collect())
}

pub fn all() -> io::Result<Vec<Row>> {
    let rows = rows(&["-A"])?;
    if !rows.iter().any(|row| row.pid() == std::process::id().cast_signed()) {
        return Err(io::Error::other("the output of `ps` is not understood"));
    }
    Ok(rows)
}

pub fn find(pid: i32) -> Option<Row> {
    rows(&["-p", &pid.to_string()]).ok()?.pop()
}

pub fn command(pid: i32) -> String {
    let ps = Command::new("ps").args(["-ww", "-p", &pid.to_string(), "-o", "args="]).output();
    ps.map(|ps| String::from_utf8_lossy(&ps.stdout).trim().into()).unwrap_or_default()
}
