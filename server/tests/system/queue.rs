//! Prompts that wait behind a running turn.

use atlas_protocol::{ErrorKind, Note, Prompted, Status, StopOutcome, Stopped, TurnId};
use atlas_protocol::{TurnState::*, limits::QUEUED_PROMPTS};
use atlas_testkit::*;
use serde_json::{Value, json};

on_both_databases!(
    queued_prompts_can_be_edited_and_withdrawn_and_run_in_order,
    stop_withdraws_the_queue_and_keeps_its_text,
    a_repeated_stop_withdraws_nothing,
    a_stop_that_names_a_queued_turn_withdraws_only_that,
    send_now_goes_first_once_the_running_turn_has_ended,
    after_a_failure_the_queue_waits_for_a_person,
    a_prompt_that_is_being_edited_waits_and_so_do_those_behind_it,
    a_prompt_can_overtake_a_paused_queue_which_then_waits_to_be_asked_for,
    withdrawn_prompts_are_offered_until_they_are_dismissed,
);

fn queue(status: &Status) -> Vec<TurnId> {
    status.queue.iter().map(|waiting| waiting.id).collect()
}

async fn queued_prompts_can_be_edited_and_withdrawn_and_run_in_order(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (running, _) = chat.hold("", "one").await;
    let mut viewer = chat.watch().await;
    let turns = [chat.prompt("tow").await, chat.prompt("never").await, chat.prompt("three").await];
    viewer.until_status(|status| queue(status) == turns).await;

    assert!(chat.accepts("edit_prompt", json!({"turn": turns[0], "text": "two"})).await);
    assert!(chat.accepts("withdraw", json!({"turn": turns[1]})).await);
    assert!(!chat.accepts("withdraw", json!({"turn": running})).await);
    assert!(!chat.accepts("edit_prompt", json!({"turn": running, "text": "late"})).await);
    assert!(!chat.accepts("edit_prompt", json!({"turn": turns[1], "text": "never"})).await);
    let status = viewer.until_status(|status| queue(status) == [turns[0], turns[2]]).await;
    assert_eq!(status.queue[0].preview, "two");

    chat.open("go");
    chat.ends(turns[2], Completed).await;
    assert_eq!(atlas.prompts(), ["one", "two", "three"]);
    assert_eq!([chat.state(running).await, chat.state(turns[1]).await], [Completed, Stopped]);
}

async fn stop_withdraws_the_queue_and_keeps_its_text(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (running, _) = chat.hold("", "one").await;
    let queued = chat.prompt("keep this").await;
    assert_eq!(chat.stop(running).await, ABORTED);
    assert_eq!(chat.state(queued).await, Stopped);
    assert_eq!(chat.status(|_| true).await.withdrawn[0].id, queued);
    assert_eq!(
        chat.call::<Value>("prompt_text", json!({"turn": queued})).await["text"],
        "keep this"
    );
    chat.complete("next").await;
    assert_eq!(atlas.prompts(), ["one", "next"]);
}

async fn a_repeated_stop_withdraws_nothing(store: Store) {
    let atlas = Setup::new(store).set("timeouts.cancel", "3s").start().await;
    until_raced("a repeat while the turn is still stopping", async || {
        let chat = atlas.conversation().await;
        let (running, _) = chat.hold("on-cancel ignore", "").await;
        let prompt_and_repeat = async {
            chat.status(|status| status.stopping || status.running().is_none()).await;
            (chat.prompt("kept").await, chat.state(running).await, chat.stop(running).await)
        };
        let (first, (kept, state, repeat)) = tokio::join!(chat.stop(running), prompt_and_repeat);
        assert_eq!([first.outcome, repeat.outcome], [StopOutcome::Aborted; 2]);
        chat.ends(kept, Completed).await;
        state == Running
    })
    .await;
}

async fn a_stop_that_names_a_queued_turn_withdraws_only_that(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (running, _) = chat.hold("", "one").await;
    let (withdrawn, kept) = (chat.prompt("never").await, chat.prompt("two").await);
    let stopped = Stopped { outcome: StopOutcome::Aborted, running: Some(running) };
    assert_eq!(chat.stop(withdrawn).await, stopped);
    chat.open("go");
    chat.ends(kept, Completed).await;
    assert_eq!(atlas.prompts(), ["one", "two"]);
    assert_eq!(chat.state(running).await, Completed);
}

