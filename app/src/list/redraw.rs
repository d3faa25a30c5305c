//! Keeps the page's copy of the list's lines current.
//!
//! A line's element and its two controls stay the same for as long as the line exists, so the focus,
//! and a menu that will give it back, survive every update.

use js_sys::Array;
use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::Element;

use super::lines::Line;
use crate::browser;

/// Brings the list up to date, touching only the lines that differ, have moved or have gone.
pub fn redraw(holder: &Element, lines: &[Line]) -> Result<(), JsValue> {
    let focused = document().active_element().filter(|it| holder.contains(Some(it)));
    let neighbour =
        focused.as_ref().and_then(|it| browser::around(it, ".listed")).and_then(|row| {
            browser::first(
                &row.next_element_sibling().or(row.previous_element_sibling())?,
                "a, button",
            )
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
    let (known, version) = (document().get_element_by_id(&line.id()), line.version());
    let is_current = |it: &&Element| it.get_attribute("data-version").as_ref() == Some(&version);
    if let Some(current) = known.as_ref().filter(is_current) {
        return Ok(current.clone());
    }
    let new = line.view().build().elements().pop().ok_or("A line is one element.")?;
    let Some(known) = known else { return Ok(new) };
    known.set_attribute("data-version", &version)?;
    for control in ["a, .fold", ".icon-button"] {
        if let Some((old, new)) = browser::first(&known, control).zip(browser::first(&new, control))
        {
            for name in new.get_attribute_names().iter().filter_map(|name| name.as_string()) {
                old.set_attribute(&name, &browser::attribute(&new, &name))?;
            }
            old.replace_children_with_node(&Array::from(&new.child_nodes()));
        }
    }
    Ok(known)
}
