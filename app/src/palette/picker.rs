//! A list of commands under a field that narrows it.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlInputElement;

use super::lines::{Lines, Listing, SEARCHING};
use crate::{
    browser,
    erase::Erase,
    widgets::{Command, Dialog, Icon, aria, icon, printable},
};

const END: u32 = i32::MAX as u32;
pub const NO_MATCH: &str = "Nothing matches.";

/// Opens a picker for a choice that is too long for a menu.
pub fn pick(name: &'static str, commands: Vec<Command>) {
    let source = move |query: RwSignal<String>| {
        Signal::derive(move || {
            let matches = matcher(&query.read(), true);
            Lines::whole(commands.iter().filter(|it| matches(it)).cloned().collect(), NO_MATCH)
        })
    };
    open(name, name, source);
}

/// A test of whether a command has each word of the query.
pub fn matcher(query: &str, with_group: bool) -> impl Fn(&Command) -> bool + use<> {
    let query = query.to_lowercase();
    move |command| {
        let group = if with_group { &*command.group } else { "" };
        let text = [group, &command.label, &command.detail].join(" ").to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    }
}

/// Opens a picker. `source` gets the text in its field.
pub fn open(
    name: &'static str,
    placeholder: &'static str,
    source: impl FnOnce(RwSignal<String>) -> Listing,
) {
    let content = move |dialog| {
        let query = RwSignal::new(String::new());
        view(dialog, name, placeholder, query, source(query))
    };
    let dialog = Dialog::open("palette", name, content);
    // A source may begin with a query, and typing is to go on from its end.
    if let Some(field) = dialog.and_then(|it| browser::first(&it, "input")) {
        browser::report(field.unchecked_into::<HtmlInputElement>().set_selection_range(END, END));
    }
}

fn view(
    dialog: Dialog,
    name: &'static str,
    placeholder: &'static str,
    query: RwSignal<String>,
    found: Listing,
) -> AnyView {
    let line =
        move |index: usize| Some((index, found.read_untracked().commands.get(index)?.clone()));
    let checked = found.read_untracked().commands.iter().position(|it| it.checked == Some(true));
    // The line that the arrow keys have gone to, and whether an Enter waits for the server's answer.
    let chosen = RwSignal::new(checked.filter(|_| name == placeholder).and_then(line));
    let entered = RwSignal::new(false);
    let at = Memo::new(move |_| found.read().selection(&query.read(), chosen.read().as_ref()));
    let run = move |index: usize| {
        if let Some((_, command)) = line(index) {
            dialog.close();
            command.run();
        }
    };
    let keydown = move |key: ev::KeyboardEvent| {
        let (count, at) = (found.read_untracked().commands.len().max(1), at.get_untracked());
        let go = |index: usize| {
            chosen.set(line(index % count));
            entered.set(false);
        };
        match &*key.key() {
            _ if browser::is_composing(&key) => return,
            "ArrowDown" => go(at.map_or(0, |at| at + 1)),
            "ArrowUp" => go(at.unwrap_or(0) + count - 1),
            "Enter" => at.map_or_else(|| entered.set(true), run),
            _ => return,
        }
        key.prevent_default();
    };
    Effect::new(move || match (entered.get(), at.get()) {
        (true, Some(at)) if dialog.is_open() => untrack(|| run(at)),
        (true, None) if !found.read().is_partial => entered.set(false),
        _ => {}
    });
    let selected_id = move || at.get().map(|at| format!("option{at}"));
    Effect::new(move || {
        if let Some(option) = selected_id().and_then(|id| document().get_element_by_id(&id)) {
            browser::reveal(&option);
        }
    });
    let options = move || {
        let (mut lines, mut group) = (Vec::new(), String::new());
        for (index, command) in found.get().commands.into_iter().enumerate() {
            let heading = (command.group != group).then(|| printable(&command.group));
            let line = view! {
                {heading.map(|text| view! { <p class="group" aria-hidden="true">{text}</p> })}
                <div
                    role="option"
                    id=format!("option{index}")
                    class=command.class()
                    aria-selected=move || aria(at.get() == Some(index))
                    on:click=move |_| run(index)
                >
                    {command.label_view()}
                </div>
            };
            lines.push(line.erased());
            group = command.group;
        }
        lines
    };
    let empty = Memo::new(move |_| found.read().commands.is_empty());
    let status = move || match (entered.get(), empty.get()) {
        (true, _) => SEARCHING.into(),
        (_, true) => found.get().remark,
        _ => String::new(),
    };
    view! {
        <header>
            {icon(Icon::SEARCH)}
            <input
                role="combobox" aria-label=name aria-controls="options" placeholder=placeholder
                aria-expanded=move || aria(!empty.get())
                aria-activedescendant=selected_id
                autocomplete="off" autocapitalize="off" spellcheck="false" enterkeyhint="go"
                value=query.get_untracked()
                on:input=move |input| {
                    query.set(event_target_value(&input));
                    chosen.set(None);
                    entered.set(false);
                }
                on:keydown=keydown
            />
            {dialog.close_button()}
        </header>
        <div id="options" role="listbox" aria-label="Matches" hidden=move || empty.get()>
            {options}
        </div>
        <p role="status">{status}</p>
    }
    .erased()
}
