//! The list's headings and rows as markup.

use atlas_protocol::{ConversationId, Summary, stable_hash};

use super::groups::{Group, Heading, RowStatus, needs_me};
use crate::widgets::{folder_name, printable, title_or_default};

/// A heading or a row: an element with an id and two controls.
pub struct Line {
    pub id: String,
    /// A digest that tells one state of the line from another.
    pub version: String,
    pub html: String,
}

/// What the lines depend on besides the list.
pub struct LineContext<'a> {
    pub open: Option<ConversationId>,
    /// The ids of the headings that are folded.
    pub folded: &'a str,
    pub now: i64,
}

pub fn lines(groups: &[Group], context: &LineContext) -> Vec<Line> {
    let mut lines = Vec::new();
    let hosts = || groups.iter().flat_map(|(_, rows)| rows).map(|row| &row.host);
    let several_hosts = hosts().any(|host| Some(host) != hosts().next());
    for group @ (heading, rows) in groups {
        let id = heading_id(*heading);
        let folded = context.folded.contains(&id);
        lines.push(heading_line(id, group, folded, several_hosts));
        // Folding hides only what can wait.
        let shown = |row: &&&Summary| !folded || row.asking || Some(row.id) == context.open;
        lines.extend(rows.iter().filter(shown).map(|row| row_line(row, context)));
    }
    lines
}

fn heading_id(heading: Heading) -> String {
    match heading {
        Heading::Pinned => "pinned".into(),
        Heading::Project { host, path } => {
            format!("project-{}", stable_hash(&format!("{host}\n{path}")))
        }
    }
}

fn heading_line(id: String, (heading, rows): &Group, folded: bool, with_host: bool) -> Line {
    let (name, place, start) = match *heading {
        Heading::Pinned => ("Pinned".into(), String::new(), String::new()),
        Heading::Project { host, path } => {
            let folder = escape(folder_name(path));
            let name = if with_host { format!("{folder} · {}", escape(host)) } else { folder };
            let (like, label) = (rows[0].id, format!("Start a conversation in {name}"));
            let start = format!(
                r#"<button class="icon-button plus" data-like="{like}" aria-label="{label}" title="{label}"></button>"#
            );
            (name, escape(path), start)
        }
    };
    let count = match rows.iter().filter(|row| needs_me(row)).count() {
        count if folded && count > 0 => format!(r#"<b class="count">{count}</b>"#),
        _ => String::new(),
    };
    let fold = format!(
        r#"<button class="fold" data-fold="{id}" aria-expanded="{}" title="{place}"><span>{name}</span>{count}</button>"#,
        !folded
    );
    line(id, "project", &format!("<h2>{fold}</h2>{start}"))
}

fn row_line(row: &Summary, context: &LineContext) -> Line {
    let (class, standing) = RowStatus::of(row).class_and_label();
    let (id, title) = (row.id, escape(&title_or_default(&row.title)));
    let current = if context.open == Some(id) { "page" } else { "false" };
    let fresh = if needs_me(row) { " fresh" } else { "" };
    let mut detail = escape(&row.agent);
    if row.pinned {
        detail = format!("{detail} · {}", escape(folder_name(&row.project)));
    }
    let age = age(context.now - row.active_at);
    let controls = format!(
        r#"<a class="{class}{fresh}" href="/c/{id}" data-route aria-current="{current}"><span class="title" title="{title}">{title}</span> <small><span class="standing">{standing}</span> · <span class="agent">{detail}</span> · {age}</small></a><button class="icon-button more" data-menu="{id}" aria-haspopup="menu" aria-label="Actions for {title}"></button>"#
    );
    line(format!("row-{id}"), "listed", &controls)
}

fn line(id: String, class: &str, controls: &str) -> Line {
    let version = stable_hash(controls).to_string();
    let html =
        format!(r#"<div id="{id}" class="{class}" data-version="{version}">{controls}</div>"#);
    Line { id, version, html }
}

fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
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
