//! Each request to a host took effect at most once, and its answer was true.

use std::fs;
use std::path::Path;

use atlas_protocol::List;
use serde_json::json;

use crate::Repository;
use crate::soak::history::{Effect, Harm::*, History, Reply, Request, Task, Victim};
use crate::soak::requests::{USER, counter};
use crate::soak::site::Site;
use crate::soak::verdict::{Promise, Verdict};

pub async fn check(site: &Site, history: &History, verdict: &mut Verdict) {
    let List { conversations, .. } =
        site.client(USER, 0).call("conversations", json!({"most": 5000})).await;
    let mut forks = Vec::new();
    for instance in &site.instances {
        let received = instance.atlas.lock().await.received().into_iter();
        forks.extend(received.filter(|it| it.message["method"] == "session/fork"));
    }
    for task in &history.tasks {
        let folder = task.repository.parent().expect("the task's folder");
        let is_here = |cwd: &str| Path::new(cwd).starts_with(folder);
        // No answer has named these, and only a task's last request for one can have made them.
        let unnamed =
            conversations.iter().filter(|it| is_here(&it.cwd) && !task.made.contains(&it.id));
        let unnamed = unnamed.count();
        for request in &task.requests {
            let counted =
                || fs::read(counter(&task.repository, request.effect)).expect("a counter").len();
            let done = matches!(request.reply, Reply::Done);
            let (starts, results) = match request.effect {
                Effect::Worktree if task.requests.iter().any(|it| it.effect == Effect::Fork) => {
                    (counted(), 1)
                }
                Effect::Worktree => (counted(), usize::from(done) + unnamed),
                Effect::Commit => (counted(), commits(task)),
                Effect::Fork => {
                    let folders =
                        forks.iter().filter_map(|it| it.message["params"]["cwd"].as_str());
                    (folders.filter(|cwd| is_here(cwd)).count(), usize::from(done) + unnamed)
                }
            };
            let holds = match request.reply {
                Reply::Done => starts == 1 && results == 1,
                Reply::Refused(_) => starts <= 1 && results == 0,
                Reply::Unknown(_) => starts <= 1 && results <= starts,
            };
            let how =
                || format!("{folder:?}: {starts} starts and {results} results of {request:?}");
            verdict.require(holds, Promise::RequestAtMostOnce, how);
            if history.is_calm(request.span) {
                verdict.require(done, Promise::NoFalseAlarm, how);
            }
        }
    }
    figures(history, verdict);
}

/// Those on any branch, after the first.
fn commits(task: &Task) -> usize {
    Repository(task.repository.clone()).sh("git log --branches --format=%s").matches("Work").count()
}

fn figures(history: &History, verdict: &mut Verdict) {
    let all =
        || history.tasks.iter().flat_map(|task| task.requests.iter().map(|it| (task.host, it)));
    let was_cut = |(host, request): &(usize, &Request)| {
        history.faults.iter().any(|fault| {
            matches!(fault.harm, ServerKilled | ServerTerminated)
                && fault.victim == Victim::Host(*host)
                && (request.span.from..request.span.to).contains(&fault.span.from)
        })
    };
    verdict.tally("requests to hosts", all().map(|(_, request)| request.effect));
    verdict.tally(
        "under way at a restart of their host",
        all().filter(was_cut).map(|(_, it)| it.effect),
    );
    let refused = all().filter(|(_, request)| matches!(request.reply, Reply::Refused(_))).count();
    let unknown = all().filter(|(_, request)| matches!(request.reply, Reply::Unknown(_))).count();
    verdict.figure("not answered as done", format!("{refused} refused, {unknown} unknown"));
}
