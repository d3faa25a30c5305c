//! A turn's life, from its prompt to its end.

use atlas_protocol::{AgentState, Note, Prompted, Turn, TurnState::*};
use atlas_testkit::*;
use futures::future::join_all;
use serde_json::{Value, json};

on_both_databases!(
    a_prompt_runs_to_its_end_with_nobody_watching,
    the_same_turn_id_runs_once,
    turns_share_one_agent_and_conversations_do_not,
    the_session_id_is_stored_as_soon_as_it_is_issued,
    an_error_from_the_agent_fails_the_turn_and_says_why,
    any_text_reaches_the_agent_unchanged,
);

async fn a_prompt_runs_to_its_end_with_nobody_watching(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold("words 3", "run echo made > file\nwords 3").await;
    assert_eq!(chat.report().await.turns, [Turn { id: turn, state: Running }]);

    chat.open("go");
    chat.ends(turn, Completed).await;
    assert_words(&chat.said(turn).await, 6);
    assert_eq!(std::fs::read_to_string(chat.folder.join("file")).unwrap(), "made\n");
    assert_eq!(chat.ending(turn).await.stop_reason.as_deref(), Some("end_turn"));

    let frames = chat.frames().await;
    let own: Vec<_> = frames.iter().filter(|frame| frame.turn == Some(turn)).collect();
    assert!(matches!(own[0].note(), Some(Note::TurnStarted { prompt: Some(_), .. })));
    assert!(matches!(own[own.len() - 1].note(), Some(Note::TurnEnded(_))));
}

async fn the_same_turn_id_runs_once(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, turn) = (atlas.conversation().await, new_turn());
    let send = |text| chat.call::<Prompted>("prompt", json!({"turn": turn, "text": text}));
    join_all([send("first"), send("first"), send("first")]).await;
    chat.ends(turn, Completed).await;

    assert_eq!(send("changed").await, Prompted { turn, state: Completed });
    chat.complete("second").await;
    assert_eq!(atlas.prompts(), ["first", "second"]);
    assert_eq!(chat.report().await.turns.len(), 2);
}

async fn turns_share_one_agent_and_conversations_do_not(store: Store) {
    let atlas = Atlas::start(store).await;
    let (one, other) = (atlas.conversation().await, atlas.conversation().await);
    let (held, _) = other.hold("say other", "").await;
    one.complete("say one").await;
    assert_eq!(one.complete("recall").await, "recall: [say one]");
    assert_eq!(atlas.calls("initialize").len(), 2);
    assert_eq!(other.state(held).await, Running);
    assert!(!one.markdown().await.contains("other"));
}

async fn the_session_id_is_stored_as_soon_as_it_is_issued(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    assert_eq!(chat.report().await.acp_session_id, None);
    chat.status(|status| status.activity.agent == AgentState::Asleep).await;
    assert_eq!(atlas.processes(), [atlas.process()], "looking starts nothing");

    chat.hold("", "").await;
    let stored = chat.report().await.acp_session_id.unwrap();
    assert_eq!(atlas.calls("session/prompt")[0]["sessionId"], stored);
    assert!(atlas.path("agent/sessions").join(stored).exists());
    assert_eq!(atlas.calls("session/new")[0]["cwd"], json!(chat.folder));
}

async fn an_error_from_the_agent_fails_the_turn_and_says_why(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("words 2\nfail -32603 The model is overloaded").await;
    assert!(chat.fails(turn).await.contains("The model is overloaded"));
    chat.shows("reported an error: The model is overloaded").await;
    assert_words(&chat.markdown().await, 2);
    assert_eq!(chat.complete("again").await, "echo: again");
}

async fn any_text_reaches_the_agent_unchanged(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let text = "nul \0, quote \", 'sql'); -- 𝄞 \u{2028}\r\n\t<b>\\u0000 ";
    let turn = chat.prompt(text).await;
    chat.ends(turn, Completed).await;
    assert_eq!(atlas.calls("session/prompt")[0]["prompt"][0]["text"], text);
    assert_eq!(chat.call::<Value>("prompt_text", json!({"turn": turn})).await["text"], text);
}

#[tokio::test]
async fn an_agent_gets_its_own_variables_and_none_of_the_servers_settings_or_descriptors() {
    let setup = Setup::new(Store::Sqlite).set("agents.scripted.env.OWN", "given");
    let atlas = setup.env("ATLAS_HOST", "secret").start().await;
    let chat = atlas.conversation().await;
    assert_eq!(chat.complete("env OWN\nenv ATLAS_HOST").await, "OWN=given\n\nATLAS_HOST=");

    // By its next words, the agent has closed the file that it touched.
    chat.says(chat.prompt("touch agent\nsay ready\ngate never").await, "ready").await;
    let agent = chat.process("agent").await;
    for descriptor in std::fs::read_dir(format!("/proc/{}/fd", agent.pid)).unwrap() {
        let target = std::fs::read_link(descriptor.unwrap().path()).unwrap();
        let own = target.starts_with(atlas.path("agent"));
        assert!(own || target.to_str().unwrap().starts_with("pipe:"), "{target:?}");
    }
}
