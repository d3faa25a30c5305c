//! The pane: what to compare, the files that differ, and what can be done with them.

use atlas_model::{
    review::{Review, Scope},
    workdir::Workdir,
};
use atlas_protocol::{ChangesAction, Html, Icon, counted, html, html::printable};

use super::{
    MOST_FILES, button,
    rows::{counts, row},
};
use crate::markup::{icon, name};

/// The most files and changed lines whose diffs are shown without being asked for.
const UNFOLDED: (usize, u64) = (6, 400);

pub fn pane(review: &Review, scope: Scope, workdir: &Workdir) -> Html {
    let no_changes = |text| blank("No changes", text, Html::default());
    let body = match (review.total, scope) {
        (0, Scope::Changeset(_)) => no_changes("No file changed in this turn."),
        (0, Scope::Conversation) if !review.from_commit => {
            no_changes("The files are as they were when this conversation began.")
        }
        (0, _) => no_changes("Everything is committed."),
        _ => files(review, scope),
    };
    html! { (tools(review, scope)) div class="review" { (body) } (footer(review, workdir)) }
}

/// The pane for when the changes cannot be shown.
pub fn unavailable(why: &str, scope: Scope, workdir: &Workdir) -> Html {
    let remedy = match scope {
        Scope::Conversation => button("button", ChangesAction::Refresh, "Try again"),
        _ => button("button", ChangesAction::ShowAll, "Show the whole conversation"),
    };
    blank("No changes to show", why, html! { (remedy) (remove_button(workdir)) })
}

fn tools(review: &Review, scope: Scope) -> Html {
    html! {
        div class="tools" {
            select aria-label="Changes to show" data-do=(ChangesAction::Scope.name()) {
                option value="" selected[scope == Scope::Conversation] { "Whole conversation" }
                option value="uncommitted" selected[scope == Scope::Uncommitted] {
                    "Not yet committed"
                }
                @if !review.choices.is_empty() {
                    optgroup label="One turn" {
                        @for it in &review.choices {
                            option value=(it.id) selected[scope == Scope::Changeset(it.id)] {
                                (name(&it.label))
                            }
                        }
                    }
                }
            }
            (icon_button(ChangesAction::Split, "Side by side", Icon::COLUMNS))
            (icon_button(ChangesAction::Refresh, "Refresh", Icon::REFRESH))
        }
    }
}

fn files(review: &Review, scope: Scope) -> Html {
    let Review { files, total, added, removed, .. } = review;
    let is_brief = *total <= UNFOLDED.0 && added + removed <= UNFOLDED.1;
    let undo = |label| button("button", ChangesAction::Undo, label);
    let more = total - files.len();
    html! {
        header {
            p { b { (counted(*total, "file")) } (counts(*added, *removed)) }
            @match review.choices.iter().find(|it| scope == Scope::Changeset(it.id)) {
                Some(chosen) if chosen.running => small { "Still running" },
                Some(chosen) if chosen.is_undo => (undo("Take back this undo…")),
                Some(_) => (undo("Undo this turn…")),
                None if review.from_commit => {
                    small { "Since the last commit: the beginning has no snapshot" }
                }
                None => {}
            }
        }
        @for file in files { (row(file, is_brief)) }
        @if more > 0 && files.len() == MOST_FILES {
            p class="hint" { (more) " more are not listed." }
        } @else if more > 0 {
            (button("button quiet", ChangesAction::ShowMore, &format!("Show more ({more} left)")))
        }
    }
}

fn footer(review: &Review, workdir: &Workdir) -> Html {
    html! {
        footer {
            (icon(Icon::BRANCH))
            p {
                @if let Some(branch) = &review.branch {
                    b { (name(&branch.name)) }
                    small {
                        @match branch.ahead {
                            None => "not pushed",
                            Some(0) => {}
                            Some(ahead) => { (ahead) " ahead of " (name(&branch.upstream)) }
                        }
                    }
                } @else {
                    b { "No branch" } small {}
                }
            }
            (remove_button(workdir))
            (button("button", ChangesAction::Push, "Push"))
            (button("button primary", ChangesAction::Commit, "Commit…"))
        }
    }
}

fn blank(heading: &str, text: &str, actions: Html) -> Html {
    html! { div class="blank" { h2 { (heading) } p { (printable(text)) } (actions) } }
}

fn remove_button(workdir: &Workdir) -> Html {
    let button = |_| icon_button(ChangesAction::RemoveWorktree, "Remove worktree…", Icon::BIN);
    workdir.worktree.iter().map(button).collect()
}

fn icon_button(action: ChangesAction, label: &str, outline: Icon) -> Html {
    html! {
        button type="button" class="icon-button" data-do=(action.name()) aria-label=(label)
            title=(label) { (icon(outline)) }
    }
}
