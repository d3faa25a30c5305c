//! Searching 100,000 messages.

use std::time::Instant;

use atlas_protocol::{Found, TurnState};
use atlas_testkit::{Atlas, Store};
use fastrand::Rng;
use serde_json::json;

use crate::table::{Figure, percentile};

const CONVERSATIONS: usize = 250;
const MESSAGES_EACH: usize = 400;
const VOCABULARY: f64 = 50_000.0;

/// The word of this rank. Its syllables make many words share a beginning.
fn word(rank: usize) -> String {
    const SYLLABLES: [&str; 16] = [
        "the", "st", "a", "re", "in", "co", "ter", "se", "on", "al", "de", "pro", "ing", "ma",
        "tu", "ex",
    ];
    let digits = std::iter::successors(Some(rank), |rest| (*rest >= 16).then(|| rest / 16));
    digits.map(|digit| SYLLABLES[digit % 16]).collect()
}

/// 10 to 70 words by Zipf's law, then a path and some Chinese.
fn message(rng: &mut Rng) -> String {
    let length = rng.usize(10..=70);
    let mut rank = || VOCABULARY.powf(rng.f64()) as usize - 1;
    let words: Vec<_> = (0..length).map(|_| word(rank())).collect();
    let path = format!("src/{}/{}.rs", word(rank()), word(rank()));
    let chinese: String =
        (0..6).flat_map(|_| char::from_u32(0x4e00 + rank() as u32 % 3000)).collect();
    format!("{} {path} {chinese}", words.join(" "))
}

pub async fn many_messages(store: Store) -> Vec<Figure> {
    let (atlas, mut rng) = (Atlas::start(store).await, Rng::with_seed(7));
    for _ in 0..CONVERSATIONS {
        let verbs = ["say", "think"].into_iter().cycle().take(MESSAGES_EACH);
        let script: Vec<_> = verbs.map(|verb| format!("{verb} {}", message(&mut rng))).collect();
        let conversation = atlas.conversation().await;
        conversation
            .ends(conversation.prompt(&script.join("\n")).await, TurnState::Completed)
            .await;
    }
    let search =
        async |query: &str| atlas.client.call::<Found>("search", json!({"query": query})).await;
    while search("the").await.indexing {}

    let mut figures = Vec::new();
    for (what, query) in [
        ("a rare word", word(40_000) + " "),
        ("the commonest word", "the ".into()),
        ("a prefix of one letter", "t".into()),
        ("a prefix of four letters", "stre".into()),
        ("a common word and a rare one", format!("{} the", word(9000))),
        ("a path", "src/the/st.rs".into()),
        ("a Chinese character", "一".into()),
        ("a phrase of common words", "\"the st the\"".into()),
        ("a rare phrase of common words", "\"the st a re\"".into()),
    ] {
        let mut times = Vec::new();
        for _ in 0..21 {
            let start = Instant::now();
            let found = search(&query).await;
            times.push(start.elapsed());
            assert!(!found.hits.is_empty() && !found.indexing, "{query}");
        }
        let what = format!("searching 100,000 messages for {what}");
        figures.push(Figure::time(&what, percentile(&mut times, 50)).at_most(50.0));
    }
    figures
}
