//! Idle agents go, and working ones are never touched.

use atlas_protocol::{AgentState, Note, Stopped, TurnState::*};
use atlas_testkit::*;
use serde_json::json;

on_both_databases!(
    an_idle_agent_is_retired_and_resumed_but_a_working_one_is_not,
    silence_inside_a_turn_ends_it_loudly_as_stalled,
    background_commands_keep_the_agent_until_they_are_ended,
    at_the_limit_the_longest_idle_agent_gives_up_its_slot,
    at_the_limit_with_every_agent_busy_a_prompt_waits_visibly,
);

/// Lets more than the idle time pass, by seeing another agent through it.
async fn outlast_an_idle_agent(atlas: &Atlas) {
    let chat = atlas.conversation().await;
    let (turn, agent) = chat.hold("", "").await;
    chat.open("go");
    chat.ends(turn, Completed).await;
    agent.ends().await;
    chat.falls_asleep().await;
}

async fn an_idle_agent_is_retired_and_resumed_but_a_working_one_is_not(store: Store) {
    let atlas = Setup::new(store).set("timeouts.idle", "1s").start().await;
    let (silent, asking) = (atlas.conversation().await, atlas.conversation().await);
    let (turn, agent) = silent.hold("say first", "").await;
    asking.prompt("ask").await;
    let request = asking.permission().await.id;
    outlast_an_idle_agent(&atlas).await;

    assert!(asking.answer(request, "yes").await);
    assert!(agent.is_alive());
    silent.open("go");
    silent.ends(turn, Completed).await;
    agent.ends().await;
    assert_eq!(silent.complete("recall").await, "recall: [say first]");
}

async fn silence_inside_a_turn_ends_it_loudly_as_stalled(store: Store) {
    let status = r#"{"jsonrpc":"2.0","method":"_status"}"#;
    let chatter =
        format!("share-stdout while :; do echo noise >&2; echo '{status}'; sleep 0.1; done");
    let setup = Setup::new(store).agent("chatty", &["--before", "initialize", &chatter]);
    let atlas = setup.set("timeouts.stall", "3s").start().await;
    let (silent, working) = (atlas.conversation_with("chatty").await, atlas.conversation().await);
    let steady = working.prompt("words 100000 10").await;
    working.shows("w1").await;
    let turn = silent.prompt(&format!("words 3\nrun {}", sleeper("tool"))).await;
    let tool = silent.process("tool").await;

    silent.ends(turn, Stalled).await;
    assert!(!tool.is_alive());
    assert_eq!(working.state(steady).await, Running);
    assert!(silent.markdown().await.to_lowercase().contains("stalled"));
    assert!(atlas.log().contains("stalled"));
}

#[tokio::test]
async fn an_open_request_or_a_busy_command_is_no_silence() {
    let atlas = Setup::new(Store::Sqlite).set("timeouts.stall", "4s").start().await;
    let (asking, busy) = (atlas.conversation().await, atlas.conversation().await);
    let asked = asking.prompt("ask").await;
    let request = asking.permission().await.id;
    let script = "run echo $$ > tool; until [ -e go ]; do echo >> log; sleep 0.05; done";
    let built = busy.prompt(script).await;
    busy.process("tool").await;
    let silent = atlas.conversation().await;
    silent.ends(silent.prompt("gate never").await, Stalled).await;

    assert!(asking.answer(request, "yes").await);
    busy.open("go");
    asking.ends(asked, Completed).await;
    busy.ends(built, Completed).await;
}

async fn background_commands_keep_the_agent_until_they_are_ended(store: Store) {
    let atlas = Setup::new(store).set("timeouts.idle", "1s").start().await;
    for way in ["stop", "end_background"] {
        let chat = atlas.conversation().await;
        chat.complete(&format!("touch agent\ndaemon {}", sleeper("server"))).await;
        let (agent, server) = (chat.process("agent").await, chat.process("server").await);
        // The first listing may find `setsid`, which has yet to fork.
        chat.status(|status| status.activity.background.iter().map(|it| it.pid).eq([server.pid]))
            .await;
        outlast_an_idle_agent(&atlas).await;
        assert!(agent.is_alive() && server.is_alive());

        assert_eq!(chat.call::<Stopped>(way, json!({})).await, ABORTED);
        assert!(!server.is_alive());
        agent.ends().await;
        assert!(chat.notes().await.iter().any(|note| matches!(note, Note::BackgroundEnded { .. })));
    }
}

#[tokio::test]
async fn a_background_command_keeps_the_agent_only_up_to_the_stall_bound() {
    let setup = Setup::new(Store::Sqlite).set("timeouts.idle", "1s").set("timeouts.stall", "3s");
    let atlas = setup.start().await;
    let chat = atlas.conversation().await;
    chat.complete(&format!("daemon {}", sleeper("server"))).await;
    atlas.is_left_alone().await;
    // The run of an agent that was only idle ends without a problem.
    let is_at_the_bound = |note: &Note| matches!(note, Note::RunEnded { problem: Some(_), .. });
    until("the run's end", async || chat.notes().await.iter().any(is_at_the_bound)).await;
}

