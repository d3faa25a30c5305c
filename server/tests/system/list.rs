//! The list: what it says of each conversation, and renaming, pinning, archiving and deleting.

use atlas_protocol::{
    Cursor, Depth, ErrorKind, LIST_PAGE, List, Summary, Titled, TurnState::*, Update,
};
use atlas_testkit::*;
use serde_json::{Value, json};

on_both_databases!(
    an_end_is_unread_until_that_very_turn_is_marked,
    a_title_that_a_person_gives_stays_and_is_found,
    archiving_ends_an_idle_agent_spares_a_turn_and_is_undone_by_a_prompt,
    what_needs_me_is_listed_however_old_and_a_change_is_one_row,
    a_script_takes_pages_of_any_length_or_the_ids_that_start_alike,
    deleting_stops_the_agent_and_tells_every_viewer,
);

pub async fn line(chat: &Conversation, wanted: impl Fn(&Summary) -> bool) -> Summary {
    let cursor = Cursor { depth: Depth { older: 0, archived: 1 }, ..Cursor::default() };
    let find = |viewer: &Viewer| {
        viewer.list.conversations.iter().find(|row| row.id == chat.id && wanted(row)).cloned()
    };
    let mut viewer = Viewer::connect(&chat.client, cursor).await;
    viewer.until(|viewer| find(viewer).is_some()).await;
    find(&viewer).unwrap()
}

async fn does(chat: &Conversation, call: &str, body: Value) {
    chat.call::<()>(call, body).await;
}

async fn an_end_is_unread_until_that_very_turn_is_marked(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let fresh = line(&chat, |_| true).await;
    assert!(!fresh.unread && !fresh.awake && fresh.project == fresh.cwd, "{fresh:?}");

    let first = chat.prompt("one").await;
    assert!(line(&chat, |row| row.state == Some(Completed)).await.unread);
    let (second, _) = chat.hold("", "").await;
    does(&chat, "mark_read", json!({"turn": second})).await;
    let running = line(&chat, |_| true).await;
    assert!(running.awake && !running.unread);

    chat.open("go");
    chat.ends(second, Completed).await;
    does(&chat, "mark_read", json!({"turn": first})).await;
    assert!(line(&chat, |_| true).await.unread, "neither call saw the end");
    does(&chat, "mark_read", json!({"turn": second})).await;
    assert!(!line(&chat, |_| true).await.unread);
}

async fn a_title_that_a_person_gives_stays_and_is_found(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, _other) = (atlas.conversation().await, atlas.conversation().await);
    does(&chat, "rename", json!({"title": " ÜBER\0 100%\n<b> "})).await;
    chat.complete("title The agent's own").await;
    for bad in [" \n".into(), "é".repeat(201)] {
        let refusal = chat.try_call::<()>("rename", json!({"title": bad})).await.unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::BadRequest);
    }
    assert_eq!(line(&chat, |_| true).await.title, "ÜBER 100% <b>");

    does(&chat, "archive", json!({"archived": true})).await;
    let other_user = atlas.user("other").await;
    for (client, query, count) in
        [(&atlas.client, "% über", 1), (&atlas.client, "_", 0), (&other_user, "über", 0)]
    {
        let found: Vec<Titled> = client.call("find_titles", json!({"query": query})).await;
        assert_eq!(found.len(), count, "{query}");
        assert!(found.iter().all(|found| found.id == chat.id && found.archived));
    }
}

async fn archiving_ends_an_idle_agent_spares_a_turn_and_is_undone_by_a_prompt(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (turn, agent) = chat.hold("", "ask").await;
    does(&chat, "archive", json!({"archived": true})).await;
    does(&chat, "pin", json!({"pinned": false})).await;
    for (archived, count) in [(true, 1), (false, 0)] {
        let page: List = atlas.client.call("conversations", json!({"archived": archived})).await;
        assert_eq!(page.conversations.len(), count);
    }
    chat.open("go");
    let mut viewer = Viewer::connect(&atlas.client, Cursor::default()).await;
    viewer.until(|viewer| viewer.list.conversations.iter().any(|row| row.asking)).await;
    assert!(chat.answer(chat.permission().await.id, "yes").await);
    chat.ends(turn, Completed).await;
    viewer.until(|viewer| viewer.list.conversations.is_empty()).await;

    chat.complete("back").await;
    assert!(!line(&chat, |_| true).await.archived);
    does(&chat, "archive", json!({"archived": true})).await;
    chat.falls_asleep().await;
    until("the agent's end", async || !agent.is_alive()).await;
}

async fn what_needs_me_is_listed_however_old_and_a_change_is_one_row(store: Store) {
    let atlas = Atlas::start(store).await;
    let mut old = Vec::new();
    for _ in 0..4 {
        old.push(atlas.conversation().await);
    }
    let [asking, pinned, unread, forgotten] = &old[..] else { unreachable!() };
    asking.prompt("ask").await;
    asking.permission().await;
    does(pinned, "pin", json!({"pinned": true})).await;
    unread.complete("hello").await;
    for _ in 0..LIST_PAGE {
        atlas.conversation().await;
    }
    let mut viewer = Viewer::connect(&atlas.client, Cursor::default()).await;
    let listed =
        |chat: &Conversation| viewer.list.conversations.iter().any(|row| row.id == chat.id);
    assert_eq!([asking, pinned, unread, forgotten].map(listed), [true, true, true, false]);
    assert!(viewer.list.more);

    let before = viewer.cursor;
    does(pinned, "rename", json!({"title": "Renamed"})).await;
    viewer.until(|viewer| viewer.cursor.list != before.list).await;
    let polled: Update = atlas.client.call("poll", json!({"cursor": before})).await;
    let change = polled.list.unwrap().value;
    assert_eq!((change.conversations.len(), change.gone), (1, Some(Vec::new())));

    does(pinned, "pin", json!({"pinned": false})).await;
    let change = loop {
        if let Some(list) = viewer.next().await.list {
            break list.value;
        }
    };
    assert_eq!(change.gone, Some(vec![pinned.id]));
    assert_eq!(change.conversations, []);
    assert_eq!(viewer.list, Viewer::connect(&atlas.client, Cursor::default()).await.list);

    viewer.cursor.depth.older = 1;
    viewer.reconnect(&atlas.client).await;
    assert_eq!(
        (viewer.list.conversations.len(), viewer.list.more),
        (LIST_PAGE as usize + 4, false)
    );
}

