//! What `/metrics` tells an operator.

use std::sync::Arc;

use atlas_protocol::TurnState::*;
use atlas_testkit::*;

use crate::cli::refusal;

async fn reaches(atlas: &Atlas, series: &str, value: u32) {
    let there = async || atlas.metric(series).await == f64::from(value);
    until(&format!("{series} {value}"), there).await;
}

#[tokio::test]
async fn they_follow_turns_stops_agents_and_viewers_and_name_nobody() {
    let atlas = Setup::new(Store::Sqlite).set("max_agents", 1).start().await;
    let (first, second) = (atlas.conversation().await, atlas.conversation().await);
    let viewer = first.watch().await;
    let (running, _) = first.hold("words 100", "").await;
    let waiting = second.prompt("exit 1").await;
    for gauge in ["turns_running", "agents", "max_agents", "waiting_for_room", "viewers"] {
        reaches(&atlas, &format!("atlas_{gauge}"), 1).await;
    }

    drop(viewer);
    assert_eq!(first.stop(running).await, ABORTED);
    second.ends(waiting, Failed).await;
    assert_eq!(second.stop(waiting).await, NOT_FOUND);
    for (series, value) in [
        (r#"atlas_turns_total{outcome="stopped"}"#, 1),
        (r#"atlas_turns_total{outcome="failed"}"#, 1),
        (r#"atlas_turns_total{outcome="completed"}"#, 0),
        (r#"atlas_stops_total{outcome="aborted"}"#, 1),
        (r#"atlas_stops_total{outcome="not_found"}"#, 1),
        (r#"atlas_stops_total{outcome="unconfirmed"}"#, 0),
        ("atlas_turns_running", 0),
        ("atlas_agents", 0),
        ("atlas_waiting_for_room", 0),
        ("atlas_viewers", 0),
        ("atlas_disk_full", 0),
        ("atlas_commit_failures_total", 0),
    ] {
        reaches(&atlas, series, value).await;
    }
    for (series, least) in [
        ("atlas_frames_total", 100.0),
        ("atlas_commit_seconds_count", 2.0),
        ("atlas_database_statements_total", 10.0),
        ("atlas_lease_remaining_seconds", 1.0),
        ("process_resident_memory_bytes", 1e6),
    ] {
        assert!(atlas.metric(series).await >= least, "{series}");
    }
    let page = atlas.metrics().await;
    assert_has(&page, &[concat!(r#"atlas_build_info{version=""#, env!("CARGO_PKG_VERSION"))]);
    for private in ["owner", "scripted", "project", &first.id.to_string()] {
        assert!(!page.contains(private), "{private}");
    }
}

#[tokio::test]
async fn a_host_without_its_database_shows_it_and_an_edge_counts_the_turn_that_it_interrupts() {
    let database = Arc::new(Database::create());
    let proxy = Proxy::before(&database).await;
    let setup = || Setup::on(&database).set("timeouts.lease", SHORT_LEASE);
    let host = setup().flag("--database-url", &proxy.url).start().await;
    let edge = setup().edge().start().await;
    let chat = host.conversation().await;
    chat.prompt("words 100000 20").await;
    chat.shows("w1 ").await;

    proxy.set(Link::Cut);
    until("a failed commit", async || host.metric("atlas_commit_failures_total").await > 0.0).await;
    reaches(&host, "atlas_lease_remaining_seconds", 0).await;
    reaches(&edge, r#"atlas_turns_total{outcome="interrupted"}"#, 1).await;
    assert!(!edge.metrics().await.contains("atlas_lease_remaining_seconds"));
}

#[tokio::test]
async fn a_token_that_is_weak_or_a_login_is_refused_without_being_quoted() {
    let setup = Setup::new(Store::Sqlite);
    let login = setup.run(&["token", "create"]).await;
    for (token, cause) in [("hunter2", "at least 32"), (&login, "looks like a login")] {
        let complaint = refusal(setup.command(&["--metrics-token", token])).await;
        assert!(complaint.contains(cause) && !complaint.contains(token), "{complaint}");
    }
}
