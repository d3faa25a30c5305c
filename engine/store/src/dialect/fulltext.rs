//! The full-text index: FTS5 on SQLite, and `tsvector` with GIN on Postgres.

use tokio::time::Instant;

use super::Dialect;
use crate::{GAP, Phrase, Result, Store, conversations::give_way};

/// The pages of FTS5's index that one transaction writes.
const MERGE_PAGES: i64 = 128;

impl Dialect {
    /// The query that keeps the conversation `$1` from being deleted, and holds up nothing else.
    pub fn keep_conversation(&self) -> &'static str {
        match self {
            Self::Sqlite => "SELECT user_id FROM conversations WHERE id = $1",
            Self::Postgres => "SELECT user_id FROM conversations WHERE id = $1 FOR KEY SHARE",
        }
    }

    /// The insert of a passage: conversation, user, frame, part, kind, time, text and `document`.
    pub fn add_passage(&self) -> &'static str {
        match self {
            Self::Sqlite => "INSERT INTO new_passages VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            Self::Postgres => {
                "INSERT INTO passages SELECT id, $1, $2, $3, $4, $5, $6, $7,
                   CAST(replace($8, '#', passage_block(id) || '.') AS TSVECTOR)
                 FROM nextval('passage_ids') id"
            }
        }
    }

    /// The terms as the index takes them. None needs escaping: its ASCII is letters and digits.
    pub fn document(&self, terms: &str) -> String {
        match self {
            Self::Sqlite => terms.into(),
            Self::Postgres => {
                let terms: Vec<_> = terms.split_terminator(' ').collect();
                let placed = terms.iter().zip(1_u32..).filter(|(term, _)| **term != GAP);
                let placed = placed.map(|(term, place)| format!("'#{term}':{place} "));
                placed.chain(bigram_hashes(&terms).map(|joint| joint + " ")).collect()
            }
        }
    }

    /// The query for the last `$6` passages with ids from `$4` to `$5` that match the `query` `$1`,
    /// of the user `$2`, and in the conversation `$3` unless that is empty.
    pub fn find_passages(&self) -> &'static str {
        match self {
            Self::Sqlite => {
                "SELECT p.id, p.conversation_id, p.seq, p.time
                 FROM passage_terms t CROSS JOIN passages p
                 WHERE t.terms MATCH $1 AND p.id = t.rowid AND p.user_id = $2
                   AND $3 IN ('', p.conversation_id) AND t.rowid BETWEEN $4 AND $5
                 ORDER BY t.rowid DESC LIMIT $6"
            }
            Self::Postgres => "SELECT * FROM find_passages($1, $2, $3, $4, $5, $6)",
        }
    }

    pub fn query(&self, phrases: &[Phrase]) -> String {
        let ([before, between, after], prefix, and) = match self {
            Self::Sqlite => (["\"", " ", "\""], "*", " AND "),
            Self::Postgres => (["'#", "' <-> '#", "'"], ":*", " & "),
        };
        let phrase = |Phrase { terms, open }: &Phrase| {
            [before, &terms.join(between), after, if *open { prefix } else { "" }].concat()
        };
        let mut all: Vec<_> = phrases.iter().map(phrase).collect();
        if let Self::Postgres = self {
            all.extend(phrases.iter().flat_map(|phrase| bigram_hashes(&phrase.terms)));
        }
        all.join(and)
    }
}

impl Store {
    /// Merges FTS5's segments, in steps, until none that has marks of deletion now is left. FTS5
    /// only marks a deleted passage, and keeps its terms until their segment is merged.
    pub(super) async fn drop_deleted_terms(&self) -> Result<()> {
        let (mut marked, mut is_merging) = (self.marked_segments().await?, false);
        while !marked.is_empty() {
            let mut db = self.write().await?;
            let began = Instant::now();
            // A negative number begins a merge of all segments, and a positive one goes on with it.
            let pages = if is_merging { MERGE_PAGES } else { -MERGE_PAGES };
            let before: i64 = db.one("SELECT total_changes()", &[]).await?;
            let sql = "INSERT INTO passage_terms (passage_terms, rank) VALUES ('merge', $1)";
            db.run(sql, &[&pages]).await?;
            is_merging = db.one("SELECT total_changes() - $1 > 1", &[&before]).await?;
            db.commit().await?;
            give_way(began).await;
            let still = self.marked_segments().await?;
            marked.retain(|segment| still.contains(segment));
        }
        Ok(())
    }

    /// The segments with marks of deletion. The id of a page of marks is 2^16 plus its segment's
    /// id, followed by 37 bits.
    async fn marked_segments(&self) -> Result<Vec<i64>> {
        let sql = "SELECT DISTINCT id >> 37 FROM passage_terms_data WHERE id >= 1 << 53";
        self.read().await?.all(sql, &[]).await
    }
}

/// Hashes of each term with the first character of the next. GIN knows no positions, so without
/// them Postgres would read each passage that has a phrase's words anywhere.
fn bigram_hashes(terms: &[impl AsRef<str>]) -> impl Iterator<Item = String> {
    terms.windows(2).map(|pair| {
        let joint = pair[0].as_ref().chars().chain(pair[1].as_ref().chars().take(1));
        format!("'#_{}'", joint.fold(0, |hash, c| (hash * 131 + u32::from(c)) % 1021))
    })
}
