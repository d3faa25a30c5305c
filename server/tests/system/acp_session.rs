//! The agent's session: its controls, usage and title, its MCP servers, and its end.

use std::fs;

use atlas_protocol::{AgentState, Controls, ErrorKind, Note, TurnState::*, Usage};
use atlas_testkit::*;
use serde_json::{Value, json};

use crate::real_schema::assert_valid;

on_both_databases!(
    settings_are_known_while_asleep_set_at_any_time_and_restored,
    usage_and_title_follow_the_agent_until_a_person_names_it,
    archiving_closes_the_session_and_deleting_deletes_it_awake_or_not,
    stderr_is_there_while_the_agent_lives_and_after_it_has_ended,
);

pub fn values(controls: &Controls) -> Vec<(&str, &str)> {
    controls.settings.iter().map(|setting| (&*setting.id, &*setting.value)).collect()
}

async fn with_flags(store: Store, flags: &[&str]) -> Atlas {
    Setup::new(store).agent("scripted", flags).start().await
}

async fn put_to_sleep(chat: &Conversation) {
    chat.complete("touch agent").await;
    chat.process("agent").await.signal(Signal::KILL);
    chat.falls_asleep().await;
}

async fn settings_are_known_while_asleep_set_at_any_time_and_restored(store: Store) {
    let mut atlas = with_flags(store, &["--offers", "image"]).await;
    let chat = atlas.conversation().await;
    assert_eq!(chat.controls().await, Controls::default());
    chat.resume().await;
    let (turn, _) = chat.hold("", "settings").await;
    let first = chat.status(|status| status.activity.controls.is_some()).await.activity;
    assert!(first.accepts.is_some_and(|accepts| accepts.images && !accepts.audio));
    for (setting, value) in [("mode", "plan"), ("model", "large")] {
        chat.configure(setting, value).await.unwrap();
    }
    chat.open("go");
    chat.ends(turn, Completed).await;
    assert_eq!(chat.said(turn).await, "mode: plan, model: large");

    put_to_sleep(&chat).await;
    atlas.restart(Signal::KILL).await;
    let controls = chat.controls().await;
    assert_eq!(values(&controls), [("mode", "plan"), ("model", "large"), ("fast", "false")]);
    assert_eq!(controls.settings[1].values[1].group, "Deep");
    assert_eq!(
        (&*controls.commands[0].name, &*controls.commands[0].hint),
        ("review", "what to look for")
    );
    chat.status(|status| status.activity.controls.is_some_and(|it| Some(it) != first.controls))
        .await;
    for (setting, value) in [("model", "huge"), ("fast", "yes"), ("other", "true")] {
        assert_eq!(chat.configure(setting, value).await.unwrap_err().kind, ErrorKind::BadRequest);
    }
    assert_eq!(atlas.calls("initialize").len(), 1, "a wrong value wakes nothing");

    chat.configure("fast", "true").await.unwrap();
    let refused = chat.configure("model", "locked").await.unwrap_err();
    assert_eq!(refused.message, "scripted refused: That model is locked.");
    assert_eq!(values(&chat.controls().await)[1..], [("model", "large"), ("fast", "true")]);
    assert_eq!(chat.complete("settings").await, "mode: plan, model: large, fast");
    assert_valid(&chat).await;

    let other_user = chat.via(&atlas.user("other").await);
    assert_eq!(other_user.configure("fast", "false").await.unwrap_err().kind, ErrorKind::NotFound);
    assert!(other_user.try_call::<Controls>("controls", json!({})).await.is_err());
}

#[tokio::test]
async fn a_mode_that_is_offered_both_ways_is_one_setting_that_follows_either() {
    let atlas = with_flags(Store::Sqlite, &["--mode-option"]).await;
    let chat = atlas.conversation().await;
    chat.complete("mode plan").await;
    assert_eq!(
        values(&chat.controls().await),
        [("model", "small"), ("fast", "false"), ("manner", "plan")]
    );
    put_to_sleep(&chat).await;
    assert_eq!(chat.complete("settings").await, "mode: plan, model: small");
    chat.configure("manner", "default").await.unwrap();
    put_to_sleep(&chat).await;
    assert_eq!(chat.complete("settings").await, "mode: default, model: small");
}

