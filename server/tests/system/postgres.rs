//! The Postgres servers and URLs that people have: each works, or is refused with its remedy.

use atlas_testkit::*;

use crate::cli::refusal;

fn at(url: &str) -> Setup {
    Setup::new(Store::Sqlite).flag("--database-url", url)
}

#[tokio::test]
async fn a_url_with_a_user_and_no_host_reaches_a_socket() {
    let postgres = Postgres::create();
    at(&postgres.url().replace("@localhost/", "@:5432/")).run(&["token", "create"]).await;
    let atlas = at(&postgres.url().replace("@localhost/", "@/")).start().await;
    assert_eq!(atlas.conversation().await.complete("say hello").await, "hello");
    assert!(!atlas.log().contains("wake-ups"));
}

#[tokio::test]
async fn the_systems_certificates_are_checked_in_full() {
    let database = Database::create();
    let with = |query: &str| at(&format!("{}?{query}", database.url));
    // The test server's certificate is its own.
    for setup in [with("sslrootcert=system"), with("").env("PGSSLROOTCERT", "system")] {
        assert_has(&refusal(setup.command(&[])).await, &["certificate", "sslrootcert=FILE"]);
    }
    for (query, cause) in [
        ("sslrootcert=system&sslmode=require", "needs `sslmode=verify-full`"),
        ("sslrootcert=hush.pem&sslmode=verify-full", "`sslrootcert` names cannot be read"),
        ("sslmode=hush", "`sslmode` must be"),
    ] {
        let complaint = refusal(with(query).command(&[])).await;
        assert!(complaint.contains(cause) && !complaint.contains("hush"), "{complaint}");
    }
}

#[tokio::test]
async fn a_database_must_be_able_to_hold_any_text() {
    let server = Database::create();
    let create = |encoding: &str| {
        let mut url = server.url.clone();
        url.set_path(&format!("{}_{}", url.path(), encoding.to_lowercase()));
        let name = &url.path()[1..];
        server.query(&format!("CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0"));
        at(url.as_str())
    };
    assert_has(&refusal(create("LATIN1").command(&[])).await, &["LATIN1", "--encoding=UTF8"]);

    let atlas = create("SQL_ASCII").start().await;
    let (chat, text) = (atlas.conversation().await, "漢字 à Ångström 🦓 ".repeat(40));
    assert_has(&chat.complete(&text).await, &[text.trim()]);
    assert!(chat.is_found_by("Ångström").await && chat.is_found_by("漢字").await);
    assert_has(&chat.watch().await.list.conversations[0].title, &["漢字 à"]);
}

#[tokio::test]
async fn another_programs_database_is_refused_and_its_rows_stay() {
    let migrations = "CREATE TABLE _sqlx_migrations (version BIGINT PRIMARY KEY, description TEXT,
                        installed_on TIMESTAMPTZ, success BOOLEAN, checksum BYTEA, execution_time BIGINT);
                      INSERT INTO _sqlx_migrations (version, success, checksum) VALUES";
    for (table, theirs) in [
        ("_sqlx_migrations", format!("{migrations} (1, true, 'x')")),
        ("_sqlx_migrations", format!("{migrations} (20240101000000, true, 'x')")),
        ("users", "CREATE TABLE users AS SELECT 1".into()),
    ] {
        let setup = Setup::new(Store::Postgres);
        let database = setup.database.as_ref().unwrap();
        database.query(&theirs);
        assert_has(&refusal(setup.command(&[])).await, &["another program", "of its own"]);
        assert_eq!(database.query(&format!("SELECT COUNT(*) FROM {table}")), "1");
    }
}
