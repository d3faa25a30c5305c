//! A user's list of conversations.

use atlas_protocol::{
    Activity, Depth, HostId, LIST_PAGE, List, SlotHolder, Summary, Titled, TurnState, UserId,
};

use super::{
    Result, Store,
    connection::{Connection, Parameters},
    conversations::ListSection,
    field::{Columns, Row},
};

/// The query for user `$1`'s summaries of the ids that `$ids` selects. SQLite keeps the order of a
/// `CROSS JOIN`, so it starts from those ids and never from all of the user's conversations.
macro_rules! summaries {
    ($ids:literal) => {
        concat!(
            "SELECT c.id, c.title, c.agent, (SELECT label FROM hosts WHERE id = c.host_id), c.cwd,
               c.project, c.active_at, c.shelf,
               (SELECT state FROM turns WHERE conversation_id = c.id AND id = c.latest_turn),
               (SELECT COUNT(*) FROM permissions WHERE conversation_id = c.id AND answer IS NULL),
               (SELECT COUNT(*) FROM due_turns WHERE conversation_id = c.id),
               c.paused, CAST(CASE WHEN c.latest_turn <> c.read_turn THEN 1 ELSE 0 END AS BIGINT), c.run_id
             FROM (",
            $ids,
            ") listed CROSS JOIN conversations c WHERE c.id = listed.id AND c.user_id = $1"
        )
    };
}

const LIVE: &str = summaries!(
    "SELECT id FROM (SELECT id FROM conversations WHERE user_id = $1 AND shelf = 0
                     ORDER BY active_at DESC, id DESC LIMIT $2) recent
     UNION SELECT id FROM (SELECT id FROM conversations WHERE user_id = $1 AND shelf = -1
                           ORDER BY active_at DESC, id DESC LIMIT $3) archived
     UNION SELECT id FROM (SELECT id FROM conversations
                           WHERE user_id = $1 AND latest_turn <> read_turn AND shelf <> -1
                           ORDER BY active_at DESC, id DESC LIMIT $4) unread
     UNION SELECT id FROM conversations WHERE user_id = $1 AND shelf = 1
     UNION SELECT conversation_id FROM turns WHERE state = 'running'
     UNION SELECT conversation_id FROM permissions WHERE answer IS NULL"
);

/// The query for a page. Each section is read in its own order, and no further than the page goes.
const PAGE: &str = summaries!(
    "SELECT id FROM (
       SELECT * FROM (SELECT id, active_at FROM conversations
                      WHERE user_id = $1 AND shelf = $2 AND substr(id, 1, length($6)) = $6
                      ORDER BY active_at DESC, id DESC LIMIT $4 + $5) low
       UNION SELECT * FROM (SELECT id, active_at FROM conversations
                            WHERE user_id = $1 AND shelf = $3 AND substr(id, 1, length($6)) = $6
                            ORDER BY active_at DESC, id DESC LIMIT $4 + $5) high
     ) shelved ORDER BY active_at DESC, id DESC LIMIT $4 OFFSET $5"
);

impl Row for Summary {
    fn read(row: &mut Columns) -> Result<Self> {
        let (id, title, agent, host, cwd, project, active_at) = row.read()?;
        let (section, state, asking) = row.read::<(ListSection, _, _)>()?;
        let (queued, paused, unseen, run) = row.read::<(bool, bool, bool, Option<String>)>()?;
        Ok(Self {
            id,
            title,
            agent,
            host,
            cwd,
            project,
            active_at,
            state,
            asking,
            queued: queued && !paused,
            unread: unseen && state != Some(TurnState::Running),
            awake: run.is_some(),
            pinned: section == ListSection::Pinned,
            archived: section == ListSection::Archived,
        })
    }
}

fn in_order(mut summaries: Vec<Summary>) -> Vec<Summary> {
    summaries.sort_by_key(Summary::sort_key);
    summaries
}

async fn has_more(
    db: &mut Connection,
    user: UserId,
    section: ListSection,
    than: u64,
) -> Result<bool> {
    let sql = "SELECT shelf FROM conversations WHERE user_id = $1 AND shelf = $2 LIMIT 1 OFFSET $3";
    db.exists(sql, &[&user, &section, &than]).await
}

