//! The inspector: the side pane's tabs for a conversation's raw frames and its agent's stderr.

pub mod frames;
pub mod stderr;

use leptos::prelude::*;

use crate::page::Page;

/// Has the feed tell of every frame for as long as the calling tab is shown.
fn follow_every_frame(page: Page) {
    // An effect, so that the tab before this one has been cleaned up.
    Effect::new(move || page.feed.adjust(|cursor| cursor.every_frame = true));
    on_cleanup(move || page.feed.adjust(|cursor| cursor.every_frame = false));
}
