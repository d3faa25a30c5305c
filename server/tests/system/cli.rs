//! The command: its flags, its subcommands, and what keeps it from starting.

use std::{fs, net::TcpListener, process::Command};

use atlas_protocol::HostInfo;
use atlas_testkit::{
    Atlas, PATIENCE, Setup, Signal, Store, assert_has, binary, on_both_databases, succeeded,
};
use serde_json::json;
use tokio::time::timeout;

/// Runs a command that must fail cleanly, and gives its complaint.
pub async fn refusal(command: Command) -> String {
    let output = tokio::process::Command::from(command).kill_on_drop(true).output();
    let output = timeout(PATIENCE, output).await.expect("a refusal").unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{}: {complaint}", output.status);
    assert_eq!(output.stdout, b"");
    complaint
}

/// The command with nothing but a home folder, so that every default shows.
pub fn bare(setup: &Setup, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary("atlas"));
    command.args(arguments).env_clear().env("HOME", setup.path("")).current_dir(setup.path(""));
    command
}

fn stdout(command: &mut Command) -> String {
    succeeded(&command.output().unwrap())
}

#[tokio::test]
async fn a_taken_port_is_named_before_any_data_is_touched() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let setup = Setup::new(Store::Sqlite).flag("--listen", &address);
    assert_has(&refusal(setup.command(&[])).await, &[&address, "in use", "--listen"]);
    assert!(!setup.path("data").exists());
}

on_both_databases!(a_data_folder_in_use_is_refused_and_its_server_goes_on);
async fn a_data_folder_in_use_is_refused_and_its_server_goes_on(store: Store) {
    let atlas = Atlas::start(store).await;
    let folder = atlas.path("data").display().to_string();
    assert_has(&refusal(atlas.command(&[])).await, &[&folder]);
    assert_eq!(atlas.conversation().await.complete("say still here").await, "still here");
    assert!(atlas.run(&["login-link"]).await.starts_with(&atlas.client.url()));
}

#[tokio::test]
async fn a_database_written_by_a_newer_atlas_is_refused() {
    let setup = Setup::new(Store::Postgres);
    setup.run(&["token", "create"]).await;
    setup.database.as_ref().unwrap().query(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) \
         VALUES (99990101000000, 'future', true, '', 0)",
    );
    for arguments in [&[][..], &["token", "create"]] {
        assert_has(&refusal(setup.command(arguments)).await, &["newer"]);
    }
}

#[tokio::test]
async fn a_data_folder_that_is_a_file_is_named() {
    let setup = Setup::new(Store::Sqlite);
    fs::write(setup.path("data"), "mine").unwrap();
    assert_has(&refusal(setup.command(&[])).await, &[&setup.path("data").display().to_string()]);
    assert_eq!(fs::read_to_string(setup.path("data")).unwrap(), "mine");
}

#[tokio::test]
async fn a_wrong_flag_is_named() {
    for (flag, value, advice) in [
        ("--listen", "7420", "127.0.0.1:7420"),
        ("--public-url", "atlas.test", "https://"),
        ("--public-url", "atlas.test:7420", "https://"),
        ("--public-url", "https://atlas.test/atlas", "root"),
    ] {
        let setup = Setup::new(Store::Sqlite).flag(flag, value);
        assert_has(&refusal(setup.command(&[])).await, &[flag, advice]);
    }
}

#[tokio::test]
async fn a_wrong_flag_or_variable_is_not_quoted() {
    let (setup, secret) = (Setup::new(Store::Sqlite), "postgres://me:hush@db/atlas");
    let mut commands = vec![bare(&setup, &[secret]), bare(&setup, &["doctor", secret])];
    for name in ["listen", "public-url", "log-level", "log-format", "metrics-token", "unknown"] {
        commands.push(bare(&setup, &[&format!("--{name}={secret}")]));
    }
    for name in ["ATLAS_LISTEN", "ATLAS_PUBLIC_URL", "ATLAS_LOG_LEVEL"] {
        commands.push(bare(&setup, &[]));
        commands.last_mut().unwrap().env(name, secret);
    }
    for url in ["postgres://me:12/hush@db", "postgres://me:a#hush@db", "password=hush"] {
        commands.push(bare(&setup, &["token", "create", "--database-url", url]));
    }
    for command in commands {
        let complaint = refusal(command).await;
        assert!(!complaint.contains("hush"), "{complaint}");
    }
    assert_has(&refusal(bare(&setup, &["docter"])).await, &["docter", "doctor"]);
}

