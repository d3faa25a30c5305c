//! The host's part in listing, adopting, forking and handing over.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use atlas_acp::LogLine;
use atlas_model::{Result, workdir::Workdir};
use atlas_protocol::{
    ConversationId, Error, ErrorKind, ListedSession, Note, Relation, Sessions, TITLE_CHARS, TurnId,
    UserId,
};
use atlas_store::{Continuation, Cut, Origin, retry};
use atlas_system::blocking;
use futures::{StreamExt, stream};
use uuid::Uuid;

use crate::{detached::SessionProbe, epoch::Epoch};

const FOLDERS_AT_ONCE: usize = 32;

/// The id of an adopted, forked or handed-over conversation, with its workdir unless it existed.
pub type NewConversation = (ConversationId, Option<Workdir>);

pub async fn check_start(epoch: &Arc<Epoch>, agent: &str, cwd: String) -> Result<String> {
    let (epoch, agent) = (epoch.clone(), agent.to_owned());
    blocking::run(cwd.clone(), move || epoch.context.settings.check_start(&agent, &cwd)).await?
}

/// The user's own conversation among the claims to a session.
fn conversation_of(
    user: UserId,
    owners: &[(UserId, Option<ConversationId>)],
) -> Option<ConversationId> {
    owners.iter().find_map(|(owner, conversation)| conversation.filter(|_| *owner == user))
}

/// One page of an agent's sessions in a folder.
pub async fn list(
    epoch: &Arc<Epoch>,
    user: UserId,
    agent: String,
    cwd: String,
    cursor: Option<String>,
) -> Result<Sessions> {
    let mut probe =
        SessionProbe::begin(epoch, &agent, check_start(epoch, &agent, cwd).await?).await?;
    let page = visible_page(epoch, user, &mut probe, cursor).await;
    probe.end().await;
    page
}

/// One page, less the sessions outside the projects and those that are or were another user's.
async fn visible_page(
    epoch: &Arc<Epoch>,
    user: UserId,
    probe: &mut SessionProbe,
    cursor: Option<String>,
) -> Result<Sessions> {
    let Sessions { sessions, next } = probe.list(cursor).await?;
    let ids = sessions.iter().map(|session| session.id.clone()).collect();
    let owners = epoch.context.store.session_owners(epoch.fence.host, ids).await?;
    // Each folder by itself, so that one that hangs hides only its own sessions.
    let folders: HashSet<_> = sessions.iter().map(|session| session.cwd.clone()).collect();
    let resolve = |given: String| {
        let (epoch, folder) = (epoch.clone(), given.clone());
        let real =
            blocking::run(given.clone(), move || epoch.context.settings.resolve(&folder).ok());
        async move { (given, real.await.ok().flatten()) }
    };
    let folders: HashMap<_, _> =
        stream::iter(folders).map(resolve).buffer_unordered(FOLDERS_AT_ONCE).collect().await;
    let open = |(session, owners): (ListedSession, Vec<_>)| {
        let conversation = conversation_of(user, &owners);
        if conversation.is_none() && owners.iter().any(|(owner, _)| *owner != user) {
            return None;
        }
        let cwd = folders.get(&session.cwd)?.clone()?;
        Some(ListedSession { cwd, conversation, ..session })
    };
    Ok(Sessions { sessions: sessions.into_iter().zip(owners).filter_map(open).collect(), next })
}

/// Finds a session in the agent's own list, which alone says what folder it belongs in.
async fn find(
    epoch: &Arc<Epoch>,
    user: UserId,
    probe: &mut SessionProbe,
    id: &str,
) -> Result<ListedSession> {
    let (mut cursor, mut seen) = (None, HashSet::new());
    loop {
        let Sessions { sessions, next } = visible_page(epoch, user, probe, cursor).await?;
        if let Some(session) = sessions.into_iter().find(|session| session.id == id) {
            return Ok(session);
        }
        cursor = next.filter(|next| seen.insert(next.clone()));
        if cursor.is_none() {
            let missing = probe.refusal("has no such session for this folder");
            return Err(Error::new(ErrorKind::NotFound, missing.message));
        }
    }
}

pub async fn adopt(
    epoch: &Arc<Epoch>,
    user: UserId,
    agent: String,
    cwd: String,
    session: String,
) -> Result<NewConversation> {
    let cwd = check_start(epoch, &agent, cwd).await?;
    let _alone = epoch.adopting.lock().await;
    let owners =
        epoch.context.store.session_owners(epoch.fence.host, vec![session.clone()]).await?;
    if let Some(id) = conversation_of(user, &owners.concat()) {
        return Ok((id, None));
    }
    let mut probe = SessionProbe::begin(epoch, &agent, cwd).await?;
    let loaded = async {
        let found = find(epoch, user, &mut probe, &session).await?;
        probe.load(&session, &found.cwd).await.map(|()| found)
    };
    let loaded = loaded.await;
    let (frames, saved) = probe.end().await;
    let ListedSession { cwd, title, .. } = loaded?;
    let title = (Some(title).filter(|title| !title.is_empty()))
        .or_else(|| {
            frames.iter().find_map(|frame| LogLine::new(frame.from, &frame.body).first_words())
        })
        .unwrap_or_else(|| "Adopted session".into());
    let id = ConversationId(Uuid::new_v4());
    let workdir = Workdir { id, project: cwd.clone(), cwd, worktree: None };
    create(
        epoch,
        Continuation { user, agent, workdir, title, origin: Origin::Adopted, frames, saved },
    )
    .await
}

