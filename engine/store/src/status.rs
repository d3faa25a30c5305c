//! The views of one conversation: the page's status, and a script's report.

use atlas_protocol::{
    Activity, Attachment, ConversationId, Form, HostId, HostInfo, Permission, Report, Status, Turn,
    TurnId, TurnState, UserId, Waiting,
};

use super::{
    Conversation, Result, Store, StoreError,
    conversations::ListSection,
    field::{Columns, Row, Text, struct_row},
    frames, permissions,
};

const PREVIEW_CHARS: usize = 300;

/// A status that has no turns yet.
impl Row for Status {
    fn read(row: &mut Columns) -> Result<Self> {
        let section: ListSection = row.read()?;
        Ok(Self {
            pinned: section == ListSection::Pinned,
            archived: section == ListSection::Archived,
            title: row.read()?,
            agent: row.read()?,
            cwd: row.read()?,
            project: row.read()?,
            folder_version: row.read()?,
            host: row.read::<HostInfo>()?.host,
            host_away: row.read()?,
            stop_wait: row.read::<u64>()?.try_into().unwrap_or(u32::MAX),
            paused: row.read()?,
            activity: row.read::<Option<Activity>>()?.unwrap_or_default(),
            request: row.read()?,
            drafts: row.read::<Option<u64>>()?.unwrap_or(0),
            latest: None,
            stopping: false,
            queue: Vec::new(),
            withdrawn: Vec::new(),
            steered: Vec::new(),
        })
    }
}

/// A status's turn, if any: the latest, which has no preview, or a queued, withdrawn or steered one.
type ShownTurn = (
    Option<TurnId>,
    Option<TurnState>,
    Option<i64>,
    Option<Text>,
    Option<Vec<Attachment>>,
    Option<bool>,
    Option<bool>,
);

struct_row!(Turn { id, state });

impl Store {
    /// What the page shows. `here` is a host that is known to be present, whatever its lease says.
    pub async fn status(
        &self,
        conversation: &Conversation,
        here: Option<HostId>,
    ) -> Result<Status> {
        let mut db = self.read().await?;
        let away_after = if here == Some(conversation.host) { i64::MIN } else { db.now().await? };
        // One statement, so that a turn on its way from the queue shows in exactly one place.
        let sql = "SELECT c.shelf, c.title, c.agent, c.cwd, c.project, c.folder_version, h.offer,
                     CAST(CASE WHEN h.responsive_until < $3 THEN 1 ELSE 0 END AS BIGINT),
                     h.stop_wait, c.paused, c.activity,
                     (SELECT MAX(id) FROM permissions WHERE conversation_id = $1 AND answer IS NULL),
                     (SELECT revision FROM drafts WHERE conversation_id = $1),
                     t.id, t.state, t.marked_at, t.preview, t.attachments, t.editing, t.set_aside
                   FROM conversations c JOIN hosts h ON h.id = c.host_id LEFT JOIN (
                     SELECT id, state, marked_at, place, NULL AS preview, attachments, editing, set_aside
                       FROM turns WHERE conversation_id = $1
                       AND id = (SELECT latest_turn FROM conversations WHERE id = $1)
                     UNION ALL SELECT id, state, marked_at, place, substr(prompt, 1, 1200), attachments, editing, set_aside
                       FROM turns WHERE conversation_id = $1 AND state = 'queued'
                     UNION ALL SELECT * FROM (
                       SELECT id, state, marked_at, place, substr(prompt, 1, 1200), attachments, 0 AS editing, 0 AS set_aside
                       FROM turns WHERE conversation_id = $1 AND restorable = 1 AND prompt IS NOT NULL
                       ORDER BY number DESC LIMIT 100) withdrawn
                     UNION ALL SELECT * FROM (
                       SELECT id, state, marked_at, place, substr(prompt, 1, 0), attachments, editing, set_aside
                       FROM turns WHERE conversation_id = $1 AND state = 'steered'
                         AND number > (SELECT number FROM turns WHERE conversation_id = $1
                                         AND id = (SELECT latest_turn FROM conversations WHERE id = $1))
                       ORDER BY number DESC LIMIT 20) steered
                   ) t ON 1 = 1
                   WHERE c.id = $1 AND c.user_id = $2 ORDER BY t.set_aside, t.place";
        let rows: Vec<(Status, ShownTurn)> =
            db.all(sql, &[&conversation.id, &conversation.user, &away_after]).await?;
        let (statuses, turns): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let mut status = statuses.into_iter().next().ok_or(StoreError::Damaged("a reference"))?;
        for (id, state, marked_at, preview, attachments, editing, set_aside) in turns {
            let Some((id, state)) = id.zip(state) else { continue };
            let preview = preview.map(|text| text.0.chars().take(PREVIEW_CHARS).collect());
            let waiting = |preview| Waiting {
                id,
                preview,
                attachments: attachments.unwrap_or_default(),
                editing: editing == Some(true),
                set_aside: set_aside == Some(true),
            };
            match (preview, state) {
                (_, TurnState::Steered) => status.steered.push(id),
                (None, _) => {
                    status.latest = Some(Turn { id, state });
                    status.stopping = state == TurnState::Running && marked_at.is_some();
                }
                (Some(preview), TurnState::Queued) => status.queue.push(waiting(preview)),
                (Some(preview), _) => status.withdrawn.push(waiting(preview)),
            }
        }
        status.paused &= status.queue.iter().any(|waiting| !waiting.set_aside);
        Ok(status)
    }

