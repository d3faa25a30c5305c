//! A Postgres server of one test's own, for a test that restarts it.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{getgid, getuid};
use tempfile::{NamedTempFile, TempDir};
use uuid::Uuid;

use crate::database::postgres_program;
use crate::succeeded;

const NOBODY: u32 = 65534;

/// It listens only on a socket in its private folder, so it needs no port.
pub struct Postgres {
    folder: TempDir,
    /// A proxy puts it within reach of the machine's other accounts.
    password: String,
}

impl Postgres {
    pub fn create() -> Self {
        let folder = TempDir::with_prefix("atlas-postgres").expect("a folder");
        let postgres = Self { folder, password: Uuid::new_v4().to_string() };
        let path = postgres.folder.path();
        let password = NamedTempFile::new().expect("a file");
        fs::write(&password, &postgres.password).expect("the password");
        for path in [path, password.path()] {
            chown(path, Some(owner().0), Some(owner().1)).expect("chown");
        }
        let mut initdb = postgres.command("initdb");
        initdb.args(["-U", "postgres", "-A", "password", "-E", "UTF8", "--locale=C", "--no-sync"]);
        initdb.arg("--pwfile").arg(password.path());
        succeeded(&initdb.output().expect("initdb"));
        let settings = format!(
            "listen_addresses = ''\nunix_socket_directories = '{}'\nfsync = off\n",
            path.display()
        );
        fs::write(path.join("postgresql.conf"), settings).expect("postgresql.conf");
        postgres.start();
        postgres
    }

    pub fn url(&self) -> String {
        let (password, folder) = (&self.password, self.folder.path().display());
        format!("postgres://postgres:{password}@localhost/postgres?host={folder}")
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.folder.path().join(".s.PGSQL.5432")
    }

    pub fn start(&self) {
        succeeded(&self.command("pg_ctl").args(["start", "-l", "log"]).output().expect("pg_ctl"));
    }

    /// Stops it without a checkpoint, so that the next start recovers as from a crash.
    pub fn crash(&self) {
        let stop = self.command("pg_ctl").args(["stop", "-m", "immediate"]).output();
        succeeded(&stop.expect("pg_ctl"));
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(postgres_program(program));
        let (path, (user, group)) = (self.folder.path(), owner());
        command.env_clear().env("PGDATA", path).current_dir(path).uid(user).gid(group);
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if self.folder.path().join("postmaster.pid").exists() {
            self.crash();
        }
    }
}

/// Postgres refuses to run as root.
fn owner() -> (u32, u32) {
    if getuid().is_root() { (NOBODY, NOBODY) } else { (getuid().as_raw(), getgid().as_raw()) }
}
