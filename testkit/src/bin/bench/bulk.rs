//! Many conversations, and a long one: listing, downloading and copying them.

use atlas_protocol::{Created, Found, Titled, TurnState};
use atlas_testkit::{Atlas, Conversation, Setup, Store};
use futures::{StreamExt, stream};
use serde_json::json;

use crate::growth::{FLAT, Growth, LINEAR};
use crate::table::Figure;

pub async fn many_conversations(store: Store) -> Vec<Figure> {
    let (atlas, mut growth) = (Atlas::start(store).await, Growth::default());
    let own = atlas.conversation().await;
    let (id, project) = (own.id.to_string(), atlas.path("project"));
    for numbers in [1..500, 500..5000] {
        let count = numbers.end;
        let add = async |number| {
            let chat = Conversation::create(&atlas.client, "scripted", project.clone()).await;
            chat.call::<()>("rename", json!({"title": format!("Fix the build, try {number}")}))
                .await;
        };
        stream::iter(numbers).for_each_concurrent(4, add).await;
        indexed(&atlas).await;

        // The new title makes the server read the list again.
        let page = async || {
            own.call::<()>("rename", json!({"title": fastrand::u64(..).to_string()})).await;
            atlas.client.get("/").await
        };
        growth.time("5,000 conversations: a rename, and the start page", (21, FLAT), page).await;
        let find = async || atlas.client.call("find_titles", json!({"query": "try 499"})).await;
        let found: Vec<Titled> = growth.time("finding a title", (21, LINEAR), find).await;
        assert!(!found.is_empty());
        let table = growth.time("`atlas ls`", (5, LINEAR), async || atlas.run(&["ls"]).await).await;
        assert_eq!(table.lines().count(), count + 1);
        let ask = async || atlas.run(&["ask", "-c", &id[..13], "say done"]).await;
        growth.time("`atlas ask`, by the start of an id", (9, FLAT), ask).await;
        copy(&atlas, store, &mut growth).await;
    }
    growth.figures
}

pub async fn long_log(store: Store) -> Vec<Figure> {
    let mut growth = Growth::default();
    for turns in [20, 200] {
        let atlas = Setup::new(store).agent("scripted", &["--offers", "fork"]).start().await;
        let chat = atlas.conversation().await;
        for _ in 0..turns / 20 {
            for _ in 1..20 {
                chat.prompt("words 1000").await;
            }
            chat.ends(chat.prompt("words 1000").await, TurnState::Completed).await;
        }
        indexed(&atlas).await;

        let frames = async || chat.get("frames").await;
        let log = growth.time("200,000 frames as NDJSON", (3, LINEAR), frames).await;
        assert!(log.lines().count() > turns * 1000);
        let markdown =
            growth.time("as Markdown", (3, LINEAR), async || chat.markdown().await).await;
        assert_eq!(markdown.matches("w1000").count(), turns);
        copy(&atlas, store, &mut growth).await;
        let fork = async || {
            let Created { id } = chat.call("fork", json!({})).await;
            atlas.client.get(&format!("/c/{id}")).await
        };
        assert!(growth.time("a fork, and its page", (1, LINEAR), fork).await.contains("w1000"));
        indexed(&atlas).await;
        let delete = async || chat.call::<()>("delete", json!({})).await;
        growth.time("deleting it", (1, LINEAR), delete).await;
    }
    growth.figures
}

async fn indexed(atlas: &Atlas) {
    while atlas.client.call::<Found>("search", json!({"query": "any"})).await.indexing {}
}

async fn copy(atlas: &Atlas, store: Store, growth: &mut Growth) {
    let other = Setup::new(store);
    let [file, folder] = ["export", "backup"].map(|name| other.path(name).display().to_string());
    for (what, setup, command) in [
        ("`atlas export`", &**atlas, ["export", &file]),
        ("`atlas import`", &other, ["import", &file]),
        ("`atlas backup`", atlas, ["backup", &folder]),
    ] {
        growth.time(what, (1, LINEAR), async || setup.run(&command).await).await;
    }
}
