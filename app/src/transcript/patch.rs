//! Applies the server's patches to the transcript in the page.

use atlas_protocol::{Entry, Patch, Seq, Splice};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{CharacterData, Element, Node};

/// Applies one patch. Entries older than those in `log`, and newer ones unless it is `at_end`, are
/// left for paging to bring. An error means that the page's copy is not the one that the patch was
/// made for, and should be fetched afresh.
pub fn apply(log: &Element, patch: &Patch, at_end: bool) -> Result<(), JsValue> {
    match patch {
        Patch::Put(entry) => put(log, entry, at_end),
        Patch::Pins(_) | Patch::Gap => Ok(()),
        Patch::Splice(splice) => match find(splice.entry) {
            Some(entry) => holding_terminal(&entry, splice),
            None => Ok(()),
        },
    }
}

pub fn find(id: Seq) -> Option<Element> {
    leptos::prelude::document().get_element_by_id(&format!("e{id}"))
}

pub fn id_of(entry: &Element) -> Option<Seq> {
    entry.id().strip_prefix('e')?.parse().ok().map(Seq)
}

fn put(log: &Element, entry: &Entry, at_end: bool) -> Result<(), JsValue> {
    if let Some(old) = find(entry.id) {
        old.set_outer_html(&entry.html);
        let unfolded = find(entry.id).filter(|_| old.has_attribute("open"));
        return unfolded.map_or(Ok(()), |new| new.set_attribute("open", ""));
    }
    let last = log.last_element_child().and_then(|last| id_of(&last));
    if !at_end || last > Some(entry.id) {
        return Ok(());
    }
    log.insert_adjacent_html("beforeend", &entry.html)
}

/// Applies a splice, and keeps a terminal's box still. The box counts its position from its end,
/// which new output moves, and Safari has no scroll anchoring. A folded call has no layout, and
/// none is asked for.
fn holding_terminal(entry: &Element, splice: &Splice) -> Result<(), JsValue> {
    let terminal = match entry.has_attribute("open") {
        true => entry.query_selector(".terminal:last-child > code")?,
        false => None,
    };
    let Some(terminal) = terminal.filter(|it| it.scroll_top() < 0) else {
        return apply_splice(entry, splice);
    };
    let from_start = terminal.scroll_height() + terminal.scroll_top();
    apply_splice(entry, splice)?;
    terminal.set_scroll_top(from_start - terminal.scroll_height());
    Ok(())
}

fn apply_splice(entry: &Element, splice: &Splice) -> Result<(), JsValue> {
    let mismatch = || JsValue::from_str("a patch does not fit the transcript");
    let (&last, ancestors) = splice.path.split_last().ok_or_else(mismatch)?;
    let mut parent: Node = entry.clone().into();
    for (depth, &index) in ancestors.iter().enumerate() {
        if depth > 0 {
            truncate(&parent, index + 1)?;
        }
        parent = parent.child_nodes().item(index).ok_or_else(mismatch)?;
    }
    truncate(&parent, last + u32::from(splice.keep > 0))?;
    if splice.keep > 0 {
        let node = parent.child_nodes().item(last).ok_or_else(mismatch)?;
        let text: CharacterData = node.dyn_into()?;
        text.replace_data(splice.keep, text.length().saturating_sub(splice.keep), &splice.text)?;
    }
    let mut parent: Element = parent.dyn_into()?;
    for html in &splice.html {
        parent.insert_adjacent_html("beforeend", html)?;
        parent = parent.parent_element().ok_or_else(mismatch)?;
    }
    Ok(())
}

fn truncate(parent: &Node, keep: u32) -> Result<(), JsValue> {
    let mut next = parent.child_nodes().item(keep);
    while let Some(node) = next {
        next = node.next_sibling();
        parent.remove_child(&node)?;
    }
    Ok(())
}
