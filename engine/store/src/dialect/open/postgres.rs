//! What a Postgres server must be like, checked at the start. Each refusal has its remedy.

use std::fs::File;

use atlas_system::blocking;
use sqlx::{AnyConnection, Connection, Executor, Row};

use super::postgres_url::PostgresUrl;

/// Gives a connection to a database that Atlas can use, or else says why there is none.
pub async fn connect(address: &PostgresUrl) -> Result<AnyConnection, String> {
    for (key, path) in address.files().collect::<Vec<_>>() {
        let opened = blocking::run(path.clone(), move || File::open(path).map(drop)).await;
        if let Err(error) = opened.unwrap_or_else(|error| Err(error.into())) {
            return Err(format!("the file that `{key}` names cannot be read: {error}."));
        }
    }
    let url = address.url.as_str();
    let mut connection = AnyConnection::connect(url).await.map_err(explain)?;
    if shares_sessions(&mut connection, url).await.map_err(explain)? {
        return Err("a pooler lends one session to several clients, and Atlas needs its own for \
                    LISTEN and locks. Set `pool_mode = session` for this database, or connect to \
                    Postgres directly."
            .into());
    }
    let encoding = text(&mut connection, "SHOW server_encoding").await.map_err(explain)?;
    // SQL_ASCII stores the bytes that it is given.
    if !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
        return Err(format!(
            "its encoding is {encoding}, which cannot hold all text. Make one with `createdb \
             --encoding=UTF8 --locale=C --template=template0 NAME`, and move any data of Atlas's \
             there with pg_dump."
        ));
    }
    Ok(connection)
}

/// Whether a second client gets the first one's session, as from a pooler in transaction mode.
async fn shares_sessions(first: &mut AnyConnection, url: &str) -> sqlx::Result<bool> {
    let mut second = AnyConnection::connect(url).await?;
    let sql = "SELECT CAST(pg_backend_pid() AS TEXT)";
    let is_shared = text(first, sql).await? == text(&mut second, sql).await?;
    second.close().await.map(|()| is_shared)
}

/// Queries one text, with no prepared statement: a shared session may have one of the same name.
async fn text(connection: &mut AnyConnection, sql: &'static str) -> sqlx::Result<String> {
    connection.fetch_one(sql).await?.try_get(0)
}

fn explain(error: sqlx::Error) -> String {
    let cause = error.to_string();
    let refused = error.as_database_error().and_then(|error| {
        let (_, parameter) = error.message().split_once("unsupported startup parameter: ")?;
        parameter.split([' ', '=']).next()
    });
    match refused {
        Some("options") => "PgBouncer refuses the URL's `options`. Set them with ALTER ROLE … SET \
                            instead."
            .into(),
        Some(parameter) => format!(
            "PgBouncer refuses the parameter `{parameter}`, which Atlas can do without. Add \
             `ignore_startup_parameters = {parameter}` to pgbouncer.ini, and reload it."
        ),
        None if cause.contains("invalid peer certificate") => format!(
            "{cause}. The server's certificate must be for the URL's host, and from an authority \
             that the system trusts or that `sslrootcert=FILE` names."
        ),
        None => cause,
    }
}
