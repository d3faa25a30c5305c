//! Draws a file or a folder for the side pane.

use atlas_model::files::{Content, DOWNLOAD_BYTES, Item, Kind, Line, Opened, Page, SHOWN_BYTES};
use atlas_protocol::{ConversationId, Mention, size_words};
use atlas_transcript::{Highlighter, escape, escape_exactly};
use url::form_urlencoded::byte_serialize;

use super::html::{attribute, icon, name};

const FOLDER: &str = "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z";
const FILE: &str = "M6 3.5h8l4 4v13H6zM14 3.5v4h4";
const FIND: &str = "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l4.5 4.5";
const COPY: &str = "M9 9h11v11H9zM5 15H4V4h11v1";
const MENTION: &str = "M12 8a4 4 0 1 0 4 4V8v5a2.5 2.5 0 0 0 5 0v-1a9 9 0 1 0-4 7.5";
const DOWNLOAD: &str = "M12 4v11M7 10l5 5 5-5M5 20h14";

fn link(path: &str, attributes: &str, content: &str) -> String {
    format!(
        r#"<button type="button" data-path="{}"{attributes}>{content}</button>"#,
        attribute(path)
    )
}

pub fn draw(id: ConversationId, cwd: &str, opened: &Opened, line: Option<usize>) -> String {
    let Opened { path, content } = opened;
    let query: String = byte_serialize(path.as_bytes()).collect();
    let url = format!("/api/conversations/{id}/file?path={query}");
    let blank = |words: &str| format!(r#"<p class="nothing">{words}</p>"#);
    let (body, size, footer) = match content {
        Content::Folder(page) if page.total == 0 => (blank("This folder is empty."), None, None),
        Content::Folder(page) => (folder(path, page), None, pager(path, page, "Entries")),
        Content::Text { size, lines } if lines.total == 0 => {
            (blank("This file is empty."), Some(*size), None)
        }
        Content::Text { size, lines } => {
            let mut body = source(path, lines, line);
            if *size > SHOWN_BYTES && lines.skipped + lines.items.len() == lines.total {
                body += &blank(&format!("Only the first {} MiB are shown.", SHOWN_BYTES >> 20));
            }
            (body, Some(*size), pager(path, lines, "Lines"))
        }
        Content::Image { size } => {
            (format!(r#"<img src="{url}" alt="{}"/>"#, escape(path)), Some(*size), None)
        }
        Content::Binary { size } => (blank("This file is not text."), Some(*size), None),
    };

    let action = |label: &str, outline, action: &str, value: &str| {
        format!(
            r#"<button type="button" class="icon-button" aria-label="{label}" title="{label}" data-{action}="{}">{}</button>"#,
            attribute(value),
            icon(outline)
        )
    };
    let mut actions =
        size.map(|size| format!("<small>{}</small>", size_words(size))).unwrap_or_default();
    actions += &action("Go to a file or a line", FIND, "find", path);
    if !path.is_empty() {
        actions += &action("Mention in the message", MENTION, "mention", &Mention::write(path));
    }
    actions += &action("Copy the path", COPY, "copy", if path.is_empty() { cwd } else { path });
    if size.is_some_and(|size| size <= DOWNLOAD_BYTES) {
        actions += &format!(
            r#"<a class="icon-button" aria-label="Download" title="Download" href="{url}" download>{}</a>"#,
            icon(DOWNLOAD)
        );
    }
    format!(
        r#"<div class="tools"><nav aria-label="Path">{}</nav>{actions}</div><div class="shown" role="group" aria-label="Contents" tabindex="0">{body}</div>{}"#,
        crumbs(cwd, path),
        footer.unwrap_or_default()
    )
}

fn crumbs(cwd: &str, path: &str) -> String {
    let root = cwd.rsplit('/').find(|part| !part.is_empty()).unwrap_or(cwd);
    let (mut crumbs, mut end) = (vec![link("", "", &name(root))], 0);
    for part in path.split_terminator('/') {
        crumbs.push(link(&path[..end + part.len()], "", &name(part)));
        end += part.len() + 1;
    }
    crumbs.join(r#"<span aria-hidden="true">/</span>"#)
}

fn folder(path: &str, page: &Page<Item>) -> String {
    let slash = if path.is_empty() { "" } else { "/" };
    let row = |item: &Item| {
        let (outline, remark, attributes) = match &item.kind {
            Kind::Folder => (FOLDER, String::new(), ""),
            Kind::File { size } => (FILE, size_words(*size), ""),
            Kind::Refused { why } => (FILE, escape(why), " disabled"),
        };
        let content =
            format!("{}<span>{}</span> <small>{remark}</small>", icon(outline), name(&item.name));
        format!("<li>{}</li>", link(&[path, slash, &item.name].concat(), attributes, &content))
    };
    format!("<ul>{}</ul>", String::from_iter(page.items.iter().map(row)))
}

fn source(path: &str, page: &Page<Line>, wanted: Option<usize>) -> String {
    let mut colours = Highlighter::default();
    colours.begin(path.rsplit(['/', '.']).next().unwrap_or_default());
    let digits = (page.skipped + page.items.len()).to_string().len();
    let mut html = format!(r#"<pre class="source" data-digits="{digits}">"#);
    for (number, Line(text, omitted)) in (page.skipped + 1..).zip(&page.items) {
        let text = format!("{text}\n");
        // Whatever could hide or reorder text is shown, which the highlighter does not do.
        let plain = escape_exactly(&text);
        let coloured = colours.line(&text).filter(|_| plain == escape(&text));
        let mark = if wanted == Some(number) { r#" aria-current="true""# } else { "" };
        html += &format!(r#"<span data-number="{number}"{mark}>{}"#, coloured.unwrap_or(plain));
        if *omitted > 0 {
            html += &format!("<i>{} more on this line\n</i>", size_words(*omitted as u64));
        }
        html += "</span>";
    }
    html + "</pre>"
}

fn pager<T>(path: &str, page: &Page<T>, what: &str) -> Option<String> {
    let (first, last, total) = (page.skipped + 1, page.skipped + page.items.len(), page.total);
    let turn = |label, to: usize| {
        let disabled = if (1..=total).contains(&to) { "" } else { " disabled" };
        link(path, &format!(r#" class="button" data-line="{to}"{disabled}"#), label)
    };
    let (back, on) = (turn("Previous", first - 1), turn("Next", last + 1));
    (page.items.len() < total).then(|| {
        format!(r#"<div class="pager"><p>{what} {first} to {last} of {total}</p>{back}{on}</div>"#)
    })
}
