//! The tables that a copy takes, and their columns.

use crate::{Result, Store, StoreError};

/// The tables of a conversation's own rows, each after those that it refers to.
pub const OF_A_CONVERSATION: [&str; 11] = [
    "conversations",
    "turns",
    "frames",
    "compaction",
    "controls",
    "last_words",
    "attachments",
    "attachment_bytes",
    "snapshots",
    "handovers",
    "drafts",
];

/// The tables of logins and push subscriptions, which only a backup has.
pub const OF_AN_INSTALLATION: [&str; 3] = ["logins", "push_key", "push_subscriptions"];

/// The table that every copy has, since the agents' sessions stay where they are.
pub const SESSION_OWNERS: &str = "session_owners";

#[derive(Clone, Copy)]
pub enum Column {
    Integer,
    Text,
    Bytes,
    /// A row of the log, which a copy takes without its secrets.
    Frames,
    User,
    Host,
}

pub struct Table {
    pub name: &'static str,
    pub names: String,
    pub columns: Vec<Column>,
}

/// Reads the tables' columns from SQLite. Both databases have them alike, so a column that a
/// migration adds is copied unasked.
pub async fn describe(sqlite: &Store) -> Result<Vec<Table>> {
    let (mut db, mut tables) = (sqlite.read().await?, Vec::new());
    for name in OF_A_CONVERSATION.into_iter().chain(OF_AN_INSTALLATION).chain([SESSION_OWNERS]) {
        let sql = "SELECT name, type FROM pragma_table_info($1) ORDER BY cid";
        let described = db.all::<(String, String)>(sql, &[&name]).await?;
        let column = |(name, kind): &(String, String)| match (name.as_str(), kind.as_str()) {
            _ if !name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') => None,
            ("user_id", _) => Some(Column::User),
            ("host_id", _) => Some(Column::Host),
            ("packed", "BYTEA") => Some(Column::Frames),
            (_, "BIGINT") => Some(Column::Integer),
            (_, "TEXT") => Some(Column::Text),
            (_, "BYTEA") => Some(Column::Bytes),
            _ => None,
        };
        let columns = described.iter().map(column).collect::<Option<Vec<_>>>();
        let columns =
            columns.filter(|all| !all.is_empty()).ok_or(StoreError::Damaged("a table"))?;
        let names: Vec<_> = described.into_iter().map(|(name, _)| name).collect();
        tables.push(Table { name, names: names.join(", "), columns });
    }
    Ok(tables)
}

#[tokio::test]
async fn every_table_is_copied_or_known_not_to_need_it() {
    let rebuilt = ["entries", "checkpoints", "passage", "search_"];
    let transient = [
        "permissions",
        "requests",
        "pairings",
        "guesses",
        "webhooks",
        "notifications",
        "erasures",
        "leftovers",
    ];
    let apart = ["users", "hosts", SESSION_OWNERS, "_sqlx", "sqlite_"];
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), None, &atlas_model::Timing::default()).await.unwrap();
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table'";
    for table in store.read().await.unwrap().all::<String>(sql, &[]).await.unwrap() {
        let copied = OF_A_CONVERSATION.iter().chain(&OF_AN_INSTALLATION).any(|name| *name == table);
        let mut left = rebuilt.iter().chain(&transient).chain(&apart);
        assert_ne!(copied, left.any(|name| table.starts_with(name)), "{table}");
    }
}
