//! The list's headings and rows, each a view that is drawn anew only when its version changes.

use atlas_protocol::{ConversationId, Summary, stable_hash};
use leptos::{either::Either, prelude::*};

use super::groups::{Group, Heading, RowStatus, needs_me};
use crate::{
    route::path_of,
    widgets::{aria, folder_name, printable, title_or_default},
};

/// A heading or a row: an element with an id and two controls.
pub struct Line<V> {
    pub id: String,
    /// A digest of all that the line shows, the same on the server and in the browser.
    pub version: String,
    pub view: V,
}

/// What the lines depend on besides the list.
pub struct LineContext<'a> {
    pub open: Option<ConversationId>,
    /// The ids of the headings that are folded.
    pub folded: &'a str,
    pub now: i64,
}

pub fn lines(groups: &[Group], context: &LineContext) -> Vec<Line<impl IntoView + use<>>> {
    let mut lines = Vec::new();
    let mut add = |id: String, class: &'static str, version: String, controls| {
        let view =
            view! { <div id=id.clone() class=class data-version=version.clone()>{controls}</div> };
        lines.push(Line { id, version, view });
    };
    let hosts = || groups.iter().flat_map(|(_, rows)| rows).map(|row| &row.host);
    let several_hosts = hosts().any(|host| Some(host) != hosts().next());
    for group @ (heading, rows) in groups {
        let id = heading_id(*heading);
        let folded = context.folded.contains(&id);
        let (version, controls) = heading_controls(id.clone(), group, folded, several_hosts);
        add(id, "project", version, Either::Left(controls));
        // Folding hides only what can wait.
        for row in rows.iter().filter(|row| !folded || row.asking || Some(row.id) == context.open) {
            let (version, controls) = row_controls(row, context);
            add(format!("row-{}", row.id), "listed", version, Either::Right(controls));
        }
    }
    lines
}

fn heading_id(heading: Heading) -> String {
    match heading {
        Heading::Pinned => "pinned".into(),
        Heading::Project { host, path } => format!("project-{}", digest(&[host, path])),
    }
}

/// A heading's version and controls.
fn heading_controls(
    id: String,
    (heading, rows): &Group,
    folded: bool,
    with_host: bool,
) -> (String, impl IntoView + use<>) {
    let (name, path) = match *heading {
        Heading::Pinned => ("Pinned".into(), ""),
        Heading::Project { host, path } if with_host => {
            (format!("{} · {host}", folder_name(path)), path)
        }
        Heading::Project { path, .. } => (folder_name(path).into(), path),
    };
    let (like, count) = (rows[0].id.to_string(), rows.iter().filter(|row| needs_me(row)).count());
    let version = digest(&[&name, &like, &count.to_string(), aria(folded)]);
    let count = (folded && count > 0).then(|| view! { <b class="count">{count.to_string()}</b> });
    let start = (*heading != Heading::Pinned).then(|| {
        let label = format!("Start a conversation in {name}");
        view! { <button class="icon-button plus" data-like=like aria-label=label.clone() title=label></button> }
    });
    let controls = view! {
        <h2>
            <button class="fold" data-fold=id aria-expanded=aria(!folded) title=path.to_owned()>
                <span>{printable(&name)}</span>
                {count}
            </button>
        </h2>
        {start}
    };
    (version, controls)
}

/// A row's version and controls.
fn row_controls(row: &Summary, context: &LineContext) -> (String, impl IntoView + use<>) {
    let (class, status) = RowStatus::of(row).class_and_label();
    let class = [class, if needs_me(row) { " fresh" } else { "" }].concat();
    let current = if context.open == Some(row.id) { "page" } else { "false" };
    let title = title_or_default(&row.title);
    let label = format!("Actions for {title}");
    let mut detail = printable(&row.agent);
    if row.pinned {
        detail.extend([" · ", folder_name(&row.project)]);
    }
    let age = format!(" · {}", age(context.now - row.active_at));
    let version = digest(&[&class, current, &title, status, &detail, &age]);
    let controls = view! {
        <a class=class href=path_of(row.id) data-route aria-current=current>
            <span class="title" title=title.clone()>{title.clone()}</span>
            " "
            <small><span class="row-status">{status}</span>" · "<span class="agent">{detail}</span>{age}</small>
        </a>
        <button class="icon-button more" data-menu=row.id.to_string() aria-haspopup="menu" aria-label=label></button>
    };
    (version, controls)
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
