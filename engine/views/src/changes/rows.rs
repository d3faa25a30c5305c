//! A changed file in a list, in the pane or in a dialog.

use atlas_protocol::{ChangedFile, FileStatus, Html, html};

use crate::markup::{attribute, name};

/// The numbers of added and removed lines.
pub fn counts(added: u64, removed: u64) -> Html {
    html! {
        @if added > 0 { span class="plus" { "+" (added) } }
        @if removed > 0 { span class="minus" { "−" (removed) } }
    }
}

/// A file's status, name and size of change.
pub fn label(file: &ChangedFile) -> Html {
    let (status, folder_end) = (file.status.name(), file.path.trim_end_matches('/').rfind('/'));
    let (folder, own) = file.path.split_at(folder_end.map_or(0, |slash| slash + 1));
    let is_empty = file.remark.is_empty()
        && file.added + file.removed == 0
        && file.status == FileStatus::Added;
    html! {
        span class={ "status " (status) } role="img" aria-label=(status) title=(status) {
            (status[..1].to_uppercase())
        }
        span class="name" {
            span { @if let Some(from) = &file.from { (name(from)) " → " } (name(folder)) }
            (name(own))
        }
        small { @if is_empty { "Empty" } @else { (name(&file.remark)) } }
        (counts(file.added, file.removed))
    }
}

/// A file's row. The page fetches its diff when it is first unfolded, which it does itself if `unfold`.
pub fn row(file: &ChangedFile, unfold: bool) -> Html {
    let (path, label) = (attribute(&file.path), label(file));
    if file.old.is_none() && file.new.is_none() {
        return html! { div class="changed" data-file=(path) { div class="summary" { (label) } } };
    }
    let [old, new] = [&file.old, &file.new].map(|id| id.as_deref().unwrap_or_default());
    html! {
        details class="changed" data-file=(path) data-old=(old) data-new=(new) data-unfold[unfold] {
            summary class="summary" { (label) }
            div class="patch" {}
        }
    }
}
