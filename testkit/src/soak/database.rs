//! The site's database, reached past Atlas: to plant an error in it, and to see which rows are left.

use std::collections::HashSet;

use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::site::Site;

/// The database refuses this title for good, and gives it as the cause.
pub const REFUSED_TITLE: &str = "planted-error";

impl Site {
    async fn connect(&self) -> AnyConnection {
        sqlx::any::install_default_drivers();
        let file =
            || format!("sqlite://{}", self.instances[0].home.join("data/atlas.db").display());
        let url = self.postgres.as_ref().map_or_else(file, |postgres| postgres.url());
        AnyConnection::connect(&url).await.expect("the database")
    }

    /// Runs a query that gives one column of text.
    async fn column(&self, sql: &str) -> Vec<String> {
        let mut db = self.connect().await;
        let texts = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut db).await.expect(sql);
        db.close().await.expect("the connection to close");
        texts
    }

    pub async fn plant_error(&self) {
        let trigger = format!(
            "CREATE TRIGGER planted BEFORE UPDATE OF title ON conversations
             FOR EACH ROW WHEN (NEW.title = '{REFUSED_TITLE}')"
        );
        if self.postgres.is_some() {
            let body = format!("BEGIN RAISE EXCEPTION '{REFUSED_TITLE}'; END");
            let function = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql";
            self.column(&format!("{function} AS $body$ {body} $body$")).await;
            self.column(&format!("{trigger} EXECUTE FUNCTION refuse()")).await;
        } else {
            let body = format!("BEGIN SELECT RAISE(ABORT, '{REFUSED_TITLE}'); END");
            self.column(&format!("{trigger} {body}")).await;
        }
    }

    /// Each conversation's id, with each table that has a row of it.
    pub async fn rows_of_conversations(&self) -> HashSet<(String, String)> {
        let tables = if self.postgres.is_some() {
            "SELECT CAST(table_name AS TEXT) FROM information_schema.columns
             WHERE table_schema = 'public' AND column_name = 'conversation_id'"
        } else {
            "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
             WHERE t.type = 'table' AND c.name = 'conversation_id'"
        };
        let tables = self.column(tables).await.into_iter().map(|table| (table, "conversation_id"));
        let mut rows = HashSet::new();
        for (table, column) in tables.chain([("conversations".into(), "id")]) {
            let sql = format!("SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL");
            rows.extend(self.column(&sql).await.into_iter().map(|id| (id, table.clone())));
        }
        rows
    }

    pub async fn stored_requests(&self) -> Vec<String> {
        self.column("SELECT 'the request ' || id FROM requests").await
    }
}
