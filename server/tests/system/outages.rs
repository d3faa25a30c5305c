//! Postgres, or the way to it, fails for less than a lease.

mod hung_mounts;
mod permanent_errors;

use std::time::Duration;

use atlas_protocol::{Prompted, StopOutcome, TurnState::*};
use atlas_testkit::*;
use serde_json::json;

#[tokio::test]
async fn a_turn_goes_on_through_a_crash_of_postgres() {
    let postgres = Postgres::create();
    let setup = || Setup::new(Store::Sqlite).flag("--database-url", &postgres.url());
    let (host, edge) = tokio::join!(setup().start(), setup().edge().start());
    let chat = host.conversation().await.via(&edge.client);
    let turn = chat
        .prompt("words 150 300\ngate crashed\nwords 150 300\ntouch streamed\nask\nwords 300")
        .await;
    chat.shows("w10").await;

    postgres.crash();
    chat.open("crashed");
    chat.process("streamed").await;
    postgres.start();
    assert!(chat.answer(chat.permission().await.id, "yes").await);
    chat.ends(turn, Completed).await;
    assert_words(&chat.said(turn).await, 600);
    assert_words(&chat.watch().await.html(), 600);
}

#[tokio::test]
async fn cut_and_silent_connections_lose_and_double_no_frame() {
    let cluster = Cluster::start().await;
    let [_, b, _] = cluster.conversation().await;
    let part = |n| {
        format!(
            "words 50 500\ngate cut-{n}\nwords 50 500\ntouch lost-{n}\nwords 100 500\ngate back-{n}\n"
        )
    };
    let turn = b.prompt(&(0..4).map(part).collect::<String>()).await;
    let mut viewer = b.watch().await;
    for (n, fault) in
        [Link::Cut, Link::BlackHole, Link::BlackHole, Link::Cut].into_iter().enumerate()
    {
        viewer.shows(&format!("w{}", n * 200 + 10)).await;
        cluster.proxy.set(fault);
        b.open(&format!("cut-{n}"));
        b.process(&format!("lost-{n}")).await;
        cluster.proxy.set(Link::Open);
        b.open(&format!("back-{n}"));
    }
    b.ends(turn, Completed).await;
    assert_words(&b.said(turn).await, 800);
    viewer.shows("w800").await;
    assert_words(&viewer.html(), 800);
}

#[tokio::test]
async fn a_commit_whose_reply_is_lost_takes_effect_once() {
    let cluster = Cluster::start().await;
    let [_, b, _] = cluster.conversation().await;
    b.resume().await;
    let steps = ["turn_started", "session/prompt", "w5 ", "allow_always", "selected", "turn_ended"];
    for step in steps {
        cluster.proxy.swallow_commit_reply(step);
        let turn = b.prompt("words 10 200\nask").await;
        assert!(b.answer(b.permission().await.id, "yes").await, "{step}");
        b.ends(turn, Completed).await;
        cluster.proxy.sprung().await;
        // By the end of another turn, the host has made its second try.
        b.complete("next").await;
        assert_words(&b.said(turn).await, 10);
        assert_eq!(b.ending(turn).await.state, Completed);
    }
    assert_eq!(
        [cluster.a.prompts().len(), cluster.a.replies().len()],
        [2 * steps.len(), steps.len()]
    );
}

#[tokio::test]
async fn a_prompt_whose_commit_was_not_confirmed_can_be_sent_again() {
    let cluster = Cluster::start().await;
    let [a, ..] = cluster.conversation().await;
    let body = json!({"turn": new_turn(), "text": "only once"});
    cluster.proxy.swallow_commit_reply("only once");
    a.try_call::<Prompted>("prompt", body.clone()).await.unwrap_err();
    a.ends(a.call::<Prompted>("prompt", body).await.turn, Completed).await;
    assert_eq!(cluster.a.prompts(), ["only once"]);
}

