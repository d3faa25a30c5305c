//! The list's headings and rows, each a view that is drawn anew only when its version changes.

use atlas_protocol::{ConversationId, Summary, stable_hash};
use leptos::{either::Either, prelude::*};

use super::groups::{Group, Heading, RowStatus, needs_me};
use crate::{
    route::path_of,
    widgets::{aria, distinct_name, printable, title_or_default},
};

/// A heading or a row: an element with an id and two controls.
pub enum Line<'a> {
    Heading { group: &'a Group<'a>, folded: bool, name: String },
    Row { row: &'a Summary, open: bool, detail: String, age: String },
}

/// What the lines depend on besides the list.
pub struct LineContext<'a> {
    pub open: Option<ConversationId>,
    /// The ids of the headings that are folded.
    pub folded: &'a str,
    pub now: i64,
    /// The projects from which each one's name must tell it.
    pub projects: &'a [&'a str],
}

pub fn lines<'a>(groups: &'a [Group], context: &LineContext) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    let hosts = || groups.iter().flat_map(|(_, rows)| rows).map(|row| &row.host);
    let with_host = hosts().any(|host| Some(host) != hosts().next());
    for group @ (heading, rows) in groups {
        let folded = context.folded.contains(&heading_id(*heading));
        let name = match *heading {
            Heading::Asking => "Needs you".into(),
            Heading::Unread => "Unread".into(),
            Heading::Pinned => "Pinned".into(),
            Heading::Project { host, path } => {
                let name = distinct_name(path, context.projects);
                if with_host { [name, " · ", host].concat() } else { name.into() }
            }
        };
        lines.push(Line::Heading { group, folded, name });
        for row in rows {
            let open = Some(row.id) == context.open;
            // Folding a project hides only what can wait.
            if !folded || open || (row.asking && *heading != Heading::Asking) {
                let detail = detail(row, *heading, context);
                lines.push(Line::Row { row, open, detail, age: age(context.now - row.active_at) });
            }
        }
    }
    lines
}

/// What a row's heading does not say of its folder, and then its agent, which is the first to be cut.
fn detail(row: &Summary, heading: Heading, context: &LineContext) -> String {
    let mut detail = String::new();
    if !matches!(heading, Heading::Project { .. }) {
        detail.extend([distinct_name(&row.project, context.projects), " · "]);
    }
    detail.extend([if row.cwd == row.project { "" } else { "worktree · " }, &row.agent]);
    printable(&detail)
}

impl Line<'_> {
    pub fn id(&self) -> String {
        match self {
            Self::Heading { group: (heading, _), .. } => heading_id(*heading),
            Self::Row { row, .. } => format!("row-{}", row.id),
        }
    }

    /// A digest of all that can change in the view, the same on the server and in the browser.
    pub fn version(&self) -> String {
        match self {
            Self::Heading { group: (_, rows), folded, name } => {
                let (first, count) = (rows[0].id.to_string(), needing_me(rows).to_string());
                digest(&[&first, &count, aria(*folded), name])
            }
            Self::Row { row, open, detail, age } => {
                let (_, status) = RowStatus::of(row).class_and_label();
                let [open, fresh] = [*open, needs_me(row)].map(aria);
                digest(&[&row.title, detail, status, age, open, fresh])
            }
        }
    }

    pub fn view(&self) -> impl IntoView + use<> {
        let (class, controls) = match self {
            Self::Heading { group, folded, name } => {
                ("project", Either::Left(heading_controls(group, *folded, name)))
            }
            Self::Row { row, open, detail, age } => {
                ("listed", Either::Right(row_controls(row, *open, detail.clone(), age)))
            }
        };
        view! { <div id=self.id() class=class data-version=self.version()>{controls}</div> }
    }
}

fn needing_me(rows: &[&Summary]) -> usize {
    rows.iter().filter(|row| needs_me(row)).count()
}

fn heading_id(heading: Heading) -> String {
    match heading {
        Heading::Asking => "asking".into(),
        Heading::Unread => "unread".into(),
        Heading::Pinned => "pinned".into(),
        Heading::Project { host, path } => format!("project-{}", digest(&[host, path])),
    }
}

fn heading_controls((heading, rows): &Group, folded: bool, name: &str) -> impl IntoView + use<> {
    let path = if let Heading::Project { path, .. } = *heading { path } else { "" };
    let (count, is_urgent) =
        (needing_me(rows), matches!(heading, Heading::Asking | Heading::Unread));
    let count = ((folded || is_urgent) && count > 0)
        .then(|| view! { <b class="count">{count.to_string()}</b> });
    let start = (!path.is_empty()).then(|| {
        let label = format!("Start a conversation in {name}");
        view! { <button class="icon-button plus" data-like=rows[0].id.to_string() aria-label=label.clone() title=label></button> }
    });
    view! {
        <h2>
            <button class="fold" data-fold=heading_id(*heading) aria-expanded=aria(!folded) title=path.to_owned()>
                <span>{printable(name)}</span>
                {count}
            </button>
        </h2>
        {start}
    }
}

fn row_controls(row: &Summary, open: bool, detail: String, age: &str) -> impl IntoView + use<> {
    let (class, status) = RowStatus::of(row).class_and_label();
    let class = [class, if needs_me(row) { " fresh" } else { "" }].concat();
    let current = if open { "page" } else { "false" };
    let title = title_or_default(&row.title);
    let label = format!("Actions for {title}");
    let age = format!(" · {age}");
    view! {
        <a class=class href=path_of(row.id) data-route aria-current=current>
            <span class="title" title=title.clone()>{title.clone()}</span>
            " "
            <small><span class="row-status">{status}</span>" · "<span class="agent">{detail}</span>{age}</small>
        </a>
        <button class="icon-button more" data-menu=row.id.to_string() aria-haspopup="menu" aria-label=label></button>
    }
}

fn digest(texts: &[&str]) -> String {
    stable_hash(&texts.join("\n")).to_string()
}

fn age(millis: i64) -> String {
    let units = [(525_600, "y"), (43_200, "mo"), (10_080, "w"), (1440, "d"), (60, "h"), (1, "m")];
    let minutes = millis / 60_000;
    let unit = units.into_iter().find(|(length, _)| minutes >= *length);
    unit.map_or("now".into(), |(length, name)| format!("{}{name} ago", minutes / length))
}

#[test]
fn an_age_is_given_in_its_largest_whole_unit() {
    let ages = [-5, 0, 59, 60, 1439, 20_160, 600_000].map(|minutes: i64| age(minutes * 60_000));
    assert_eq!(ages, ["now", "now", "59m ago", "1h ago", "23h ago", "2w ago", "1y ago"]);
}
