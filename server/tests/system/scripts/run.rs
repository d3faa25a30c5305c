//! A command that is running, whose output can be read as it comes.

use std::{
    fs::{self, File},
    io::Write,
    os::{
        fd::{FromRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::{Command, Stdio},
    ptr::null_mut,
    thread,
};

use atlas_testkit::{PATIENCE, Process, Setup, Signal, binary, until};
use tempfile::NamedTempFile;
use tokio::{process::Child, time::timeout};

pub struct Run {
    child: Child,
    files: [NamedTempFile; 2],
    keyboard: Option<File>,
}

/// As a person would type it in the project: with no flag but the data folder.
pub fn command(setup: &Setup, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary("atlas"));
    command.args(arguments).env_clear().env("HOME", setup.path("")).stdin(Stdio::null());
    command.env("ATLAS_DATA_DIR", setup.path("data")).current_dir(setup.path("project"));
    command
}

impl Run {
    pub fn start(setup: &Setup, arguments: &[&str]) -> Self {
        Self::of(command(setup, arguments), |_| {})
    }

    pub fn of(mut command: Command, adjust: impl FnOnce(&mut Command)) -> Self {
        let files = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdout(files[0].reopen().unwrap()).stderr(files[1].reopen().unwrap());
        adjust(&mut command);
        let child = tokio::process::Command::from(command).kill_on_drop(true).spawn().unwrap();
        Self { child, files, keyboard: None }
    }

    /// On a terminal of its own, whose screen is then what `err` gives.
    pub fn on_terminal(setup: &Setup, arguments: &[&str]) -> Self {
        let (mut outer, mut inner) = (0, 0);
        // SAFETY: it fills in two descriptors, which nothing else owns.
        let [outer, inner] = unsafe {
            assert_eq!(
                libc::openpty(&mut outer, &mut inner, null_mut(), null_mut(), null_mut()),
                0
            );
            [outer, inner].map(|fd| OwnedFd::from_raw_fd(fd).try_clone().unwrap())
        };
        let mut run = Self::of(command(setup, arguments), |command| {
            command.stdin(inner.try_clone().unwrap()).stderr(inner);
            // SAFETY: both calls are safe between a fork and an exec.
            unsafe {
                command.pre_exec(|| {
                    libc::setsid();
                    libc::ioctl(0, libc::TIOCSCTTY, 0);
                    Ok(())
                });
            }
        });
        let (mut screen, mut file) = (File::from(outer), run.files[1].reopen().unwrap());
        run.keyboard = Some(screen.try_clone().unwrap());
        thread::spawn(move || std::io::copy(&mut screen, &mut file));
        run
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub fn out(&self) -> String {
        fs::read_to_string(&self.files[0]).unwrap()
    }

    pub fn err(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.files[1]).unwrap()).into()
    }

    /// Waits for this on either stream.
    pub async fn shows(&self, text: &str) {
        until(text, async || self.out().contains(text) || self.err().contains(text)).await;
    }

    pub fn signal(&self, signal: Signal) {
        Process::find(self.child.id().unwrap() as i32).unwrap().signal(signal);
    }

    pub async fn exits(mut self, code: i32) -> Self {
        let status = timeout(PATIENCE, self.child.wait()).await.expect("its exit").unwrap();
        assert_eq!(status.code(), Some(code), "{}\n{}", self.out(), self.err());
        self
    }
}
