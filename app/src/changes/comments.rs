//! Comments on lines. Each is a draft, and they go with the next message.

use atlas_protocol::{ChangesAction, ConversationId};
use leptos::prelude::*;
use web_sys::Element;

use super::field;
use crate::{
    browser::{self, all, around, attribute, first},
    erase::Erase,
    page::Page,
    widgets::{Icon, folder_name, icon_button},
};

/// The file, the line's number (negative for a removed line) and the code on it.
type CodeLine = [String; 3];

/// The start of a comment's name as a draft. Its line follows, as JSON.
pub const PREFIX: &str = "comment ";

#[derive(Clone, PartialEq)]
struct Comment {
    code_line: CodeLine,
    text: String,
}

/// The open conversation's comments.
fn written(page: Page) -> Vec<Comment> {
    let read = |(line, text): (String, String)| {
        Some(Comment { code_line: serde_json::from_str(&line).ok()?, text })
    };
    page.drafts_under(PREFIX).into_iter().filter_map(read).collect()
}

pub fn write(page: Page, code_line: &CodeLine, text: &str) {
    let Some(open) = page.conversation_untracked() else { return };
    let line = serde_json::to_string(code_line).expect("a line is plain data");
    page.set_draft(open, &[PREFIX, &line].concat(), if text.trim().is_empty() { "" } else { text });
}

/// Drops the comments once they are sent.
pub fn clear(page: Page, conversation: ConversationId) {
    page.clear_drafts(conversation, PREFIX);
}

/// Appends the comments to a message.
pub fn add_to(page: Page, text: &mut String) {
    for Comment { code_line: [path, at, code], text: words } in untrack(|| written(page)) {
        let gap = if text.is_empty() { "" } else { "\n\n" };
        let (which, line) =
            at.strip_prefix('-').map_or(("line", &*at), |old| ("removed line", old));
        *text += &format!("{gap}Comment on {path}, {which} {line}:\n> {code}\n{}", words.trim());
    }
}

fn code_line_of(line: &Element) -> Option<CodeLine> {
    let path = attribute(&around(line, "details")?, "data-file");
    Some([path, attribute(line, "data-at"), line.next_element_sibling()?.text_content()?])
}

fn line_of(editor: &Element) -> Option<Element> {
    first(&editor.parent_element()?, &format!("[data-at='{}']", attribute(editor, "data-for")))
}

/// The line's text area, which is made if it has none.
fn editor_of(line: &Element) -> Option<Element> {
    let (pair, at) = (around(line, ".pair")?, attribute(line, "data-at"));
    let find = || first(&pair, &format!("[data-for='{at}'] textarea"));
    if find().is_none() {
        let editor = view! {
            <div class="comment" data-for=at.clone()>
                <textarea aria-label="Comment" rows="2" placeholder="Goes with your next message"></textarea>
                <button type="button" class="button quiet" data-do=ChangesAction::RemoveComment.name()>"Remove"</button>
                <button type="button" class="button" data-do=ChangesAction::CloseComment.name()>"Done"</button>
            </div>
        };
        editor.build().mount(&pair, None);
    }
    find()
}

/// Shows each comment under its line, where that is on screen and still reads the same.
pub fn place(page: Page) {
    let Some(root) = browser::find(".changes") else { return };
    let comments = untrack(|| written(page));
    for editor in all(&root, ".comment:not(:focus-within)") {
        let code_line = line_of(&editor).and_then(|line| code_line_of(&line));
        if comments.iter().all(|comment| Some(&comment.code_line) != code_line.as_ref()) {
            editor.remove();
        }
    }
    for Comment { code_line, text } in comments {
        let mut lines = all(&root, &format!("[data-at='{}']", code_line[1]));
        let line = lines.find(|line| code_line_of(line).as_ref() == Some(&code_line));
        if let Some(area) =
            line.as_ref().and_then(editor_of).filter(|area| field(area).value() != text)
        {
            field(&area).set_value(&text);
        }
    }
}

pub fn open(page: Page, line: &Element) {
    browser::focus(editor_of(line));
    place(page);
}

pub fn typed(page: Page, area: &Element) -> Option<()> {
    write(page, &code_line_of(&line_of(&around(area, ".comment")?)?)?, &field(area).value());
    Some(())
}

/// Leaves the editor around this element, for its line.
pub fn close(page: Page, inside: &Element, remove: bool) -> Option<()> {
    let line = line_of(&around(inside, ".comment")?)?;
    if remove {
        write(page, &code_line_of(&line)?, "");
    }
    browser::focus(Some(line));
    place(page);
    Some(())
}

/// The list over the message box. It also keeps the comments in the diff up to date.
pub fn view(page: Page) -> AnyView {
    let comments = Memo::new(move |_| written(page));
    Effect::new(move || comments.with(|_| place(page)));
    let row = move |Comment { code_line, text }| {
        let label =
            format!("{}:{}", folder_name(&code_line[0]), code_line[1].trim_start_matches('-'));
        let remove =
            icon_button(Icon::CLOSE, "Remove the comment", move || write(page, &code_line, ""));
        view! { <li><code>{label}</code><span>{text}</span>{remove}</li> }.erased()
    };
    let list = move || {
        let rows: Vec<_> = comments.get().into_iter().map(row).collect();
        (!rows.is_empty())
            .then(|| view! { <ul class="comments" aria-label="Comments">{rows}</ul> }.erased())
    };
    list.erased()
}
