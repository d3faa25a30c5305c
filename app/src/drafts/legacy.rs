//! The drafts that Atlas 0.1.0 left in the browser.

use atlas_protocol::{ConversationId, Earlier};

use crate::{
    browser,
    changes::{COMMIT_MESSAGE, comments},
    page::Page,
};

/// Removes what is stored of one kind, and gives it.
fn take(kind: &str, conversation: ConversationId) -> Option<String> {
    let key = format!("atlas.{kind}.{conversation}");
    let text = Some(browser::stored(&key)).filter(|text| !text.is_empty())?;
    browser::store(&key, "");
    Some(text)
}

pub fn forget(conversation: ConversationId) {
    for kind in ["draft", "comments", "commit"] {
        take(kind, conversation);
    }
}

pub(super) fn adopt(page: Page, conversation: ConversationId) {
    if let Some(text) = take("draft", conversation) {
        // What the box held, and then the draft if that was set aside for an earlier prompt.
        let plain = |_| vec![Earlier { number: 0, message: text.clone().into() }];
        let mut saved =
            serde_json::from_str::<Vec<Earlier>>(&text).unwrap_or_else(plain).into_iter();
        let shown = saved.next().unwrap_or_default();
        page.add_to_draft(conversation, shown.message);
        if let Some(aside) = saved.next() {
            page.set_aside(conversation, shown.number, &aside.message);
        }
    }
    if let Some(text) = take("comments", conversation) {
        let fields: Vec<_> = text.split('\0').map(String::from).collect();
        for [path, at, code, words] in fields.as_chunks::<4>().0.iter().cloned() {
            comments::write(page, &[path, at, code], &words);
        }
    }
    if let Some(text) = take("commit", conversation) {
        let known = page.draft_in(conversation, COMMIT_MESSAGE);
        page.set_draft(conversation, COMMIT_MESSAGE, &super::merge("", &text, &known));
    }
}
