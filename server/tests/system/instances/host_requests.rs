//! Requests that reach a host through an edge: each runs at most once, and leaves no row.

use std::fs;

use atlas_protocol::{Error, ErrorKind, List};
use atlas_testkit::*;
use rustix::process::Signal;
use serde_json::{Value, json};

/// Gives the repository a hook that makes a file, adds a line to `.git/began`, and then waits for `.git/go`.
fn hold_in_hook(repository: &Repository, hook: &str) {
    let git = repository.0.join(".git").display().to_string();
    let script =
        format!("touch made; echo >> '{git}/began'; until [ -e '{git}/go' ]; do sleep 0.05; done");
    repository.hook(hook, &script);
}

async fn hook_began(repository: &Repository) {
    until("the hook", async || repository.read(".git/began").is_some()).await;
}

fn assert_unknown(outcome: Result<Value, Error>) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unavailable);
    assert_has(&error.message, &["restarted", "may or may not"]);
}

async fn no_row_stays(cluster: &Cluster) {
    until("no request", async || cluster.database.query("SELECT id FROM requests").is_empty())
        .await;
}

#[tokio::test]
async fn a_host_that_restarts_during_a_commit_does_not_commit_again_and_says_so() {
    let mut cluster = Cluster::start().await;
    let repository = Repository::of(&cluster.a, "touch file");
    let chat = repository.conversation(&cluster.a).await.via(&cluster.b.client);
    repository.write("file", "changed");
    hold_in_hook(&repository, "pre-commit");

    let commit = chat.try_call("commit", json!({"paths": ["file"], "message": "once"}));
    let (outcome, ()) = tokio::join!(commit, async {
        hook_began(&repository).await;
        cluster.a.restart(Signal::KILL).await;
    });
    assert_unknown(outcome);
    assert_eq!(repository.read(".git/began").unwrap(), "\n");
    no_row_stays(&cluster).await;
}

async fn no_worktree_stays(cluster: &Cluster, repository: &Repository) {
    let rows = "SELECT id FROM leftovers";
    until("the tidying", async || cluster.database.query(rows).is_empty()).await;
    assert_eq!(repository.sh("git branch; git worktree list | wc -l"), "* main\n1");
    assert_eq!(cluster.b.client.call::<List>("conversations", json!({})).await.conversations, []);
}

#[tokio::test]
async fn a_restart_while_a_worktree_is_made_makes_no_second_and_removes_the_first() {
    let mut cluster = Cluster::start().await;
    let repository = Repository::of(&cluster.a, "touch file");
    hold_in_hook(&repository, "post-checkout");

    let request = json!({"agent": "scripted", "cwd": repository.0, "worktree": true});
    let (outcome, ()) =
        tokio::join!(cluster.b.client.try_call("create_conversation", request), async {
            hook_began(&repository).await;
            cluster.a.restart(Signal::KILL).await;
        });
    assert_unknown(outcome);
    no_worktree_stays(&cluster, &repository).await;
    assert_eq!(repository.read(".git/began").unwrap(), "\n");
}

#[tokio::test]
async fn a_worktree_is_removed_if_its_conversation_is_refused_and_kept_if_a_reply_is_lost() {
    let cluster = Cluster::start().await;
    let repository = Repository::of(&cluster.a, "touch file");
    let request = json!({"agent": "scripted", "cwd": repository.0, "worktree": true});
    let create = || cluster.b.client.try_call::<Value>("create_conversation", request.clone());
    cluster.database.query("ALTER TABLE conversations ADD CONSTRAINT planted CHECK (false)");
    assert_has(&create().await.unwrap_err().message, &["planted"]);
    no_worktree_stays(&cluster, &repository).await;

    cluster.database.query("ALTER TABLE conversations DROP CONSTRAINT planted");
    hold_in_hook(&repository, "post-checkout");
    let (created, ()) = tokio::join!(create(), async {
        hook_began(&repository).await;
        cluster.proxy.swallow_commit_reply("scripted");
        repository.write(".git/go", "");
        cluster.proxy.sprung().await;
    });
    created.unwrap();
    assert_eq!(repository.sh("git worktree list | wc -l"), "2");
}

#[tokio::test]
async fn a_claim_whose_reply_is_lost_is_still_served() {
    let cluster = Cluster::start().await;
    let [_, chat, _] = cluster.conversation().await;
    cluster.proxy.swallow_commit_reply("SET claimed_by");
    chat.resume().await;
    cluster.proxy.sprung().await;
}

#[tokio::test]
async fn a_file_leaves_the_database_with_the_answer_or_after_an_asker_that_died() {
    let mut cluster = Cluster::start_with(|setup| setup.set("timeouts.lease", "12s")).await;
    let [_, chat, _] = cluster.conversation().await;
    fs::write(chat.folder.join("file"), "private words").unwrap();
    let browse = || chat.try_call::<Value>("browse", json!({"path": "file"}));
    // Nothing expires meanwhile, so only the asker can delete the row.
    let keep = "CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN NEW.expires_at = NEW.expires_at * 2; RETURN NEW; END';
                CREATE TRIGGER keep BEFORE UPDATE ON requests FOR EACH ROW EXECUTE FUNCTION keep()";
    cluster.database.query(keep);
    assert_has(&browse().await.unwrap().to_string(), &["private words"]);
    no_row_stays(&cluster).await;
    cluster.database.query("DROP FUNCTION keep CASCADE");

    cluster.a.process().freeze().await;
    let rows = |condition| cluster.database.query(&format!("SELECT 1 FROM requests {condition}"));
    tokio::select! {
        answer = browse() => panic!("a frozen host answered: {answer:?}"),
        () = until("the request", async || rows("") == "1") => {}
    }
    cluster.b.end(Signal::KILL).await;
    cluster.a.process().thaw();
    until("the reply", async || rows("WHERE reply LIKE '%private words%'") == "1").await;
    no_row_stays(&cluster).await;
}