/// Forks a conversation after `turn`, or else at its end.
pub async fn fork(
    epoch: &Arc<Epoch>,
    user: UserId,
    id: ConversationId,
    turn: Option<TurnId>,
) -> Result<NewConversation> {
    let store = &epoch.context.store;
    let (cut, point) = match turn {
        None => (Cut::End(store.at_rest(user, id).await?), None),
        Some(turn) => {
            let unmarked = "The agent has marked no place to fork after that turn.";
            let found = store.fork_point(id, turn).await?;
            let (point, end) = found.ok_or_else(|| Error::conflict(unmarked))?;
            (Cut::Turn(turn, end), Some(point))
        }
    };
    let (origin, loaded) = (Origin::Forked { original: id, cut }, store.load(id).await?);
    let (agent, original) = (loaded.agent, loaded.saved);
    if point.as_ref().is_some_and(|point| Some(&point.session) != original.session.as_ref()) {
        return Err(Error::conflict("That turn belongs to the session before a fresh start."));
    }
    let Some(session) = original.session.as_ref().filter(|_| original.activity.forks) else {
        return Err(Error::conflict(format!(
            "{agent} cannot fork a session, or has not been prompted in this one yet."
        )));
    };
    let (workdir, title) = derived_workdir(epoch, user, id, &agent, "fork").await?;
    let mut probe = SessionProbe::begin(epoch, &agent, workdir.cwd.clone()).await?;
    let forked = async {
        let forked = probe.fork(session, point.map(|point| point.cursor), &original).await?;
        // The new session has the whole history, even if its conversation never comes to be.
        Ok::<_, Error>(retry(|| epoch.context.store.own_session(user, forked.clone())).await?)
    };
    let forked = forked.await;
    probe.note(&Note::Related {
        relation: Relation::ForkedFrom,
        conversation: id,
        agent: agent.clone(),
    });
    let (frames, saved) = probe.end().await;
    forked?;
    create(epoch, Continuation { user, agent, workdir, title, origin, frames, saved }).await
}

pub async fn hand_over(
    epoch: &Arc<Epoch>,
    user: UserId,
    id: ConversationId,
    agent: String,
    transcript: String,
) -> Result<NewConversation> {
    let (workdir, title) = derived_workdir(epoch, user, id, &agent, &agent).await?;
    let (relation, earlier) = (Relation::HandedOverFrom, epoch.context.store.load(id).await?.agent);
    let note = Note::Related { relation, conversation: id, agent: earlier };
    let (origin, (frames, saved)) = (Origin::HandedOver { transcript, note }, Default::default());
    let derived =
        Continuation { user, agent: agent.clone(), workdir, title, origin, frames, saved };
    let (conversation, workdir) = create(epoch, derived).await?;
    let link = Note::Related { relation: Relation::HandedOverTo, conversation, agent };
    if let Err(error) = epoch.supervisors.note(id, link).await {
        tracing::warn!(%error, conversation = %id, "it has no link to the one that took it over");
    }
    Ok((conversation, workdir))
}

/// The workdir and title of a new conversation that shares this one's folder and worktree.
async fn derived_workdir(
    epoch: &Arc<Epoch>,
    user: UserId,
    id: ConversationId,
    agent: &str,
    suffix: &str,
) -> Result<(Workdir, String)> {
    let (_, workdir) = epoch.context.store.workdir(user, id).await?;
    // A worktree may lie outside the projects.
    check_start(epoch, agent, workdir.project.clone()).await?;
    if !blocking::check_folder(workdir.cwd.as_ref()).await? {
        return Err(Error::conflict(format!("The folder {} is gone.", workdir.cwd)));
    }
    let (title, room) =
        (epoch.context.store.title(user, id).await?, TITLE_CHARS.saturating_sub(suffix.len() + 3));
    Ok((
        Workdir { id: ConversationId(Uuid::new_v4()), ..workdir },
        format!("{title:.room$} ({suffix})"),
    ))
}

async fn create(epoch: &Arc<Epoch>, derived: Continuation) -> Result<NewConversation> {
    let workdir = derived.workdir.clone();
    epoch.context.store.create_continuation(epoch.fence, derived).await?;
    epoch.render_and_compact(workdir.id);
    Ok((workdir.id, Some(workdir)))
}
