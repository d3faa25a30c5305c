//! Finding passages in the search index.

use std::sync::LazyLock;

use atlas_protocol::{ConversationId, Hit, Seq, UserId};

use super::{
    Result, Store,
    connection::Parameters,
    conversations::ListSection,
    field::{Columns, Row, Text, Value, struct_row},
};

/// A term that keeps two others from being neighbours. No query has it.
pub const GAP: &str = "·";

/// Terms that must follow one another.
pub struct Phrase {
    pub terms: Vec<String>,
    /// Whether the last term is a prefix.
    pub open: bool,
}

pub struct Match {
    /// The passage's id. One that was indexed later has a higher one.
    pub id: i64,
    pub conversation: ConversationId,
    pub seq: Seq,
    pub time: i64,
}

struct_row!(Match { id, conversation, seq, time });

impl Row for Hit {
    fn read(row: &mut Columns) -> Result<Self> {
        let (conversation, title, cwd, project) = row.read()?;
        let (section, seq, kind, time) = row.read()?;
        let (archived, snippet) = (matches!(section, ListSection::Archived), Vec::new());
        Ok(Self {
            conversation,
            title,
            cwd,
            project,
            archived,
            seq,
            kind,
            time,
            snippet,
            more: false,
        })
    }
}

/// The ids that one statement asks for.
const AT_ONCE: usize = 32;

impl Store {
    /// The last `limit` matches with ids up to `last`, the highest first.
    pub async fn matches(
        &self,
        user: UserId,
        within: Option<ConversationId>,
        phrases: &[Phrase],
        last: i64,
        limit: usize,
    ) -> Result<Vec<Match>> {
        let (mut db, dialect) = (self.read().await?, &self.0.dialect);
        let ids = match &within {
            Some(id) => {
                let sql =
                    "SELECT MIN(id + 0), MAX(id + 0) FROM passages WHERE conversation_id = $1";
                db.one(sql, &[id]).await?
            }
            None => {
                let sql = "SELECT (SELECT MIN(id) FROM passages), (SELECT MAX(id) FROM passages)";
                db.one(sql, &[]).await?
            }
        };
        let (Some(lowest), Some(highest)): (Option<i64>, Option<i64>) = ids else {
            return Ok(Vec::new());
        };
        let within = within.map(|id| id.to_string()).unwrap_or_default();
        let (query, last) = (dialect.query(phrases), last.min(highest));
        let parameters: Parameters = &[&query, &user, &within, &lowest, &last, &(limit as u64)];
        db.all(dialect.find_passages(), parameters).await
    }

    /// The hits for the passages that are still there, each with its id and its whole text.
    pub async fn hits(&self, user: UserId, ids: &[i64]) -> Result<Vec<(i64, Hit, String)>> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            let ids: Vec<_> = (2..AT_ONCE + 2).map(|number| format!("${number}")).collect();
            format!(
                "SELECT p.id, c.id, c.title, c.cwd, c.project, c.shelf, p.seq, p.kind, p.time, p.words
                 FROM passages p CROSS JOIN conversations c
                 WHERE c.id = p.conversation_id AND c.user_id = $1 AND p.id IN ({})",
                ids.join(",")
            )
        });
        let (mut db, mut hits) = (self.read().await?, Vec::new());
        for some in ids.chunks(AT_ONCE) {
            let mut parameters = vec![&user as &dyn Value];
            parameters.extend(some.iter().cycle().take(AT_ONCE).map(|id| id as &dyn Value));
            let rows = db.all(SQL.as_str(), &parameters).await?;
            hits.extend(rows.into_iter().map(|(id, hit, Text(text))| (id, hit, text)));
        }
        Ok(hits)
    }
}
