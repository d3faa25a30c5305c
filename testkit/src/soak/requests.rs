//! A simulated user who asks a host for things that must not happen twice, and then deletes them.
//!
//! Each task has a repository of its own: a worktree, a turn, a commit, a fork, and their deletion.
//! Each request is sent once, through another instance where there is one.

use std::fs;
use std::path::{Path, PathBuf};

use atlas_protocol::{
    ConversationId, Created, Error, ErrorKind, Prompted, Report, TurnId, TurnState,
};
use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use uuid::Uuid;

use super::history::{Deletion, Effect, Reply, Request, Span, Task, now};
use super::scripts::{Script, Traces};
use super::site::{FORKING_AGENT, SLOW_STEP, label};
use super::{Soak, random_pause};
use crate::{Repository, eventually, new_turn, until};

/// The user who owns every task.
pub const USER: usize = 0;

/// The file in which a hook counts the starts of this effect.
pub fn counter(repository: &Path, effect: Effect) -> PathBuf {
    repository.join(format!(".git/{effect:?}.count"))
}

struct Requester<'a> {
    soak: &'a Soak,
    task: Task,
    rng: Rng,
}

pub async fn run(soak: &Soak, host: usize, mut rng: Rng) {
    while !soak.over.get() {
        let marker = Uuid::new_v4().simple().to_string();
        let project = soak.site.instances[host].home.join("project");
        let repository = spawn_blocking(|| repository_in(project)).await.expect("a repository");
        let (requests, deletions, made) = Default::default();
        let task = Task { host, repository, marker, requests, made, deletions };
        let mut requester = Requester { soak, task, rng: rng.fork() };
        requester.work().await;
        soak.history().tasks.push(requester.task);
    }
}

/// Its hooks take a moment, in which a restart can come.
fn repository_in(project: PathBuf) -> PathBuf {
    let folder = tempfile::tempdir_in(project).expect("a folder").keep();
    let repository = Repository::at(folder.join("repository"));
    repository.sh("git commit -q --allow-empty -m first");
    for (hook, effect) in [("post-checkout", Effect::Worktree), ("pre-commit", Effect::Commit)] {
        let counter = counter(&repository.0, effect);
        fs::write(&counter, "").expect("a counter");
        let pause = SLOW_STEP.as_secs_f32();
        repository.hook(hook, &format!("echo >> '{}'; sleep {pause}", counter.display()));
    }
    repository.0
}

impl Requester<'_> {
    async fn work(&mut self) {
        let (cwd, host) = (&self.task.repository, label(self.task.host));
        let body = json!({"agent": FORKING_AGENT, "cwd": cwd, "host": host, "worktree": true});
        let Some(Created { id }) = self.request(Effect::Worktree, body).await else { return };
        self.task.made.push(id);
        let Report { cwd, .. } = self.insist("conversation", json!({"conversation": id})).await;

        let (turn, marker) = (new_turn(), self.task.marker.clone());
        self.prompt(id, turn, &format!("say {marker}\nrun echo {marker} | tee file")).await;
        if self.wait_for(id, turn, || false).await == TurnState::Completed {
            let body = json!({"conversation": id, "paths": ["file"], "message": "Work"});
            self.request::<Value>(Effect::Commit, body).await;
            let fork = self.request(Effect::Fork, json!({"conversation": id})).await;
            if let Some(Created { id: fork }) = fork {
                self.task.made.push(fork);
                self.delete(fork, || false).await;
            }
        }

        // Half of them are deleted while a tool runs.
        let script = Script::endless(&mut self.rng);
        let traces = || Traces::of(script.turn, cwd.as_ref());
        if self.rng.bool() && !self.soak.over.get() {
            self.prompt(id, script.turn, &script.text).await;
            self.wait_for(id, script.turn, || traces().bytes > 0).await;
        }
        self.delete(id, || traces().tool_lives).await;
        random_pause(&mut self.rng, 500).await;
    }

    async fn request<T: DeserializeOwned>(&mut self, effect: Effect, body: Value) -> Option<T> {
        let (site, host) = (&self.soak.site, self.task.host);
        let edge = (host + 1) % site.instances.len();
        until("the instance to listen", async || site.instances[edge].listens.get()).await;
        let name = match effect {
            Effect::Worktree => "create_conversation",
            Effect::Commit => "commit",
            Effect::Fork => "fork",
        };
        let from = now();
        site.instances[host].asked.notify_waiters();
        let (reply, value) = match site.client(USER, edge).reach(name, &body).await {
            Ok(Ok(value)) => (Reply::Done, Some(value)),
            Ok(Err(error)) if error.kind != ErrorKind::Unavailable => (Reply::Refused(error), None),
            Ok(Err(error)) => (Reply::Unknown(error.message), None),
            Err(error) => (Reply::Unknown(error.to_string()), None),
        };
        self.task.requests.push(Request { effect, span: Span::since(from), reply });
        value
    }

    async fn prompt(&mut self, id: ConversationId, turn: TurnId, text: &str) {
        self.insist::<Prompted>("prompt", json!({"conversation": id, "turn": turn, "text": text}))
            .await;
    }

    /// Waits until the turn has ended, or has got far enough.
    async fn wait_for(
        &mut self,
        id: ConversationId,
        turn: TurnId,
        enough: impl Fn() -> bool,
    ) -> TurnState {
        eventually("a task's turn", async || {
            let Report { turns, .. } =
                self.insist("conversation", json!({"conversation": id})).await;
            let state = turns.iter().find(|it| it.id == turn)?.state;
            (enough() || !matches!(state, TurnState::Queued | TurnState::Running)).then_some(state)
        })
        .await
    }

    async fn delete(&mut self, id: ConversationId, tool_lives: impl Fn() -> bool) {
        let body = json!({"conversation": id});
        // It is refused while the host is away, and not found after a reply was lost.
        until("a deletion", async || {
            let reply = self.call::<()>("delete", &body).await;
            reply.is_some_and(|reply| reply.err().is_none_or(|it| it.kind == ErrorKind::NotFound))
        })
        .await;
        let tool_lived = tool_lives();
        let read = eventually("a reply", async || self.call::<Value>("conversation", &body).await);
        let was_found = !read.await.is_err_and(|error| error.kind == ErrorKind::NotFound);
        self.task.deletions.push(Deletion { id, tool_lived, was_found });
    }

    /// Gives nothing if the reply is lost or says `unavailable`.
    async fn call<T: DeserializeOwned>(
        &mut self,
        name: &str,
        body: &Value,
    ) -> Option<Result<T, Error>> {
        self.soak.site.try_call(USER, name, body, &mut self.rng).await
    }

    async fn insist<T: DeserializeOwned>(&mut self, name: &str, body: Value) -> T {
        eventually(name, async || self.call(name, &body).await).await.expect(name)
    }
}
