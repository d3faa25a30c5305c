//! A running turn outlives the server.

mod unreadable_frames;

use atlas_protocol::TurnState::*;
use atlas_testkit::*;

on_both_databases!(
    twenty_kills_in_one_stream_leave_the_transcript_exact,
    an_answer_that_finished_in_the_servers_absence_is_complete,
    a_permission_stays_answerable_through_an_upgrade,
    prompts_and_answers_reach_the_agent_once_whenever_the_server_dies,
    an_agent_that_is_still_starting_is_taken_up,
    a_mark_outlasts_the_server,
    ctrl_c_ends_the_agents_and_records_that,
);

async fn twenty_kills_in_one_stream_leave_the_transcript_exact(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let script: String = (0..20).map(|n| format!("gate {n}\nwords 200 1000\n")).collect();
    let turn = chat.prompt(&script).await;
    atlas.called("session/prompt").await;
    let mut shown = Vec::new();
    for gate in 0..20 {
        chat.open(&gate.to_string());
        let frames = chat.frames().await;
        assert!(frames.starts_with(&shown));
        shown = frames;
        any_moment(150).await;
        atlas.restart(Signal::KILL).await;
    }

    chat.ends(turn, Completed).await;
    assert_words(&chat.said(turn).await, 4000);
    assert_words(&chat.markdown().await, 4000);
    assert_words(&chat.watch().await.html(), 4000);
    assert_eq!(atlas.received().len(), 3, "initialize, session/new and the prompt");
}

async fn an_answer_that_finished_in_the_servers_absence_is_complete(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (turn, agent) = chat.hold("words 5", "words 2000\nend\nexit 0").await;
    let queued = chat.prompt("queued").await;
    atlas.end(Signal::KILL).await;
    chat.open("go");
    agent.ends().await;

    atlas.start_again().await;
    chat.ends(turn, Completed).await;
    assert_words(&chat.said(turn).await, 2005);
    chat.ends(queued, Completed).await;
}

async fn a_permission_stays_answerable_through_an_upgrade(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("ask").await;
    let (permission, run) = (chat.permission().await, chat.resume().await);
    assert!(atlas.end(Signal::TERM).await.success());
    atlas.start_again().await;

    assert_eq!(chat.permission().await, permission);
    assert!(chat.answer(permission.id, "always").await);
    chat.ends(turn, Completed).await;
    assert_eq!(chat.said(turn).await, "chosen: always");
    assert_eq!(chat.resume().await, run);
}

async fn prompts_and_answers_reach_the_agent_once_whenever_the_server_dies(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.resume().await;
    let prompts: Vec<_> = (0..6).map(|round| format!("ask {round}")).collect();
    for prompt in &prompts {
        let turn = chat.prompt(prompt).await;
        any_moment(10).await;
        atlas.restart(Signal::KILL).await;
        assert!(chat.answer(chat.permission().await.id, "yes").await);
        any_moment(10).await;
        atlas.restart(Signal::KILL).await;
        chat.ends(turn, Completed).await;
    }
    assert_eq!(atlas.prompts(), prompts);
    assert_eq!(atlas.replies().len(), prompts.len());
}

async fn an_agent_that_is_still_starting_is_taken_up(store: Store) {
    let setup = Setup::new(store).agent("scripted", &["--before", "session/new", "gate go"]);
    let mut atlas = setup.start().await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("hello").await;
    atlas.called("session/new").await;
    atlas.restart(Signal::KILL).await;
    chat.open("go");
    chat.ends(turn, Completed).await;
    assert_eq!(atlas.received().len(), 3, "initialize, session/new and the prompt");
}

async fn a_mark_outlasts_the_server(store: Store) {
    let mut atlas = Setup::new(store).set("timeouts.cancel", "50s").start().await;
    let chat = atlas.conversation().await;
    let script = format!("on-cancel ignore\ndaemon {}", sleeper("tool"));
    let (turn, _) = chat.hold(&script, "").await;
    let tool = chat.process("tool").await;
    let next = chat.interrupt("next").await;
    atlas.end(Signal::KILL).await;
    chat.open("go");

    atlas.start_again().await;
    chat.ends(turn, Stopped).await;
    assert!(!tool.is_alive());
    chat.ends(next, Completed).await;
}

async fn ctrl_c_ends_the_agents_and_records_that(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let (busy, idle) = (atlas.conversation().await, atlas.conversation().await);
    idle.complete(&format!("daemon {}", sleeper("server"))).await;
    let turn = busy.prompt(&format!("words 3\ndaemon {}\nask", sleeper("tool"))).await;
    busy.permission().await;
    tokio::join!(idle.process("server"), busy.process("tool"));
    let queued = busy.prompt("queued").await;

    assert!(atlas.end(Signal::INT).await.success());
    until("the keepers' exit", async || atlas.processes().is_empty()).await;
    atlas.start_again().await;
    assert_eq!([busy.state(turn).await, busy.state(queued).await], [Interrupted, Queued]);
    let reason = busy.ending(turn).await.problem.unwrap().message;
    assert!(reason.contains("shut down"), "{reason}");
    assert_eq!(busy.report().await.permissions, []);
    assert_words(&busy.markdown().await, 3);
}
