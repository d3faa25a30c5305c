//! The list's headings and rows as markup, and keeping the page's copy of them current.
//!
//! A line is an element with an id and two controls. Those stay the same elements for as long as
//! the line exists, so the focus, and a menu that will give it back, survive every update.

use atlas_protocol::{ConversationId, Summary};
use leptos::prelude::document;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, HtmlTemplateElement};

use super::groups::{Group, Heading, Standing, needs_me};
use crate::{
    browser,
    controls::{folder_name, printable, title_or_default},
};

pub struct Line {
    id: String,
    /// Tells one state of the line from another.
    version: String,
    pub html: String,
}

/// What the lines depend on besides the list.
pub struct Setting<'a> {
    pub open: Option<ConversationId>,
    /// The ids of the headings that are folded.
    pub folded: &'a str,
    pub now: i64,
}

pub fn lines(groups: &[Group], setting: &Setting) -> Vec<Line> {
    let mut lines = Vec::new();
    let hosts = || groups.iter().flat_map(|(_, rows)| rows).map(|row| &row.host);
    let several_hosts = hosts().any(|host| Some(host) != hosts().next());
    for group @ (heading, rows) in groups {
        let id = heading_id(*heading);
        let folded = setting.folded.contains(&id);
        lines.push(heading_line(id, group, folded, several_hosts));
        // Folding hides only what can wait.
        let shown = |row: &&&Summary| !folded || row.asking || Some(row.id) == setting.open;
        lines.extend(rows.iter().filter(shown).map(|row| row_line(row, setting)));
    }
    lines
}

fn heading_id(heading: Heading) -> String {
    match heading {
        Heading::Pinned => "pinned".into(),
        Heading::Project { host, path } => {
            format!("project-{}", digest(&format!("{host}\n{path}")))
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

fn row_line(row: &Summary, setting: &Setting) -> Line {
    let (class, standing) = Standing::of(row).look();
    let (id, title) = (row.id, escape(&title_or_default(&row.title)));
    let current = if setting.open == Some(id) { "page" } else { "false" };
    let fresh = if needs_me(row) { " fresh" } else { "" };
    let mut detail = escape(&row.agent);
    if row.pinned {
        detail = format!("{detail} · {}", escape(folder_name(&row.project)));
    }
    let age = age(setting.now - row.active_at);
    let controls = format!(
        r#"<a class="{class}{fresh}" href="/c/{id}" data-route aria-current="{current}"><span class="title" title="{title}">{title}</span> <small><span class="standing">{standing}</span> · <span class="agent">{detail}</span> · {age}</small></a><button class="icon-button more" data-menu="{id}" aria-haspopup="menu" aria-label="Actions for {title}"></button>"#
    );
    line(format!("row-{id}"), "listed", &controls)
}

fn line(id: String, class: &str, controls: &str) -> Line {
    let version = digest(controls).to_string();
    let html =
        format!(r#"<div id="{id}" class="{class}" data-version="{version}">{controls}</div>"#);
    Line { id, version, html }
}

/// FNV-1a, which is the same on the server and in the browser.
fn digest(text: &str) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, mix)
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

/// Touches only the lines that differ, have moved or have gone.
pub fn redraw(holder: &Element, lines: &[Line]) -> Result<(), JsValue> {
    let focused = document().active_element().filter(|it| holder.contains(Some(it)));
    let neighbour = focused.as_ref().and_then(|it| it.closest(".listed").ok()?).and_then(|row| {
        row.next_element_sibling()
            .or(row.previous_element_sibling())?
            .query_selector("a, button")
            .ok()?
    });
    let mut next = holder.first_element_child();
    for line in lines {
        let element = element_of(line)?;
        if let Some(other) = next.take_if(|it| it.next_element_sibling().as_ref() == Some(&element))
        {
            // It has gone or moved down. Moving it spares all those that follow.
            holder.append_child(&other)?;
            next = Some(element.clone());
        }
        if next.as_ref() == Some(&element) {
            next = element.next_element_sibling();
        } else {
            holder.insert_before(&element, next.as_deref())?;
        }
    }
    while let Some(gone) = next {
        next = gone.next_element_sibling();
        gone.remove();
    }
    if focused.is_some() && focused != document().active_element() {
        browser::focus(focused.filter(|it| it.is_connected()).or(neighbour));
    }
    Ok(())
}

fn element_of(line: &Line) -> Result<Element, JsValue> {
    let known = document().get_element_by_id(&line.id);
    let is_current =
        |it: &&Element| it.get_attribute("data-version").as_ref() == Some(&line.version);
    if let Some(current) = known.as_ref().filter(is_current) {
        return Ok(current.clone());
    }
    let template: HtmlTemplateElement = document().create_element("template")?.unchecked_into();
    template.set_inner_html(&line.html);
    let new = template.content().first_element_child().ok_or("A line is one element.")?;
    let Some(known) = known else { return Ok(new) };
    known.set_attribute("data-version", &line.version)?;
    for control in ["a, .fold", ".icon-button"] {
        if let (Some(old), Some(new)) =
            (known.query_selector(control)?, new.query_selector(control)?)
        {
            for name in new.get_attribute_names().iter().filter_map(|name| name.as_string()) {
                old.set_attribute(&name, &new.get_attribute(&name).unwrap_or_default())?;
            }
            old.set_inner_html(&new.inner_html());
        }
    }
    Ok(known)
}

#[test]
fn an_age_is_given_in_its_largest_whole_unit() {
    let ages = [-5, 0, 59, 60, 1439, 20_160, 600_000].map(|minutes: i64| age(minutes * 60_000));
    assert_eq!(ages, ["now", "now", "59m ago", "1h ago", "23h ago", "2w ago", "1y ago"]);
}
