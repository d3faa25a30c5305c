//! Everything works through any instance.

mod host_requests;

use atlas_protocol::{Cursor, Folder, HostInfo, TurnState::*};
use atlas_testkit::*;
use futures::future::join_all;
use serde_json::json;

#[tokio::test]
async fn a_turn_runs_on_one_instance_is_watched_on_another_and_stopped_on_a_third() {
    let cluster = Cluster::start().await;
    let mut list = Viewer::connect(&cluster.c.client, Cursor::default()).await;
    let b = Conversation::create(&cluster.b.client, "scripted", cluster.a.path("project")).await;
    let c = b.via(&cluster.c.client);
    list.until(|viewer| viewer.list.conversations.len() == 1).await;

    let turn = c.prompt(&format!("words 5\nask\nwords 5\nrun {}", sleeper("tool"))).await;
    let request = b.permission().await.id;
    let mut viewer = b.watch().await;
    let answers = tokio::join!(b.answer(request, "yes"), c.answer(request, "always"));
    assert!(answers.0 != answers.1);
    viewer.shows("w10").await;
    assert_words(&viewer.html(), 10);

    let tool = b.process("tool").await;
    assert_eq!(c.stop(turn).await, ABORTED);
    assert!(!tool.is_alive());
    viewer.until_status(|status| status.latest.unwrap().state == Stopped).await;
    assert_eq!(b.frames().await, c.frames().await);
    assert_eq!(cluster.a.replies().len(), 1);
}

#[tokio::test]
async fn each_live_host_is_offered_and_answers_for_its_own_folders() {
    let cluster = Cluster::start().await;
    let other = Setup::on(&cluster.database).flag("--host", "z").agent("extra", &[]).start().await;
    let edge = &cluster.b.client;
    let offers: Vec<HostInfo> = edge.call("hosts", json!({})).await;
    let hosts: Vec<_> = offers.iter().map(|offer| (&*offer.host, offer.agents.len())).collect();
    assert_eq!(hosts, [("a", 1), ("z", 2)]);

    let project = other.path("project");
    std::fs::create_dir(project.join("inside")).unwrap();
    let ask = |host| edge.try_call::<Folder>("folder", json!({"host": host, "path": project}));
    assert_eq!(ask("z").await.unwrap().children, ["inside"]);
    ask("a").await.unwrap_err();

    let body = json!({"host": "z", "agent": "scripted", "cwd": project});
    let id = edge.call::<atlas_protocol::Created>("create_conversation", body).await.id;
    let chat = Conversation { id, folder: project, client: cluster.a.client.clone() };
    chat.complete("hello").await;
    assert_eq!((other.prompts().len(), cluster.a.prompts().len()), (1, 0));
}

#[tokio::test]
async fn resumes_through_every_instance_bind_to_one_run() {
    let cluster = Cluster::start().await;
    let views = cluster.conversation().await;
    let runs = join_all(views.iter().map(Conversation::resume)).await;
    assert_eq!(runs, [runs[0]; 3]);
    assert_eq!(cluster.a.calls("initialize").len(), 1);
}

#[tokio::test]
async fn prompts_through_every_instance_at_once_run_one_at_a_time() {
    let cluster = Cluster::start().await;
    let views = cluster.conversation().await;
    let send = async |n: usize| views[n % 3].prompt(&format!("words 3 300\nnumber {n}")).await;
    for turn in join_all((0..9).map(send)).await {
        views[1].ends(turn, Completed).await;
        assert_words(&views[2].said(turn).await, 3);
    }
    assert_eq!(cluster.a.prompts().len(), 9);

    let both = "DO $$ BEGIN UPDATE turns SET state = 'running';
                EXCEPTION WHEN unique_violation THEN END $$;
                SELECT COUNT(*) FROM turns WHERE state = 'running'";
    assert_eq!(cluster.database.query(both), "0", "the database refuses two running turns");
}

#[tokio::test]
async fn send_now_on_one_instance_stops_the_turn_on_another() {
    let cluster = Cluster::start().await;
    let [_, b, c] = cluster.conversation().await;
    let (running, _) = b.hold(&format!("daemon {}", sleeper("tool")), "one").await;
    let tool = b.process("tool").await;
    let queued = b.prompt("tree").await;
    assert!(c.accepts("edit_prompt", json!({"turn": queued, "text": "three"})).await);

    c.interrupt(&format!("run kill -0 {} || touch gone\ntwo", tool.pid)).await;
    b.ends(queued, Completed).await;
    assert_eq!(b.state(running).await, Stopped);
    assert_eq!(cluster.a.prompts(), ["one", "two", "three"]);
    assert!(b.folder.join("gone").exists());
}

#[tokio::test]
async fn another_users_stop_changes_no_row_and_reads_like_nothing_there() {
    let cluster = Cluster::start().await;
    let [a, ..] = cluster.conversation().await;
    let (turn, _) = a.hold("", "").await;
    let queued = a.prompt("queued").await;
    let token = cluster.c.user("other").await.token;
    let rows = "SELECT xmin, xmax, * FROM turns ORDER BY number;
                SELECT xmin, xmax FROM conversations; SELECT * FROM requests";
    let before = cluster.database.query(rows);

    for instance in [&cluster.a, &cluster.c] {
        let other_user = a.via(&instance.client.with_token(token.clone()));
        for named in [Some(turn), Some(queued), Some(new_turn()), None] {
            assert_eq!(other_user.stop(named).await, NOT_FOUND);
        }
    }
    assert_eq!(cluster.database.query(rows), before);
    a.open("go");
    a.ends(queued, Completed).await;
    assert_eq!(a.state(turn).await, Completed);
}

#[tokio::test]
async fn instances_that_start_together_migrate_once() {
    let database = Database::create().into();
    let start = |n: u8| Setup::on(&database).flag("--host", &n.to_string()).start();
    let instances = join_all((0..5).map(start)).await;
    assert_eq!(instances[0].client.call::<Vec<HostInfo>>("hosts", json!({})).await.len(), 5);
    assert_eq!(database.query("SELECT name FROM users"), "owner");
}

#[tokio::test]
async fn a_tls_url_is_honoured() {
    let database = std::sync::Arc::new(Database::create());
    let url = format!("{}?sslmode=require", database.url);
    let atlas = Setup::on(&database).flag("--database-url", &url).start().await;
    atlas.conversation().await.complete("hello").await;
    let encrypted = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                     WHERE datname = current_database() AND application_name <> 'psql'";
    assert_eq!(database.query(encrypted), "t");
}

#[tokio::test]
async fn a_stop_that_names_no_turn_ends_background_commands_on_another_instance() {
    let cluster = Cluster::start().await;
    let [_, b, c] = cluster.conversation().await;
    b.complete(&format!("daemon {}", sleeper("server"))).await;
    let server = b.process("server").await;
    assert_eq!(c.stop(None).await, ABORTED);
    assert!(!server.is_alive());
    assert_eq!(c.stop(None).await, NOT_FOUND);
}

#[tokio::test]
async fn a_stop_through_an_edge_is_confirmed_in_a_flood_that_outruns_the_database() {
    let cluster = Cluster::start_with(|setup| setup.set("timeouts.cancel", "45s")).await;
    let [_, b, c] = cluster.conversation().await;
    let megabytes = |count: usize| "big 50000\n".repeat(count * 20);
    let turn = b.prompt(&format!("{}touch flooding\n{}", megabytes(10), megabytes(4000))).await;
    b.process("flooding").await;
    assert_eq!(c.stop(turn).await, ABORTED);
}
