//! Whatever needs a host's files or processes. Any instance may ask, and the host answers.

use std::{collections::HashSet, sync::Arc, time::Duration};

use atlas_keeper::stderr_left_in;
use atlas_protocol::{ConversationId, Error, HostId, Note, RunId, UserId};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{sync::oneshot, task::spawn_blocking, time::timeout};
use uuid::Uuid;

use super::Tenure;
use crate::{
    Engine, Result, Timing, git,
    prompt::files_folder,
    session,
    store::{Topic, retry},
    supervisor::{Mail, Reply, Wish},
    timing::{KEEPER_PATIENCE, POLL},
};

/// The asker has checked that a conversation is the user's.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Folder { path: String },
    Admit { agent: String, cwd: String },
    Mentions { cwd: String, query: String },
    Files(crate::files::Ask),
    Resume(ConversationId),
    FreshStart(ConversationId),
    EndBackground(ConversationId),
    Configure { id: ConversationId, setting: String, value: String },
    Retitle { id: ConversationId, title: String },
    Close(ConversationId),
    Dispose(ConversationId),
    Stderr(RunId),
    Git(Box<git::Request>),
    Release(ConversationId),
    Sessions(UserId, session::Task),
}

impl Request {
    fn wait(&self, timing: &Timing) -> Duration {
        if let Self::Git(request) = self {
            return timing.request_wait(false) + request.wait();
        }
        if let Self::Sessions(..) | Self::Release(_) = self {
            // For room, and for the agent's end.
            return timing.request_wait(true) + KEEPER_PATIENCE * 4;
        }
        timing.request_wait(matches!(
            self,
            Self::Resume(_) | Self::Configure { .. } | Self::Dispose(_)
        ))
    }
}

fn no_answer<E>(_: E) -> Error {
    Error::unavailable("The host did not answer in time.")
}

fn misunderstood(error: serde_json::Error) -> Error {
    Error::unavailable(format!("The host runs another version of Atlas: {error}."))
}

impl Engine {
    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        host: HostId,
        request: Request,
    ) -> Result<T> {
        let reply = match self.0.host.as_ref().filter(|here| here.ground.id == host) {
            Some(here) => here.tenure().serve(request).await,
            None => self.ask_by_row(host, request).await,
        };
        serde_json::from_value(reply?).map_err(misunderstood)
    }

    async fn ask_by_row(&self, host: HostId, request: Request) -> Result<Value> {
        if !self.is_present(host).await? {
            return Err(Error::unavailable("The conversation's host is not responding."));
        }
        let (store, id, wait) = (&self.0.store, Uuid::new_v4(), request.wait(&self.0.timing));
        let mut replied = store.subscribe(Topic::Reply(id));
        store.post_request(id, host, crate::json(&request), wait).await?;
        let reply = async {
            loop {
                replied.wait_up_to(POLL).await;
                if let Ok(Some(reply)) = store.reply_to(id).await {
                    return reply;
                }
            }
        };
        serde_json::from_str(&timeout(wait, reply).await.map_err(no_answer)?)
            .map_err(misunderstood)?
    }
}

impl Tenure {
    pub(super) async fn watch_requests(self: Arc<Self>) {
        let mut woken = self.store.subscribe(Topic::Requests(self.id));
        let (mut renewed, mut served) = (self.deadline.subscribe(), HashSet::new());
        while self.store.is_shared()
            && let Ok(requests) = retry(|| self.store.open_requests(self.id)).await
        {
            let earlier =
                std::mem::replace(&mut served, requests.iter().map(|(id, _)| *id).collect());
            for (id, body) in requests.into_iter().filter(|(id, _)| !earlier.contains(id)) {
                self.spawn(self.clone().serve_row(id, body));
            }
            tokio::select! { () = woken.wait() => {}, _ = renewed.changed() => {} }
        }
    }

    async fn serve_row(self: Arc<Self>, id: Uuid, body: String) {
        let reply = async { self.serve(serde_json::from_str(&body).map_err(misunderstood)?).await };
        let reply = crate::json(&reply.await);
        if let Err(error) = retry(|| self.store.reply(id, &reply)).await {
            tracing::warn!(%error, "a reply could not be stored");
        }
    }

    async fn serve(self: &Arc<Self>, request: Request) -> Result<Value> {
        let (host, wait) = (self.clone(), request.wait(&self.timing));
        let reply = async {
            match request {
                Request::Folder { path } => on_disk(move || host.settings.folder(&path)).await,
                Request::Admit { agent, cwd } => {
                    on_disk(move || host.settings.admit(&agent, &cwd)).await
                }
                Request::Mentions { cwd, query } => {
                    Ok(json!(self.indexes.find(&self.data, cwd, query).await?))
                }
                Request::Files(ask) => on_disk(move || ask.answer(&host)).await,
                Request::Resume(id) => self.mail(id, Mail::Resume).await,
                Request::FreshStart(id) => self.mail(id, Mail::FreshStart).await,
                Request::EndBackground(id) => self.mail(id, Mail::EndBackground).await,
                Request::Configure { id, setting, value } => {
                    self.mail(id, |reply| Mail::Configure(Wish { setting, value, reply })).await
                }
                Request::Retitle { id, title } => {
                    self.mail(id, |reply| Mail::Retitle(title, reply)).await
                }
                Request::Git(request) => request.serve(self).await,
                Request::Release(id) => self.mail(id, Mail::Release).await,
                Request::Sessions(user, task) => {
                    // It is seen through even if the asker goes away, so that its run ends in order.
                    let (reply, replied) = oneshot::channel();
                    self.spawn(async move {
                        reply.send(task.perform(&host, user).await).unwrap_or_else(drop)
                    });
                    replied.await.map_err(no_answer)?
                }
                Request::Close(id) => self.mail(id, Mail::Close).await,
                Request::Dispose(id) => {
                    self.mail(id, Mail::Dispose).await?;
                    on_disk(move || {
                        super::remove_folder(&files_folder(&host.data, id));
                        Ok(())
                    })
                    .await
                }
                Request::Stderr(run) => {
                    on_disk(move || Ok(stderr_left_in(&host.run_folder(run)).ok())).await
                }
            }
        };
        timeout(wait, reply).await.map_err(no_answer)?
    }

    /// Adds a note to a conversation's log, and waits until it is stored.
    pub async fn note(self: &Arc<Self>, id: ConversationId, note: Note) -> Result<()> {
        self.mail(id, |reply| Mail::Note(Box::new(note), reply)).await.map(drop)
    }

    async fn mail(
        self: &Arc<Self>,
        id: ConversationId,
        mail: impl FnOnce(Reply) -> Mail,
    ) -> Result<Value> {
        let (reply, replied) = oneshot::channel();
        let sent = self.with(id, |handle| {
            handle.mail.try_send(mail(reply)).map(|()| handle.failure.clone()).map_err(no_answer)
        });
        let mut failure = sent?;
        if let Ok(reply) = replied.await {
            return reply;
        }
        let failure = failure.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        Err(failure.unwrap_or_else(|| no_answer(())))
    }
}

async fn on_disk<T: Serialize>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Value> {
    blocking(|| work().map(|answer| json!(answer))).await
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    spawn_blocking(work).await.map_err(no_answer)?
}
