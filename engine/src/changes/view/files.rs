//! The pane: what to compare, the files that differ, and what can be done with them.

use atlas_git::counted;
use atlas_model::{
    review::{Review, Scope},
    workdir::Workdir,
};
use atlas_protocol::{ChangedFile, FileStatus};

use super::{MOST_FILES, button};
use crate::files::{attribute, icon, name};

/// With no more files and changed lines than these, the diffs are shown without being asked for.
const UNFOLDED: (usize, u64) = (6, 400);

const REFRESH: &str = "M20 12a8 8 0 1 1-2.6-5.9L20 8.5M20 4v4.5h-4.5";
const BIN: &str = "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5";
const COLUMNS: &str = "M4 5h16v14H4zM12 5v14";
const BRANCH: &str =
    "M7 4v10M7 14a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM17 4a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM17 10c0 4-3 7-7 7";

fn icon_button(action: &str, label: &str, outline: &str) -> String {
    format!(
        r#"<button type="button" class="icon-button" data-do="{action}" aria-label="{label}" title="{label}">{}</button>"#,
        icon(outline)
    )
}

fn counts(added: u64, removed: u64) -> String {
    let count = |class, sign, count| match count {
        0 => String::new(),
        _ => format!(r#"<span class="{class}">{sign}{count}</span>"#),
    };
    count("plus", '+', added) + &count("minus", '−', removed)
}

/// A file's status, name and size of change.
pub fn label(file: &ChangedFile) -> String {
    let (status, folder_end) = (file.status.name(), file.path.trim_end_matches('/').rfind('/'));
    let letter = status[..1].to_uppercase();
    let (folder, own) = file.path.split_at(folder_end.map_or(0, |slash| slash + 1));
    let from = file.from.as_ref().map(|from| format!("{} → ", name(from))).unwrap_or_default();
    let is_empty = file.remark.is_empty()
        && file.added + file.removed == 0
        && file.status == FileStatus::Added;
    format!(
        r#"<span class="status {status}" role="img" aria-label="{status}" title="{status}">{letter}</span><span class="name"><span>{from}{}</span>{}</span><small>{}</small>{}"#,
        name(folder),
        name(own),
        if is_empty { "Empty".into() } else { name(&file.remark) },
        counts(file.added, file.removed),
    )
}

/// The page fetches the lines when it is first unfolded, which it does itself if `unfold`.
pub fn row(file: &ChangedFile, unfold: bool) -> String {
    let unfold = if unfold { " data-unfold" } else { "" };
    let (path, label) = (attribute(&file.path), label(file));
    if file.old.is_none() && file.new.is_none() {
        return format!(
            r#"<div class="changed" data-file="{path}"><div class="summary">{label}</div></div>"#
        );
    }
    let [old, new] = [&file.old, &file.new].map(|id| attribute(id.as_deref().unwrap_or_default()));
    format!(
        r#"<details class="changed" data-file="{path}" data-old="{old}" data-new="{new}"{unfold}><summary class="summary">{label}</summary><div class="patch"></div></details>"#
    )
}

fn tools(review: &Review, scope: Scope) -> String {
    let option = |value: &str, label: &str, own| {
        let selected = if own == scope { " selected" } else { "" };
        format!(r#"<option value="{value}"{selected}>{}</option>"#, name(label))
    };
    let steps: String = review
        .choices
        .iter()
        .map(|it| option(&it.id.to_string(), &it.label, Scope::Step(it.id)))
        .collect();
    format!(
        r#"<div class="tools"><select aria-label="Changes to show" data-do="scope">{}{}{}</select>{}{}</div>"#,
        option("", "Whole conversation", Scope::Conversation),
        option("uncommitted", "Not yet committed", Scope::Uncommitted),
        if steps.is_empty() {
            steps
        } else {
            format!(r#"<optgroup label="One turn">{steps}</optgroup>"#)
        },
        icon_button("split", "Side by side", COLUMNS),
        icon_button("refresh", "Refresh", REFRESH),
    )
}

fn blank(heading: &str, text: &str, actions: &str) -> String {
    format!(
        r#"<div class="blank"><h2>{heading}</h2><p>{}</p>{actions}</div>"#,
        atlas_transcript::escape(text)
    )
}

fn footer(review: &Review, workdir: &Workdir) -> String {
    let (branch, upstream) = match &review.branch {
        None => ("No branch".into(), String::new()),
        Some(branch) => (
            name(&branch.name),
            match branch.ahead {
                None => "not pushed".into(),
                Some(0) => String::new(),
                Some(ahead) => format!("{ahead} ahead of {}", name(&branch.upstream)),
            },
        ),
    };
    format!(
        r#"<footer>{}<p><b>{branch}</b><small>{upstream}</small></p>{}{}{}</footer>"#,
        icon(BRANCH),
        remove_button(workdir),
        button("button", "push", "Push"),
        button("button primary", "commit", "Commit…"),
    )
}

fn remove_button(workdir: &Workdir) -> String {
    workdir.worktree.iter().map(|_| icon_button("worktree", "Remove worktree…", BIN)).collect()
}

pub fn pane(review: &Review, scope: Scope, workdir: &Workdir) -> String {
    let Review { files, total, added, removed, .. } = review;
    let chosen = review.choices.iter().find(|it| scope == Scope::Step(it.id));
    let undo = match chosen {
        Some(step) if step.running => "<small>Still running</small>".into(),
        Some(step) => button(
            "button",
            "undo",
            if step.is_undo { "Take back this undo…" } else { "Undo this turn…" },
        ),
        None if review.from_commit => {
            "<small>Since the last commit: the beginning has no snapshot</small>".into()
        }
        None => String::new(),
    };
    let rest = match total - files.len() {
        0 => String::new(),
        more if files.len() == MOST_FILES => {
            format!(r#"<p class="hint">{more} more are not listed.</p>"#)
        }
        more => button("button quiet", "more", &format!("Show more ({more} left)")),
    };
    let is_brief = *total <= UNFOLDED.0 && added + removed <= UNFOLDED.1;
    let body = match (total, scope) {
        (0, Scope::Step(_)) => blank("No changes", "No file changed in this turn.", ""),
        (0, Scope::Conversation) if !review.from_commit => {
            blank("No changes", "The files are as they were when this conversation began.", "")
        }
        (0, _) => blank("No changes", "Everything is committed.", ""),
        _ => format!(
            r#"<header><p><b>{}</b>{}</p>{undo}</header>{}{rest}"#,
            counted(*total, "file"),
            counts(*added, *removed),
            files.iter().map(|file| row(file, is_brief)).collect::<String>(),
        ),
    };
    format!(
        r#"{}<div class="review">{body}</div>{}"#,
        tools(review, scope),
        footer(review, workdir)
    )
}

pub fn unavailable(why: &str, scope: Scope, workdir: &Workdir) -> String {
    let action = match scope {
        Scope::Conversation => button("button", "refresh", "Try again"),
        _ => button("button", "all", "Show the whole conversation"),
    };
    blank("No changes to show", why, &(action + &remove_button(workdir)))
}
