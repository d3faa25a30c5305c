//! The fields of the dialogs that undo a turn, commit, and remove a worktree.

use std::collections::HashSet;

use atlas_model::review::Review;
use atlas_protocol::{
    ChangedFile, ChangesAction, Conflicts, Html, UndoAction, UndoPlan, UndoneFile, Worktree,
    counted, html,
};

use super::{
    button, in_hundreds,
    rows::{label, row},
};
use crate::markup::{attribute, name};

/// The most rows in a section.
const LISTED: usize = 500;

/// A list with its heading, or nothing if it has no rows.
fn section(heading: &str, rows: impl ExactSizeIterator<Item = Html>) -> Html {
    let count = rows.len();
    html! {
        @if count > 0 {
            section {
                h3 { (heading) }
                div class="rows" tabindex="0" {
                    @for row in rows.take(LISTED) { (row) }
                    @if count > LISTED { p class="hint" { "and " (count - LISTED) " more" } }
                }
            }
        }
    }
}

fn choice(conflicts: Conflicts, text: &str) -> Html {
    html! {
        label class="choice" {
            input type="radio" name="conflicts" value=(conflicts.name()) required;
            (text)
        }
    }
}

fn undone_row(UndoneFile { action, change }: &UndoneFile) -> Html {
    if *action != UndoAction::Leave {
        return row(change, false);
    }
    html! {
        div class="changed" {
            div class="summary" {
                span class="name" { (name(&change.path)) }
                small { (name(&change.remark)) }
            }
        }
    }
}

pub fn undo(UndoPlan { plan, files }: &UndoPlan) -> Html {
    let list = |heading: &str, actions: &[UndoAction]| {
        let files: Vec<_> = files.iter().filter(|file| actions.contains(&file.action)).collect();
        section(heading, files.into_iter().map(undone_row))
    };
    let conflicts = list("May hold someone else's edits", &[UndoAction::Conflict]);
    html! {
        @if files.iter().all(|file| file.action == UndoAction::Leave) {
            p data-nothing { "There is nothing to undo." }
        } @else {
            p class="hint" {
                "Only files change: the conversation and any commits stay. "
                "The agent is told with your next message, and you can take the undo back."
            }
            input type="hidden" name="plan" value=(plan);
            (list("Will change", &[UndoAction::Restore, UndoAction::Merge]))
        }
        @if !conflicts.is_empty() {
            (conflicts)
            div role="radiogroup" aria-label="These files" {
                (choice(Conflicts::Keep, "Keep these files as they are"))
                (choice(Conflicts::Overwrite, "Overwrite them, and discard those edits"))
            }
        }
        (list("Left as they are", &[UndoAction::Leave]))
    }
}

/// The message and the files of a commit. The conversation's `own` files are ticked.
pub fn commit(uncommitted: &Review, own: &[ChangedFile]) -> Html {
    let own: HashSet<_> = own.iter().map(|file| &file.path).collect();
    let row = |file: &ChangedFile| {
        html! {
            label class="changed summary" {
                input type="checkbox" name="paths" value=(attribute(&file.path))
                    checked[own.contains(&file.path)];
                (label(file))
            }
        }
    };
    let files = uncommitted.files.iter().filter(|file| !file.path.ends_with('/'));
    let rows: Vec<_> = files.map(row).collect();
    if rows.is_empty() {
        return html! { p data-nothing { "There is nothing to commit." } };
    }
    let branch = uncommitted.branch.as_ref().map_or("no branch", |branch| &branch.name);
    html! {
        label class="field" {
            span { "Commit message" }
            textarea name="message" rows="3" required {}
        }
        section {
            h3 {
                (counted(rows.len(), "uncommitted file")) " on " (name(branch))
                (button("button quiet", ChangesAction::TickAll, "All or none"))
            }
            div class="rows" { (in_hundreds(&rows)) }
        }
    }
}

pub fn worktree(
    Worktree { path, branch, shared, uncommitted, unmerged, other, discard }: &Worktree,
) -> Html {
    let subject =
        html! { "The worktree " code { (name(path)) } " and its branch " code { (name(branch)) } };
    let row =
        |it: &String| html! { div class="changed summary" { span class="name" { (name(it)) } } };
    html! {
        @if *shared {
            p { (subject) " stay, because another conversation works there too." }
        } @else if let Some(discard) = discard {
            p { (subject) " hold work that exists nowhere else. They stay unless you tick the box." }
            (section("Uncommitted files", uncommitted.iter().map(row)))
            (section("Commits on no other branch", unmerged.iter().map(row)))
            (section("Ignored files and submodules", other.iter().map(row)))
            label class="choice" {
                input type="checkbox" name="discard" value=(discard);
                "Remove the worktree, and discard this work for good"
            }
        } @else {
            p { (subject) " hold no work that is not also elsewhere, and will be removed." }
        }
    }
}
