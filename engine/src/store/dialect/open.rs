//! Opening a store: its address, its migrations and its pools.

use std::{path::Path, sync::Arc, time::Duration};

use sqlx::{
    AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor,
    any::AnyPoolOptions,
    migrate::{MigrateError, Migrator},
};
use tokio::time::timeout;
use url::Url;

use super::Dialect;
use crate::{
    StartError, Timing,
    store::{Inner, Store},
};

pub const SQLITE_FILE: &str = "atlas.db";

impl Store {
    /// Opens the database and brings its schema up to date.
    pub async fn open(
        data_dir: &Path,
        database_url: Option<&str>,
        timing: &Timing,
    ) -> Result<Self, StartError> {
        sqlx::any::install_default_drivers();
        let (dialect, url, name) = match database_url {
            Some(url) => (Dialect::Postgres, url.into(), postgres_name(url)?),
            None => {
                let file = data_dir.join(SQLITE_FILE);
                let url = Url::from_file_path(&file).map_err(|()| StartError::DatabaseUrl)?;
                let url = format!("sqlite://{}?mode=rwc", url.path());
                (Dialect::Sqlite, url, file.display().to_string())
            }
        };
        let wait = timing.database_wait();
        let setup = dialect.connection_setup(timing);
        migrate(&url, &dialect, &setup, wait).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => StartError::NewerData(name.clone()),
            error => StartError::Database { name: name.clone(), cause: error.to_string() },
        })?;
        let pool = |size| {
            pool(&url, size, &setup, wait, matches!(dialect, Dialect::Postgres)).map_err(|error| {
                StartError::Database { name: name.clone(), cause: error.to_string() }
            })
        };
        let (readers, writers) = match dialect {
            Dialect::Sqlite => (pool(3)?, pool(1)?),
            Dialect::Postgres => (pool(5)?, pool(5)?),
        };
        Ok(Self(Arc::new(Inner {
            dialect,
            readers,
            writers,
            wait,
            bulk_wait: timing.bulk_wait(),
            bus: Arc::default(),
        })))
    }
}

/// The URL without its password or options, for messages.
fn postgres_name(url: &str) -> Result<String, StartError> {
    let url = Url::parse(url).ok().filter(|url| ["postgres", "postgresql"].contains(&url.scheme()));
    let url = url.ok_or(StartError::DatabaseUrl)?;
    Ok(format!("postgres://{}", &url[url::Position::BeforeHost..url::Position::AfterPath]))
}

/// On Postgres the migrator holds an advisory lock, so instances may start together.
async fn migrate(
    url: &str,
    dialect: &Dialect,
    setup: &str,
    wait: Duration,
) -> Result<(), MigrateError> {
    let timed_out = |_| sqlx::Error::Io(std::io::ErrorKind::TimedOut.into());
    let mut connection = timeout(wait, AnyConnection::connect(url)).await.map_err(timed_out)??;
    let setup = match dialect {
        Dialect::Sqlite => setup,
        // Without the lock time-out, since another instance's migration may take long.
        Dialect::Postgres => "SET client_min_messages = warning",
    };
    connection.execute(AssertSqlSafe(setup)).await?;
    let own = match dialect {
        Dialect::Sqlite => sqlx::migrate!("../migrations/sqlite"),
        Dialect::Postgres => sqlx::migrate!("../migrations/postgres"),
    };
    let all = sqlx::migrate!("../migrations").iter().chain(own.iter()).cloned().collect();
    Migrator::with_migrations(all).run_direct(None, &mut connection, false).await?;
    Ok(connection.close().await?)
}

fn pool(url: &str, size: u32, setup: &str, wait: Duration, remote: bool) -> sqlx::Result<AnyPool> {
    let setup: Arc<str> = setup.into();
    AnyPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(wait)
        .test_before_acquire(remote)
        .after_connect(move |connection, _| {
            let setup = AssertSqlSafe(setup.clone());
            Box::pin(async move { connection.execute(setup).await.map(drop) })
        })
        .connect_lazy(url)
}
