//! The list's headings and rows, each a view that is drawn anew only when its version changes.

use atlas_protocol::{ConversationId, Summary, stable_hash};
use leptos::{either::Either, prelude::*};

use super::groups::{Group, Heading, RowStatus, needs_me};
use crate::{
    route::path_of,
    widgets::{aria, folder_name, printable, title_or_default},
};

/// A heading or a row: an element with an id and two controls.
pub enum Line<'a> {
    Heading { group: &'a Group<'a>, folded: bool, with_host: bool },
    Row { row: &'a Summary, open: bool, age: String },
}

/// What the lines depend on besides the list.
pub struct LineContext<'a> {
    pub open: Option<ConversationId>,
    /// The ids of the headings that are folded.
    pub folded: &'a str,
    pub now: i64,
}

pub fn lines<'a>(groups: &'a [Group], context: &LineContext) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    let hosts = || groups.iter().flat_map(|(_, rows)| rows).map(|row| &row.host);
    let with_host = hosts().any(|host| Some(host) != hosts().next());
    for group @ (heading, rows) in groups {
        let folded = context.folded.contains(&heading_id(*heading));
        lines.push(Line::Heading { group, folded, with_host });
        for row in rows {
            let open = Some(row.id) == context.open;
            // Folding hides only what can wait.
            if !folded || row.asking || open {
                lines.push(Line::Row { row, open, age: age(context.now - row.active_at) });
            }
        }
    }
    lines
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
            Self::Heading { group: (_, rows), folded, with_host } => {
                let (first, count) = (rows[0].id.to_string(), needing_me(rows).to_string());
                digest(&[&first, &count, aria(*folded), aria(*with_host)])
            }
            Self::Row { row, open, age } => {
                let (_, status) = RowStatus::of(row).class_and_label();
                let [open, fresh, pinned] = [*open, needs_me(row), row.pinned].map(aria);
                digest(&[&row.title, &row.agent, &row.project, status, age, open, fresh, pinned])
            }
        }
    }

    pub fn view(&self) -> impl IntoView + use<> {
        let (class, controls) = match self {
            Self::Heading { group, folded, with_host } => {
                ("project", Either::Left(heading_controls(group, *folded, *with_host)))
            }
            Self::Row { row, open, age } => {
                ("listed", Either::Right(row_controls(row, *open, age)))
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
        Heading::Pinned => "pinned".into(),
        Heading::Project { host, path } => format!("project-{}", digest(&[host, path])),
    }
}

fn heading_controls(
    (heading, rows): &Group,
    folded: bool,
    with_host: bool,
) -> impl IntoView + use<> {
    let (name, path) = match *heading {
        Heading::Pinned => ("Pinned".into(), ""),
        Heading::Project { host, path } if with_host => {
            (format!("{} · {host}", folder_name(path)), path)
        }
        Heading::Project { path, .. } => (folder_name(path).into(), path),
    };
    let count = needing_me(rows);
    let count = (folded && count > 0).then(|| view! { <b class="count">{count.to_string()}</b> });
    let start = (*heading != Heading::Pinned).then(|| {
        let label = format!("Start a conversation in {name}");
        view! { <button class="icon-button plus" data-like=rows[0].id.to_string() aria-label=label.clone() title=label></button> }
    });
    view! {
        <h2>
            <button class="fold" data-fold=heading_id(*heading) aria-expanded=aria(!folded) title=path.to_owned()>
                <span>{printable(&name)}</span>
                {count}
            </button>
        </h2>
        {start}
    }
}

fn row_controls(row: &Summary, open: bool, age: &str) -> impl IntoView + use<> {
    let (class, status) = RowStatus::of(row).class_and_label();
    let class = [class, if needs_me(row) { " fresh" } else { "" }].concat();
    let current = if open { "page" } else { "false" };
    let title = title_or_default(&row.title);
    let label = format!("Actions for {title}");
    let mut detail = printable(&row.agent);
    if row.pinned {
        detail.extend([" · ", folder_name(&row.project)]);
    }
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
