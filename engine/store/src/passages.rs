//! Writing the search index, and knowing where it is behind.

use atlas_model::entries::Checkpoint;
use atlas_protocol::{ConversationId, HitKind, Seq, UserId};

use super::{
    Result, Store,
    connection::Parameters,
    conversations::HIDDEN,
    field::{Text, struct_row},
};

/// A conversation whose index may be behind, as of one moment.
pub struct DueConversation {
    pub id: ConversationId,
    /// Its last row in `search_due`.
    row: i64,
    pub head: Seq,
    pub is_behind: bool,
    pub in_turn: bool,
    /// Whether its log cannot grow before it is due anew.
    pub at_rest: bool,
}

/// What the index holds of a conversation.
#[derive(Clone, Default)]
pub struct Progress {
    pub revision: i64,
    pub indexer: i64,
    pub title: String,
    pub seen: Seq,
    pub checkpoint: Checkpoint,
}

struct_row!(Progress { revision, indexer, title, seen, checkpoint });

/// The passages that replace an entry's from `first` on.
pub struct Replacement {
    pub seq: Seq,
    pub first: u64,
    pub kind: HitKind,
    pub time: i64,
    /// The passages' texts, each with its terms.
    pub passages: Vec<(Text, String)>,
}

impl Store {
    /// Makes due whatever no indexer has seen, or only an older one.
    pub async fn outdate_index(&self, indexer: i64) -> Result<()> {
        macro_rules! outdated {
            () => {
                "SELECT id FROM conversations c WHERE NOT EXISTS
                   (SELECT 1 FROM search_progress WHERE conversation_id = c.id AND indexer >= $1)
                 AND NOT EXISTS (SELECT 1 FROM search_due WHERE conversation_id = c.id)"
            };
        }
        let any = concat!(outdated!(), " LIMIT 1");
        if self.read().await?.exists(any, &[&indexer]).await? {
            let sql = concat!("INSERT INTO search_due (conversation_id) ", outdated!());
            self.run(sql, &[&indexer]).await?;
        }
        Ok(())
    }

    /// The conversations that are due, of one user or of all, the least recently active first. What
    /// a newer indexer has written is left to that one.
    pub async fn due(&self, user: Option<UserId>, indexer: i64) -> Result<Vec<DueConversation>> {
        let sql = "SELECT c.id, d.last, c.run_id, c.title, p.title, p.indexer, p.seen,
                     (SELECT MAX(last_seq) FROM frames WHERE conversation_id = c.id),
                     (SELECT COUNT(*) FROM turns WHERE conversation_id = c.id AND state = 'running')
                   FROM (SELECT conversation_id, MAX(id) AS last FROM search_due GROUP BY 1) d
                   CROSS JOIN conversations c LEFT JOIN search_progress p ON p.conversation_id = c.id
                   WHERE c.id = d.conversation_id AND $1 IN ('', c.user_id)
                     AND COALESCE(p.indexer, 0) <= $2
                   ORDER BY c.active_at";
        type Maybe = Option<String>;
        type Columns =
            (ConversationId, i64, Maybe, Maybe, Maybe, Option<i64>, Option<Seq>, Option<Seq>, bool);
        let due = |(id, row, run, title, indexed_title, by, seen, head, in_turn): Columns| {
            DueConversation {
                id,
                row,
                head: head.unwrap_or_default(),
                is_behind: by != Some(indexer) || title != indexed_title || seen < head,
                in_turn,
                at_rest: run.is_none() && !in_turn,
            }
        };
        let user = user.map(|user| user.to_string()).unwrap_or_default();
        Ok(self.read().await?.all(sql, &[&user, &indexer]).await?.into_iter().map(due).collect())
    }

    /// A conversation's progress, title and time of last activity. None if it is deleted or hidden.
    pub async fn progress(&self, id: ConversationId) -> Result<Option<(Progress, String, i64)>> {
        let mut db = self.read().await?;
        let sql = "SELECT revision, indexer, title, seen, seq, carry FROM search_progress
                   WHERE conversation_id = $1";
        let progress = db.first(sql, &[&id]).await?.unwrap_or_default();
        // Read second, so that it is no older than the title in the index.
        let sql = "SELECT title, active_at FROM conversations WHERE id = $1 AND user_id <> $2";
        let row = db.first(sql, &[&id, &HIDDEN]).await?;
        Ok(row.map(|(title, active_at)| (progress, title, active_at)))
    }

    /// Moves the index on, unless another instance has done so since `from` was read.
    pub async fn index(
        &self,
        due: &DueConversation,
        (from, to): (&Progress, &Progress),
        replacements: &[Replacement],
    ) -> Result<bool> {
        let (id, dialect) = (due.id, &self.0.dialect);
        let mut db = self.write().await?;
        let Some(user) = self.lock_against_deletion(&mut db, id).await? else { return Ok(false) };
        let sql = "INSERT INTO search_progress VALUES ($1, $2, $3, $4, $5, $6, $7)
                   ON CONFLICT (conversation_id) DO UPDATE
                   SET revision = $2, indexer = $3, title = $4, seen = $5, seq = $6, carry = $7
                   WHERE search_progress.revision = $8";
        let Progress { revision, indexer, title, seen, checkpoint } = to;
        let state = Text(checkpoint.state.clone());
        let values: Parameters =
            &[&id, revision, indexer, title, seen, &checkpoint.seq, &state, &from.revision];
        if db.run(sql, values).await? == 0 {
            return Ok(false);
        }
        if from.indexer != to.indexer {
            db.expect_bulk().await?;
            db.run("DELETE FROM passages WHERE conversation_id = $1", &[&id]).await?;
        }
        for Replacement { seq, first, kind, time, passages } in replacements {
            if *seq <= from.seen {
                let sql =
                    "DELETE FROM passages WHERE conversation_id = $1 AND seq = $2 AND part >= $3";
                db.run(sql, &[&id, seq, first]).await?;
            }
            for (part, (text, terms)) in (*first..).zip(passages).filter(|(_, it)| !it.1.is_empty())
            {
                let terms = dialect.document(terms);
                db.run(dialect.add_passage(), &[&id, &user, seq, &part, kind, time, text, &terms])
                    .await?;
            }
        }
        let done = due.row - i64::from(!due.at_rest || to.seen < due.head);
        db.run("DELETE FROM search_due WHERE conversation_id = $1 AND id <= $2", &[&id, &done])
            .await?;
        db.commit().await.map(|()| true)
    }
}
