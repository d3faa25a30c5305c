//! The inspector: finding frames from the log's end backwards, and showing one exactly.

use atlas_protocol::{Cursor, INSPECTED_BYTES, INSPECTED_ROWS, Inspection, Rendered, Seq, Source};
use atlas_testkit::*;
use serde_json::{Value, json};

on_both_databases!(
    paging_back_gives_each_frame_once_and_filters_find_the_oldest,
    a_huge_frame_is_cut_short_and_odd_bytes_are_spelled_out,
);

fn rows(html: &str) -> Vec<u64> {
    let number = |rest: &str| rest.split('"').next().unwrap().parse().unwrap();
    html.split("data-seq=\"").skip(1).map(number).collect()
}

/// Goes back to the log's start, as a reader who asks for older frames does.
async fn all(chat: &Conversation, mut request: Value) -> Vec<u64> {
    let mut seqs = Vec::new();
    loop {
        let found: Inspection = chat.call("inspect", request.clone()).await;
        assert!(rows(&found.html).len() <= INSPECTED_ROWS);
        seqs.splice(..0, rows(&found.html));
        if found.after == Seq(0) {
            return seqs;
        }
        request["upto"] = json!(found.after);
    }
}

async fn paging_back_gives_each_frame_once_and_filters_find_the_oldest(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    assert!(all(&chat, json!({})).await.is_empty());
    chat.complete("words 1500 0\nbig 600000\nwords 30 300").await;
    let frames = chat.frames().await;
    let those = |wanted: &dyn Fn(&Logged) -> bool| -> Vec<_> {
        frames.iter().filter(|frame| wanted(frame)).map(|frame| frame.seq).collect()
    };
    assert_eq!(all(&chat, json!({})).await, those(&|_| true));
    assert_eq!(
        all(&chat, json!({"source": "client"})).await,
        those(&|it| it.from == Source::Client)
    );
    let first = those(&|frame| frame.json()["method"] == "initialize");
    assert_eq!(all(&chat, json!({"text": "\"INITIALIZE\""})).await, first);
    assert!(all(&chat, json!({"text": ".*("})).await.is_empty());

    let end = frames.len() as u64;
    let newer: Inspection = chat.call("inspect", json!({"after": end - 2})).await;
    assert_eq!((newer.after, rows(&newer.html)), (Seq(end - 2), vec![end - 1, end]));
}

async fn a_huge_frame_is_cut_short_and_odd_bytes_are_spelled_out(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.complete("raw <b>\\x00\\xff\\n\nbig 30000000").await;
    let found: Inspection = chat.call("inspect", json!({"source": "agent"})).await;
    assert!(found.html.len() < 10_000 && found.html.contains("30.0 MB"), "{:.2000}", found.html);
    let seqs = all(&chat, json!({"source": "agent"})).await;
    let [.., odd, huge, _answer] = seqs[..] else { panic!("{seqs:?}") };

    let odd: Rendered = chat.call("inspect_frame", json!({"seq": odd})).await;
    assert!(odd.html.contains(">&lt;b&gt;<mark>\\x00\\xff</mark></pre>"), "{}", odd.html);
    let huge: Rendered = chat.call("inspect_frame", json!({"seq": huge, "pretty": true})).await;
    assert!(huge.html.len() < 2 * INSPECTED_BYTES && huge.html.contains("of 30.0 MB"));
    assert!(huge.html.contains("\n  &quot;method&quot;: &quot;session/update&quot;"));
    assert!(chat.try_call::<Rendered>("inspect_frame", json!({"seq": 0})).await.is_err());
}

#[tokio::test]
async fn an_edge_shows_stderr_and_tells_of_frames_that_the_transcript_ignores() {
    let cluster = Cluster::start().await;
    let [_, b, _] = cluster.conversation().await;
    b.hold("stderr <i>oops", "raw banner\\n\ngate never").await;
    let cursor = Cursor { conversation: Some(b.id), every_frame: true, ..Cursor::default() };
    let mut viewer = Viewer::connect(&b.client, cursor).await;
    b.open("go");
    let banner =
        eventually("the banner", async || b.frames().await.pop().filter(|it| it.body == b"banner"));
    let banner = banner.await.seq;
    viewer.until(|viewer| viewer.cursor.seq == Some(Seq(banner))).await;
    assert_eq!(all(&b, json!({"text": "banner", "source": "agent"})).await, [banner]);
    let stderr = async || b.call::<Rendered>("stderr", json!({})).await.html;
    until("stderr", async || stderr().await.contains("&lt;i&gt;oops")).await;
}
