//! The files pane: a file or a folder, with its path and its tools.

mod listing;

use atlas_model::{
    files::{Content, DOWNLOAD_BYTES, Opened, SHOWN_BYTES},
    workdir::Workdir,
};
use atlas_protocol::{Html, Icon, Mention, html, html::printable, size_words};

use crate::markup::{attribute, icon, name};

/// The pane for a path in the workdir. `line` is the line to mark.
pub fn pane(workdir: &Workdir, opened: &Opened, line: Option<usize>) -> Html {
    let (Workdir { id, cwd, project, .. }, Opened { path, content }) = (workdir, opened);
    let query: String = form_urlencoded::byte_serialize(path.as_bytes()).collect();
    let url = format!("/api/conversations/{id}/file?path={query}");
    let blank = |words: &str| html! { p class="nothing" { (words) } };
    let (body, size, pager) = match content {
        Content::Folder(page) if page.total == 0 => (blank("This folder is empty."), None, None),
        Content::Folder(page) => {
            (listing::folder(path, page), None, listing::pager(path, page, "Entries"))
        }
        Content::Text { size, lines } if lines.total == 0 => {
            (blank("This file is empty."), Some(*size), None)
        }
        Content::Text { size, lines } => {
            let mut body = listing::source(path, lines, line);
            if *size > SHOWN_BYTES && lines.skipped + lines.items.len() == lines.total {
                body.push(blank(&format!("Only the first {} MiB are shown.", SHOWN_BYTES >> 20)));
            }
            (body, Some(*size), listing::pager(path, lines, "Lines"))
        }
        Content::Image { size, version } => (
            html! { img src={ (url) "&version=" (version) } alt=(printable(path)); },
            Some(*size),
            None,
        ),
        Content::Binary { size } => (blank("This file is not text."), Some(*size), None),
    };
    html! {
        div class="tools" { (breadcrumbs(project, path)) (tools(cwd, path, &url, size)) }
        div class="shown" role="group" aria-label="Contents" tabindex="0" { (body) }
        @if let Some(pager) = pager { (pager) }
    }
}

fn breadcrumbs(project: &str, path: &str) -> Html {
    let root = project.rsplit('/').find(|part| !part.is_empty()).unwrap_or(project);
    let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
    let crumb =
        |path, label| html! { button type="button" data-path=(attribute(path)) { (name(label)) } };
    html! {
        nav aria-label="Path" {
            (crumb("", root))
            @for (part, end) in path.split_terminator('/').zip(ends) {
                span aria-hidden="true" { "/" }
                (crumb(&path[..end], part))
            }
        }
    }
}

/// A file's size and the buttons. A folder has no `size`.
fn tools(cwd: &str, path: &str, url: &str, size: Option<u64>) -> Html {
    let (find, mention, copy) =
        ("Go to a file or a line", "Mention in the message", "Copy the path");
    html! {
        @if let Some(size) = size { small { (size_words(size)) } }
        button type="button" class="icon-button" aria-label=(find) title=(find)
            data-find=(attribute(path)) { (icon(Icon::SEARCH)) }
        @if !path.is_empty() {
            button type="button" class="icon-button" aria-label=(mention) title=(mention)
                data-mention=(attribute(&Mention::write(path))) { (icon(Icon::MENTION)) }
        }
        button type="button" class="icon-button" aria-label=(copy) title=(copy)
            data-copy=(attribute(if path.is_empty() { cwd } else { path })) { (icon(Icon::COPY)) }
        @if size.is_some_and(|size| size <= DOWNLOAD_BYTES) {
            a class="icon-button" aria-label="Download" title="Download" href=(url) download {
                (icon(Icon::DOWNLOAD))
            }
        }
    }
}
