//! The views of one conversation: the page's status, and a script's report.

use atlas_protocol::{
    Activity, ConversationId, Form, HostId, Offer, Permission, PermissionId, Report, Status, Turn,
    TurnId, TurnState, UserId, Waiting,
};

use super::{
    Conversation, Result, Store, StoreError,
    attachments::Attached,
    conversations::ListSection,
    field::{Json, JsonOrDefault, Text, wide_row},
    frames, permissions,
};

const PREVIEW_CHARS: usize = 300;

wide_row! {
    struct StatusRow {
        title: String,
        agent: String,
        cwd: String,
        offer: Json<Offer>,
        responsive_until: i64,
        stop_wait: u64,
        paused: bool,
        section: ListSection,
        activity: Option<JsonOrDefault<Activity>>,
        request: Option<PermissionId>,
        // The rest is of one turn: the latest, which has no preview, or a queued or withdrawn one.
        turn: Option<TurnId>,
        state: Option<TurnState>,
        marked_at: Option<i64>,
        preview: Option<Text>,
        attached: Option<Attached>,
    }
}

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
        let sql = "SELECT c.title, c.agent, c.cwd, h.offer, h.responsive_until, h.stop_wait, c.paused, c.shelf, c.activity,
                     (SELECT MAX(id) FROM permissions WHERE conversation_id = $1 AND answer IS NULL),
                     t.id, t.state, t.marked_at, t.preview, t.attachments
                   FROM conversations c JOIN hosts h ON h.id = c.host_id LEFT JOIN (
                     SELECT id, state, marked_at, place, NULL AS preview, attachments FROM turns WHERE conversation_id = $1
                       AND id = (SELECT latest_turn FROM conversations WHERE id = $1)
                     UNION ALL SELECT id, state, marked_at, place, substr(prompt, 1, 1200), attachments FROM turns
                       WHERE conversation_id = $1 AND state = 'queued'
                     UNION ALL SELECT id, state, marked_at, place, substr(prompt, 1, 1200), attachments FROM turns
                       WHERE conversation_id = $1 AND just_withdrawn = 1 AND prompt IS NOT NULL
                   ) t ON 1 = 1
                   WHERE c.id = $1 AND c.user_id = $2 ORDER BY t.place";
        let mut status = None;
        for row in db.all::<StatusRow>(sql, &[&conversation.id, &conversation.user]).await? {
            let status = status.get_or_insert_with(|| Status {
                title: row.title,
                agent: row.agent,
                cwd: row.cwd,
                host: row.offer.0.host,
                pinned: row.section == ListSection::Pinned,
                archived: row.section == ListSection::Archived,
                host_away: row.responsive_until < away_after,
                latest: None,
                stopping: false,
                stop_wait: row.stop_wait.try_into().unwrap_or(u32::MAX),
                queue: Vec::new(),
                paused: false,
                withdrawn: Vec::new(),
                request: row.request,
                activity: row.activity.map(|json| json.0).unwrap_or_default(),
            });
            let Some((id, state)) = row.turn.zip(row.state) else { continue };
            let preview = row.preview.map(|text| text.0.chars().take(PREVIEW_CHARS).collect());
            let attachments = row.attached.map(|json| json.0).unwrap_or_default();
            match (preview, state) {
                (None, _) => {
                    status.latest = Some(Turn { id, state });
                    status.stopping = state == TurnState::Running && row.marked_at.is_some();
                }
                (Some(preview), TurnState::Queued) => {
                    status.queue.push(Waiting { id, preview, attachments });
                    status.paused = row.paused;
                }
                (Some(preview), _) => status.withdrawn.push(Waiting { id, preview, attachments }),
            }
        }
        status.ok_or(StoreError::Damaged("a reference"))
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
        let sql =
            "SELECT t.id, t.state FROM turns t JOIN conversations c ON c.id = t.conversation_id
                   WHERE c.id = $1 AND c.user_id = $2 ORDER BY t.number";
        let turns = db.all(sql, &[&id, &user]).await?;
        let sql = "SELECT c.agent, c.cwd, h.offer, c.acp_session_id, c.paused
                   FROM conversations c JOIN hosts h ON h.id = c.host_id WHERE c.id = $1 AND c.user_id = $2";
        let row = db.first::<(_, _, Json<Offer>, Option<Text>, bool)>(sql, &[&id, &user]).await?;
        let Some((agent, cwd, Json(offer), session, paused)) = row else { return Ok(None) };
        let permission = |(id, Json(options), form): (_, _, Option<String>)| Permission {
            id,
            options,
            form: form.as_deref().and_then(outline),
        };
        Ok(Some(Report {
            id,
            agent,
            cwd,
            host: offer.host,
            acp_session_id: session.map(|text| text.0),
            paused: paused && turns.iter().any(|(_, state)| *state == TurnState::Queued),
            turns: turns.into_iter().map(|(id, state)| Turn { id, state }).collect(),
            permissions: permissions::open(&mut db, id)
                .await?
                .into_iter()
                .map(permission)
                .collect(),
            last_seq: frames::head(&mut db, id).await?.seq,
        }))
    }
}
