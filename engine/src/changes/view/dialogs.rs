//! The fields of the dialogs that undo a turn, commit, and remove a worktree.

use std::collections::HashSet;

use atlas_git::counted;
use atlas_model::review::Review;
use atlas_protocol::{ChangedFile, UndoAction, UndoPlan, UndoneFile, Worktree};

use super::{
    button,
    files::{label, row},
    in_hundreds,
};
use crate::files::{attribute, name};

const LISTED: usize = 500;

fn section(heading: &str, rows: impl ExactSizeIterator<Item = String>) -> String {
    let rest = match rows.len() {
        0 => return String::new(),
        1..=LISTED => String::new(),
        count => format!(r#"<p class="hint">and {} more</p>"#, count - LISTED),
    };
    format!(
        r#"<section><h3>{heading}</h3><div class="rows" tabindex="0">{}{rest}</div></section>"#,
        rows.take(LISTED).collect::<String>()
    )
}

fn choice(kind: &str, field: &str, value: &str, text: &str) -> String {
    format!(
        r#"<label class="choice"><input type="{kind}" name="{field}" value="{value}" required>{text}</label>"#
    )
}

pub fn undo(UndoPlan { plan, files }: &UndoPlan) -> String {
    let list = |heading: &str, actions: &[UndoAction]| {
        let files: Vec<_> = files.iter().filter(|file| actions.contains(&file.action)).collect();
        let drawn = |file: &&UndoneFile| match file.action {
            UndoAction::Leave => format!(
                r#"<div class="changed"><div class="summary"><span class="name">{}</span><small>{}</small></div></div>"#,
                name(&file.change.path),
                name(&file.change.remark)
            ),
            _ => row(&file.change, false),
        };
        section(heading, files.iter().map(drawn))
    };
    let left = list("Left as they are", &[UndoAction::Leave]);
    if files.iter().all(|file| file.action == UndoAction::Leave) {
        return format!("<p data-nothing>There is nothing to undo.</p>{left}");
    }
    let mut conflicts = list("May hold someone else's edits", &[UndoAction::Conflict]);
    if !conflicts.is_empty() {
        conflicts += &format!(
            r#"<div role="radiogroup" aria-label="These files">{}{}</div>"#,
            choice("radio", "conflicts", "keep", "Keep these files as they are"),
            choice("radio", "conflicts", "overwrite", "Overwrite them, and discard those edits"),
        );
    }
    format!(
        r#"<p class="hint">Only files change: the conversation and any commits stay. The agent is told with your next message, and you can take the undo back.</p><input type="hidden" name="plan" value="{plan}">{}{conflicts}{left}"#,
        list("Will change", &[UndoAction::Restore, UndoAction::Merge]),
    )
}

/// The files that the conversation changed are ticked.
pub fn commit(uncommitted: &Review, own: &[ChangedFile]) -> String {
    let own: HashSet<_> = own.iter().map(|file| &file.path).collect();
    let files: Vec<_> = uncommitted.files.iter().filter(|file| !file.path.ends_with('/')).collect();
    if files.is_empty() {
        return "<p data-nothing>There is nothing to commit.</p>".into();
    }
    let row = |file: &&ChangedFile| {
        let (path, ticked) =
            (attribute(&file.path), if own.contains(&file.path) { " checked" } else { "" });
        format!(
            r#"<label class="changed summary"><input type="checkbox" name="paths" value="{path}"{ticked}>{}</label>"#,
            label(file)
        )
    };
    let branch = uncommitted.branch.as_ref().map_or("no branch".into(), |it| name(&it.name));
    format!(
        r#"<label class="field"><span>Commit message</span><textarea name="message" rows="3" required></textarea></label><section><h3>{} on {branch}{}</h3><div class="rows">{}</div></section>"#,
        counted(files.len(), "uncommitted file"),
        button("button quiet", "tick", "All or none"),
        in_hundreds(&files.iter().map(row).collect::<Vec<_>>()),
    )
}

pub fn worktree(
    Worktree { path, branch, shared, uncommitted, unmerged, other, discard }: &Worktree,
) -> String {
    let (path, branch) = (name(path), name(branch));
    let subject = format!("The worktree <code>{path}</code> and its branch <code>{branch}</code>");
    if *shared {
        return format!("<p>{subject} stay, because another conversation works there too.</p>");
    }
    let Some(discard) = discard else {
        return format!(
            "<p>{subject} hold no work that is not also elsewhere, and will be removed.</p>"
        );
    };
    let list = |heading, names: &[String]| {
        section(
            heading,
            names.iter().map(|it| {
                format!(
                    r#"<div class="changed summary"><span class="name">{}</span></div>"#,
                    name(it)
                )
            }),
        )
    };
    format!(
        r#"<p>{subject} hold work that exists nowhere else. They stay unless you tick the box.</p>{}{}{}<label class="choice"><input type="checkbox" name="discard" value="{discard}">Remove the worktree, and discard this work for good</label>"#,
        list("Uncommitted files", uncommitted),
        list("Commits on no other branch", unmerged),
        list("Ignored files and submodules", other),
    )
}
