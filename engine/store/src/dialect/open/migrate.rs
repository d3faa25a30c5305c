//! Bringing a database's schema up to date, if it is Atlas's.

use sqlx::{
    AnyConnection,
    migrate::{MigrateError, Migration, Migrator},
};

use super::Dialect;
use crate::OpenError;

/// Postgres's `duplicate_table`.
const NAME_TAKEN: &str = "42P07";

pub struct Schema<'a> {
    dialect: &'a Dialect,
    migrations: Vec<Migration>,
    /// The database's name, for messages.
    name: &'a str,
}

impl<'a> Schema<'a> {
    pub fn new(dialect: &'a Dialect, name: &'a str) -> Self {
        let own = match dialect {
            Dialect::Sqlite => sqlx::migrate!("../../migrations/sqlite"),
            Dialect::Postgres => sqlx::migrate!("../../migrations/postgres"),
        };
        let migrations =
            sqlx::migrate!("../../migrations").iter().chain(own.iter()).cloned().collect();
        Self { dialect, migrations, name }
    }

    /// Refuses another program's database, and a newer Atlas's, before anything is written.
    pub async fn check(&self, connection: &mut AnyConnection) -> Result<(), OpenError> {
        let applied = self.applied(connection).await.map_err(|error| self.error(error.into()))?;
        let is_ours = |(version, checksum): &(i64, Vec<u8>)| {
            self.migrations.iter().any(|it| it.version == *version && *it.checksum == **checksum)
        };
        if !applied.is_empty() && !applied.iter().any(is_ours) {
            return Err(OpenError::ForeignData(self.name.into()));
        }
        let is_known = |version: i64| self.migrations.iter().any(|it| it.version == version);
        match applied.iter().find(|(version, _)| !is_known(*version)) {
            Some((version, _)) => Err(self.error(MigrateError::VersionMissing(*version))),
            None => Ok(()),
        }
    }

    async fn applied(&self, connection: &mut AnyConnection) -> sqlx::Result<Vec<(i64, Vec<u8>)>> {
        let table = match self.dialect {
            Dialect::Sqlite => "SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'",
            Dialect::Postgres => {
                "SELECT 1 FROM pg_tables
                 WHERE schemaname = current_schema() AND tablename = '_sqlx_migrations'"
            }
        };
        if sqlx::query(table).fetch_optional(&mut *connection).await?.is_none() {
            return Ok(Vec::new());
        }
        sqlx::query_as("SELECT version, checksum FROM _sqlx_migrations").fetch_all(connection).await
    }

    /// Runs the migrations. On Postgres an advisory lock is held, so instances may start together.
    pub async fn migrate(&self, connection: &mut AnyConnection) -> Result<(), OpenError> {
        let migrator = Migrator::with_migrations(self.migrations.clone());
        migrator.run_direct(None, connection, false).await.map_err(|error| self.error(error))
    }

    fn error(&self, error: MigrateError) -> OpenError {
        let is_name_taken = |error: &sqlx::Error| {
            error.as_database_error().and_then(|it| it.code()).is_some_and(|it| it == NAME_TAKEN)
        };
        let name = self.name.into();
        match error {
            MigrateError::VersionMissing(_) => OpenError::NewerData(name),
            MigrateError::ExecuteMigration(error, _) if is_name_taken(&error) => {
                OpenError::ForeignData(name)
            }
            MigrateError::Execute(error) => OpenError::Database { name, cause: error.to_string() },
            error => OpenError::Database { name, cause: error.to_string() },
        }
    }
}
