//! Opening a store: its first connection, its schema and its pools.

mod migrate;
mod postgres;
mod postgres_url;
mod wal;

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use atlas_model::Timing;
use atlas_system::data_folder::SQLITE_FILE;
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor, any::AnyPoolOptions};
use tokio::time::timeout;
use url::Url;

use self::{migrate::Schema, postgres_url::PostgresUrl};
use super::Dialect;
use crate::{Inner, Store};

/// The reason that a database cannot be opened.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "The database {0} was written by a newer Atlas. Upgrade Atlas to open it. Nothing was changed."
    )]
    NewerData(String),
    #[error(
        "The database {0} holds the tables of another program. Give Atlas a database of its own."
    )]
    ForeignData(String),
    #[error(
        "{wal} belongs to another database than {database}, and would damage it or undo its restore. \
         Nothing was changed. If you copied a backup there, remove the first of these files, which \
         holds only the last changes to the database that you replaced. `atlas restore DIR` \
         restores a backup safely."
    )]
    ForeignWal { database: PathBuf, wal: PathBuf },
    #[error(
        "The database URL must look like postgres://USER:PASSWORD@HOST/DATABASE, with any / ? # or @ in the password percent-encoded. Without one, Atlas uses SQLite."
    )]
    DatabaseUrl,
    #[error("The database {name} cannot be opened: {cause}")]
    Database { name: String, cause: String },
}

impl Store {
    /// Opens the database and brings its schema up to date. A process opens an SQLite one once.
    pub async fn open(
        data_dir: &Path,
        database_url: Option<&str>,
        timing: &Timing,
    ) -> Result<Self, OpenError> {
        sqlx::any::install_default_drivers();
        match database_url {
            Some(url) => Self::open_postgres(&PostgresUrl::parse(url)?, timing).await,
            None => Self::open_sqlite(&data_dir.join(SQLITE_FILE), timing).await,
        }
    }

    async fn open_sqlite(file: &Path, timing: &Timing) -> Result<Self, OpenError> {
        super::vfs::install();
        let name = &file.display().to_string();
        let url = Url::from_file_path(file).map_err(|()| OpenError::DatabaseUrl)?;
        let url = format!("sqlite://{}", url.path());
        let is_alone = wal::check(file, &url).await?;
        let url = url + "?mode=rwc";
        let store = Self::new(Dialect::Sqlite, &url, timing).map_err(failed(name))?;
        let mut connection = AnyConnection::connect(&url).await.map_err(failed(name))?;
        let set_up = async {
            // It takes effect only before a file's first page is written.
            let pages = sqlx::query_scalar::<_, i64>("PRAGMA page_count");
            if pages.fetch_one(&mut connection).await.map_err(failed(name))? == 0 {
                let vacuum = "PRAGMA auto_vacuum = INCREMENTAL";
                connection.execute(vacuum).await.map_err(failed(name))?;
            }
            let setup = AssertSqlSafe(store.0.dialect.connection_setup(timing));
            connection.execute(setup).await.map_err(failed(name))?;
            let schema = Schema::new(&store.0.dialect, name);
            schema.check(&mut connection).await?;
            // A database on a full disk can still be backed up.
            if is_alone && let Err(error) = store.start_wal().await {
                tracing::debug!(%error, "the database could not be stamped");
            }
            schema.migrate(&mut connection).await
        };
        let set_up = set_up.await;
        set_up.and(connection.close().await.map_err(failed(name))).map(|()| store)
    }

    async fn open_postgres(address: &PostgresUrl, timing: &Timing) -> Result<Self, OpenError> {
        let PostgresUrl { url, name } = address;
        let connected = timeout(timing.database_wait(), postgres::connect(address)).await;
        let silent = |_| "it did not answer in time. Check its host and port.".to_owned();
        let mut connection = connected.map_err(silent).flatten().map_err(failed(name))?;
        // Without the lock time-out, since another instance's migration may take long.
        connection.execute("SET client_min_messages = warning").await.map_err(failed(name))?;
        let schema = Schema::new(&Dialect::Postgres, name);
        schema.check(&mut connection).await?;
        schema.migrate(&mut connection).await?;
        connection.close().await.map_err(failed(name))?;
        Self::new(Dialect::Postgres, url.as_str(), timing).map_err(failed(name))
    }

    /// Makes a store, which connects when it is first used.
    fn new(dialect: Dialect, url: &str, timing: &Timing) -> sqlx::Result<Self> {
        let (wait, setup) = (timing.database_wait(), dialect.connection_setup(timing));
        let pool = |size| pool(url, size, &setup, wait, matches!(dialect, Dialect::Postgres));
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

fn failed<E: Display>(name: &str) -> impl FnOnce(E) -> OpenError {
    move |error| OpenError::Database { name: name.into(), cause: error.to_string() }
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
