//! The inspector's view of the log: a window on the frames, which the server filters and draws.

use std::time::Duration;

use atlas_protocol::{ConversationId, Inspection, Seq, Source};
use leptos::{ev, html::Div, prelude::*, task::spawn_local};
use web_sys::Element;

use super::follow_every_frame;
use crate::{
    api, browser,
    erase::Erase,
    page::Page,
    widgets::{Icon, Tone, button, hint, icon, notice},
};

/// The most rows that the window holds while it follows the log.
const KEPT: u32 = 600;
const PACE: Duration = Duration::from_millis(150);

type Filter = (Option<Source>, String);

/// The frames that have been looked through, and what for.
#[derive(Clone)]
struct Span {
    filter: Filter,
    after: Seq,
    upto: Seq,
}

#[derive(Clone, Copy, Default)]
struct FrameWindow {
    scroller: NodeRef<Div>,
    rows: NodeRef<Div>,
    filter: RwSignal<Filter>,
    span: RwSignal<Option<Span>>,
    /// Whether the reader has left the end, so that newer frames wait.
    detached: RwSignal<bool>,
    wants_older: RwSignal<bool>,
    busy: RwSignal<bool>,
    error: RwSignal<Option<String>>,
}

impl FrameWindow {
    /// Makes the one request that is due, if any is. Its end brings this to run again.
    fn advance(self, page: Page, conversation: ConversationId) {
        if self.busy.get() || self.error.read().is_some() || !page.screen.visible.get() {
            return;
        }
        let filter = self.filter.get();
        let held = self.span.get().filter(|span| span.filter == filter);
        let (after, upto) = match &held {
            None => (Seq(0), None),
            Some(span) if self.wants_older.get() => (Seq(0), Some(span.after)),
            Some(span) if !self.detached.get() && page.feed.log_end.get() > span.upto => {
                (span.upto, None)
            }
            Some(_) => return,
        };
        self.busy.set(true);
        spawn_local(async move {
            let (source, text) = filter.clone();
            let zone = -js_sys::Date::new_0().get_timezone_offset() as i32;
            match api::inspect(conversation, after, upto, source, text, zone).await {
                _ if self.busy.is_disposed() => return,
                Ok(found) => self.take_in(filter, held, upto.is_some(), found),
                Err(error) => self.error.set(Some(error.0.message)),
            }
            if after > Seq(0) {
                browser::sleep(PACE).await;
            }
            self.busy.try_set(false);
        });
    }

    fn take_in(self, filter: Filter, held: Option<Span>, older: bool, found: Inspection) {
        let Some((scroller, rows)) = self.scroller.get_untracked().zip(self.rows.get_untracked())
        else {
            return;
        };
        let mut span = Span { filter, after: found.after, upto: found.upto };
        let below = scroller.scroll_height() - scroller.scroll_top();
        match held {
            Some(held) if older => {
                browser::report(rows.insert_adjacent_html("afterbegin", &found.html));
                scroller.set_scroll_top(scroller.scroll_height() - below);
                span.upto = held.upto;
            }
            // The reader left the end while these were on their way.
            Some(_) if self.detached.get_untracked() => return,
            Some(held) if held.upto == found.after => {
                browser::report(rows.insert_adjacent_html("beforeend", &found.html));
                span.after = held.after;
                while let Some(first) =
                    rows.first_element_child().filter(|_| rows.child_element_count() > KEPT)
                {
                    span.after = seq_of(&first).unwrap_or(span.after);
                    first.remove();
                }
            }
            // A flood has outrun the window, which starts again at the end.
            _ => rows.set_inner_html(&found.html),
        }
        if !older {
            self.follow();
        }
        // One request looks through only so much of the log, so a search goes on until it finds.
        let in_vain = if older { found.html.is_empty() } else { rows.child_element_count() == 0 };
        self.wants_older.set(in_vain && span.after > Seq(0));
        self.span.set(Some(span));
    }

