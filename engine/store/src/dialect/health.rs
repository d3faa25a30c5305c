//! What each database can say of its own soundness and size. These read all of it, so they wait
//! without a bound, and no server calls them.

use super::Dialect;
use crate::{Result, Store};

/// SQLite's result codes for a damaged file, and for one that is no database.
const CORRUPT: [i32; 2] = [11, 26];

/// Whether SQLite failed because of what the file holds.
pub(super) fn is_corruption(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<i32>().ok());
    code.is_some_and(|code| CORRUPT.contains(&(code & 0xff)))
}

impl Store {
    /// The first few faults in the database's structure. Postgres lets a client see few.
    pub async fn faults(&self) -> Result<Vec<String>> {
        let sql = match self.0.dialect {
            Dialect::Sqlite => {
                "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
                 UNION ALL SELECT DISTINCT 'rows are missing from ' || parent
                 FROM pragma_foreign_key_check LIMIT 5"
            }
            Dialect::Postgres => {
                "SELECT 'the index ' || CAST(relname AS TEXT) || ' is not valid'
                 FROM pg_index JOIN pg_class ON oid = indexrelid
                 WHERE NOT indisvalid AND relnamespace = to_regnamespace(current_schema())"
            }
        };
        match sqlx::query_scalar(sql).fetch_all(&self.0.readers).await {
            Err(error) if !self.is_shared() && is_corruption(&error) => Ok(vec![error.to_string()]),
            faults => Ok(faults?),
        }
    }

    /// The bytes that each table takes, with its indexes. SQLite's free pages have no name.
    pub async fn table_sizes(&self) -> Result<Vec<(String, i64)>> {
        let sql = match self.0.dialect {
            Dialect::Sqlite => {
                "SELECT COALESCE(tbl_name, name), SUM(pgsize)
                 FROM dbstat('main', 1) LEFT JOIN sqlite_schema USING (name) GROUP BY 1
                 UNION ALL SELECT '', freelist_count * page_size
                 FROM pragma_freelist_count, pragma_page_size"
            }
            Dialect::Postgres => {
                "SELECT CAST(relname AS TEXT), pg_total_relation_size(oid) FROM pg_class
                 WHERE relkind = 'r' AND relnamespace = to_regnamespace(current_schema())"
            }
        };
        Ok(sqlx::query_as(sql).fetch_all(&self.0.readers).await?)
    }
}
