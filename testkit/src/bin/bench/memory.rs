//! The memory of a server and a keeper that have nothing to do, and of a server at its busiest frame.

use std::fs::{self, File};

use atlas_protocol::TurnState;
use atlas_testkit::{Atlas, Store, binary};
use rustix::fs::{Advice, fadvise};

use crate::table::Figure;

pub async fn at_rest(store: Store) -> Vec<Figure> {
    // How much of a file one page fault maps depends on how it got into the cache. This is as after a boot.
    let program = File::open(binary("atlas")).expect("the binary");
    program.sync_all().expect("a sync");
    fadvise(&program, 0, None, Advice::DontNeed).expect("a cache to drop");
    let atlas = Atlas::start(store).await;
    atlas.client.get("/healthz").await;
    let fresh = atlas.process().memory("Rss");
    let conversation = atlas.conversation().await;
    conversation.complete("words 2000\nsay \\n\\n```rust\\nfn main() {}\\n```\ntouch agent").await;
    atlas.client.get(&format!("/c/{}", conversation.id)).await;
    let keeper = conversation.process("agent").await.parent().expect("a keeper");
    let private = keeper.memory("Private_Clean") + keeper.memory("Private_Dirty");
    vec![
        Figure::memory("idle server, resident", fresh).at_most(20.0),
        Figure::memory(
            "the same after a turn with code, and a page",
            atlas.process().memory("Rss"),
        )
        .at_most(20.0),
        Figure::memory("of that, not mapped from a file", atlas.process().memory("Anonymous")),
        Figure::memory("keeper, private", private).at_most(2.0),
        Figure::memory("keeper, proportional", keeper.memory("Pss")).at_most(4.0),
    ]
}

pub async fn many_small_values(store: Store) -> Vec<Figure> {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let fields = format!(r#""title":"Marmot","rawOutput":[{}0]"#, "0,".repeat(15_000_000));
    let call = format!(r#"{{"sessionUpdate":"tool_call",{fields}}}"#);
    fs::write(chat.folder.join("call"), call).expect("the frame");
    let mut viewer = chat.watch().await;
    let turn = chat.prompt("play call").await;
    // The searches make the indexer read the frame while the viewer's rendering does.
    tokio::join!(viewer.shows("Marmot"), async { while !chat.is_found_by("Marmot").await {} });
    chat.ends(turn, TurnState::Completed).await;
    assert!(chat.markdown().await.contains("Marmot"));
    let what = "peak, for a 30 MB frame of small values that is shown, indexed and exported";
    vec![Figure::memory(what, atlas.process().peak_memory()).at_most(300.0)]
}