#[tokio::test]
async fn with_the_listener_dead_prompts_answers_and_stops_still_land() {
    let cluster = Cluster::start().await;
    let [a, b, c] = cluster.conversation().await;
    cluster.proxy.cut_listener().await;
    let mut viewer = a.watch().await;
    let turn = b.prompt("ask\ntouch allowed\ngate never").await;
    assert!(b.answer(b.permission().await.id, "yes").await);
    b.process("allowed").await;
    b.prompt("queued").await;
    viewer.until_status(|status| status.queue.len() == 1).await;
    assert_eq!(c.stop(turn).await, ABORTED);
}

#[tokio::test]
async fn a_marked_turn_that_finishes_before_its_host_hears_of_the_mark_is_stopped_and_swept() {
    let cluster = Cluster::start().await;
    cluster.proxy.cut_listener().await;
    // The host's poll may find the mark first, and then it sends a cancel.
    let cancels = || cluster.a.calls("session/cancel").len();
    until_raced("the turn's end ahead of the poll", async || {
        let ([_, b, _], before) = (cluster.conversation().await, cancels());
        let (turn, _) = b.hold(&format!("daemon {}", sleeper("tool")), "").await;
        let tool = b.process("tool").await;
        let next = b.interrupt("next").await;
        b.open("go");
        b.ends(turn, Stopped).await;
        assert!(!tool.is_alive());
        b.ends(next, Completed).await;
        cancels() == before
    })
    .await;
}

#[tokio::test]
async fn an_instance_whose_listener_is_dead_still_streams_and_confirms_stops() {
    let cluster = Cluster::start().await;
    let host = Setup::on(&cluster.database).flag("--host", "z").start().await;
    let chat = host.conversation().await.via(&cluster.a.client);
    cluster.proxy.cut_listener().await;
    let (turn, _) = chat.hold("", "words 3\ngate never").await;
    let mut viewer = chat.watch().await;
    chat.open("go");
    viewer.shows("w3").await;
    assert_eq!(chat.stop(turn).await, ABORTED);
}

#[tokio::test]
async fn without_its_database_an_instance_cannot_confirm_a_stop_for_another_host() {
    let cluster = Cluster::start_with(|setup| setup.set("timeouts.lease", "12s")).await;
    let host = Setup::on(&cluster.database).flag("--host", "z").start().await;
    let chat = host.conversation().await.via(&cluster.a.client);
    let (turn, agent) = chat.hold("", "").await;
    cluster.proxy.set(Link::Cut);
    assert_eq!(chat.stop(turn).await.outcome, StopOutcome::Unconfirmed);
    assert!(agent.is_alive());
}

#[tokio::test]
async fn the_owner_stops_its_turn_while_the_database_refuses_it() {
    the_owner_stops_its_turn_and_stores_the_mark_later(Link::Cut).await;
}

#[tokio::test]
async fn the_owner_stops_its_turn_while_the_database_is_silent() {
    the_owner_stops_its_turn_and_stores_the_mark_later(Link::BlackHole).await;
}

async fn the_owner_stops_its_turn_and_stores_the_mark_later(fault: Link) {
    let cluster = Cluster::start().await;
    let [a, b, _] = cluster.conversation().await;
    let (turn, _) = a.hold(&format!("daemon {}", sleeper("tool")), "first").await;
    let (tool, queued) = (a.process("tool").await, a.prompt("never").await);
    cluster.proxy.set(fault);

    assert_eq!(a.stop(None).await, ABORTED);
    assert!(!tool.is_alive());
    assert_eq!(a.stop(turn).await, ABORTED);
    let next = b.prompt("next").await;
    cluster.proxy.set(Link::Open);
    b.ends(turn, Stopped).await;
    b.ends(next, Completed).await;
    assert_eq!(b.state(queued).await, Stopped);
    assert_eq!(cluster.a.prompts(), ["first", "next"]);
}

