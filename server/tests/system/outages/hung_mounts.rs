//! A folder on a mount that never answers.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use atlas_protocol::{Note, StopOutcome, TurnState::*};
use atlas_testkit::*;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};

/// Mounts FUSE on `$0`. Nothing answers its requests, for as long as descriptor 3 is open.
const MOUNT: &str = r#"exec 3<>/dev/fuse &&
    mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung "$0""#;

/// A server in a mount namespace of its own, with a folder `mounted` in its project.
async fn start(setup: Setup) -> (Atlas, PathBuf) {
    let folder = setup.path("project/mounted");
    fs::create_dir(&folder).unwrap();
    // With one thread, a single blocked call would stop everything.
    let setup = setup.env("TOKIO_WORKER_THREADS", "1");
    (setup.under(&["unshare", "--map-root-user", "--mount"]).start().await, folder)
}

/// A mount that only the server and its agents see.
struct HungMount(Child);

impl HungMount {
    async fn over(atlas: &Atlas, folder: &Path) -> Self {
        let script = format!(r#"{MOUNT} && echo && read -r _; exec 3>&-; umount -icl "$0""#);
        let mut command = Command::new("nsenter");
        command.args(["--target", &atlas.process().pid.to_string()]);
        command.args(["--user", "--mount", "--preserve-credentials", "sh", "-c", &script]);
        command.arg(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut daemon = command.spawn().unwrap();
        daemon.stdout.take().unwrap().read_u8().await.expect("a FUSE mount");
        Self(daemon)
    }

    async fn remove(mut self) {
        assert!(self.0.wait().await.unwrap().success());
    }
}

fn assert_names(message: &str, folder: &Path) {
    assert_has(message, &[folder.to_str().unwrap(), "is not responding"]);
}

#[tokio::test]
async fn only_the_conversations_in_it_suffer_and_they_say_why_and_keep_their_context() {
    let (atlas, folder) = start(Setup::new(Store::Sqlite).set("max_agents", 2)).await;
    let create = async || Conversation::create(&atlas.client, "scripted", folder.clone()).await;
    let (awake, asleep, stopped) = (create().await, create().await, create().await);
    let healthy = atlas.conversation().await;
    awake.complete("one").await;
    let mount = HungMount::over(&atlas, &folder).await;

    let turn = stopped.prompt("never sent").await;
    until("its start", async || stopped.state(turn).await != Queued).await;
    assert_eq!(stopped.stop(turn).await.outcome, StopOutcome::Aborted);
    let turns = [awake.prompt("two").await, asleep.prompt("two").await];
    assert_eq!(healthy.complete("say well").await, "well");
    assert_names(&awake.fails(turns[0]).await, &folder);
    assert_names(&asleep.fails(turns[1]).await, &folder);
    assert_names(&awake.refusal("mentions", json!({"query": "a"})).await, &folder);
    assert_names(&awake.refusal("changes", json!({})).await, &folder);
    let another = json!({"agent": "scripted", "cwd": folder});
    let refusal = atlas.client.try_call::<Value>("create_conversation", another).await;
    assert_names(&refusal.unwrap_err().message, &folder);

    mount.remove().await;
    until("the folder", async || {
        awake.try_call::<Value>("browse", json!({"path": ""})).await.is_ok()
    })
    .await;
    assert_eq!(awake.complete("recall").await, "recall: [one]");
}

#[tokio::test]
async fn any_number_of_reads_in_it_keep_a_few_threads() {
    let (atlas, folder) = start(Setup::new(Store::Sqlite)).await;
    let stuck = Conversation::create(&atlas.client, "scripted", folder.clone()).await;
    let healthy = atlas.conversation().await;
    let _mount = HungMount::over(&atlas, &folder).await;

    let reads = (0..200).map(|file| stuck.refusal("browse", json!({"path": file.to_string()})));
    let (refusals, _) = tokio::join!(join_all(reads), healthy.complete("say well"));
    refusals.iter().for_each(|refusal| assert_names(refusal, &folder));
    let threads = fs::read_dir(format!("/proc/{}/task", atlas.process().pid)).unwrap().count();
    assert!(threads < 100, "{threads} threads");
    healthy.call::<Value>("browse", json!({"path": ""})).await;
}

#[tokio::test]
async fn a_running_turn_warns_of_it_and_stop_does_not_vouch_for_a_write_that_hangs() {
    let (atlas, folder) = start(Setup::new(Store::Sqlite)).await;
    let create = async || Conversation::create(&atlas.client, "scripted", folder.clone()).await;
    let (reader, writer, file) = (create().await, create().await, folder.join("file"));
    let read = format!("call fs/read_text_file {}\ngate never", json!({"path": file}));
    let write = json!({"path": file, "content": "late"});
    let (reading, _) = reader.hold("", &read).await;
    let (writing, _) =
        writer.hold("", &format!("call fs/write_text_file {write}\ngate never")).await;
    let _mount = HungMount::over(&atlas, &folder).await;
    reader.open("go");

    for (chat, turn, outcome) in
        [(reader, reading, StopOutcome::Aborted), (writer, writing, StopOutcome::Unconfirmed)]
    {
        let warning = eventually("a warning", async || {
            chat.notes().await.into_iter().find_map(|note| match note {
                Note::Warning { message } => Some(message),
                _ => None,
            })
        });
        assert_names(&warning.await, &folder);
        let reply = eventually("the agent's answer", async || chat.replies(turn).await.pop()).await;
        assert_names(reply["error"]["message"].as_str().unwrap(), &folder);
        assert_eq!(chat.stop(turn).await.outcome, outcome);
        chat.ends(turn, Stopped).await;
    }
}

#[tokio::test]
async fn a_server_starts_with_a_project_that_hangs_and_serves_the_others() {
    let setup = Setup::new(Store::Sqlite);
    let (hung, healthy) = (setup.path("hung"), setup.path("project"));
    fs::create_dir(&hung).unwrap();
    let script = format!(r#"{MOUNT} && exec "$@""#);
    let wrapper =
        ["unshare", "--map-root-user", "--mount", "sh", "-c", &script, hung.to_str().unwrap()];
    let atlas = setup.set("projects", json!([hung, healthy])).under(&wrapper).start().await;
    assert_names(&atlas.log(), &hung);
    assert_eq!(atlas.conversation().await.complete("say well").await, "well");
}
