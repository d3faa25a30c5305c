//! `atlas ask`, through the real binary.

mod others;
mod run;

use std::{fs, os::unix::net::UnixStream};

use atlas_protocol::{List, Login, TurnState};
use atlas_testkit::*;
use run::{Run, command};
use serde_json::json;

on_both_databases!(
    the_answer_streams_to_stdout_and_all_else_to_stderr,
    a_restart_in_mid_turn_loses_and_repeats_nothing_and_leaves_one_token,
    a_request_waits_for_a_person_in_the_page,
    ctrl_c_stops_the_turn_and_says_so,
);

/// The conversation that a command has made.
async fn latest(atlas: &Atlas) -> Conversation {
    let list: List = atlas.client.call("conversations", json!({})).await;
    let (id, client) = (list.conversations[0].id, atlas.client.clone());
    Conversation { id, folder: atlas.path("project"), client }
}

async fn the_answer_streams_to_stdout_and_all_else_to_stderr(store: Store) {
    let atlas = Atlas::start(store).await;
    let script = "think Hm\nsay One\ngate go\nsay , two.\nrun echo $((6*7))\nsay Three";
    let run = Run::start(&atlas, &["ask", script]);
    run.shows("One").await;
    let conversation = latest(&atlas).await;
    conversation.open("go");
    let run = run.exits(0).await;
    assert_eq!(run.out(), "One, two.\n\nThree\n");
    assert_has(&run.err(), &[&format!("{}/c/{}", atlas.client.url(), conversation.id), "Tool: "]);
    let project = atlas.path("project").canonicalize().unwrap();
    assert_eq!(conversation.report().await.cwd, project.to_str().unwrap());

    let id = conversation.id.to_string();
    let again = Run::start(&atlas, &["ask", "-c", &id[..4], "say", "Four"]).exits(0).await;
    assert_eq!(again.out(), "Four\n");
}

#[tokio::test]
async fn a_history_that_the_agent_replays_is_not_printed() {
    let mut atlas =
        Setup::new(Store::Sqlite).agent("scripted", &["--resume", "load"]).start().await;
    let conversation = atlas.conversation().await;
    conversation.complete("say Earlier").await;
    atlas.restart(Signal::INT).await;
    let run = Run::start(&atlas, &["ask", "-c", &conversation.id.to_string(), "say Now"]);
    assert_eq!(run.exits(0).await.out(), "Now\n");
    assert_eq!(atlas.calls("session/load").len(), 1);
}

#[tokio::test]
async fn piped_input_follows_the_arguments_and_bad_input_makes_no_conversation() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let piped = |arguments: &[&str], input: &[u8]| {
        fs::write(atlas.path("input"), input).unwrap();
        let input = fs::File::open(atlas.path("input")).unwrap();
        Run::of(command(&atlas, arguments), |command| _ = command.stdin(input))
    };
    for (input, cause) in
        [(&b" \n"[..], "empty"), (b"\xff", "not UTF-8"), (&[b'a'; (1 << 20) + 1], "too long")]
    {
        assert_has(&piped(&["ask"], input).exits(1).await.err(), &[cause]);
    }
    for (arguments, cause) in
        [(["-a", "nobody"], "scripted"), (["-C", "/"], "project"), (["-c", "zz"], "atlas ls")]
    {
        let run = Run::start(&atlas, &[&["ask", "hi"], &arguments[..]].concat());
        assert_has(&run.exits(1).await.err(), &[cause]);
    }
    assert!(atlas.client.call::<List>("conversations", json!({})).await.conversations.is_empty());

    fs::create_dir(atlas.path("project/a b")).unwrap();
    piped(&["ask", "-C", "a b", "say A"], "\u{feff}say B\r\n".as_bytes()).exits(0).await;
    assert_eq!(atlas.calls("session/prompt")[0]["prompt"][0]["text"], "say A\n\nsay B");
    assert!(latest(&atlas).await.report().await.cwd.ends_with("/a b"));
}

#[tokio::test]
async fn the_exit_code_is_the_turns_result() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let failed = Run::start(&atlas, &["ask", "say Half\nfail -32603 No quota"]).exits(3).await;
    assert_eq!(failed.out(), "Half\n");
    assert_has(&failed.err(), &["Failed", "No quota"]);
    assert_has(&Run::start(&atlas, &["ask", "end max_tokens"]).exits(8).await.err(), &["Cut off"]);

    let running = Run::start(&atlas, &["ask", "say Begun\ngate never"]);
    running.shows("Begun").await;
    let conversation = latest(&atlas).await;
    let queued = Run::start(&atlas, &["ask", "-c", &conversation.id.to_string(), "say Never"]);
    conversation.status(|status| status.queue.len() == 1).await;
    conversation.stop(None).await;
    assert_has(&running.exits(4).await.err(), &["Stopped"]);
    let queued = queued.exits(4).await;
    assert!(queued.out().is_empty() && queued.err().contains("withdrawn"));

    let stalling = Setup::new(Store::Sqlite).set("timeouts.stall", "1s").start().await;
    Run::start(&stalling, &["ask", "gate never"]).exits(6).await;
}

async fn a_restart_in_mid_turn_loses_and_repeats_nothing_and_leaves_one_token(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let run = Run::start(
        &atlas,
        &["ask", "words 300 300\ngate one\nwords 300 300\ngate two\nwords 300 0"],
    );
    for (word, signal, gate) in [("w20 ", Signal::KILL, "one"), ("w320 ", Signal::TERM, "two")] {
        run.shows(word).await;
        atlas.end(signal).await;
        fs::write(atlas.path("project").join(gate), "").unwrap();
        atlas.start_again().await;
    }
    assert_words(&run.exits(0).await.out(), 900);
    assert_eq!(atlas.calls("session/prompt").len(), 1);

    let made = async || {
        let logins: Vec<Login> = atlas.client.call("logins", json!({})).await;
        logins.into_iter().filter(|login| !login.current).collect::<Vec<_>>()
    };
    let [token] = &made().await[..] else { panic!("not one token") };
    atlas.client.call::<()>("revoke", json!({"login": token.id})).await;
    Run::start(&atlas, &["ls"]).exits(0).await;
    assert_eq!(made().await.len(), 1);
}