/// Deletes through `deleter` in mid-turn, with a prompt queued and a daemon left from earlier.
async fn delete_at_work(deleter: &Conversation, watched: &Conversation) {
    deleter.complete(&format!("daemon {}", sleeper("daemon"))).await;
    deleter.prompt(&format!("touch agent\nwords 5\nrun {}", sleeper("tool"))).await;
    deleter.prompt("touch never").await;
    let mut processes = Vec::new();
    for file in ["daemon", "agent", "tool"] {
        processes.push(deleter.process(file).await);
    }
    let mut viewer = watched.watch().await;
    does(deleter, "delete", json!({})).await;
    assert!(processes.iter().all(|process| !process.is_alive()));
    assert!(!deleter.folder.join("never").exists());
    viewer.until(|it| it.cursor.conversation.is_none() && it.list.conversations.is_empty()).await;
    for call in ["conversation", "delete", "resume"] {
        let refusal = watched.try_call::<Value>(call, json!({})).await.unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::NotFound, "{call}");
    }
}

async fn deleting_stops_the_agent_and_tells_every_viewer(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    delete_at_work(&chat, &chat).await;

    // Whichever wins, nothing is left that goes on trying.
    for _ in 0..5 {
        let chat = atlas.conversation().await;
        let prompt = async {
            any_moment(30).await;
            chat.try_call::<Value>("prompt", json!({"turn": new_turn(), "text": "gate never"}))
                .await
        };
        let delete =
            until("the deletion", async || chat.try_call::<()>("delete", json!({})).await.is_ok());
        let (prompted, ()) = tokio::join!(prompt, delete);
        assert!(prompted.err().is_none_or(|refusal| refusal.kind == ErrorKind::NotFound));
    }
    atlas.is_left_alone().await;
    assert_eq!(atlas.conversation().await.complete("hello").await, "echo: hello");
    assert!(!atlas.log().contains("trying again"), "{}", atlas.log());
}

#[tokio::test]
async fn it_all_works_through_edges_and_a_deletion_leaves_no_row() {
    let cluster = Cluster::start().await;
    let [_, b, c] = cluster.conversation().await;
    let turn = b.prompt("hello").await;
    line(&c, |row| row.unread).await;
    does(&b, "mark_read", json!({"turn": turn})).await;
    does(&b, "rename", json!({"title": "Mine"})).await;
    does(&b, "pin", json!({"pinned": true})).await;
    line(&c, |row| !row.unread && row.pinned && row.title == "Mine" && row.host == "a").await;
    does(&b, "archive", json!({"archived": true})).await;
    line(&c, |row| row.archived && !row.pinned && !row.awake).await;

    delete_at_work(&b, &c).await;
    let sql =
        "SELECT table_name FROM information_schema.columns WHERE column_name = 'conversation_id'";
    let tables = cluster.database.query(sql);
    assert_has(&tables, &["frames", "turns"]);
    for table in tables.lines().chain(["conversations"]) {
        assert_eq!(
            cluster.database.query(&format!("SELECT COUNT(*) FROM {table}")),
            "0",
            "{table}"
        );
    }
}

#[tokio::test]
async fn with_its_host_away_only_a_conversation_whose_agent_sleeps_can_be_deleted() {
    let mut cluster = Cluster::start().await;
    let ([_, asleep, _], [_, working, _]) =
        (cluster.conversation().await, cluster.conversation().await);
    working.hold("", "").await;
    cluster.a.end(Signal::TERM).await;
    working.status(|status| status.host_away).await;

    does(&asleep, "delete", json!({})).await;
    let refusal = working.try_call::<()>("delete", json!({})).await.unwrap_err();
    assert!(refusal.message.contains("not responding"), "{refusal}");
    does(&working, "rename", json!({"title": "Still here"})).await;
}

async fn a_script_takes_pages_of_any_length_or_the_ids_that_start_alike(store: Store) {
    let atlas = Atlas::start(store).await;
    for pinned in [false, true, false, true, false] {
        does(&atlas.conversation().await, "pin", json!({"pinned": pinned})).await;
    }
    let page = async |body| {
        let List { conversations, more, .. } = atlas.client.call("conversations", body).await;
        (conversations, more)
    };
    let (all, _) = page(json!({})).await;
    assert_eq!(page(json!({"most": 2, "skip": 1})).await, (all[1..3].into(), true));
    assert_eq!(page(json!({"most": 2, "skip": 3})).await, (all[3..].into(), false));
    let prefix = all[4].id.to_string()[..13].to_uppercase();
    assert_eq!(page(json!({"most": 1, "prefix": prefix})).await, (all[4..].into(), false));
    assert_eq!(page(json!({"prefix": "%\0"})).await, (Vec::new(), false));
    let refused = atlas.client.try_call::<List>("conversations", json!({"most": 0})).await;
    assert!(refused.unwrap_err().message.contains("`most`"));
}
