//! A diff of 10 MB, in one file and in thousands: listing, undoing and committing it.

use atlas_protocol::{TurnId, UndoPlan};
use atlas_testkit::{Atlas, Conversation, Repository, Store};
use serde_json::{Value, json};

use crate::growth::{Growth, LINEAR};
use crate::table::Figure;

pub async fn ten_megabytes(store: Store) -> Vec<Figure> {
    let mut growth = Growth::default();
    let one = ["10 MB in one file: the changes view", "undoing it", "committing it"];
    let many = ["10 MB in 5,000 files: the changes view", "undoing them", "committing them"];
    for ([view, undoing, committing], files, lines) in
        [(one, 1, 10_000), (one, 1, 100_000), (many, 500, 20), (many, 5000, 20)]
    {
        let atlas = Atlas::start(store).await;
        // Each line has 50 bytes, and each is rewritten.
        let write = |word| {
            let line = format!(r#"let value_%06d = compute(%06d, \"{word}\") + offset;\n"#);
            format!(
                r#"awk 'BEGIN {{ for (f = 0; f < {files}; f++) {{ name = "d" f % 50 "/f" f ".rs"; for (l = 0; l < {lines}; l++) printf "{line}", f, l > name; close(name) }} }}'"#
            )
        };
        let first =
            format!("git config gc.auto 0; seq -f d%g 0 49 | xargs mkdir; {}", write("old"));
        let chat = Repository::of(&atlas, &first).conversation(&atlas).await;
        let turn = chat.work(&write("newer")).await;

        let list = async || chat.drawn(json!({"files": {"uncommitted": false, "most": 300}})).await;
        let html = growth.time(view, (3, LINEAR), list).await;
        assert_eq!(html.matches("data-file=").count(), files.min(300));
        let undone = undo(&chat, turn).await;
        // Taking an undo back is the slower way, since no commit holds those files.
        growth.time(undoing, (1, LINEAR), async || undo(&chat, undone).await).await;
        let paths: Vec<_> = chat.changes(json!({})).await.into_iter().map(|it| it.path).collect();
        assert_eq!(paths.len(), files);
        let commit =
            async || chat.call::<Value>("commit", json!({"paths": paths, "message": "All"})).await;
        growth.time(committing, (1, LINEAR), commit).await;
    }
    growth.figures
}

async fn undo(chat: &Conversation, turn: TurnId) -> TurnId {
    let UndoPlan { plan, .. } = chat.call("undo_plan", json!({"turn": turn})).await;
    let mut undone: Value = chat.call("undo", json!({"turn": turn, "plan": plan})).await;
    serde_json::from_value(undone["undo"].take()).expect("its id")
}