async fn send_now_goes_first_once_the_running_turn_has_ended(store: Store) {
    let atlas = Setup::new(store).set("timeouts.cancel", "50s").start().await;
    let chat = atlas.conversation().await;
    let (running, _) = chat.hold("on-cancel ignore", "one").await;
    let (last, promoted) = (chat.prompt("four").await, chat.prompt("two").await);
    let urgent = chat.interrupt("three").await;
    assert!(chat.accepts("send_now", json!({"turn": promoted})).await);
    atlas.called("session/cancel").await;
    let status = chat.status(|status| status.stopping).await;
    assert_eq!((status.running(), queue(&status)), (Some(running), vec![promoted, urgent, last]));

    chat.open("go");
    chat.ends(last, Completed).await;
    assert_eq!(chat.state(running).await, Stopped);
    assert_eq!(atlas.prompts(), ["one", "two", "three", "four"]);
    let edge = |note: &Note| match note {
        Note::TurnStarted { .. } => Some('('),
        Note::TurnEnded(_) => Some(')'),
        _ => None,
    };
    assert_eq!(chat.notes().await.iter().filter_map(edge).collect::<String>(), "()()()()");
}

async fn after_a_failure_the_queue_waits_for_a_person(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (failing, _) = chat.hold("", "exit 1").await;
    let queued = chat.prompt("two").await;
    chat.open("go");
    chat.ends(failing, Failed).await;
    atlas.restart(Signal::TERM).await;
    atlas.conversation().await.complete("elsewhere").await;
    let status = chat.status(|_| true).await;
    assert!(status.paused && queue(&status) == [queued], "{status:?}");

    chat.complete("three").await;
    assert_eq!(atlas.prompts(), ["exit 1", "elsewhere", "two", "three"]);
}

#[tokio::test]
async fn a_full_queue_refuses_the_next_prompt_and_names_the_limit() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.hold("", "").await;
    for _ in 0..QUEUED_PROMPTS {
        chat.prompt("fits").await;
    }
    let body = json!({"turn": new_turn(), "text": "too many"});
    let error = chat.try_call::<Prompted>("prompt", body).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Conflict);
    assert!(error.message.contains(&QUEUED_PROMPTS.to_string()), "{error}");
}

async fn a_prompt_that_is_being_edited_waits_and_so_do_those_behind_it(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.hold("", "one").await;
    let turns = [chat.prompt("two").await, chat.prompt("old").await, chat.prompt("four").await];
    assert!(chat.accepts("hold_prompt", json!({"turn": turns[1], "held": true})).await);
    chat.open("go");
    chat.ends(turns[0], Completed).await;
    atlas.restart(Signal::TERM).await;
    atlas.conversation().await.complete("elsewhere").await;
    let status = chat.status(|_| true).await;
    assert!(queue(&status) == turns[1..] && status.queue[0].editing, "{status:?}");
    assert!(chat.report().await.paused);
    assert_eq!(chat.stop(None).await.outcome, StopOutcome::NotFound);

    assert!(chat.accepts("hold_prompt", json!({"turn": turns[2], "held": true})).await);
    assert!(chat.accepts("edit_prompt", json!({"turn": turns[1], "text": "three"})).await);
    chat.ends(turns[1], Completed).await;
    assert!(!chat.accepts("hold_prompt", json!({"turn": turns[1], "held": true})).await);
    assert!(chat.accepts("edit_prompt", json!({"turn": turns[1], "text": "three"})).await);
    assert!(chat.accepts("hold_prompt", json!({"turn": turns[2], "held": false})).await);
    chat.ends(turns[2], Completed).await;
    assert_eq!(atlas.prompts(), ["one", "two", "elsewhere", "three", "four"]);
}

async fn a_prompt_can_overtake_a_paused_queue_which_then_waits_to_be_asked_for(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let overtake = async |text: &str| {
        let body = json!({"turn": new_turn(), "text": text, "when_paused": "overtake"});
        chat.call::<Prompted>("prompt", body).await.turn
    };
    let (failing, _) = chat.hold("", "fail 1 no").await;
    let queued = [overtake("commit").await, overtake("push").await];
    chat.open("go");
    chat.ends(failing, Failed).await;
    overtake("continue").await;
    chat.ends(overtake("and more").await, Completed).await;
    let status = chat.status(|_| true).await;
    assert!(queue(&status) == queued && status.queue.iter().all(|it| it.set_aside), "{status:?}");
    assert!(chat.report().await.paused);

    chat.call::<()>("resume_queue", json!({})).await;
    chat.ends(queued[1], Completed).await;
    assert_eq!(atlas.prompts(), ["fail 1 no", "continue", "and more", "commit", "push"]);
}

async fn withdrawn_prompts_are_offered_until_they_are_dismissed(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (running, _) = chat.hold("", "").await;
    let turns = [chat.prompt("a").await, chat.prompt("b").await, chat.prompt("c").await];
    assert_eq!(chat.stop(running).await, ABORTED);
    chat.call::<()>("dismiss_prompts", json!({"turns": [turns[1]]})).await;
    chat.complete("b").await;
    let offered = chat.status(|_| true).await.withdrawn;
    assert_eq!(Vec::from_iter(offered.iter().map(|it| it.id)), [turns[0], turns[2]]);
}
