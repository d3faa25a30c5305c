//! A permission request gets one answer, from a person.

use atlas_protocol::{Accepted, ErrorKind, Permission, TurnState::*};
use atlas_testkit::*;
use futures::future::join_all;
use serde_json::json;

on_both_databases!(
    a_tool_runs_only_once_it_is_allowed,
    a_rejected_tool_does_not_run,
    of_many_answers_at_once_exactly_one_counts,
    an_option_that_was_not_offered_is_refused_and_the_request_stays_open,
    an_old_page_cannot_answer_the_request_of_a_later_run,
    a_reason_steers_the_turn_once,
    a_reason_runs_ahead_of_the_queue_for_an_agent_that_cannot_be_steered,
);

/// Rejects with a reason, and says whether that answer counted.
pub async fn reject(chat: &Conversation, request: &Permission, reason: &str) -> bool {
    let option = request.options.iter().find(|option| option.kind == "reject_once").unwrap();
    chat.accepts("answer", json!({"request": request.id, "option": option.id, "reason": reason}))
        .await
}

async fn a_tool_runs_only_once_it_is_allowed(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let mut viewer = chat.watch().await;
    let turn = chat.prompt("ask Write the file\nrun touch made").await;
    let permission = chat.permission().await;
    let kinds: Vec<_> = permission.options.iter().map(|option| &option.kind).collect();
    assert_eq!(kinds, ["allow_once", "allow_always", "reject_once"]);
    viewer.shows("Allow once").await;
    viewer.until(|viewer| viewer.list.conversations[0].asking).await;
    assert!(atlas.replies().is_empty());

    assert!(chat.answer(permission.id, "yes").await);
    chat.ends(turn, Completed).await;
    assert!(chat.folder.join("made").exists());
    assert_eq!(chat.report().await.permissions, []);
    viewer.until(|viewer| !viewer.list.conversations[0].asking).await;
}

async fn a_rejected_tool_does_not_run(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("ask\nrun touch made").await;
    assert!(chat.answer(chat.permission().await.id, "no").await);
    chat.ends(turn, Completed).await;
    assert_eq!(chat.said(turn).await, "chosen: no");
    assert!(!chat.folder.join("made").exists());
}

async fn of_many_answers_at_once_exactly_one_counts(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("ask").await;
    let request = chat.permission().await.id;
    let options = ["yes", "no", "always", "no", "yes", "always"];
    let accepted = join_all(options.map(|option| chat.answer(request, option))).await;
    let winners: Vec<_> = options.iter().zip(accepted).filter(|(_, won)| *won).collect();
    assert_eq!(winners.len(), 1);

    chat.ends(turn, Completed).await;
    assert!(!chat.answer(request, "yes").await);
    chat.complete("later").await;
    assert_eq!(chat.said(turn).await, format!("chosen: {}", winners[0].0));
    assert_eq!(atlas.replies().len(), 1);
}

async fn an_option_that_was_not_offered_is_refused_and_the_request_stays_open(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.prompt("ask").await;
    let request = chat.permission().await.id;
    let body = json!({"request": request, "option": "maybe"});
    let error = chat.try_call::<Accepted>("answer", body).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::BadRequest);
    assert!(error.message.contains("maybe"), "{error}");
    assert!(chat.answer(request, "yes").await);
}

async fn an_old_page_cannot_answer_the_request_of_a_later_run(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let first = chat.prompt("touch agent\nask").await;
    let old = chat.permission().await.id;
    chat.process("agent").await.signal(Signal::KILL);
    chat.ends(first, Failed).await;
    assert_eq!(chat.report().await.permissions, []);

    // Both processes give their request the id 0.
    let second = chat.prompt("ask").await;
    let new = chat.permission().await.id;
    assert!(!chat.answer(old, "yes").await);
    assert!(chat.answer(new, "no").await);
    chat.ends(second, Completed).await;
    assert_eq!(chat.said(second).await, "chosen: no");
}

async fn a_reason_steers_the_turn_once(store: Store) {
    let atlas = Setup::new(store).agent("scripted", &["--offers", "steering"]).start().await;
    let chat = atlas.conversation().await;
    // Unlike `ask`, this goes on after a rejection.
    let options = json!([{"optionId": "no", "name": "No", "kind": "reject_once"}]);
    let ask = json!({"toolCall": {"toolCallId": "a"}, "options": options});
    let turn = chat.prompt(&format!("call session/request_permission {ask}\ngate go")).await;
    let request = chat.permission().await;
    let accepted = join_all([(); 4].map(|()| reject(&chat, &request, " /review it first\n"))).await;
    assert_eq!(accepted, [true; 4]);

    let told = "I rejected that request. /review it first";
    chat.says(turn, &format!("echo: {told}")).await;
    chat.open("go");
    chat.ends(turn, Completed).await;
    chat.complete("later").await;
    assert_eq!((atlas.calls("_session/steering").len(), atlas.prompts().len()), (1, 2));
    assert_eq!(chat.markdown().await.matches(told).count(), 2, "the reason and its echo");
    // Claude holds back a message that comes while a request is open.
    let frames = chat.frames().await;
    let answer = frames.iter().position(|it| it.json()["result"]["outcome"]["optionId"] == "no");
    let reason = frames.iter().position(|it| it.json()["method"] == "_session/steering");
    assert!(answer.unwrap() < reason.unwrap());
}

async fn a_reason_runs_ahead_of_the_queue_for_an_agent_that_cannot_be_steered(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.prompt("ask").await;
    let (request, queued) = (chat.permission().await, chat.prompt("ask again").await);
    let allowed = json!({"request": request.id, "option": "yes", "reason": "Why not"});
    assert!(chat.refusal("answer", allowed).await.contains("Only a rejection"));

    assert!(reject(&chat, &request, "Use pnpm").await);
    assert!(reject(&chat, &chat.permission().await, " ").await);
    chat.ends(queued, Completed).await;
    assert!(reject(&chat, &request, "Use pnpm").await, "a repeat learns that it was taken");
    assert!(!reject(&chat, &request, "Use yarn").await);
    assert_eq!(atlas.prompts(), ["ask", "I rejected that request. Use pnpm", "ask again"]);
    assert_eq!(chat.report().await.turns.len(), 3);
}
