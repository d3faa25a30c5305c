//! SQL on an installation's database, whichever kind it is, for what the API does not show.

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};

use crate::Setup;

impl Setup {
    /// Runs a statement, and gives the number that its first row begins with, or 0 without a row.
    pub async fn sql(&self, statement: &str) -> u64 {
        sqlx::any::install_default_drivers();
        let url = match &self.database {
            Some(database) => database.url.to_string(),
            None => format!("sqlite:{}", self.path("data/atlas.db").display()),
        };
        let mut connection = AnyConnection::connect(&url).await.expect("the database");
        let row = sqlx::query(AssertSqlSafe(statement)).fetch_optional(&mut connection).await;
        let number = row.expect(statement).map_or(0, |row| row.get::<i64, _>(0));
        connection.close().await.expect("a clean close");
        number as u64
    }

    /// The bytes that hold all conversations' frames.
    pub async fn stored_frame_bytes(&self) -> u64 {
        self.sql("SELECT COALESCE(SUM(length(packed)), 0) FROM frames").await
    }

    /// The pages of all tables and indexes, without SQLite's free ones or a write-ahead log.
    pub async fn database_bytes(&self) -> u64 {
        self.sql(match self.database {
            Some(_) => "SELECT pg_database_size(current_database())",
            None => {
                "SELECT (page_count - freelist_count) * page_size
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            }
        })
        .await
    }
}
