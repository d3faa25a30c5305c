//! Typing a mention in a tree of 100,000 files.

use std::fs;
use std::time::{Duration, Instant};

use atlas_protocol::Mentions;
use atlas_testkit::{Atlas, Cluster, Conversation, Store, until};
use serde_json::json;

use crate::table::{Figure, percentile};

const WORDS: [&str; 10] = [
    "account", "billing", "cache", "editor", "index", "parser", "render", "session", "store",
    "worker",
];
const QUERIES: [&str; 4] = ["session_store", "src/parser/cache", "rndrwrk.rs", "zzzz"];

pub async fn on_the_host(store: Store) -> Vec<Figure> {
    let atlas = Atlas::start(store).await;
    type_in(&atlas.conversation().await).await
}

pub async fn through_an_edge() -> Vec<Figure> {
    let cluster = Cluster::start().await;
    let [_, edge, _] = cluster.conversation().await;
    type_in(&edge).await
}

async fn type_in(conversation: &Conversation) -> Vec<Figure> {
    let word = |number: usize, place: u32| WORDS[number / 10usize.pow(place) % 10];
    fs::write(conversation.folder.join(".gitignore"), "target/\n*.log\n").expect("a file");
    for n in 0..100_000 {
        let folder = format!("{}/src/{}/{}", word(n, 4), word(n, 3), word(n, 2));
        let folder = conversation.folder.join(folder);
        fs::create_dir_all(&folder).expect("a folder");
        fs::write(folder.join(format!("{}_{}.rs", word(n, 1), word(n, 0))), "").expect("a file");
    }
    let start = Instant::now();
    let (first, _) = keystroke(conversation, "").await;
    until("the whole tree", async || !keystroke(conversation, "").await.1.searching).await;
    let whole = start.elapsed();
    let mut later = Vec::new();
    for query in QUERIES.repeat(5) {
        for typed in 1..=query.len() {
            let (time, found) = keystroke(conversation, &query[..typed]).await;
            assert!(!found.cut && found.paths.is_empty() == query.starts_with('z'));
            later.push(time);
        }
    }
    vec![
        Figure::time("`@` in 100,000 files, the first keystroke", first).at_most(50.0),
        Figure::time("until the whole tree is searched", whole),
        Figure::time("a later keystroke, p50", percentile(&mut later, 50)).at_most(50.0),
        Figure::time("a later keystroke, p99", percentile(&mut later, 99)).at_most(50.0),
    ]
}

async fn keystroke(conversation: &Conversation, query: &str) -> (Duration, Mentions) {
    let start = Instant::now();
    let found = conversation.call("mentions", json!({"query": query})).await;
    (start.elapsed(), found)
}
