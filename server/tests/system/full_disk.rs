//! A data folder on a small disk of its own, which fills up and is cleared again.

use std::{fs, io, io::Write, path::PathBuf, process::Stdio};

use atlas_protocol::{ErrorKind, Prompted, StopOutcome, TurnState, limits::RESERVE_BYTES};
use atlas_testkit::*;
use serde_json::json;
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};

on_both_databases!(
    a_full_disk_fails_the_turn_refuses_prompts_and_leaves_stop_working,
    a_server_starts_on_a_full_disk_and_serves_what_is_stored,
    a_flood_that_meets_a_full_disk_leaves_a_whole_log,
    a_tool_that_takes_all_the_room_there_is_does_not_get_the_reserve,
    without_a_reserve_stop_still_works_and_the_turn_ends_once_there_is_room,
);

/// A tmpfs in a mount namespace that ends with this value.
struct Disk {
    _holder: Child,
    /// As seen from outside the namespace.
    folder: PathBuf,
}

impl Disk {
    async fn under(setup: Setup) -> (Atlas, Self) {
        let data = setup.path("data");
        fs::create_dir(&data).unwrap();
        let script = r#"mount -t tmpfs -o size=64m,mode=700 small "$0" && echo && exec cat"#;
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(&data);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut holder = command.spawn().unwrap();
        holder.stdout.take().unwrap().read_u8().await.expect("a mount namespace");
        let pid = holder.id().unwrap().to_string();
        let enter = ["nsenter", "--target", &pid, "--user", "--mount", "--preserve-credentials"];
        let folder = format!("/proc/{pid}/root{}", data.display()).into();
        (setup.under(&enter).start().await, Self { _holder: holder, folder })
    }

    fn fill(&self) {
        let mut filler =
            fs::File::options().create(true).append(true).open(self.folder.join("filler")).unwrap();
        let error = (0..=64).find_map(|_| filler.write_all(&vec![0; 1 << 20]).err());
        assert_eq!(error.unwrap().kind(), io::ErrorKind::StorageFull);
    }

    fn leave_free(&self, bytes: u64) {
        self.fill();
        let filler = fs::File::options().write(true).open(self.folder.join("filler")).unwrap();
        filler.set_len(filler.metadata().unwrap().len() - bytes).unwrap();
    }

    async fn clear(&self) {
        fs::remove_file(self.folder.join("filler")).unwrap();
        until("the reserve to return", async || self.reserve() == RESERVE_BYTES).await;
    }

    fn reserve(&self) -> u64 {
        fs::metadata(self.folder.join("reserve")).unwrap().len()
    }
}

async fn refuses_prompts(chat: &Conversation) {
    let prompt = chat.try_call::<Prompted>("prompt", json!({"turn": new_turn(), "text": "x"}));
    let refusal = prompt.await.unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::DiskFull);
    assert_has(&refusal.message, &["no space left", "data folder"]);
}

async fn a_full_disk_fails_the_turn_refuses_prompts_and_leaves_stop_working(store: Store) {
    let (atlas, disk) = Disk::under(Setup::new(store)).await;
    let (chat, other) = (atlas.conversation().await, atlas.conversation().await);
    other.complete(&format!("background {}", sleeper("server"))).await;
    let server = other.process("server").await;
    let (turn, agent) = chat.hold("say so far", "").await;
    let queued = chat.prompt("never").await;
    let (mut viewer, before) = (chat.watch().await, chat.frames().await);

    disk.fill();
    viewer.shows("no space left").await;
    assert_has(&chat.fails(turn).await, &["space left"]);
    assert!(!agent.is_alive());
    refuses_prompts(&chat).await;
    let repeat: Prompted = chat.call("prompt", json!({"turn": queued, "text": "never"})).await;
    assert_eq!(repeat.state, TurnState::Queued);
    assert_eq!(chat.stop(queued).await, ABORTED);
    assert!(server.is_alive());
    assert_eq!(other.stop(None).await, ABORTED);
    assert!(!server.is_alive());

    disk.clear().await;
    assert_eq!(chat.complete("say again").await, "again");
    assert!(chat.frames().await.starts_with(&before));
    assert!(!atlas.prompts().contains(&"never".into()));
}