#[tokio::test]
async fn a_mark_that_cannot_be_written_is_unconfirmed() {
    let cluster = Cluster::start_with(|setup| setup.set("timeouts.cancel", "1s")).await;
    let [_, b, c] = cluster.conversation().await;
    let (turn, _) = b.hold("", "").await;
    cluster.database.query("ALTER TABLE turns ADD CONSTRAINT unmarked CHECK (marked_at IS NULL)");
    let (named, unnamed) = tokio::join!(c.stop(turn), c.stop(None));
    assert_eq!([named.outcome, unnamed.outcome], [StopOutcome::Unconfirmed; 2]);
    assert_eq!(b.state(turn).await, Running);

    cluster.database.query("ALTER TABLE turns DROP CONSTRAINT unmarked");
    assert_eq!(c.stop(turn).await, ABORTED);
}

#[tokio::test]
async fn a_slow_final_write_after_an_ignored_cancel_raises_no_false_alarm() {
    let cluster = Cluster::start_with(|setup| setup.set("timeouts.cancel", "1s")).await;
    let [_, b, c] = cluster.conversation().await;
    let (turn, _) = b.hold("on-cancel ignore", "").await;
    cluster.proxy.set(Link::SlowCommits(Duration::from_millis(700)));
    assert_eq!(c.stop(turn).await, ABORTED);
}

#[tokio::test]
async fn an_idle_watcher_makes_no_query() {
    let cluster = Cluster::start().await;
    let [_, b, _] = cluster.conversation().await;
    b.complete("hello").await;
    let since = cluster.proxy.statements().len();
    let is_renewal = |sql: &String| sql.starts_with("UPDATE hosts SET responsive_until");
    let is_read = |sql: &String| sql.contains("marked_at");
    let between = eventually("three renewals, and a read after one", async || {
        let statements = cluster.proxy.statements();
        let rounds: Vec<_> = statements[since..].split(is_renewal).collect();
        (rounds.len() > 3 && rounds[1..].concat().iter().any(is_read)).then(|| rounds[2].to_vec())
    })
    .await;
    let reads = between.iter().filter(|sql| is_read(sql)).count();
    assert!(reads <= 1, "only the renewal looks for lost work: {between:#?}");
}

#[tokio::test]
async fn a_stop_during_an_outage_outlasts_a_restart() {
    let mut cluster = Cluster::start().await;
    let [a, b, _] = cluster.conversation().await;
    let (turn, _) = a.hold("", "first").await;
    let queued = a.prompt("never").await;
    cluster.proxy.set(Link::Cut);
    assert_eq!(a.stop(turn).await, ABORTED);
    cluster.a.end(Signal::KILL).await;
    cluster.proxy.set(Link::Open);
    cluster.a.start_again().await;
    b.ends(turn, Stopped).await;
    assert_eq!(b.state(queued).await, Stopped);
    assert_eq!(cluster.a.prompts(), ["first"]);
}

#[tokio::test]
async fn an_edge_waits_for_a_stop_as_long_as_the_host_needs() {
    let cluster = Cluster::start_with(|setup| setup.set("timeouts.cancel", "1ms")).await;
    let host =
        Setup::on(&cluster.database).flag("--host", "z").set("timeouts.cancel", "8s").start().await;
    let chat = host.conversation().await.via(&cluster.b.client);
    let (turn, _) = chat.hold("on-cancel ignore", "").await;
    assert_eq!(chat.stop(turn).await, ABORTED);
}

#[tokio::test]
async fn a_noted_stop_does_not_outlast_a_turn_that_ended_without_its_host() {
    let mut cluster = Cluster::start_with(|setup| setup.set("timeouts.lease", "6s")).await;
    let [a, b, _] = cluster.conversation().await;
    let (turn, _) = a.hold("", "").await;
    let note = cluster.a.path(&format!("data/runs/stop-{}", a.id));
    cluster.proxy.set(Link::Cut);
    assert_eq!(a.stop(turn).await, ABORTED);
    cluster.a.end(Signal::KILL).await;
    assert!(note.exists());
    cluster.proxy.set(Link::Open);
    b.status(|status| status.running().is_none()).await;
    cluster.a.start_again().await;
    assert!(!note.exists());
}
