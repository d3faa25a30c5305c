//! What 0.1.0 left on disk, from its fixture.

use std::{fs, process::Command};

use atlas_testkit::{Setup, Store};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.1.0/sqlite");

/// An installation whose server was killed, with its WAL.
pub fn crashed() -> Setup {
    let (setup, mut tar) = (Setup::new(Store::Sqlite), Command::new("tar"));
    tar.args(["--extract", "--no-same-owner", "--file", &format!("{FIXTURE}/files.tar.gz")]);
    assert!(tar.current_dir(setup.path("")).status().unwrap().success());
    assert!(setup.path("data/atlas.db-wal").exists());
    setup
}

/// Makes a backup's folder. Its database is the same as the one inside an export.
pub fn backup(setup: &Setup, name: &str) {
    let export = fs::File::open(format!("{FIXTURE}/export.atlas")).unwrap();
    let database = Command::new("gunzip").stdin(export).output().unwrap().stdout;
    fs::create_dir(setup.path(name)).unwrap();
    fs::write(setup.path(name).join("atlas.db"), database).unwrap();
}
