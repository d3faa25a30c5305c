//! Keeps the view at the bottom while the reader is there, and still while the reader is not.

use atlas_protocol::Seq;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{Element, HtmlDivElement, ResizeObserver};

use super::{
    Transcript,
    patch::{find, id_of},
    set,
    window::Direction,
};
use crate::browser::{first, report, set_pixels};

/// Pixels from the bottom that count as being there: scroll positions are fractional.
const AT_BOTTOM: i32 = 2;
/// Pixels from the bottom within which a reader heading down has caught up, though the stream moves
/// the bottom away.
const NEAR_BOTTOM: i32 = 48;
/// Pixels from either end at which more entries are fetched.
const NEAR_EDGE: i32 = 600;
/// Pixels left above an entry that the reader is taken to.
const HEADROOM: i32 = 64;
/// Pixels of an entry that must show for it to be in sight.
const SLIVER: f64 = 40.0;

struct Watcher {
    observer: ResizeObserver,
    _callback: Closure<dyn Fn()>,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.observer.disconnect();
    }
}

impl Transcript {
    /// Takes the scrolling over from the style sheet, which holds the view at the bottom by laying
    /// it out in reverse.
    pub(super) fn take_over_scrolling(self) {
        let Some(scroller) = self.scroller.get_untracked() else { return };
        let from_bottom = -scroller.scroll_top();
        report(scroller.class_list().add_1("steered"));
        self.scroll_to(&scroller, scroller.scroll_top() + gap(&scroller) - from_bottom);
        self.detached.set(from_bottom > AT_BOTTOM);

        // An observer is called once a frame, after layout, so patches never force one.
        let callback = Closure::<dyn Fn()>::new(move || self.resized());
        if let Some(observer) = report(ResizeObserver::new(callback.as_ref().unchecked_ref())) {
            observer.observe(&scroller);
            self.log.get_untracked().inspect(|log| observer.observe(log));
            StoredValue::new_local(Watcher { observer, _callback: callback });
        }
    }

    pub(super) fn scroll_to_end(self) {
        set(self.detached, false);
        self.state.write_value().anchor = None;
        if let Some(scroller) = self.scroller.get_untracked() {
            self.scroll_to(&scroller, scroller.scroll_height());
        }
    }

    pub(super) fn scroll_to_entry(self, entry: &Element) {
        self.scroll_to_height(top(entry), HEADROOM);
    }

    /// Brings what stands at `y` on the screen to `headroom` pixels below the view's top.
    pub(super) fn scroll_to_height(self, y: f64, headroom: i32) {
        let Some(scroller) = self.scroller.get_untracked() else { return };
        self.state.write_value().anchor = None;
        let distance = (y - top(&scroller)) as i32 - headroom;
        self.scroll_to(&scroller, scroller.scroll_top() + distance);
        set(self.detached, self.newer.get_untracked() || gap(&scroller) > AT_BOTTOM);
        self.update_anchor();
    }

    /// Shows a new form from its first question, if the view's end would leave that out of sight.
    pub(super) fn show_form(self, request: Seq) {
        let form =
            find(request).filter(|it| first(it, "form:not(.why)").is_some() && !self.stays());
        let Some((entry, scroller)) = form.zip(self.scroller.get_untracked()) else { return };
        self.scroll_to_end();
        if top(&entry) < top(&scroller) {
            self.scroll_to_entry(&entry);
        }
    }

    pub(super) fn detach(self) {
        set(self.detached, true);
        self.update_anchor();
    }

    /// Whether the view must not move: the reader has left the bottom, or has selected something.
    pub(super) fn stays(self) -> bool {
        let parts = window().get_selection().ok().flatten().zip(self.scroller.get_untracked());
        let selecting = parts.is_some_and(|(selection, scroller)| {
            !selection.is_collapsed() && scroller.contains(selection.anchor_node().as_ref())
        });
        selecting || self.detached.get_untracked()
    }

    /// The scroller and the log inside it, while they are on the page.
    fn elements(self) -> Option<(HtmlDivElement, HtmlDivElement)> {
        self.scroller.get_untracked().zip(self.log.get_untracked())
    }

    fn resized(self) {
        let Some((scroller, log)) = self.elements() else { return };
        // The log's place shrinks only here. Elsewhere, that would pass for the reader scrolling up.
        if let Some(place) = log.parent_element() {
            set_pixels(&place, "min-height", (bottom(&log) - top(&log)).ceil());
        }
        let stays = self.stays();
        let last_top = self.state.read_value().last_top;
        self.hold_still(&scroller, last_top);
        if self.newer.get_untracked() || (stays && gap(&scroller) > AT_BOTTOM) {
            set(self.detached, true);
        } else {
            self.scroll_to_end();
        }
        self.update_anchor();
    }