#[tokio::test]
async fn a_prompt_waits_for_an_earlier_setting_through_an_edge() {
    let flags = ["--before", "session/set_mode", "gate go"];
    let cluster = Cluster::start_with(|setup| setup.agent("scripted", &flags)).await;
    let [_, b, c] = cluster.conversation().await;
    let prompt = async {
        cluster.a.called("session/set_mode").await;
        let turn = c.prompt("settings").await;
        // The host has read its pending work again by the time another conversation has had a turn.
        cluster.a.conversation().await.complete("say hello").await;
        assert_eq!(c.state(turn).await, Queued);
        c.open("go");
        turn
    };
    let (set, turn) = tokio::join!(b.configure("mode", "plan"), prompt);
    set.unwrap();
    c.ends(turn, Completed).await;
    assert_eq!(c.said(turn).await, "mode: plan, model: small");
    assert_eq!(values(&c.controls().await)[0], ("mode", "plan"));
}

#[tokio::test]
async fn a_setting_that_is_never_answered_is_withdrawn_and_holds_nothing_up() {
    let setup =
        Setup::new(Store::Sqlite).agent("scripted", &["--before", "session/set_mode", "gate go"]);
    let atlas = setup.set("timeouts.start", "4s").start().await;
    let chat = atlas.conversation().await;
    let error = chat.configure("mode", "plan").await.unwrap_err();
    assert!(error.message.contains("in time"), "{error}");
    assert_eq!(chat.complete("settings").await, "mode: default, model: small");
    assert!(assert_valid(&chat).await.contains("$/cancel_request"));
    chat.open("go");
    until("the late answer", async || values(&chat.controls().await)[0].1 == "plan").await;
}

async fn usage_and_title_follow_the_agent_until_a_person_names_it(store: Store) {
    let atlas = with_flags(store, &["--offers", "title"]).await;
    let chat = atlas.conversation().await;
    chat.complete("usage 10 100 0.416 USD\nusage 20 100\ntitle  Two\\nlines \\x00é").await;
    put_to_sleep(&chat).await;
    let status = chat.status(|status| status.title == "Two lines é").await;
    assert_eq!(
        status.activity.usage,
        Some(Usage { used: 20, size: 100, cost: Some("$0.42".into()) })
    );

    chat.resume().await;
    chat.call::<()>("rename", json!({"title": "Mine"})).await;
    chat.complete("title Theirs\nusage 30 100 0.001 EUR").await;
    let status = chat.status(|status| status.activity.usage.as_ref().unwrap().used == 30).await;
    assert_eq!(
        (&*status.title, status.activity.usage.unwrap().cost.as_deref()),
        ("Mine", Some("<0.01 EUR"))
    );
    assert_eq!(atlas.calls("session/set_title")[0]["title"], "Mine");
    assert_valid(&chat).await;
}

#[tokio::test]
async fn every_stop_reason_is_recorded_and_completes_the_turn() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    for reason in ["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled", "_new"] {
        let turn = chat.prompt(&format!("end {reason}")).await;
        chat.ends(turn, Completed).await;
        assert_eq!(chat.ending(turn).await.stop_reason.unwrap(), reason);
    }
}

async fn archiving_closes_the_session_and_deleting_deletes_it_awake_or_not(store: Store) {
    let setup = Setup::new(store).agent("scripted", &["--offers", "close,delete"]);
    let atlas = setup.agent("plain", &[]).start().await;
    let mut sessions = Vec::new();
    let mut delete = async |chat: Conversation| {
        sessions.push(json!({"sessionId": chat.report().await.acp_session_id}));
        chat.call::<()>("delete", json!({})).await;
        atlas.is_left_alone().await;
    };
    let archived = atlas.conversation().await;
    archived.resume().await;
    archived.call::<()>("archive", json!({"archived": true})).await;
    atlas.is_left_alone().await;
    assert!(assert_valid(&archived).await.contains("session/close"));

    let [asleep, awake, working] =
        [atlas.conversation().await, atlas.conversation().await, atlas.conversation().await];
    put_to_sleep(&asleep).await;
    delete(asleep).await;
    awake.complete(&format!("daemon {}", sleeper("left"))).await;
    awake.process("left").await;
    delete(awake).await;
    working.hold("", "").await;
    working.prompt("say never").await;
    delete(working).await;
    let plain = atlas.conversation_with("plain").await;
    plain.resume().await;
    delete(plain).await;
    assert_eq!(atlas.calls("session/delete"), sessions[..3]);
    assert_eq!(atlas.calls("session/close").len(), 1);
    assert!(!atlas.prompts().contains(&"say never".into()));
}

