//! Going on in a new session of the same conversation.

use atlas_protocol::{Note, TurnState};
use atlas_testkit::{Atlas, Setup, Signal, Store, on_both_databases};
use serde_json::json;

use super::{
    able,
    derived::{briefing, hand_over},
};

on_both_databases!(a_full_context_goes_on_afresh_with_the_transcript_once);

const FULL: &str = "fail -32603 Prompt is too long";

async fn a_full_context_goes_on_afresh_with_the_transcript_once(store: Store) {
    let mut atlas = able(Setup::new(store)).start().await;
    let chat = atlas.conversation().await;
    chat.complete("Aardvark\nmodel large").await;
    chat.fails(chat.prompt("fail -32603 Overloaded").await).await;
    assert!(!chat.status(|_| true).await.activity.context_full);
    let (turn, _) = chat.hold("background echo $$ > server; exec sleep 3000", FULL).await;
    assert!(chat.refusal("fresh_start", json!({})).await.contains("A turn is running"));
    let server = chat.process("server").await;
    chat.open("go");
    chat.ends(turn, TurnState::Failed).await;
    chat.status(|it| it.activity.context_full && !it.activity.background.is_empty()).await;

    for _ in 0..2 {
        chat.call::<()>("fresh_start", json!({})).await;
    }
    assert!(!chat.status(|_| true).await.activity.context_full);
    atlas.restart(Signal::TERM).await;
    assert_eq!(
        chat.complete("recall\nsettings").await,
        "recall: []\n\nmode: default, model: large"
    );
    assert!(briefing(&atlas).unwrap().contains("echo: Aardvark") && !server.is_alive());
    chat.complete("Zebra").await;
    assert_eq!(briefing(&atlas), None);
    let shown = chat.markdown().await;
    assert!(shown.contains("**Background commands ended**"), "{shown}");
    let starts = chat.notes().await.into_iter().filter(|it| matches!(it, Note::FreshStart { .. }));
    assert_eq!(starts.count(), 1);

    // Each later briefing has each turn once.
    let other = hand_over(&chat, "plain").await.unwrap();
    other.complete("Yak").await;
    for _ in 0..2 {
        other.call::<()>("fresh_start", json!({})).await;
        other.complete("Again").await;
        let told = briefing(&atlas).unwrap();
        let counts =
            ["Aardvark", "Zebra", "Yak"].map(|it| told.matches(&format!("echo: {it}")).count());
        assert_eq!(counts, [1; 3], "{told}");
    }
}

#[tokio::test]
async fn a_login_that_expires_names_the_remedy_and_only_the_work_that_it_costs() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete("run true\nbackground echo $$ > server; exec sleep 3000").await;
    let server = chat.process("server").await;
    chat.status(|status| !status.activity.background.is_empty()).await;
    let turn = chat.prompt("fail -32000 Authentication required").await;
    assert!(chat.fails(turn).await.contains("needs a login. Log in with"));
    let killed = chat.ending(turn).await.killed;
    assert!(matches!(&killed[..], [one] if one.command.contains("sleep 3000")), "{killed:?}");
    assert!(!server.is_alive());
    assert_eq!(
        chat.complete("recall").await,
        "recall: [run true | fail -32000 Authentication required]"
    );
}
