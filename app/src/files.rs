//! The Files tab of the side pane. The server draws what it shows.

use atlas_protocol::{ConversationId, ErrorKind, path_and_line};
use leptos::{ev, prelude::*, task::spawn_local};
use web_sys::{ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::{
    api::{self, ApiError},
    browser,
    erase::Erase,
    folder_watch,
    latest::Latest,
    page::Page,
    palette::{self, Matches},
    pane,
    widgets::{Command, Tone, aria, button, folder_name, notice},
};

/// What comes between the path and the line in the tab's place.
const LINE: &str = "&line=";

/// The file or folder that the tab shows, and the line that it was opened at.
fn location(page: Page) -> (String, Option<u32>) {
    let place = untrack(|| page.pane_place(pane::Tab::Files));
    let (path, line) = place.split_once(LINE).unwrap_or((&place, ""));
    (js_sys::decode_uri_component(path).map_or(path.into(), String::from), line.parse().ok())
}

pub fn show(page: Page, path: String, line: Option<u32>) {
    let path = String::from(js_sys::encode_uri_component(&path)).replace("%2F", "/");
    // An address has this escaped, and a place must read the same when it comes back from there.
    let path = path.replace('\'', "%27");
    let line = line.map(|line| format!("{LINE}{line}")).unwrap_or_default();
    pane::show_at(page, pane::Tab::Files, path + &line);
}

/// Has each button with `data-path` open its file, in the transcript and in the tab alike.
pub fn follow_paths(page: Page) {
    window_event_listener(ev::click, move |click| {
        if let Some(button) = browser::closest(&click, "button[data-path]") {
            let line = button.get_attribute("data-line").and_then(|line| line.parse().ok());
            let path = browser::attribute(&button, "data-path");
            page.lazy.run(move |it| (it.show_file)(page, path, line));
        }
    });
}

pub fn commands(page: Page) -> Vec<Command> {
    let go = move |conversation| {
        Command::new("Go to a file…", move || find(page, conversation, String::new())).keys("P")
    };
    page.conversation_untracked().map(go).into_iter().collect()
}

fn find(page: Page, conversation: ConversationId, text: String) {
    let fetch = async move |text: String| {
        let (query, line) = path_and_line(text.trim());
        let (shown, _) = location(page);
        let (paths, is_partial) = match query.is_empty() && line.is_some() && !shown.is_empty() {
            true => (vec![shown], false),
            false => api::mentions(conversation, query.into())
                .await
                .map(|it| (it.paths, it.searching))?,
        };
        let detail = line.map(|line| format!("line {line}")).unwrap_or_default();
        let command = |path: String| {
            Command::new(&path.clone(), move || show(page, path.clone(), line)).detail(&detail)
        };
        let remark = if is_partial { "Searching…" } else { palette::NO_MATCH }.into();
        Ok(Matches { commands: paths.into_iter().map(command).collect(), remark, is_partial })
    };
    let source = move |query: RwSignal<String>| {
        query.set(text);
        palette::remote(query, fetch)
    };
    palette::open_picker("Go to a file", "A file’s name, or :LINE", source);
}

pub fn view(page: Page, conversation: ConversationId) -> AnyView {
    let (html, error) = (RwSignal::new(String::new()), RwSignal::new(None::<ApiError>));
    let (requests, busy) = (Latest::default(), RwSignal::new(true));
    let loading = RwSignal::new(false);
    let load = move |is_refresh: bool| {
        // This view may hear of a switch before it ends.
        if !page.is_open(conversation) {
            return;
        }
        let ((path, line), ticket) = (location(page), requests.begin());
        loading.set(true);
        // A refresh that overtakes a move does the move's work.
        let moves = !is_refresh || busy.get_untracked();
        busy.set(moves);
        spawn_local(async move {
            let answer = api::browse(conversation, path, line).await;
            if !requests.is(ticket) {
                return;
            }
            busy.set(false);
            loading.set(false);
            error.set(answer.as_ref().err().cloned());
            let drawn = answer.map(|it| it.text.into_string()).unwrap_or_default();
            if moves || *html.read_untracked() != drawn {
                let kept =
                    browser::find(".files .shown").filter(|_| !moves).map(|it| it.scroll_top());
                let had_focus = browser::find(".files:focus-within").is_some();
                html.set(drawn);
                request_animation_frame(move || settle(kept, had_focus));
            }
        });
    };
    Effect::new(move || {
        page.pane_places.track();
        load(false);
    });
    let stale = folder_watch::watch(page, loading);
    Effect::new(move |earlier: Option<()>| {
        stale.track();
        if earlier.is_some() {
            load(true);
        }
    });

    let click = move |click: ev::MouseEvent| {
        let Some(button) = browser::closest(&click, ".icon-button") else { return };
        if button.has_attribute("data-find") {
            find(page, conversation, String::new());
        } else if let Some(mention) = button.get_attribute("data-mention") {
            page.add_to_draft(conversation, (mention + " ").into());
            page.uncover();
            browser::focus_soon(&[".dock textarea"]);
        } else if button.get_attribute("data-copy").is_some_and(|path| browser::copy(&path)) {
            button.set_class_name("icon-button copied");
            spawn_local(async move {
                browser::sleep(std::time::Duration::from_millis(1200)).await;
                button.set_class_name("icon-button");
            });
        }
    };
    let failure = move || {
        let ApiError(error) = error.get()?;
        let (path, line) = location(page);
        let remedy = match error.kind {
            // A message often names a file without its folder.
            ErrorKind::NotFound if !path.is_empty() => button("button", "Look for it", move || {
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                find(page, conversation, [folder_name(&path), &line].concat());
            }),
            _ => button("button", "Try again", move || load(false)),
        };
        let top = button("button", "Show the folder", move || show(page, String::new(), None));
        let notice = notice(Tone::Danger, &error.message, None);
        Some(view! { {notice}<div class="remedies">{remedy}{top}</div> })
    };
    view! {
        {failure}
        <div
            class="files"
            aria-busy=move || aria(busy.get())
            inner_html=move || html.get()
            on:click=click
        ></div>
    }
    .erased()
}

/// Puts back the scrolling and the focus that new markup has lost, or goes to the wanted line.
fn settle(kept: Option<i32>, had_focus: bool) {
    let shown = browser::find(".files .shown");
    match (&shown, kept, browser::find(".files [aria-current]")) {
        (Some(shown), Some(top), _) => shown.set_scroll_top(top),
        (_, None, Some(line)) => {
            let options = ScrollIntoViewOptions::new();
            options.set_block(ScrollLogicalPosition::Center);
            line.scroll_into_view_with_scroll_into_view_options(&options);
        }
        _ => {}
    }
    browser::find(".files nav").inspect(|path| path.set_scroll_left(path.scroll_width()));
    if had_focus {
        browser::focus(shown.or(browser::find(".remedies button")));
    }
}