async fn a_request_waits_for_a_person_in_the_page(store: Store) {
    let atlas = Atlas::start(store).await;
    fs::write(atlas.path("input"), "ask Wipe it\n1\nyes\n").unwrap();
    let input = fs::File::open(atlas.path("input")).unwrap();
    let run = Run::of(command(&atlas, &["ask"]), |command| _ = command.stdin(input));
    run.shows("The agent asks: Wipe it\nAnswer at http").await;
    let conversation = latest(&atlas).await;
    assert!(conversation.answer(conversation.permission().await.id, "no").await);
    let run = run.exits(0).await;
    assert_has(&(run.out() + &run.err()), &["chosen: no", "Answer: Reject"]);
}

#[tokio::test]
async fn on_a_terminal_only_a_number_typed_after_the_question_answers_it() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let script = "say Begun\ngate go\nask First\nask-edit notes.txt\nask Third\ngate never";
    let mut run = Run::on_terminal(&atlas, &["ask", script]);
    run.shows("Begun").await;
    run.press("1\n");
    run.shows("1\r\n").await;
    let conversation = latest(&atlas).await;
    conversation.open("go");
    run.shows("3. Reject").await;
    run.press("\n");
    run.shows("Type a number from 1 to 3.").await;
    run.press("2\n");
    run.shows("chosen: always").await;

    run.shows("  | +++ ").await;
    assert!(conversation.answer(conversation.permission().await.id, "yes").await);
    run.shows("The agent asks: Third").await;
    run.press("\x03");
    run.shows("Stop: aborted").await;
    run.exits(130).await;
}

async fn ctrl_c_stops_the_turn_and_says_so(store: Store) {
    let atlas = Atlas::start(store).await;
    let run = Run::start(&atlas, &["ask", &format!("say Begun\nrun {}", sleeper("tool"))]);
    run.shows("Begun").await;
    let conversation = latest(&atlas).await;
    let tool = conversation.process("tool").await;
    run.signal(Signal::INT);
    let run = run.exits(130).await;
    assert!(!tool.is_alive());
    assert_eq!(run.out(), "Begun\n");
    assert_has(&run.err(), &["Stop: aborted"]);
    assert_eq!(conversation.report().await.turns[0].state, TurnState::Stopped);
}

#[tokio::test]
async fn ctrl_c_without_a_server_does_not_claim_to_have_stopped_anything() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let run = Run::start(&atlas, &["ask", "say Begun\ngate never"]);
    run.shows("Begun").await;
    atlas.end(Signal::KILL).await;
    run.shows("Trying again").await;
    run.signal(Signal::INT);
    assert_has(&run.exits(7).await.err(), &["Stop: unconfirmed"]);
}

#[tokio::test]
async fn a_closed_pipe_is_no_panic_and_stops_nothing() {
    let atlas = Atlas::start(Store::Sqlite).await;
    for arguments in [&["ask", "say One\ngate go"][..], &["ls"], &["completions", "bash"]] {
        let (closed, _) = UnixStream::pair().unwrap();
        closed.shutdown(std::net::Shutdown::Write).unwrap();
        let closed = std::os::fd::OwnedFd::from(closed);
        let run = Run::of(command(&atlas, arguments), |command| _ = command.stdout(closed));
        assert!(!run.exits(141).await.err().contains("panic"));
    }
    assert_eq!(latest(&atlas).await.report().await.turns[0].state, TurnState::Running);
}

#[tokio::test]
async fn an_agents_control_codes_reach_neither_stream() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let script = "say a\\x1b[2Jb\u{9b}c\\rd\ntitle T\u{9b}\x1b[1m\nrun true \x1b]0;x\x07\nfail 1 \x1b[31m\u{202e}no";
    let run = Run::start(&atlas, &["ask", script]).exits(3).await;
    assert_eq!(run.out(), "a␛[2Jb\u{fffd}c␍d\n");
    let mut all = run.err();
    for arguments in [&["ls"][..], &["ls", "--json"]] {
        all += &Run::start(&atlas, arguments).exits(0).await.out();
    }
    assert!(!all.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{all:?}");
}

#[tokio::test]
async fn a_remote_edge_takes_a_token_from_the_environment_until_it_is_revoked() {
    let cluster = Cluster::start().await;
    let (elsewhere, edge) = (Setup::new(Store::Sqlite), &cluster.b.client);
    let remote = |token: &str, script: &str| {
        let (url, folder) = (edge.url(), cluster.a.path("project"));
        let arguments = ["ask", "--url", &url, "-C", folder.to_str().unwrap(), script];
        Run::of(command(&elsewhere, &arguments), |command| _ = command.env("ATLAS_TOKEN", token))
    };
    assert_has(&remote("", "hi").exits(1).await.err(), &["ATLAS_TOKEN"]);
    assert_has(&remote("atlas_wrong", "hi").exits(1).await.err(), &["not valid"]);
    assert_words(&remote(&edge.token, "words 5000 0").exits(0).await.out(), 5000);

    let run = remote(&edge.token, "say Begun\ngate never");
    run.shows("Begun").await;
    edge.call::<()>("log_out", json!({})).await;
    assert_has(&run.exits(7).await.err(), &["revoked", "was not stopped"]);
}