#[tokio::test]
async fn an_agent_that_ignores_the_deletion_is_ended_all_the_same() {
    let flags = ["--offers", "delete", "--before", "session/delete", "gate never"];
    let setup = Setup::new(Store::Sqlite).agent("scripted", &flags);
    let atlas = setup.start().await;
    let chat = atlas.conversation().await;
    chat.resume().await;
    chat.call::<()>("delete", json!({})).await;
    atlas.is_left_alone().await;
    assert_eq!(atlas.calls("session/delete").len(), 1);
}

#[tokio::test]
async fn a_resume_that_races_a_deletion_leaves_no_process_and_harms_no_other_conversation() {
    let atlas = Atlas::start(Store::Postgres).await;
    let other = atlas.conversation().await;
    for _ in 0..10 {
        let chat = atlas.conversation().await;
        let resume = async {
            any_moment(30).await;
            drop(chat.try_call::<Value>("resume", json!({})).await);
        };
        let delete =
            until("the deletion", async || chat.try_call::<()>("delete", json!({})).await.is_ok());
        tokio::join!(resume, delete, other.complete("words 50"));
    }
    put_to_sleep(&other).await;
    atlas.is_left_alone().await;
}

async fn stderr_is_there_while_the_agent_lives_and_after_it_has_ended(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let stderr = async || chat.call::<Value>("stderr", json!({})).await.to_string();
    chat.complete("flood-stderr 1\nstderr early \\x00").await;
    until("the live stderr", async || stderr().await.contains("early")).await;
    chat.fails(chat.prompt("stderr late\nexit 1").await).await;
    chat.status(|status| status.activity.agent == AgentState::Asleep).await;
    let last = stderr().await;
    assert!(last.contains("early") && last.contains("late") && last.len() < 64 << 10);
}

#[tokio::test]
async fn mcp_servers_reach_the_agents_that_can_take_them_and_the_log_has_markers() {
    let setup =
        (Setup::new(Store::Sqlite).agent("scripted", &["--offers", "http"]).agent("other", &[]))
            .set("mcp.local.command", "sh")
            .set("mcp.local.env.KEY", "hush-1")
            .set("mcp.local.agents", json!(["scripted"]))
            .set("mcp.old.url", "https://example.com/sse")
            .set("mcp.old.transport", "sse")
            .set("mcp.remote.url", "https://example.com/mcp?key=hush-2")
            .set("mcp.remote.headers.Authorization", "hush-3");
    let atlas = setup.start().await;
    let chat = atlas.conversation().await;
    put_to_sleep(&chat).await;
    chat.resume().await;
    let given = &atlas.calls("session/new")[0]["mcpServers"];
    assert_eq!(given, &atlas.calls("session/resume")[0]["mcpServers"]);
    assert!(given[0]["command"].as_str().unwrap().ends_with("/sh") && given[2].is_null());
    assert_eq!(given[0]["env"][0], json!({"name": "KEY", "value": "hush-1"}));
    assert_eq!(given[1]["url"], "https://example.com/mcp?key=hush-2");
    assert_eq!(given[1]["headers"], json!([{"name": "Authorization", "value": "hush-3"}]));
    assert!(!atlas.log().contains("hush"));
    let logged = chat.get("frames").await;
    assert!(!logged.contains("hush"), "{logged}");
    assert_eq!(logged.matches("https://example.com/[secret]").count(), 2);
    let message = "scripted does not take MCP servers over SSE, so it goes without old.".into();
    let mut warnings = chat.notes().await;
    warnings.retain(|note| matches!(note, Note::Warning { .. }));
    assert_eq!(warnings, [Note::Warning { message }]);
    assert_valid(&chat).await;

    atlas.conversation_with("other").await.resume().await;
    assert_eq!(atlas.calls("session/new")[1]["mcpServers"], json!([]));
}

#[tokio::test]
async fn an_mcp_server_that_starts_in_a_turn_is_a_helper_but_its_work_is_not() {
    let server = format!("sh -c '{}' > /dev/null & echo $$ > server; read line", sleeper("work"));
    let setup = Setup::new(Store::Sqlite).set("mcp.late.command", "sh");
    let atlas = setup.set("mcp.late.args", json!(["-c", "sh server.sh; exit"])).start().await;
    let chat = atlas.conversation().await;
    fs::write(chat.folder.join("server.sh"), server).unwrap();
    let (turn, _) = chat.hold("mcp", "").await;
    let (server, work) = (chat.process("server").await, chat.process("work").await);
    assert_eq!(chat.stop(turn).await, ABORTED);
    assert!(server.is_alive() && server.parent().unwrap().is_alive() && !work.is_alive());
    assert_eq!(chat.stop(None).await.running, None);
    assert!(server.is_alive());
}