#[tokio::test]
async fn a_database_password_is_never_printed() {
    let setup = Setup::new(Store::Postgres);
    let mut url = setup.database.as_ref().unwrap().url.clone();
    url.set_password(Some("not-the-password")).unwrap();
    let help = stdout(bare(&setup, &["--help"]).env("ATLAS_DATABASE_URL", url.as_str()));
    let setup = setup.flag("--database-url", url.as_str());
    let complaint = refusal(setup.command(&[])).await;
    assert_has(&complaint, &["database"]);
    assert!(!(help + &complaint).contains("not-the-password"));
}

#[tokio::test]
async fn users_are_added_once_with_a_warning_and_unknown_ones_get_no_login() {
    let setup = Setup::new(Store::Sqlite);
    assert_has(&setup.run(&["user", "add", "ada"]).await, &["ada", "not a sandbox"]);
    assert_has(&refusal(setup.command(&["user", "add", "ada"])).await, &["ada"]);
    assert_has(&refusal(setup.command(&["user", "add", ""])).await, &["name"]);
    assert_has(&refusal(setup.command(&["token", "create", "--user", "bob"])).await, &["bob"]);
    assert_has(&refusal(setup.command(&["login-link", "--user", "bob"])).await, &["bob"]);
}

#[test]
fn a_login_link_stands_alone_and_follows_flags_then_variables_then_defaults() {
    let setup = Setup::new(Store::Sqlite);
    let address = |command: &mut Command| {
        let link = stdout(command);
        assert_eq!(link.split_whitespace().count(), 1, "{link}");
        link.split_once("/login?").unwrap().0.to_owned()
    };
    let link = |flags: &[&str]| bare(&setup, &[&["login-link"], flags].concat());
    assert_eq!(address(&mut link(&[])), "http://127.0.0.1:7420");
    assert_eq!(address(link(&[]).env("ATLAS_LISTEN", "0.0.0.0:81")), "http://127.0.0.1:81");
    let mut both = link(&["--listen", "[::]:82"]);
    assert_eq!(address(both.env("ATLAS_LISTEN", "0.0.0.0:81")), "http://[::1]:82");
    assert_eq!(
        address(&mut link(&["--public-url", "HTTPS://Atlas.test:443/"])),
        "https://atlas.test"
    );
    assert!(setup.path(".local/share/atlas").is_dir());
}

#[tokio::test]
async fn a_login_link_names_the_address_of_the_last_server() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    atlas.restart(Signal::TERM).await;
    assert!(atlas.run(&["login-link"]).await.starts_with(&(atlas.client.url() + "/login?")));

    let atlas = Setup::new(Store::Sqlite).flag("--public-url", "https://atlas.test").start().await;
    let link = stdout(bare(&atlas, &["login-link"]).env("ATLAS_DATA_DIR", atlas.path("data")));
    assert!(link.starts_with("https://atlas.test/login?"), "{link}");
}

#[tokio::test]
async fn the_host_takes_its_label_from_the_flag_and_both_signals_exit_cleanly() {
    let mut atlas = Setup::new(Store::Sqlite).flag("--host", "attic").start().await;
    let offers: Vec<HostInfo> = atlas.client.call("hosts", json!({})).await;
    assert_eq!(offers[0].host, "attic");
    assert!(atlas.end(Signal::TERM).await.success());
    atlas.start_again().await;
    assert!(atlas.end(Signal::INT).await.success());
}
