//! Whatever needs a host's files or processes. Any instance may ask, and the host answers.

use std::{path::Path, sync::Arc, time::Duration};

use atlas_keeper::stderr_left_in;
use atlas_model::{Result, Timing, timing::KEEPER_PATIENCE};
use atlas_protocol::{ConversationId, Error, HostId, Note, RunId, UserId};
use atlas_system::blocking::{self, FOLDER_WAIT};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{sync::oneshot, time::timeout};

use super::Epoch;
use crate::{
    Engine, git, session,
    supervisor::{Message, Reply, SettingChange},
};

pub(super) const LATE: &str = "The host did not answer in time.";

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
    /// Whether it may be served again, by a host that has restarted.
    pub(super) fn only_reads(&self) -> bool {
        match self {
            Self::Git(request) => request.only_reads(),
            Self::Sessions(_, session::Task::List { .. }) | Self::Stderr(_) => true,
            _ => self.reads_folder(),
        }
    }

    fn reads_folder(&self) -> bool {
        matches!(
            self,
            Self::Folder { .. } | Self::Admit { .. } | Self::Mentions { .. } | Self::Files(_)
        )
    }

    /// The error for a request that the host may have begun.
    pub(super) fn unanswered(&self, cause: &str) -> Error {
        let doubt =
            " The action may or may not have been carried out, so check before you repeat it.";
        Error::unavailable(format!("{cause}{}", if self.only_reads() { "" } else { doubt }))
    }

    pub(super) fn wait(&self, timing: &Timing) -> Duration {
        if self.reads_folder() {
            // So that a folder that does not respond is named as the cause.
            return timing.request_wait(false) + FOLDER_WAIT;
        }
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
    Error::unavailable(LATE)
}

pub(super) fn misunderstood(error: serde_json::Error) -> Error {
    Error::unavailable(format!("The host runs another version of Atlas: {error}."))
}

impl Engine {
    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        host: HostId,
        request: Request,
    ) -> Result<T> {
        let reply = match self.0.host.as_ref().filter(|here| here.context.id == host) {
            Some(here) => here.epoch().serve(request).await,
            None => self.ask_by_row(host, request).await,
        };
        serde_json::from_value(reply?).map_err(misunderstood)
    }
}

impl Epoch {
    pub(super) async fn serve(self: &Arc<Self>, request: Request) -> Result<Value> {
        let (host, wait) = (self.clone(), request.wait(&self.timing));
        let late = request.unanswered(LATE);
        let reply = async {
            match request {
                Request::Folder { path } => {
                    on_disk(path.clone(), move || host.settings.folder(&path)).await
                }
                Request::Admit { agent, cwd } => {
                    on_disk(cwd.clone(), move || host.settings.admit(&agent, &cwd)).await
                }
                Request::Mentions { cwd, query } => {
                    Ok(json!(self.indexes.find(&self.data, cwd, query).await?))
                }
                Request::Files(ask) => on_disk(ask.cwd.clone(), move || ask.answer(&host)).await,
                Request::Resume(id) => self.messages(id, Message::Resume).await,
                Request::FreshStart(id) => self.messages(id, Message::FreshStart).await,
                Request::EndBackground(id) => self.messages(id, Message::EndBackground).await,
                Request::Configure { id, setting, value } => {
                    self.messages(id, |reply| {
                        Message::Configure(SettingChange { setting, value, reply })
                    })
                    .await
                }
                Request::Retitle { id, title } => {
                    self.messages(id, |reply| Message::Retitle(title, reply)).await
                }
                Request::Git(request) => request.serve(self).await,
                Request::Release(id) => self.messages(id, Message::Release).await,
                Request::Sessions(user, task) => {
                    // It is seen through even if the asker goes away, so that its run ends in order.
                    let (reply, replied) = oneshot::channel();
                    self.spawn(async move {
                        reply.send(task.perform(&host, user).await).unwrap_or_else(drop)
                    });
                    replied.await.map_err(no_answer)?
                }
                Request::Close(id) => self.messages(id, Message::Close).await,
                Request::Dispose(id) => self.messages(id, Message::Dispose).await,
                Request::Stderr(run) => {
                    let folder = host.run_folder(run);
                    on_disk(folder.clone(), move || Ok(stderr_left_in(&folder).ok())).await
                }
            }
        };
        timeout(wait, reply).await.unwrap_or(Err(late))
    }

    /// Adds a note to a conversation's log, and waits until it is stored.
    pub async fn note(self: &Arc<Self>, id: ConversationId, note: Note) -> Result<()> {
        self.messages(id, |reply| Message::Note(Box::new(note), reply)).await.map(drop)
    }

    async fn messages(
        self: &Arc<Self>,
        id: ConversationId,
        messages: impl FnOnce(Reply) -> Message,
    ) -> Result<Value> {
        let (reply, replied) = oneshot::channel();
        let sent = self.with(id, |handle| {
            handle
                .messages
                .try_send(messages(reply))
                .map(|()| handle.failure.clone())
                .map_err(no_answer)
        });
        let mut failure = sent?;
        if let Ok(reply) = replied.await {
            return reply;
        }
        let failure = failure.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        Err(failure.unwrap_or_else(|| no_answer(())))
    }
}

async fn on_disk<T: Serialize>(
    folder: impl AsRef<Path>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Value> {
    blocking::run(folder, || work().map(|answer| json!(answer))).await?
}
