//! Marks what a search matched in the entry that it leads to, and brings that into view.
//!
//! The marks are the browser's highlights. Elements would upset the patches, which count nodes.

mod text;

use atlas_protocol::Seq;
use js_sys::{Array, Function, Map, Reflect};
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};
use text::EntryText;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, Node, Range};

use super::{Transcript, cut, patch::find};
use crate::browser::{self, report};

/// The most texts that an address names.
const MOST_TEXTS: usize = 8;

/// The end of the address that leads to an entry, and has these texts marked in it.
pub fn fragment<'a>(entry: Seq, matched: impl Iterator<Item = &'a String>) -> String {
    let mut parts = vec![format!("#e{entry}")];
    for text in matched.map(|text| js_sys::encode_uri_component(text).into()) {
        if !parts.contains(&text) && parts.len() <= MOST_TEXTS {
            parts.push(text);
        }
    }
    parts.join("/")
}

pub(super) fn watch(transcript: Transcript) {
    Effect::new(move || {
        report(highlight(&Array::new()));
        let Some(entry) = transcript.sought.get().and_then(find) else { return };
        let decode = |text| js_sys::decode_uri_component(text).ok().map(String::from);
        let matched = transcript.state.read_value().matched.clone();
        let texts: Vec<_> = matched.split_terminator('/').filter_map(decode).collect();
        if !texts.is_empty() {
            spawn_local_scoped_with_cancellation(mark(transcript, entry, texts));
        }
    });
}

async fn mark(transcript: Transcript, entry: Element, texts: Vec<String>) {
    let (nodes, found) = loop {
        let (mut nodes, mut text) = (Vec::new(), EntryText::default());
        gather(&entry, &mut nodes, &mut text);
        let found = text.find(&texts);
        // A prompt is searched whole, and shows only its ends at first.
        let gap = browser::first(&entry, ".bubble > .cut:not([hidden])");
        let Some(gap) = gap.filter(|_| !found.is_complete) else { break (nodes, found) };
        // After a failure the gap's button is still there, and says why when it is pressed.
        if cut::load_more(gap).await.is_err() {
            break (nodes, found);
        }
    };
    let range = |[start, end]: &[text::Point; 2]| {
        let range = document().create_range()?;
        range.set_start(&nodes[start.node], start.offset)?;
        range.set_end(&nodes[end.node], end.offset).map(|()| range)
    };
    let ranges: Vec<_> = found.places.iter().map(range).filter_map(report).collect();
    report(highlight(&ranges.iter().collect()));
    if let Some(best) = ranges.first() {
        reveal(transcript, &entry, best);
    }
}

fn gather(node: &Node, nodes: &mut Vec<Node>, text: &mut EntryText) {
    if node.node_type() == Node::TEXT_NODE {
        text.push(nodes.len(), &node.text_content().unwrap_or_default());
        nodes.push(node.clone());
    }
    for child in std::iter::successors(node.first_child(), Node::next_sibling) {
        gather(&child, nodes, text);
    }
}

/// Replaces the marks. Safari has no highlights before version 17.2.
fn highlight(ranges: &Array) -> Result<(), JsValue> {
    let Ok(class) = Reflect::get(&window(), &"Highlight".into())?.dyn_into::<Function>() else {
        return Ok(());
    };
    let all = Reflect::get(&Reflect::get(&window(), &"CSS".into())?, &"highlights".into())?;
    all.unchecked_into::<Map>().set(&"match".into(), &Reflect::construct(&class, ranges)?);
    Ok(())
}

/// Unfolds and scrolls whatever hides the range, from the inside out.
fn reveal(transcript: Transcript, entry: &Element, range: &Range) {
    let inner = report(range.start_container()).and_then(|text| text.parent_element());
    let around = std::iter::successors(inner, |element| element.parent_element());
    let around: Vec<_> = around.take_while(|element| element != entry).collect();
    for folded in around.iter().filter(|element| element.tag_name() == "DETAILS") {
        browser::set_attribute(folded, "open", "");
    }
    for element in &around {
        let (place, frame) = (range.get_bounding_client_rect(), element.get_bounding_client_rect());
        if place.top() < frame.top() || place.bottom() > frame.bottom() {
            let distance = place.top() - frame.top() - frame.height() / 3.0;
            element.set_scroll_top(element.scroll_top() + distance as i32);
        }
        if place.left() < frame.left() || place.right() > frame.right() {
            let distance = place.left() - frame.left() - frame.width() / 3.0;
            element.set_scroll_left(element.scroll_left() + distance as i32);
        }
    }
    let (y, start) =
        (range.get_bounding_client_rect().top(), entry.get_bounding_client_rect().top());
    let half = transcript.scroller.get_untracked().map_or(0, |view| view.client_height() / 2);
    match y - start > f64::from(half) {
        true => transcript.scroll_to_height(y, half),
        false => transcript.scroll_to_entry(entry),
    }
}
