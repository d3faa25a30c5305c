//! Has SQLite plan each query in the store's source, and finds those that read more as it fills.

use std::{collections::BTreeSet, fs, path::Path};

use regex::Regex;
use sqlx::AssertSqlSafe;

use super::Store;

/// The queries that may read more as the store fills, each by a part of its text.
const WIDE: [&str; 11] = [
    // An export, and the checks of the index and of the logs at a start.
    "LEFT JOIN compaction m",
    "WHERE user_id <> $3 ORDER BY active_at, id",
    "WHERE NOT EXISTS",
    // A checkup.
    "ORDER BY stored DESC",
    // A lease's expiry, and a worktree's removal.
    "UNION SELECT c.id FROM turns t",
    "substr(cwd, 1, length($2)) = $2 LIMIT 1",
    // These are asked for all of a conversation's turns, snapshots or passages.
    "ORDER BY t.number\"",
    "ORDER BY s.number\"",
    "MIN(id + 0)",
    // These stop at the first row.
    "MAX(number)",
    "ORDER BY number LIMIT 1",
];

/// The queries that SQLite cannot plan. Any other without a plan fails the test.
const UNPLANNED: [&str; 13] = [
    // These are for Postgres alone.
    "pg_",
    "FOR KEY SHARE",
    "FOR NO KEY UPDATE",
    "nextval",
    "find_passages",
    "clock_timestamp",
    "set_config",
    // These are put together: the list, which has a test of its own, and a page of hits.
    "(SELECT label FROM hosts WHERE id = c.host_id), c.cwd",
    "p.id IN ({})",
    // The steps of a deletion.
    "SELECT CAST({size}",
    "DELETE FROM {table}",
    // A copy, which reads everything.
    "FROM {name} {filter}",
    "FROM conversations c {filter}",
];

fn source(folder: &Path) -> String {
    let read = |entry: fs::DirEntry| match entry.path() {
        path if path.is_dir() => source(&path),
        path if path.ends_with("tests.rs") || path.ends_with("plans.rs") => String::new(),
        path => fs::read_to_string(path).unwrap(),
    };
    fs::read_dir(folder).unwrap().flatten().map(read).collect()
}

#[tokio::test]
async fn no_query_reads_every_conversation_or_every_turn_without_need() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), None, &atlas_model::Timing::default()).await.unwrap();
    let source = source(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let queries = Regex::new(r#""((?:SELECT|UPDATE|DELETE|INSERT)\s[^"]*)""#).unwrap();
    let large =
        "conversations|c|turns|frames|entries|checkpoints|passages|snapshots|attachment\\w*";
    let wide =
        format!(r"^SCAN ({large})\b|by_session \(host_id=\?\)|in_order \(conversation_id=\?\)");
    let (wide, mut planned, mut found) = (Regex::new(&wide).unwrap(), 0, String::new());
    let mut unused: BTreeSet<_> = WIDE.into_iter().chain(UNPLANNED).collect();
    let mut is_listed = |list: &[&str], query: &str| {
        let parts = list.iter().filter(|part| query.contains(**part));
        parts.inspect(|part| unused.retain(|other| other != *part)).count() > 0
    };
    // A plain insert's plan lists checks of foreign keys that are never run.
    let reads = |sql: &str| !sql.starts_with("INSERT") || sql.contains("SELECT");
    for query in queries.captures_iter(&source).filter(|query| reads(&query[1])) {
        let (sql, mut db) =
            (format!("EXPLAIN QUERY PLAN {}", &query[1]), store.read().await.unwrap());
        let plan = match db.all::<(i64, i64, i64, String)>(AssertSqlSafe(sql), &[]).await {
            Ok(plan) => plan,
            Err(error) => {
                if !is_listed(&UNPLANNED, &query[0]) {
                    found += &format!("{}\nhas no plan: {error}\n", &query[1]);
                }
                continue;
            }
        };
        let is_wide = |step: &str| {
            // A deletion takes all of its conversation's rows.
            let is_own = query[1].starts_with("DELETE") && step.ends_with("(conversation_id=?)");
            wide.is_match(step) && !step.ends_with("one_running_turn") && !is_own
        };
        let steps: Vec<_> =
            plan.into_iter().map(|(.., step)| step).filter(|it| is_wide(it)).collect();
        if !steps.is_empty() && !is_listed(&WIDE, &query[0]) {
            found += &format!("{}\n{steps:?}\n", &query[1]);
        }
        planned += 1;
    }
    assert!(planned > 100 && found.is_empty(), "of {planned} queries:\n{found}");
    assert!(unused.is_empty(), "no query needs these exceptions: {unused:?}");
}
