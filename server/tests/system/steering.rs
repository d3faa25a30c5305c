//! A prompt that is sent into a running turn arrives once: in that turn, or else as its own.

use std::fs;

use atlas_protocol::{Prompted, TurnId, TurnState::*};
use atlas_testkit::*;
use serde_json::json;

const METHOD: &str = "_session/steering";

on_both_databases!(
    a_steered_prompt_arrives_once_and_the_command_goes_on,
    it_is_queued_for_an_agent_that_cannot_be_steered,
    a_slash_command_is_queued_and_a_path_is_not,
    it_is_queued_if_the_agent_declines,
    it_is_queued_if_the_turn_ends_while_it_is_on_its_way,
    it_arrives_once_whenever_the_server_dies,
    a_stop_by_its_id_stops_the_turn_that_carries_it,
    following_it_ends_with_the_turn_that_does_its_work,
);

fn steerable(setup: Setup) -> Setup {
    setup.agent("scripted", &["--offers", "steering"])
}

async fn start(store: Store) -> Atlas {
    steerable(Setup::new(store)).start().await
}

async fn a_steered_prompt_arrives_once_and_the_command_goes_on(store: Store) {
    let atlas = start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("run echo $$ > tool; until [ -e go ]; do sleep 0.02; done").await;
    let tool = chat.process("tool").await;
    let (queued, steered) = (chat.prompt("later").await, chat.steer("left").await);
    chat.says(turn, "echo: left").await;
    let status = chat.status(|status| status.steered == [steered]).await;
    assert!(status.activity.steers && tool.is_alive());
    assert_eq!((status.running(), status.queue.len()), (Some(turn), 1));

    let again = json!({"turn": steered, "text": "right", "when_busy": "steer"});
    assert_eq!(chat.call::<Prompted>("prompt", again).await.state, Steered);
    chat.open("go");
    chat.ends(queued, Completed).await;
    assert_eq!([chat.state(turn).await, chat.state(steered).await], [Completed, Steered]);
    assert_eq!(chat.said(turn).await, "echo: left");
    assert_eq!((atlas.calls(METHOD).len(), atlas.prompts().len()), (1, 2));
    assert!(atlas.calls("session/cancel").is_empty());
}

async fn it_is_queued_for_an_agent_that_cannot_be_steered(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.hold("", "").await;
    let steered = chat.steer("left").await;
    assert!(!chat.status(|status| status.queue.len() == 1).await.activity.steers);
    chat.open("go");
    chat.ends(steered, Completed).await;
    assert_eq!(chat.said(steered).await, "echo: left");
    assert!(atlas.calls(METHOD).is_empty());
}

async fn a_slash_command_is_queued_and_a_path_is_not(store: Store) {
    let atlas = start(store).await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold("", "").await;
    let command = chat.steer("/review all").await;
    chat.steer("/repo/a is wrong").await;
    chat.says(turn, "echo: /repo/a is wrong").await;
    chat.open("go");
    chat.ends(command, Completed).await;
    assert_eq!(atlas.calls(METHOD).len(), 1);
}

async fn it_is_queued_if_the_agent_declines(store: Store) {
    let atlas = start(store).await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold("decline-steering", "").await;
    let steered = chat.steer("left").await;
    chat.shows("so it is queued").await;
    chat.open("go");
    chat.ends(turn, Completed).await;
    chat.ends(steered, Completed).await;
    assert_eq!([chat.said(turn).await, chat.said(steered).await], ["", "echo: left"]);
    assert_eq!(atlas.calls(METHOD).len(), 1);
}

async fn it_is_queued_if_the_turn_ends_while_it_is_on_its_way(store: Store) {
    let flags = ["--offers", "steering", "--before", METHOD, "gate ended"];
    let setup = Setup::new(store).agent("scripted", &flags).set("timeouts.cancel", "50s");
    let atlas = setup.start().await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold("", "end\ntouch ended").await;
    let steered = chat.steer("left").await;
    atlas.called(METHOD).await;
    chat.open("go");
    chat.ends(turn, Completed).await;
    chat.ends(steered, Completed).await;
    assert_eq!([chat.said(turn).await, chat.said(steered).await], ["", "echo: left"]);

    // With no turn to go into, it is a prompt like any other.
    chat.ends(chat.steer("right").await, Completed).await;
    assert_eq!(atlas.calls(METHOD).len(), 1);
}

#[tokio::test]
async fn it_arrives_through_another_instance() {
    let cluster = Cluster::start_with(|setup| setup.agent("steerable", &["--offers", "steering"]));
    let cluster = cluster.await;
    let a = cluster.a.conversation_with("steerable").await;
    let [b, c] = [&cluster.b, &cluster.c].map(|edge| a.via(&edge.client));
    let (turn, _) = a.hold("", "").await;
    let steered = b.steer("left").await;
    c.says(turn, "echo: left").await;
    assert_eq!(c.stop(steered).await, ABORTED);
    assert_eq!([a.state(turn).await, a.state(steered).await], [Stopped, Steered]);
    assert_eq!(cluster.a.calls(METHOD).len(), 1);
}

async fn it_arrives_once_whenever_the_server_dies(store: Store) {
    let mut atlas = start(store).await;
    let chat = atlas.conversation().await;
    let mut expected = String::new();
    for round in 0..10 {
        let turn = chat.prompt(&format!("touch held{round}\ngate go{round}")).await;
        chat.process(&format!("held{round}")).await;
        let steered = chat.steer(&format!("run echo {round} >> arrived")).await;
        any_moment(1 + 3 * round).await;
        atlas.restart(Signal::KILL).await;
        any_moment(50).await;
        chat.open(&format!("go{round}"));
        chat.ends(turn, Completed).await;
        until("its work", async || matches!(chat.state(steered).await, Steered | Completed)).await;
        expected += &format!("{round}\n");
    }
    chat.complete("last").await;
    assert_eq!(fs::read_to_string(chat.folder.join("arrived")).unwrap(), expected);
}

async fn a_stop_by_its_id_stops_the_turn_that_carries_it(store: Store) {
    let atlas = start(store).await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold("", "").await;
    let steered = chat.steer(&format!("run {}", sleeper("tool"))).await;
    let tool = chat.process("tool").await;
    let queued = chat.prompt("later").await;

    assert_eq!(chat.stop(steered).await, ABORTED);
    assert!(!tool.is_alive());
    chat.complete("afterwards").await;
    for (id, state) in [(turn, Stopped), (steered, Steered), (queued, Stopped)] {
        assert_eq!(chat.state(id).await, state);
    }
    assert_eq!(atlas.prompts(), ["gate go", "afterwards"]);
}

async fn following_it_ends_with_the_turn_that_does_its_work(store: Store) {
    let atlas = start(store).await;
    let chat = atlas.conversation().await;
    let follow = async |turn: TurnId| {
        let path = format!("/api/conversations/{}/turns/{turn}/follow", chat.id);
        chat.client.request(reqwest::Method::GET, &path).send().await.unwrap()
    };
    let (turn, _) = chat.hold("", "words 3").await;
    let steered = chat.steer("left").await;
    chat.says(turn, "echo: left").await;
    let response = follow(steered).await;
    chat.open("go");
    let log = tokio::time::timeout(PATIENCE, response.text()).await.unwrap().unwrap();
    assert!(log.contains("w3") && log.contains("turn_ended"), "{log}");
}
