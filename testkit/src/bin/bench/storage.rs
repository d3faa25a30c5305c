//! What a noisy command under a real agent takes to store, and to read again.

use std::time::Instant;

use atlas_protocol::Source;
use atlas_testkit::{Setup, Signal, Store, until};

use crate::table::{Figure, percentile};

const KILOBYTES: [usize; 2] = [80, 800];
const MOST_TIMES_PRINTED: f64 = 3.0;

pub async fn noisy_command(agent: &str, store: Store) -> Vec<Figure> {
    let mut figures = Vec::new();
    for kilobytes in KILOBYTES {
        figures.extend(measure(agent, store, kilobytes).await);
    }
    figures
}

async fn measure(agent: &str, store: Store, kilobytes: usize) -> Vec<Figure> {
    let mut atlas = Setup::new(store).real_agent(agent).start().await;
    let empty = atlas.database_bytes().await;
    let chat = atlas.conversation_with(agent).await;
    chat.print_noisily(kilobytes * 1000).await;
    assert!(chat.is_found_by("finished").await);
    let frames = chat.frames().await.into_iter().filter(|frame| frame.from == Source::Agent);
    let sent: usize = frames.map(|frame| frame.body.len()).sum();
    atlas.restart(Signal::INT).await;
    let unmerged = "SELECT COUNT(*) FROM frames WHERE last_seq > COALESCE((SELECT MAX(seq) FROM compaction), 0)";
    until("the log to be merged", async || atlas.sql(unmerged).await == 0).await;
    let (stored, growth) = (atlas.stored_frame_bytes().await, atlas.database_bytes().await - empty);

    let what = |what: &str| format!("{kilobytes} KB printed: {what}");
    let size = |name, bytes: f64| Figure::new(&what(name), bytes / 1e3, "KB");
    let times = stored as f64 / (kilobytes * 1000) as f64;
    let mut figures = vec![
        size("sent by the agent", sent as f64),
        size("stored as frames", stored as f64),
        Figure::new(&what("that against what was printed"), times, "times")
            .at_most(MOST_TIMES_PRINTED),
        size("the whole database's growth", growth as f64),
    ];
    let (page, api) = (format!("/c/{}", chat.id), format!("/api/conversations/{}", chat.id));
    for (name, path) in [
        ("opening it after a start", page),
        ("its frames as NDJSON", format!("{api}/frames")),
        ("as Markdown", format!("{api}/transcript.md")),
    ] {
        let mut times = Vec::new();
        for _ in 0..3 {
            atlas.restart(Signal::INT).await;
            let start = Instant::now();
            atlas.client.get(&path).await;
            times.push(start.elapsed());
        }
        figures.push(Figure::time(&what(name), percentile(&mut times, 50)));
    }
    let (file, start) = (atlas.path("export").display().to_string(), Instant::now());
    atlas.run(&["export", &file]).await;
    figures.push(Figure::time(&what("`atlas export`"), start.elapsed()));
    figures
}
