//! Agents that do not start, die, or block their pipes.

use std::path::Path;

use atlas_protocol::{TurnState::*, limits};
use atlas_testkit::*;
use serde_json::{Value, json};

on_both_databases!(
    an_exit_in_mid_turn_fails_it_with_the_status_and_stderr,
    a_huge_line_is_stored_whole_and_shown_cut_short,
);

async fn an_exit_in_mid_turn_fails_it_with_the_status_and_stderr(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let script = format!("words 3\nshare-stdout {}\nstderr out of cheese", sleeper("holder"));
    let (turn, _) = chat.hold(&script, "raw half a li\nexit 42").await;
    let holder = chat.process("holder").await;
    chat.open("go");

    let reason = chat.fails(turn).await;
    assert!(reason.contains("42") && reason.contains("out of cheese"), "{reason}");
    assert_words(&chat.markdown().await, 3);
    assert!(chat.frames().await.iter().any(|frame| frame.body == b"half a li"));
    assert!(!holder.is_alive());
}

#[tokio::test]
async fn closing_stdout_in_mid_turn_fails_it_even_while_a_child_holds_the_pipe() {
    let atlas = Atlas::start(Store::Sqlite).await;
    for holder in ["", "share-stdout sleep 600"] {
        let chat = atlas.conversation().await;
        let (turn, agent) =
            chat.hold(&format!("words 3\n{holder}"), "close-stdout\ngate never").await;
        chat.open("go");
        chat.fails(turn).await;
        assert_words(&chat.markdown().await, 3);
        assert!(!agent.is_alive());
    }
}

#[tokio::test]
async fn a_wrapper_that_hands_stdout_on_to_the_agent_is_no_fault() {
    let atlas = wrapped(r#"exec 3<&0; "$0" --state state <&3 & exec >&-; wait"#).await;
    assert_words(&atlas.conversation().await.complete("words 2 1").await, 2);
}

/// Offers the scripted agent behind a line of shell.
async fn wrapped(wrapper: &str) -> Atlas {
    let agent = binary("scripted-agent");
    let arguments = ["-c", wrapper, agent.to_str().unwrap()];
    Setup::new(Store::Sqlite).offer("scripted", Path::new("bash"), &arguments).start().await
}

#[tokio::test]
async fn a_banner_without_a_line_break_does_not_hide_the_first_frame() {
    let atlas = wrapped(r#"printf 'Welcome {user}! '; exec "$0" --state state"#).await;
    assert_eq!(atlas.conversation().await.complete("hello").await, "echo: hello");
}

#[tokio::test]
async fn an_agent_that_fails_in_version_2_is_started_again_with_version_1() {
    let unreadable = r#"echo '{"id":1,"result":{"protocolVersion":2}}' && exec sleep 600"#;
    for (failure, cause) in [(unreadable, "offers no sessions"), ("exit 4", "with status 4")] {
        let wrapper = format!(
            r#"read -r first
            [[ $first == *'"protocolVersion":2'* ]] && {failure}
            exec "$0" --state state < <(echo "$first"; exec cat)"#
        );
        let atlas = wrapped(&wrapper).await;
        let chat = atlas.conversation().await;
        assert_eq!(chat.complete("hello").await, "echo: hello");
        assert_has(&chat.markdown().await, &[cause, "uses version 1"]);
    }
}

#[tokio::test]
async fn an_agent_that_cannot_start_says_why_and_the_prompt_is_kept() {
    let setup = Setup::new(Store::Sqlite)
        .offer("absent", Path::new("no-such-agent"), &[])
        .agent("crashing", &["--before", "initialize", "stderr bad settings\nexit 3"])
        .agent("anonymous", &["--before", "session/new", "fail -32000 Authentication required"]);
    let atlas = setup.start().await;
    for (agent, clues) in [
        ("absent", ["no-such-agent", "PATH"]),
        ("crashing", ["bad settings", "status 3"]),
        ("anonymous", ["log", "Run `scripted login`"]),
    ] {
        let chat = atlas.conversation_with(agent).await;
        let turn = chat.prompt("keep me").await;
        let reason = chat.fails(turn).await;
        assert!(clues.iter().all(|clue| reason.contains(clue)), "{agent}: {reason}");
        assert_eq!(
            chat.call::<Value>("prompt_text", json!({"turn": turn})).await["text"],
            "keep me"
        );
    }
    atlas.is_left_alone().await;
}

#[tokio::test]
async fn an_agent_that_never_answers_initialize_is_ended_and_the_remedy_named() {
    let setup = Setup::new(Store::Sqlite).set("timeouts.start", "1s");
    let atlas = setup.agent("scripted", &["--before", "initialize", "gate never"]).start().await;
    let chat = atlas.conversation().await;
    let reason = chat.fails(chat.prompt("hello").await).await;
    assert!(reason.contains("initialize") && reason.contains("timeouts.start"), "{reason}");
    atlas.is_left_alone().await;
}

#[tokio::test]
async fn an_exit_between_turns_fails_no_turn() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete("end\ngate go\nstderr out of cheese\nexit 1").await;
    chat.open("go");
    chat.shows("exited with status 1").await;
    assert_eq!(chat.markdown().await.matches("out of cheese").count(), 2, "the prompt and stderr");
    assert_eq!(chat.complete("recall").await, "recall: [end]");
}

#[tokio::test]
async fn a_flood_on_stderr_blocks_nothing_and_is_not_kept() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let (turn, agent) = chat.hold("flood-stderr 100\nshare-stdout yes >&2", "").await;
    assert_eq!(chat.stop(turn).await, ABORTED);
    for process in [agent.parent().unwrap(), atlas.process()] {
        assert!(process.peak_memory() < 90 << 20, "{}", process.command());
    }
}

#[tokio::test]
async fn an_agent_that_stops_reading_can_be_stopped() {
    let atlas = Setup::new(Store::Sqlite).set("timeouts.cancel", "1s").start().await;
    let chat = atlas.conversation().await;
    chat.complete("touch agent\ndeaf").await;
    let agent = chat.process("agent").await;
    let turn = chat.prompt(&"x".repeat(limits::PROMPT_BYTES)).await;
    let sent =
        |frame: &Logged| frame.turn == Some(turn) && frame.json()["method"] == "session/prompt";
    until("the prompt to be sent", async || chat.frames().await.iter().any(sent)).await;

    assert_eq!(chat.stop(turn).await, ABORTED);
    assert!(!agent.is_alive());
    assert_eq!(chat.complete("recall").await, "recall: [touch agent]");
}

async fn a_huge_line_is_stored_whole_and_shown_cut_short(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("big 30000000\nwords 3").await;
    chat.ends(turn, Completed).await;

    let mut viewer = chat.watch().await;
    viewer.shows("w3").await;
    let html = viewer.html();
    assert!(html.len() < 1 << 20);
    let link = html.split('"').find(|part| part.contains("frames/")).expect("a link to it all");
    let seq = link.rsplit('/').next().unwrap();
    assert!(chat.get(&format!("frames/{seq}")).await.contains(&"x".repeat(30_000_000)));
}

#[tokio::test]
async fn a_line_past_the_limit_is_a_clear_failure() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt(&format!("words 3\nbig {}", limits::FRAME_BYTES)).await;
    let reason = chat.fails(turn).await;
    assert!(reason.contains(&(limits::FRAME_BYTES >> 20).to_string()), "{reason}");
    assert_words(&chat.markdown().await, 3);
    assert_eq!(chat.complete("next").await, "echo: next");
}
