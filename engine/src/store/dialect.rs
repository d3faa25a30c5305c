//! Opening a store, and all that differs between SQLite and Postgres.

mod fulltext;

use std::{convert::Infallible, path::Path, sync::Arc, time::Duration};

use sqlx::{
    AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor,
    any::AnyPoolOptions,
    migrate::{MigrateError, Migrator},
    postgres::{PgListener, PgPoolOptions},
};
use tokio::time::{sleep, timeout};
use url::Url;

use super::{Inner, Store, StoreError};
use crate::{
    StartError, Timing,
    timing::{IDLE_POLL, POLL},
};

pub const SQLITE_FILE: &str = "atlas.db";
const CHANNEL: &str = "atlas";

pub enum Dialect {
    Sqlite,
    Postgres { url: String },
}

impl Dialect {
    /// SQLite takes its one write lock at once, so that a transaction never fails halfway for it.
    pub fn begin(&self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres { .. } => "BEGIN ISOLATION LEVEL READ COMMITTED",
        }
    }

    pub fn begin_snapshot(&self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN",
            Self::Postgres { .. } => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        }
    }

    pub fn now(&self) -> &'static str {
        match self {
            Self::Sqlite => "SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER)",
            Self::Postgres { .. } => {
                "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"
            }
        }
    }

    pub fn notify(&self) -> Option<&'static str> {
        matches!(self, Self::Postgres { .. }).then_some("SELECT pg_notify('atlas', $1)")
    }

    /// Postgres counts the time that a statement takes to arrive as idle. `$1` is the time allowed.
    pub fn allow_idle(&self) -> Option<&'static str> {
        let sql = "SELECT set_config('idle_in_transaction_session_timeout', $1, true)";
        matches!(self, Self::Postgres { .. }).then_some(sql)
    }

    /// Locks a host's row if its epoch is `$2`. On SQLite the transaction holds the only lock.
    pub fn fence(&self) -> &'static str {
        match self {
            Self::Sqlite => "SELECT epoch FROM hosts WHERE id = $1 AND epoch = $2",
            Self::Postgres { .. } => {
                "SELECT epoch FROM hosts WHERE id = $1 AND epoch = $2 FOR NO KEY UPDATE"
            }
        }
    }

    fn session_setup(&self, timing: &Timing) -> String {
        match self {
            Self::Sqlite => format!(
                "PRAGMA busy_timeout = {}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216",
                timing.database_wait().as_millis()
            ),
            // Compiling a query takes longer than running any of these.
            Self::Postgres { .. } => format!(
                "SET jit = off; SET lock_timeout = {}; SET idle_in_transaction_session_timeout = {}",
                timing.lock_wait().as_millis(),
                timing.transaction_idle().as_millis()
            ),
        }
    }
}

impl Store {
    /// Opens the database and brings its schema up to date.
    pub async fn open(
        data_dir: &Path,
        database_url: Option<&str>,
        timing: &Timing,
    ) -> Result<Self, StartError> {
        sqlx::any::install_default_drivers();
        let (dialect, url, name) = match database_url {
            Some(url) => (Dialect::Postgres { url: url.into() }, url.into(), postgres_name(url)?),
            None => {
                let file = data_dir.join(SQLITE_FILE);
                let url = Url::from_file_path(&file).map_err(|()| StartError::DatabaseUrl)?;
                let url = format!("sqlite://{}?mode=rwc", url.path());
                (Dialect::Sqlite, url, file.display().to_string())
            }
        };
        let wait = timing.database_wait();
        let setup = dialect.session_setup(timing);
        migrate(&url, &dialect, &setup, wait).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => StartError::NewerData(name.clone()),
            error => StartError::Database { name: name.clone(), cause: error.to_string() },
        })?;
        let pool = |size| {
            pool(&url, size, &setup, wait, matches!(dialect, Dialect::Postgres { .. })).map_err(
                |error| StartError::Database { name: name.clone(), cause: error.to_string() },
            )
        };
        let (readers, writers) = match dialect {
            Dialect::Sqlite => (pool(3)?, pool(1)?),
            Dialect::Postgres { .. } => (pool(5)?, pool(5)?),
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

    /// Whether other instances may use this database, so that wake-ups can be lost.
    pub fn is_shared(&self) -> bool {
        matches!(self.0.dialect, Dialect::Postgres { .. })
    }

    /// Passes on the wake-ups of other instances. While it cannot hear them, it wakes everyone
    /// once a second.
    pub async fn listen(self) {
        let Dialect::Postgres { url } = &self.0.dialect else { return };
        let mut complained = false;
        loop {
            let Err(error) = self.hear(url, &mut complained).await;
            if !std::mem::replace(&mut complained, true) {
                tracing::warn!(%error, "wake-ups from other instances are lost; polling meanwhile");
            }
            self.0.bus.wake_all();
            sleep(POLL).await;
        }
    }

    async fn hear(&self, url: &str, complained: &mut bool) -> super::Result<Infallible> {
        let wait = self.0.wait;
        let options = PgPoolOptions::new().max_connections(1).acquire_timeout(POLL * 3);
        let mut listener = PgListener::connect_with(&options.connect_lazy(url)?).await?;
        listener.eager_reconnect(false);
        timeout(wait, listener.listen(CHANNEL)).await.map_err(|_| StoreError::Timeout)??;
        *complained = false;
        self.0.bus.wake_all();
        loop {
            // A connection that was cut in silence shows only when it is used.
            let Ok(heard) = timeout(IDLE_POLL * 3, listener.try_recv()).await else {
                let ping = timeout(wait, listener.execute("")).await;
                ping.map_err(|_| StoreError::Timeout)??;
                continue;
            };
            let closed = || sqlx::Error::Io(std::io::ErrorKind::ConnectionAborted.into());
            self.0.bus.hear(heard?.ok_or_else(closed)?.payload());
        }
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
        Dialect::Postgres { .. } => "SET client_min_messages = warning",
    };
    connection.execute(AssertSqlSafe(setup)).await?;
    let own = match dialect {
        Dialect::Sqlite => sqlx::migrate!("../migrations/sqlite"),
        Dialect::Postgres { .. } => sqlx::migrate!("../migrations/postgres"),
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