impl Store {
    /// The list that a page shows. Its cost follows the depth, not the number of conversations.
    pub async fn list(&self, user: UserId, depth: Depth) -> Result<List> {
        let page = u64::from(LIST_PAGE);
        let (recent, archived) =
            (page * (1 + u64::from(depth.older)), page * u64::from(depth.archived));
        let mut db = self.read().await?;
        Ok(List {
            conversations: in_order(db.all(LIVE, &[&user, &recent, &archived, &page]).await?),
            more: has_more(&mut db, user, ListSection::Plain, recent).await?,
            more_archived: archived > 0
                && has_more(&mut db, user, ListSection::Archived, archived).await?,
            gone: None,
        })
    }

    /// One page of the archived conversations, or of all the others, whose ids start with `prefix`.
    pub async fn list_page(
        &self,
        user: UserId,
        archived: bool,
        prefix: String,
        skip: u64,
        most: u64,
    ) -> Result<List> {
        let (low, high) = match archived {
            true => (ListSection::Archived, ListSection::Archived),
            false => (ListSection::Plain, ListSection::Pinned),
        };
        let parameters: Parameters = &[&user, &low, &high, &(most + 1), &skip, &prefix];
        let mut conversations = in_order(self.read().await?.all(PAGE, parameters).await?);
        let more = conversations.len() as u64 > most;
        conversations.truncate(most as usize);
        Ok(List { conversations, more, more_archived: more && archived, gone: None })
    }

    /// The titles of all the user's conversations, most recently active first.
    pub async fn titles(&self, user: UserId) -> Result<Vec<Titled>> {
        let sql = "SELECT id, title, project, shelf FROM conversations WHERE user_id = $1
                   ORDER BY active_at DESC, id DESC";
        let titled = |(id, title, project, section)| Titled {
            id,
            title,
            project,
            archived: matches!(section, ListSection::Archived),
        };
        Ok(self.read().await?.all(sql, &[&user]).await?.into_iter().map(titled).collect())
    }

    /// The user's conversations on a host that have background work and no other, the least recently
    /// active first.
    pub async fn slot_holders(&self, user: UserId, host: HostId) -> Result<Vec<SlotHolder>> {
        let sql = "SELECT c.id, c.title, c.activity
                   FROM (SELECT id FROM conversations WHERE host_id = $2 AND run_id IS NOT NULL) awake
                   CROSS JOIN conversations c
                   WHERE c.id = awake.id AND c.user_id = $1
                     AND (SELECT COUNT(*) FROM turns WHERE conversation_id = c.id AND state = 'running') = 0
                   ORDER BY c.active_at, c.id";
        let holder = |(id, title, activity): (_, _, Option<Activity>)| {
            let tasks = activity?.tasks;
            (!tasks.is_empty()).then_some(SlotHolder { id, title, tasks })
        };
        let rows = self.read().await?.all(sql, &[&user, &host]).await?;
        Ok(rows.into_iter().filter_map(holder).collect())
    }
}

#[tokio::test]
async fn the_live_list_reads_conversations_only_through_indexes_that_bound_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), None, &atlas_model::Timing::default()).await.unwrap();
    let sql = sqlx::AssertSqlSafe(format!("EXPLAIN QUERY PLAN {LIVE}"));
    let mut db = store.read().await.unwrap();
    let plan = db.all::<(i64, i64, i64, String)>(sql, &[&0_i64, &1_i64, &1_i64, &1_i64]).await;
    let steps: Vec<_> = plan.unwrap().into_iter().map(|(.., step)| step).collect();
    let reads = |step: &&String| matches!(step.split(' ').nth(1), Some("conversations" | "c"));
    let bounds = ["by_shelf (user_id=? AND shelf=?)", "unread_conversations (user_id=?)", "(id=?)"];
    assert_eq!(steps.iter().filter(reads).count(), 5, "{steps:#?}");
    for step in steps.iter().filter(reads) {
        assert!(bounds.iter().any(|bound| step.ends_with(bound)), "{step} in {steps:#?}");
    }
    assert!(!steps.iter().any(|step| step == "SCAN turns"), "{steps:#?}");
}
