//! What a supervisor stores at a time, and what the next supervisor loads.

use atlas_model::commit::{Change, Claimed, Saved};
use atlas_protocol::{Activity, ConversationId, UserId};

use super::{
    Fence, Head, Packed, Result, Store, StoreError,
    connection::Connection,
    controls,
    conversations::Conversation,
    field::Text,
    frames, marks, notifications, permissions,
    turns::{self, NewTurn},
};

/// Frames, and the changes that follow from them. Storing one twice is the same as once.
pub struct Commit {
    pub conversation: ConversationId,
    pub frames: Option<Packed>,
    pub changes: Vec<Change>,
}

pub struct Loaded {
    pub user: UserId,
    pub agent: String,
    pub cwd: String,
    /// The folder that its worktree was made from, if it has one.
    pub project: Option<String>,
    pub saved: Saved,
    /// The JSON of the last [`Change::Controls`], or empty.
    pub controls: String,
    pub head: Head,
    pub running: Option<Claimed>,
    /// The transcript from the conversation that was handed over to this one.
    pub handed_over: Option<String>,
    /// The transcript of the latest fresh start, which includes that one.
    pub recent: Option<String>,
}

impl Store {
    /// Stores the commits of many conversations with one sync, and names those that are deleted.
    /// Only one without a run can be deleted, and the commit that starts a run has changes.
    pub async fn commit(&self, fence: Fence, commits: &[&Commit]) -> Result<Vec<ConversationId>> {
        let mut db = self.write_as(fence).await?;
        let (mut changed, mut deleted) = (Vec::new(), Vec::new());
        for commit in commits.iter().filter(|commit| !commit.changes.is_empty()) {
            match Conversation::lock_as_host(&mut db, commit.conversation).await {
                Err(StoreError::Damaged(_)) => deleted.push(commit.conversation),
                locked => changed.push((locked?, &commit.changes)),
            }
        }
        let rows: Vec<_> = (commits.iter().filter(|one| !deleted.contains(&one.conversation)))
            .filter_map(|one| Some((one.conversation, one.frames.as_ref()?)))
            .collect();
        frames::insert(&mut db, &rows).await?;
        for (conversation, changes) in changed {
            for change in changes {
                apply(&mut db, &conversation, change).await?;
            }
            conversation.wake_viewers(&mut db);
        }
        db.commit().await.map(|()| deleted)
    }

    pub async fn load(&self, id: ConversationId) -> Result<Loaded> {
        let mut db = self.read().await?;
        let sql = "SELECT user_id, agent, cwd, CASE WHEN worktree IS NOT NULL THEN project END,
                     acp_session_id, run_id, activity, supervisor
                   FROM conversations WHERE id = $1";
        let (user, agent, (cwd, project), session, run, activity, state) =
            db.one::<(_, _, (_, _), Option<Text>, _, Option<Activity>, _)>(sql, &[&id]).await?;
        let (session, activity) = (session.map(|text| text.0), activity.unwrap_or_default());
        let sql = "SELECT transcript, recent FROM handovers WHERE conversation_id = $1";
        let (handed_over, recent) = db.first::<(Text, Option<Text>)>(sql, &[&id]).await?.unzip();
        Ok(Loaded {
            user,
            agent,
            cwd,
            project,
            saved: Saved { session, run, activity, state },
            controls: controls::read(&mut db, user, id).await?.unwrap_or_default(),
            head: frames::head(&mut db, id).await?,
            running: turns::claimed(&mut db, id).await?,
            handed_over: handed_over.map(|text| text.0),
            recent: recent.flatten().map(|text| text.0),
        })
    }
}

pub(super) async fn apply(
    db: &mut Connection,
    conversation: &Conversation,
    change: &Change,
) -> Result<()> {
    let id = conversation.id;
    match change {
        Change::Mark { turn, queued_by } => {
            marks::stop(db, conversation, Some(*turn), *queued_by).await?;
        }
        Change::UnpromptedTurn(turn) => {
            if turns::find(db, id, *turn).await?.is_none() {
                turns::insert(db, id, *turn, NewTurn::Unprompted).await?;
                turns::start(db, conversation, *turn).await?;
            }
        }
        Change::Steered { prompt, is_taken } => {
            super::steering::settle(db, conversation, *prompt, *is_taken).await?
        }
        Change::OpenPermission(request, question) => {
            notifications::request_opening(db, conversation, *request).await?;
            permissions::insert(db, id, *request, question).await?;
        }
        Change::UndosTold => super::snapshots::clear_undo_notes(db, id).await?,
        Change::Briefing(recent) => {
            let sql =
                "INSERT INTO handovers (conversation_id, transcript, recent) VALUES ($1, $2, $3)
                       ON CONFLICT (conversation_id) DO UPDATE SET recent = $3";
            db.run(sql, &[&id, &Text(String::new()), &Text(recent.clone())]).await?;
        }
        Change::Workdir(workdir) => super::workdirs::change(db, workdir).await?,
        Change::Controls(json) => controls::save(db, id, json).await?,
        Change::Stderr(text) => controls::save_stderr(db, id, text).await?,
        Change::Title(title) => {
            let sql = "UPDATE conversations SET title = $2 WHERE id = $1 AND renamed = 0";
            db.run(sql, &[&id, title]).await?;
        }
        Change::ClosePermission(request) => {
            let sql = "DELETE FROM permissions WHERE conversation_id = $1 AND id = $2";
            db.run(sql, &[&id, request]).await?;
        }
        Change::Saved(Saved { session, run, activity, state }) => {
            if run.is_none() {
                permissions::close_all(db, id).await?;
            }
            let sql = "UPDATE conversations
                       SET acp_session_id = $2, run_id = $3, activity = $4, supervisor = $5 WHERE id = $1";
            db.run(sql, &[&id, &session.clone().map(Text), run, activity, state]).await?;
        }
    }
    Ok(())
}