async fn a_server_starts_on_a_full_disk_and_serves_what_is_stored(store: Store) {
    let (mut atlas, disk) = Disk::under(Setup::new(store)).await;
    let chat = atlas.conversation().await;
    chat.complete("words 50").await;
    atlas.end(Signal::INT).await;
    // The second time, whatever fills the disk has taken what the first start gave up.
    disk.fill();
    atlas.start_again().await;
    refuses_prompts(&chat).await;
    atlas.end(Signal::KILL).await;
    disk.fill();
    atlas.start_again().await;
    assert_words(&chat.watch().await.html(), 50);
    refuses_prompts(&chat).await;

    disk.clear().await;
    assert_eq!(chat.complete("say again").await, "again");
}

async fn a_flood_that_meets_a_full_disk_leaves_a_whole_log(store: Store) {
    let (mut atlas, disk) = Disk::under(Setup::new(store)).await;
    let (chat, other) = (atlas.conversation().await, atlas.conversation().await);
    let (stopped, _) = other.hold(&format!("background {}", sleeper("tool")), "").await;
    let tool = other.process("tool").await;
    let turn = chat.prompt("words 1000000000 5000").await;
    chat.shows("w100 ").await;

    // A frozen server frees nothing, so it is the keeper that meets the full disk.
    atlas.process().freeze().await;
    let agent = Process::find(atlas.received().last().unwrap().pid).unwrap();
    let keeper = agent.parent().unwrap();
    disk.fill();
    keeper.ends().await;
    atlas.process().thaw();
    // The turn may have failed first, which ends its processes as well.
    assert_ne!(other.stop(stopped).await.outcome, StopOutcome::Unconfirmed);
    assert!(!tool.is_alive());
    assert_has(&chat.fails(turn).await, &["space left"]);
    let said = chat.said(turn).await;
    assert_words(&said, said.split_whitespace().count());

    disk.clear().await;
    atlas.restart(Signal::KILL).await;
    assert_eq!(chat.said(turn).await, said);
    assert_eq!(chat.complete("say again").await, "again");
}

async fn a_tool_that_takes_all_the_room_there_is_does_not_get_the_reserve(store: Store) {
    let (atlas, disk) = Disk::under(Setup::new(store)).await;
    let (chat, filler) = (atlas.conversation().await, atlas.path("data/filler"));
    let greedy = format!("while :; do cat /dev/zero >> {} 2>&-; done", filler.display());
    assert_has(&chat.fails(chat.prompt(&format!("run {greedy}")).await).await, &["space left"]);
    disk.clear().await;
    assert_eq!(chat.complete("say again").await, "again");
}

async fn without_a_reserve_stop_still_works_and_the_turn_ends_once_there_is_room(store: Store) {
    let (atlas, disk) = Disk::under(Setup::new(store)).await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold(&format!("background {}", sleeper("tool")), "").await;
    let (tool, before) = (chat.process("tool").await, chat.frames().await);
    fs::write(disk.folder.join("reserve"), "").unwrap();
    disk.fill();
    assert_ne!(chat.stop(turn).await.outcome, StopOutcome::Unconfirmed);
    assert!(!tool.is_alive());
    refuses_prompts(&chat).await;

    disk.clear().await;
    until("the turn's end", async || chat.state(turn).await != TurnState::Running).await;
    assert_eq!(chat.complete("say again").await, "again");
    assert!(chat.frames().await.starts_with(&before));
}

#[tokio::test]
async fn a_turn_whose_own_output_fills_the_database_fails_with_the_cause() {
    let (atlas, disk) = Disk::under(Setup::new(Store::Sqlite)).await;
    let chat = atlas.conversation().await;
    disk.leave_free(12 << 20);
    // Random text, since the log is compressed.
    let update = |_| {
        let text: String = std::iter::repeat_with(fastrand::alphanumeric).take(1_100_000).collect();
        let content = json!({"type": "text", "text": text});
        json!({"sessionUpdate": "agent_message_chunk", "content": content}).to_string() + "\n"
    };
    fs::write(chat.folder.join("updates"), (0..30).map(update).collect::<String>()).unwrap();
    let turn = chat.prompt("play updates").await;
    assert_has(&chat.fails(turn).await, &["space left"]);
    disk.clear().await;
    assert_eq!(chat.complete("say again").await, "again");
}

#[tokio::test]
async fn a_prompt_through_an_edge_to_a_host_with_a_full_disk_fails_with_the_cause() {
    let (host, disk) = Disk::under(Setup::new(Store::Postgres)).await;
    let edge = Setup::on(host.database.as_ref().unwrap()).edge().start().await;
    let chat = host.conversation().await.via(&edge.client);
    disk.fill();
    assert_has(&chat.fails(chat.prompt("say never").await).await, &["no space left"]);
    disk.clear().await;
    assert_eq!(chat.complete("say again").await, "again");
}
