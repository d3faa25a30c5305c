//! A Postgres database for one test.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, thread};

use url::Url;
use uuid::Uuid;

use crate::succeeded;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    Sqlite,
    Postgres,
}

/// An empty database on the server of `TEST_DATABASE_URL`, dropped with this value.
pub struct Database {
    pub url: Url,
    server: Url,
}

impl Database {
    pub fn create() -> Self {
        let server: Url = required("TEST_DATABASE_URL").parse().expect("TEST_DATABASE_URL");
        let name = format!("atlas_{}", Uuid::new_v4().simple());
        succeeded(&psql(&server, &format!("CREATE DATABASE {name}")));
        let mut url = server.clone();
        url.set_path(&name);
        Self { url, server }
    }

    /// Runs SQL, and gives its rows, one a line, with `|` between the columns.
    pub fn query(&self, sql: &str) -> String {
        succeeded(&psql(&self.url, sql))
    }

    /// All of it as plain SQL, less the lines that tell of this server or suit only its `psql`.
    pub fn dump(&self) -> String {
        let mut dump = client("pg_dump", &self.url);
        let sql =
            succeeded(&dump.args(["--no-owner", "--no-privileges"]).output().expect("pg_dump"));
        let local = ["-- Dumped ", r"\restrict ", r"\unrestrict "];
        let kept = sql.lines().filter(|line| !local.iter().any(|start| line.starts_with(start)));
        kept.flat_map(|line| [line, "\n"]).collect()
    }

    pub fn restore(&self, dump: &Path) {
        let mut psql = client("psql", &self.url);
        psql.args(["-Xq", "--set", "ON_ERROR_STOP=1", "--file"]).arg(dump);
        succeeded(&psql.output().expect("psql"));
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", &self.url.path()[1..]);
        let output = psql(&self.server, &sql);
        if !thread::panicking() {
            succeeded(&output);
        }
    }
}

fn psql(url: &Url, sql: &str) -> Output {
    client("psql", url).args(["-XAtq", "-c", sql]).output().expect("psql")
}

fn client(program: &str, url: &Url) -> Command {
    let mut client = Command::new(postgres_program(program));
    client.args(["--dbname", url.as_str()]).env("PGSSLMODE", "disable");
    client
}

pub(crate) fn postgres_program(name: &str) -> PathBuf {
    PathBuf::from(required("TEST_POSTGRES_BIN")).join(name)
}

fn required(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: use scripts/with-postgres"))
}
