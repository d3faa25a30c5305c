//! Statements that the database will never take.

use atlas_protocol::{ErrorKind, Prompted, StopOutcome, TurnState::*};
use atlas_testkit::*;
use futures::future::join_all;
use serde_json::{Value, json};

on_both_databases!(
    a_refused_commit_fails_its_turn_ends_its_processes_and_spares_the_others,
    a_turn_fails_even_if_none_of_its_frames_can_be_stored,
    a_failure_that_cannot_be_stored_is_not_tried_again_until_somebody_acts,
    a_refused_prompt_is_not_called_an_outage,
    a_session_id_works_up_to_its_limit_and_is_refused_past_it,
    nul_and_long_values_from_an_agent_are_stored,
);

/// Has the database refuse each `event`, such as `INSERT ON turns`, for which the condition holds.
async fn refuse(atlas: &Atlas, event: &str, condition: &str) {
    let action = match atlas.database {
        Some(_) => {
            let body = "BEGIN RAISE EXCEPTION ''planted''; END";
            let function = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS";
            atlas.sql(&format!("{function} '{body}'")).await;
            "EXECUTE FUNCTION refuse()"
        }
        None => "BEGIN SELECT RAISE(ABORT, 'planted'); END",
    };
    atlas
        .sql(&format!(
            "CREATE TRIGGER planted BEFORE {event} FOR EACH ROW WHEN ({condition}) {action}"
        ))
        .await;
}

async fn relent(atlas: &Atlas) {
    let is_postgres = atlas.database.is_some();
    atlas
        .sql(if is_postgres { "DROP FUNCTION refuse CASCADE" } else { "DROP TRIGGER planted" })
        .await;
}

async fn a_refused_commit_fails_its_turn_ends_its_processes_and_spares_the_others(store: Store) {
    let atlas = Setup::new(store).set("max_agents", 8).start().await;
    refuse(&atlas, "UPDATE OF title ON conversations", "NEW.title = 'Refused'").await;
    let chat = atlas.conversation().await;
    let script = format!("daemon {}", sleeper("tool"));
    let (turn, agent) = chat.hold(&script, "words 200 200\ntitle Refused\ngate never").await;
    let (tool, queued) = (chat.process("tool").await, chat.prompt("recall").await);
    // They stream meanwhile, so that their commits share groups with the refused one.
    let others = join_all((0..4).map(async |_| {
        let other = atlas.conversation().await;
        (other.hold("", "words 3000 1000").await.0, other)
    }))
    .await;
    others.iter().for_each(|(_, other)| other.open("go"));
    chat.open("go");

    assert_has(&chat.fails(turn).await, &["database refused", "planted"]);
    assert!(!agent.is_alive() && !tool.is_alive());
    for (turn, other) in others {
        other.ends(turn, Completed).await;
        assert_words(&other.said(turn).await, 3000);
    }
    assert_eq!((chat.report().await.paused, chat.state(queued).await), (true, Queued));
    chat.complete("say again").await;
    assert_has(&chat.said(queued).await, &["recall: [daemon"]);
}

async fn a_turn_fails_even_if_none_of_its_frames_can_be_stored(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (running, agent) = chat.hold("", "say lost").await;
    refuse(&atlas, "INSERT ON frames", &format!("NEW.conversation_id = '{}'", chat.id)).await;
    chat.open("go");
    chat.ends(running, Failed).await;
    assert!(!agent.is_alive());
    chat.ends(chat.prompt("say never").await, Failed).await;
    assert_has(&chat.refusal("resume", json!({})).await, &["planted"]);

    relent(&atlas).await;
    assert_eq!(chat.complete("say again").await, "again");
}

async fn a_failure_that_cannot_be_stored_is_not_tried_again_until_somebody_acts(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, other) = (atlas.conversation().await, atlas.conversation().await);
    let (turn, agent) = chat.hold("", "").await;
    refuse(&atlas, "UPDATE ON turns", &format!("NEW.conversation_id = '{}'", chat.id)).await;
    chat.open("go");
    agent.ends().await;
    // The host reads its pending work again for each of these turns.
    for _ in 0..5 {
        other.complete("words 5 10").await;
    }
    assert_eq!(atlas.log().matches("a supervisor has given up").count(), 1);

    relent(&atlas).await;
    assert_eq!(chat.stop(turn).await.outcome, StopOutcome::Aborted);
    assert_eq!(chat.complete("say again").await, "again");
}

async fn a_refused_prompt_is_not_called_an_outage(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    refuse(&atlas, "INSERT ON turns", "NEW.number = 1").await;
    let prompt = chat.try_call::<Prompted>("prompt", json!({"turn": new_turn(), "text": "x"}));
    let refusal = prompt.await.unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::Conflict);
    assert_has(&refusal.message, &["planted"]);
}

/// Text that Postgres cannot compress to fit an index.
fn noise(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect()
}

async fn a_session_id_works_up_to_its_limit_and_is_refused_past_it(store: Store) {
    let (longest, mut setup) = (noise(1024), Setup::new(store));
    for (name, id) in [("longest", &longest), ("longer", &noise(4000))] {
        let answer = json!({"jsonrpc": "2.0", "id": 2, "result": {"sessionId": id}});
        setup = setup.agent(name, &["--before", "session/new", &format!("raw {answer}\\n")]);
    }
    let atlas = setup.start().await;
    let chat = atlas.conversation_with("longer").await;
    assert_has(&chat.fails(chat.prompt("hello").await).await, &["4000 bytes", "limit is 1024"]);
    atlas.is_left_alone().await;

    let chat = atlas.conversation_with("longest").await;
    chat.resume().await;
    assert_eq!(chat.report().await.acp_session_id, Some(longest));
}

async fn nul_and_long_values_from_an_agent_are_stored(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, odd) = (atlas.conversation().await, format!("a\0b{}", noise(4000)));
    let updates = [
        json!({"sessionUpdate": "session_info_update", "title": odd}),
        json!({"sessionUpdate": "tool_call", "toolCallId": odd, "title": odd}),
        json!({"sessionUpdate": "current_mode_update", "currentModeId": odd}),
        json!({"sessionUpdate": "available_commands_update",
               "availableCommands": [{"name": odd, "description": odd}]}),
        json!({"sessionUpdate": "agent_message_chunk",
               "content": {"type": "text", "text": format!("{odd} findable")}}),
    ];
    chat.complete(&updates.map(|update| format!("update {update}\n")).concat()).await;
    assert!(chat.is_found_by("findable").await);

    let option = json!({"optionId": odd, "name": odd, "kind": "allow_once"});
    let request = json!({"toolCall": {"toolCallId": odd}, "options": [option]});
    let turn = chat.prompt(&format!("call session/request_permission {request}")).await;
    assert!(chat.answer(chat.permission().await.id, &odd).await);
    chat.ends(turn, Completed).await;
    chat.call::<Value>("rename", json!({"title": "a\0b"})).await;
}
