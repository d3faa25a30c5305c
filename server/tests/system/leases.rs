//! Hosts that die, freeze, leave and return.

use atlas_protocol::{HostInfo, StopOutcome, TurnState::*};
use atlas_testkit::*;
use serde_json::json;

async fn cluster() -> Cluster {
    let adjust =
        |setup: Setup| setup.set("timeouts.lease", SHORT_LEASE).set("timeouts.cancel", "1s");
    Cluster::start_with(adjust).await
}

#[tokio::test]
async fn a_dead_hosts_turn_is_interrupted_once_and_only_after_its_work_has_ceased() {
    let mut cluster = cluster().await;
    let [a, b, c] = cluster.conversation().await;
    let turn = b.prompt(&format!("words 5\ndaemon {}\nask", sleeper("tool"))).await;
    let request = b.permission().await.id;
    b.process("tool").await;
    let queued = b.prompt("queued").await;
    let mut viewer = c.watch().await;
    cluster.a.end(Signal::KILL).await;

    viewer.until_status(|status| status.host_away).await;
    viewer.until_status(|status| status.latest.unwrap().state == Interrupted).await;
    assert_eq!(cluster.a.processes(), []);
    viewer.shows("Interrupted").await;
    assert_words(&viewer.html(), 5);
    assert!(!b.answer(request, "yes").await);

    cluster.a.start_again().await;
    viewer.until_status(|status| !status.host_away).await;
    a.complete("retry").await;
    assert_eq!(b.ending(turn).await.state, Interrupted);
    let order: Vec<_> = b.report().await.turns.iter().map(|turn| turn.id).collect();
    assert_eq!(order[..2], [turn, queued]);
}

#[tokio::test]
async fn a_turn_outlasts_any_number_of_leases_while_its_host_lives() {
    let cluster = cluster().await;
    let [_, b, _] = cluster.conversation().await;
    let (turn, _) = b.hold("", "").await;
    let first = cluster.database.query("SELECT lease_until FROM hosts");
    let lapsed = format!("SELECT EXTRACT(EPOCH FROM now()) * 1000 > {first} + 2000");
    until("the first lease to be long over", async || cluster.database.query(&lapsed) == "t").await;
    b.open("go");
    b.ends(turn, Completed).await;
}

#[tokio::test]
async fn a_frozen_host_changes_nothing_when_it_wakes() {
    let cluster = cluster().await;
    let [a, b, _] = cluster.conversation().await;
    let (turn, agent) = b.hold("words 5", "words 5\nend\ntouch finished\ngate never").await;
    b.shows("w5").await;
    cluster.a.process().freeze().await;
    b.open("go");
    b.process("finished").await;

    b.ends(turn, Interrupted).await;
    assert!(!agent.is_alive());
    let at_expiry = b.frames().await;
    cluster.a.process().thaw();
    b.status(|status| !status.host_away).await;
    assert_eq!(a.complete("recall").await, "recall: [words 5]");
    assert!(b.frames().await.starts_with(&at_expiry));
    assert_eq!(b.ending(turn).await.state, Interrupted);
    assert_words(&b.markdown().await, 5);
}

#[tokio::test]
async fn a_host_that_freezes_inside_a_transaction_blocks_nobody() {
    let cluster = cluster().await;
    let [_, b, _] = cluster.conversation().await;
    let (turn, _) = b.hold("", "words 1\nask").await;
    cluster.proxy.withhold_commit("allow_always");
    b.open("go");
    cluster.proxy.sprung().await;
    cluster.a.process().freeze().await;

    let queued = b.prompt("still accepted").await;
    b.ends(turn, Interrupted).await;
    assert!(b.accepts("withdraw", json!({"turn": queued})).await);
}

#[tokio::test]
async fn a_stop_for_a_frozen_host_is_unconfirmed_until_the_turn_has_ended() {
    let cluster = Cluster::start_with(|setup| setup.set("timeouts.cancel", "1s")).await;
    let [_, b, c] = cluster.conversation().await;
    let (turn, _) = b.hold("", "").await;
    cluster.a.process().freeze().await;
    let stopped = c.stop(turn).await;
    assert_eq!((stopped.outcome, stopped.running), (StopOutcome::Unconfirmed, Some(turn)));

    cluster.a.process().thaw();
    b.ends(turn, Stopped).await;
    assert_eq!(c.stop(turn).await, ABORTED);
}

#[tokio::test]
async fn a_marked_turn_ends_as_stopped_when_its_host_is_dead() {
    let mut cluster = cluster().await;
    let [_, b, c] = cluster.conversation().await;
    let (turn, agent) = b.hold("", "").await;
    cluster.a.end(Signal::KILL).await;
    until("the Stop to be confirmed", async || c.stop(turn).await == ABORTED).await;
    assert!(!agent.is_alive());
    assert_eq!(b.state(turn).await, Stopped);
}

#[tokio::test]
async fn a_prompt_for_an_absent_host_waits_and_can_be_withdrawn() {
    let mut cluster = Cluster::start().await;
    let [_, b, c] = cluster.conversation().await;
    cluster.a.end(Signal::INT).await;
    assert_eq!(cluster.b.client.call::<Vec<HostInfo>>("hosts", json!({})).await, []);
    let (withdrawn, kept) = (b.prompt("never").await, b.prompt("later").await);
    let status = c.status(|status| status.queue.len() == 2).await;
    assert!(status.host_away);
    assert_eq!(c.stop(withdrawn).await, ABORTED);

    cluster.a.start_again().await;
    b.ends(kept, Completed).await;
    assert_eq!(cluster.a.prompts(), ["later"]);
}

#[tokio::test]
async fn a_restarted_host_takes_over_at_once_and_another_with_its_label_is_refused() {
    let mut cluster = Cluster::start().await;
    let [_, b, _] = cluster.conversation().await;
    let turn = b.prompt("ask").await;
    let request = b.permission().await.id;
    cluster.a.end(Signal::KILL).await;
    assert!(b.answer(request, "yes").await);

    let namesake = Setup::on(&cluster.database).flag("--host", "a");
    let refused = namesake.command(&[]).output().unwrap();
    let message = String::from_utf8_lossy(&refused.stderr);
    assert!(!refused.status.success() && message.contains("--host"), "{message}");

    cluster.a.start_again().await;
    b.ends(turn, Completed).await;
    assert_eq!(b.said(turn).await, "chosen: yes");
}

#[tokio::test]
async fn a_host_that_is_cut_off_for_a_lease_loses_its_turn_and_then_serves_again() {
    let cluster = cluster().await;
    let [_, b, _] = cluster.conversation().await;
    let (turn, agent) = b.hold("words 5", "words 5\ngate never").await;
    b.shows("w5").await;
    cluster.proxy.set(Link::Cut);
    b.open("go");
    b.ends(turn, Interrupted).await;
    assert!(!agent.is_alive());

    cluster.proxy.set(Link::Open);
    assert_eq!(b.complete("recall").await, "recall: [words 5]");
    assert_eq!(b.ending(turn).await.state, Interrupted);
    assert_words(&b.markdown().await, 5);
}