#[tokio::test]
async fn the_agents_own_helpers_and_chatter_do_not_keep_it() {
    // It pauses without a child process, which would count as a turn's background command.
    let chatter = "while :; do echo noise; echo noise >&2; : > begun; read -t 0.1 <> fifo; done";
    let helper = &format!("run mkfifo fifo\nshare-stdout exec bash -c '{chatter}'\ngate begun");
    let setup = Setup::new(Store::Sqlite).agent("scripted", &["--before", "initialize", helper]);
    let atlas = setup.set("timeouts.idle", "1s").start().await;
    let chat = atlas.conversation().await;
    chat.complete("hello").await;
    atlas.is_left_alone().await;
    assert!(chat.frames().await.iter().any(|frame| frame.body == b"noise"));
}

#[tokio::test]
async fn a_prompt_that_races_the_idle_time_out_is_not_lost() {
    let atlas = Setup::new(Store::Sqlite).set("timeouts.idle", "3s").start().await;
    let chat = atlas.conversation().await;
    chat.complete("touch agent").await;
    let agent = chat.process("agent").await;
    // The frozen keeper cannot end the agent, so the prompt arrives while that is being retired.
    let keeper = agent.parent().unwrap();
    keeper.freeze().await;
    chat.falls_asleep().await;
    let turn = chat.prompt("recall").await;
    assert!(agent.is_alive());
    keeper.thaw();
    chat.ends(turn, atlas_protocol::TurnState::Completed).await;
    assert_eq!(chat.said(turn).await, "recall: [touch agent]");
    assert!(!agent.is_alive());
}

async fn at_the_limit_the_longest_idle_agent_gives_up_its_slot(store: Store) {
    let atlas = Setup::new(store).set("max_agents", 2).start().await;
    let (kept, retired) = (atlas.conversation().await, atlas.conversation().await);
    for chat in [&kept, &retired, &kept] {
        chat.complete("touch agent").await;
    }
    let agents = [kept.process("agent").await, retired.process("agent").await];
    atlas.conversation().await.complete("third").await;
    assert_eq!(agents.map(Process::is_alive), [true, false]);
    assert_eq!(retired.complete("recall").await, "recall: [touch agent]");
}

async fn at_the_limit_with_every_agent_busy_a_prompt_waits_visibly(store: Store) {
    let atlas = Setup::new(store).set("max_agents", 1).start().await;
    let busy = atlas.conversation().await;
    let (waiting, leaving) = (atlas.conversation().await, atlas.conversation().await);
    let (running, _) = busy.hold("", "first").await;
    let (withdrawn, turn) = (leaving.prompt("never").await, waiting.prompt("second").await);
    for chat in [&waiting, &leaving] {
        chat.status(|status| status.activity.agent == AgentState::WaitingForRoom).await;
    }
    assert_eq!(waiting.state(turn).await, Queued);
    assert_eq!(leaving.stop(withdrawn).await, ABORTED);
    leaving.falls_asleep().await;

    busy.open("go");
    waiting.ends(turn, Completed).await;
    assert_eq!(busy.state(running).await, Completed);
    assert_eq!(atlas.prompts(), ["first", "second"]);
}

#[tokio::test]
async fn a_restart_gives_no_waiting_prompt_the_slot_of_a_running_agent() {
    let mut atlas = Setup::new(Store::Sqlite).set("max_agents", 2).start().await;
    for _ in 0..2 {
        atlas.conversation().await.hold("", "").await;
    }
    let waiting = atlas.conversation().await;
    let turn = waiting.prompt("waits").await;
    for _ in 0..3 {
        atlas.restart(Signal::KILL).await;
        waiting.status(|status| status.activity.agent == AgentState::WaitingForRoom).await;
        assert_eq!(waiting.state(turn).await, Queued);
    }
    assert_eq!(atlas.calls("initialize").len(), 2);
}

#[tokio::test]
async fn an_agent_that_cannot_resume_is_the_last_to_give_up_its_slot() {
    let setup = Setup::new(Store::Sqlite).agent("forgetful", &["--resume", "none"]);
    let atlas = setup.set("max_agents", 2).start().await;
    let (forgetful, other) =
        (atlas.conversation_with("forgetful").await, atlas.conversation().await);
    forgetful.complete("first").await;
    other.complete("second").await;
    // A run is idle only once its background commands are listed, and a Stop answers after that.
    other.stop(None).await;
    atlas.conversation().await.complete("third").await;
    assert_eq!(forgetful.complete("recall").await, "recall: [first]");
}