    /// What a script is told. `outline` reads the JSON of a stored form.
    pub async fn report(
        &self,
        user: UserId,
        id: ConversationId,
        outline: fn(&str) -> Option<Form>,
    ) -> Result<Option<Report>> {
        let mut db = self.read().await?;
        // The turns first: whatever was stored before a turn ended is then in the report too.
        let sql = "SELECT t.id, t.state FROM turns t
                   JOIN conversations c ON c.id = t.conversation_id
                   WHERE c.id = $1 AND c.user_id = $2 ORDER BY t.number";
        let turns: Vec<Turn> = db.all(sql, &[&id, &user]).await?;
        let sql = "SELECT c.agent, c.cwd, h.offer, c.acp_session_id,
                     CASE WHEN EXISTS (SELECT 1 FROM due_turns WHERE conversation_id = $1) THEN c.paused ELSE 1 END,
                     c.activity
                   FROM conversations c JOIN hosts h ON h.id = c.host_id WHERE c.id = $1 AND c.user_id = $2";
        let row = db
            .first::<(_, _, HostInfo, Option<Text>, bool, Option<Activity>)>(sql, &[&id, &user])
            .await?;
        let Some((agent, cwd, info, session, paused, activity)) = row else { return Ok(None) };
        let permission = |(id, options, form): (_, _, Option<String>)| Permission {
            id,
            options,
            form: form.as_deref().and_then(outline),
        };
        let open = permissions::open(&mut db, id).await?;
        Ok(Some(Report {
            id,
            agent,
            cwd,
            host: info.host,
            acp_session_id: session.map(|text| text.0),
            paused: paused && turns.iter().any(|turn| turn.state == TurnState::Queued),
            turns,
            permissions: open.into_iter().map(permission).collect(),
            tasks: activity.unwrap_or_default().tasks,
            last_seq: frames::head(&mut db, id).await?.seq,
        }))
    }

    /// The state of the turn that does a prompt's work: the one that it went into, or else its own.
    pub async fn work_state(
        &self,
        conversation: &Conversation,
        prompt: TurnId,
    ) -> Result<Option<TurnState>> {
        let sql =
            "SELECT COALESCE((SELECT state FROM turns WHERE conversation_id = $1 AND id = t.steers
                                      AND t.state = 'steered'), t.state)
                   FROM turns t WHERE t.conversation_id = $1 AND t.id = $2";
        self.read().await?.first(sql, &[&conversation.id, &prompt]).await
    }
}
