//! The drafts that follow a person from one device to the next.

use atlas_protocol::{
    ErrorKind, SavedDrafts,
    limits::{DRAFT_BYTES, DRAFTS},
};
use atlas_testkit::*;
use serde_json::{Value, json};

on_both_databases!(
    a_draft_outlasts_a_restart_and_is_announced_to_viewers,
    no_change_replaces_a_text_that_its_writer_has_not_seen,
    a_repeated_change_does_not_bring_back_what_was_sent_meanwhile,
);

/// One change by one writer: its id, the draft's name, the text that was seen, and the new one.
fn change(writer: &str, [id, name, base, text]: [&str; 4]) -> Value {
    json!({"writer": writer, "changes": [{"id": id, "name": name, "base": base, "text": text}]})
}

async fn save(chat: &Conversation, writer: &str, fields: [&str; 4]) -> SavedDrafts {
    chat.call("save_drafts", change(writer, fields)).await
}

fn texts(saved: &SavedDrafts) -> Vec<&str> {
    saved.drafts.iter().map(|(_, text)| &**text).collect()
}

async fn a_draft_outlasts_a_restart_and_is_announced_to_viewers(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let (chat, other) = (atlas.conversation().await, atlas.conversation().await);
    let mut viewer = chat.watch().await;
    save(&chat, "pc", ["1", "message", "", "a\0漢"]).await;
    let saved = save(&chat, "pc", ["2", "commit", "", "Fix it"]).await;
    viewer.until_status(|status| status.drafts == saved.revision).await;

    atlas.restart(Signal::TERM).await;
    assert_eq!(texts(&chat.call("drafts", json!({})).await), ["a\0漢", "Fix it"]);
    assert_eq!(other.call::<SavedDrafts>("drafts", json!({})).await, SavedDrafts::default());
    assert_eq!(texts(&save(&chat, "pc", ["3", "message", "a\0漢", ""]).await), ["Fix it"]);
}

async fn no_change_replaces_a_text_that_its_writer_has_not_seen(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (pc, ipad) = tokio::join!(
        save(&chat, "pc", ["1", "message", "", "from the PC"]),
        save(&chat, "ipad", ["2", "message", "", "from the iPad"])
    );
    assert_eq!((pc.revision, &pc.drafts), (1, &ipad.drafts));
    assert_eq!(pc.applied.len() + ipad.applied.len(), 1);
    assert!(save(&chat, "pc", ["3", "commit", "gone", "late"]).await.applied.is_empty());
}

async fn a_repeated_change_does_not_bring_back_what_was_sent_meanwhile(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let typed = ["1", "message", "", "hello"];
    save(&chat, "closed tab", typed).await;
    save(&chat, "ipad", ["2", "message", "hello", ""]).await;
    let repeat = save(&chat, "new tab", typed).await;
    assert!(repeat.applied == ["1"] && repeat.drafts.is_empty(), "{repeat:?}");
}

#[tokio::test]
async fn past_the_limit_nothing_changes_and_the_refusal_names_it() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    save(&chat, "pc", ["1", "message", "", "kept"]).await;
    let large = change("pc", ["2", "message", "kept", &"x".repeat(DRAFT_BYTES)]);
    let error = chat.try_call::<Value>("save_drafts", large).await.unwrap_err();
    assert!(error.kind == ErrorKind::TooLarge && error.message.contains("2 MiB"), "{error}");
    // The first would make too many drafts. The second would make none, and take long over it.
    for (count, text) in [(DRAFTS, "x"), (DRAFTS + 1, "")] {
        let one = |n: usize| json!({"id": format!("n{n}"), "name": n.to_string(), "base": "", "text": text});
        let many = json!({"writer": "pc", "changes": (0..count).map(one).collect::<Vec<_>>()});
        let error = chat.try_call::<Value>("save_drafts", many).await.unwrap_err();
        assert!(error.kind == ErrorKind::TooLarge && error.message.contains("1000"), "{error}");
    }
    let unnamed = change("pc", ["", "message", "kept", "x"]);
    assert_has(&chat.refusal("save_drafts", unnamed).await, &["`id`"]);
    assert_eq!(texts(&chat.call("drafts", json!({})).await), ["kept"]);
}