    fn follow(self) {
        self.detached.set(false);
        if let Some(scroller) = self.scroller.get_untracked() {
            scroller.set_scroll_top(scroller.scroll_height());
        }
    }

    /// Fills a row when it is first unfolded, and again for the other way of showing it.
    fn clicked(self, conversation: ConversationId, click: &ev::MouseEvent) -> Option<()> {
        let (row, pressed) =
            (browser::closest(click, "details")?, browser::closest(click, "summary, button")?);
        let (seq, body) = (seq_of(&row)?, row.last_element_child()?);
        let pretty = pressed.get_attribute("data-pretty").map(|pretty| pretty == "true");
        if !row.has_attribute("open") {
            self.detached.set(true);
        }
        if pretty.is_some() || !body.has_child_nodes() {
            spawn_local(async move {
                match api::inspect_frame(conversation, seq, pretty == Some(true)).await {
                    Ok(frame) => body.set_inner_html(&frame.html),
                    Err(error) => drop(self.error.try_set(Some(error.0.message))),
                }
                browser::reveal(&row);
                if pretty.is_some() {
                    browser::focus(browser::first(&body, "button"));
                }
            });
        }
        Some(())
    }

    fn top(self) -> AnyView {
        let any = self.rows.get().is_some_and(|rows| rows.child_element_count() > 0);
        let text = match self.span.get() {
            None => "Loading…".into(),
            Some(span) if self.wants_older.get() => {
                format!("Looking before frame {}…", span.after.next())
            }
            Some(span) if span.after > Seq(0) => {
                return button("button quiet", "Show older frames", move || {
                    self.wants_older.set(true)
                });
            }
            Some(_) if any => "The start of the log".into(),
            Some(Span { upto: Seq(0), .. }) => {
                "No frames yet. They appear once the agent starts.".into()
            }
            Some(_) => String::from("No frame matches."),
        };
        hint(&text)
    }
}

fn seq_of(row: &Element) -> Option<Seq> {
    row.get_attribute("data-seq")?.parse().ok().map(Seq)
}

pub fn view(page: Page, conversation: ConversationId) -> AnyView {
    follow_every_frame(page);
    let window = FrameWindow::default();
    Effect::new(move || window.advance(page, conversation));
    page.on_recovery(move || window.error.set(None));
    let scrolled = move |_| {
        let detached = window.scroller.get_untracked().is_some_and(|it| !browser::is_at_end(&it));
        if detached != window.detached.get_untracked() {
            window.detached.set(detached);
        }
    };
    let failure = move || {
        let retry = || button("button", "Try again", move || window.error.set(None));
        window.error.get().map(|message| notice(Tone::Danger, &message, Some(retry())))
    };
    let resume = move || {
        let follow = move || window.follow();
        window.detached.get().then(|| button("button follow", "Follow the log", follow))
    };
    view! {
        <div class="tools">
            <input
                type="search" aria-label="Filter frames" placeholder="Filter" autocapitalize="off" spellcheck="false"
                on:input=move |input| window.filter.write().1 = event_target_value(&input)
            />
            <select
                aria-label="Source"
                on:change=move |change| window.filter.write().0 = Source::from_name(&event_target_value(&change))
            >
                <option value="">"All sources"</option>
                <option value="agent">"From the agent"</option>
                <option value="client">"To the agent"</option>
                <option value="extension">"Extension"</option>
                <option value="atlas">"Atlas's notes"</option>
            </select>
            <a
                class="icon-button" aria-label="Download the log" title="Download the log"
                href=format!("/api/conversations/{conversation}/frames")
                download=format!("{conversation}.ndjson")
            >
                {icon(Icon::DOWNLOAD)}
            </a>
        </div>
        {failure}
        <div class="frames" node_ref=window.scroller on:scroll=scrolled>
            <header>{move || window.top()}</header>
            <div node_ref=window.rows on:click=move |click| window.clicked(conversation, &click).unwrap_or(())></div>
        </div>
        {resume}
    }
    .erased()
}
