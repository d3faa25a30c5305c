//! When a person is notified, and when not.

mod delivery;
pub mod service;
mod webhooks;

use atlas_protocol::TurnState;
use atlas_testkit::*;
use serde_json::{Value, json};
use service::Service;

on_both_databases!(
    a_question_and_each_end_of_a_turn_are_pushed,
    nothing_is_pushed_that_was_seen_answered_stopped_or_followed_by_more,
);

/// The owner's token is subscribed as `own`.
pub async fn subscribed(setup: Setup) -> (Service, Atlas) {
    let service = Service::start().await;
    let atlas = service.allowed_in(setup).start().await;
    service.subscribe(&atlas.client, "own").await;
    (service, atlas)
}

async fn finished(atlas: &Atlas) -> Conversation {
    let conversation = atlas.conversation().await;
    conversation.complete("say done").await;
    conversation
}

/// A device is told in order, so once it has heard of a new turn, nothing earlier is on its way.
async fn drain(service: &Service, atlas: &Atlas, name: &str) {
    service.until_about(name, &finished(atlas).await, 1).await;
}

fn fields<'a>(pushes: &'a [Value], name: &str) -> Vec<&'a str> {
    pushes.iter().map(|push| push[name].as_str().unwrap()).collect()
}

#[tokio::test]
async fn the_pushes_of_one_conversation_share_a_topic_that_does_not_name_it() {
    let (service, atlas) = subscribed(Setup::new(Store::Sqlite)).await;
    let conversation = finished(&atlas).await;
    service.until_posted("own", 1).await;
    conversation.prompt("ask").await;
    service.until_posted("own", 2).await;
    finished(&atlas).await;
    let posted = service.until_posted("own", 3).await;
    let [first, second, other] = [0, 1, 2].map(|at| posted[at].headers["topic"].to_str().unwrap());
    assert!(first == second && first != other, "{first} {second} {other}");
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    assert!(first.len() == 32 && first.chars().all(is_allowed), "{first}");
    assert_ne!(first, conversation.id.0.simple().to_string());
}

async fn a_question_and_each_end_of_a_turn_are_pushed(store: Store) {
    let (service, atlas) = subscribed(Setup::new(store)).await;
    let other_user = atlas.user("other").await;
    service.subscribe(&other_user, "other").await;
    let (asking, form, failing) =
        tokio::join!(atlas.conversation(), atlas.conversation(), atlas.conversation());
    asking.call::<()>("rename", json!({"title": "Größe <b>\"💥\""})).await;
    asking.prompt("ask Delete the build").await;
    form.prompt("form").await;
    failing.prompt(&format!("fail -32603 Out of quota {}", "💥".repeat(5000))).await;

    let [question] = &service.until_about("own", &asking, 1).await[..] else { panic!() };
    assert_eq!(question["title"], "Größe <b>\"💥\"");
    assert_eq!(question["body"], "Needs your answer: Delete the build");
    assert!(asking.answer(asking.permission().await.id, "yes").await);
    let pushes = service.until_about("own", &asking, 2).await;
    assert_eq!(fields(&pushes, "event"), ["asking", "completed"]);
    assert_eq!(pushes[1]["body"], "Finished");
    assert_eq!(fields(&service.until_about("own", &form, 1).await, "event"), ["asking"]);
    let failure = service.until_about("own", &failing, 1).await;
    assert_eq!(fields(&failure, "event"), ["failed"]);
    assert!(fields(&failure, "body")[0].contains("Out of quota"), "{failure:?}");
    assert!(service.posted("other").is_empty());
}

#[tokio::test]
async fn a_stalled_turn_is_pushed() {
    let (service, atlas) = subscribed(Setup::new(Store::Sqlite).set("timeouts.stall", "1s")).await;
    let conversation = atlas.conversation().await;
    conversation.prompt("gate never").await;
    assert_eq!(fields(&service.until_about("own", &conversation, 1).await, "event"), ["stalled"]);
}

async fn nothing_is_pushed_that_was_seen_answered_stopped_or_followed_by_more(store: Store) {
    let (service, atlas) = subscribed(Setup::new(store).set("max_agents", 20)).await;
    // Each of these holds the device's turn for a time-out, so no step below races the grace.
    service.hold(Some("own"));
    for _ in 0..5 {
        finished(&atlas).await;
    }

    let read = atlas.conversation().await;
    let turn = read.prompt("say done").await;
    read.ends(turn, TurnState::Completed).await;
    read.call::<()>("mark_read", json!({"turn": turn})).await;

    let (seen, unseen) = tokio::join!(atlas.conversation(), atlas.conversation());
    for conversation in [&seen, &unseen] {
        conversation.prompt("ask First\nask Second").await;
        let request = conversation.status(|it| it.request.is_some()).await.request.unwrap();
        conversation.call::<()>("saw_request", json!({"request": request})).await;
    }
    let first = unseen.permission().await.id;
    unseen.answer(first, "yes").await;
    unseen.status(|status| status.request.is_some_and(|next| next != first)).await;
    unseen.call::<()>("saw_request", json!({"request": first})).await;

    let answered = atlas.conversation().await;
    answered.prompt("ask\ngate never").await;
    answered.answer(answered.permission().await.id, "yes").await;

    let stopped = atlas.conversation().await;
    stopped.prompt("ask").await;
    stopped.permission().await;
    assert_eq!(stopped.stop(None).await, ABORTED);

    let retried = atlas.conversation().await;
    retried.fails(retried.prompt("fail -32603 No").await).await;
    retried.hold("say again", "").await;

    let queue = atlas.conversation().await;
    for _ in 0..9 {
        queue.prompt("say one").await;
    }
    let (last, _) = queue.hold("say ten", "").await;

    service.hold(None);
    drain(&service, &atlas, "own").await;
    for (number, quiet) in [&read, &seen, &answered, &stopped, &retried, &queue].iter().enumerate()
    {
        assert_eq!(service.about("own", quiet), [] as [Value; 0], "number {number}");
    }
    assert_eq!(fields(&service.about("own", &unseen), "body"), ["Needs your answer: Second"]);
    queue.open("go");
    queue.ends(last, TurnState::Completed).await;
    assert_eq!(fields(&service.until_about("own", &queue, 1).await, "event"), ["completed"]);
}