    /// Notes a scroll, and tells which end of the entries it came close to.
    pub(super) fn scrolled(self) -> Option<Direction> {
        let scroller = self.scroller.get_untracked()?;
        let top = scroller.scroll_top();
        let moved = top - std::mem::replace(&mut self.state.write_value().last_top, top);
        if moved == 0 {
            return None;
        }
        let detached = detached_after(self.detached.get_untracked(), moved, gap(&scroller));
        set(self.detached, detached || self.newer.get_untracked());
        self.update_anchor();
        match moved {
            ..0 => (scroller.scroll_top() < NEAR_EDGE).then_some(Direction::Older),
            _ => (gap(&scroller) < NEAR_EDGE).then_some(Direction::Newer),
        }
    }

    pub(super) fn without_a_jump(self, change: impl Fn()) {
        let Some(scroller) = self.scroller.get_untracked() else { return };
        self.update_anchor();
        let top = scroller.scroll_top();
        change();
        self.hold_still(&scroller, top);
    }

    /// Makes up for what has grown or shrunk above the view. Safari has no scroll anchoring, so
    /// the style sheet turns it off in the others, and all get this.
    fn hold_still(self, scroller: &Element, from: i32) {
        let anchor = self.state.read_value().anchor;
        let Some((id, was)) = anchor else { return };
        let Some(is) = self.depth(id) else { return };
        let shift = (is - was).round();
        if shift != 0.0 {
            self.scroll_to(scroller, from + shift as i32);
            self.state.write_value().anchor = Some((id, was + shift));
        }
    }

    /// Notes what is in sight, once any shift since the last time is made up for.
    pub(super) fn update_anchor(self) {
        let Some((scroller, log)) = self.elements() else { return };
        self.hold_still(&scroller, scroller.scroll_top());
        let first =
            self.detached.get_untracked().then(|| log.children().item(self.first_in_sight()));
        let anchor = first.flatten().and_then(|entry| id_of(&entry));
        self.state.write_value().anchor = anchor.and_then(|id| Some((id, self.depth(id)?)));
        let is_away = |id| {
            find(id).is_none_or(|entry| {
                bottom(&entry) < top(&scroller) + SLIVER || top(&entry) > bottom(&scroller) - SLIVER
            })
        };
        let (request, plan) =
            self.pins.with_untracked(|it| (it.request, it.plan.as_ref().map(|it| it.0)));
        set(self.request_away, request.is_some_and(is_away));
        set(self.plan_away, plan.is_some_and(is_away));
    }

    /// The index of the first entry in sight.
    pub(super) fn first_in_sight(self) -> u32 {
        let Some((scroller, log)) = self.elements() else { return 0 };
        let (entries, edge) = (log.children(), top(&scroller));
        let (mut low, mut high) = (0, entries.length());
        while low < high {
            let middle = low.midpoint(high);
            match entries.item(middle).is_some_and(|entry| bottom(&entry) > edge) {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        low
    }

    /// How far down the column an entry stands, however that is scrolled.
    fn depth(self, id: Seq) -> Option<f64> {
        Some(top(&find(id)?) - top(&self.scroller.get_untracked()?.first_element_child()?))
    }

    fn scroll_to(self, scroller: &Element, top: i32) {
        scroller.set_scroll_top(top);
        self.state.write_value().last_top = scroller.scroll_top();
    }
}

fn top(element: &Element) -> f64 {
    element.get_bounding_client_rect().top()
}

fn bottom(element: &Element) -> f64 {
    element.get_bounding_client_rect().bottom()
}

fn gap(scroller: &Element) -> i32 {
    scroller.scroll_height() - scroller.client_height() - scroller.scroll_top()
}

/// Whether the reader is away from the bottom after a scroll. Only their own movement decides: a
/// gap alone may be text that has just arrived.
fn detached_after(detached: bool, moved: i32, gap: i32) -> bool {
    match moved {
        ..0 => gap > AT_BOTTOM,
        0 => detached,
        1.. => detached && gap > NEAR_BOTTOM,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_reader_leaves_the_bottom() {
        assert!(!detached_after(false, 0, 500), "text arrived after the page's own scroll");
        assert!(!detached_after(false, -80, 0), "the transcript shrank");
        assert!(detached_after(false, -10, 10), "a small step up");
        assert!(detached_after(true, 100, 300), "on the way down");
        assert!(!detached_after(true, 100, 20), "caught up");
    }
}
