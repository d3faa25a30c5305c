//! A list of commands under a field that narrows it.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlInputElement;

use crate::{
    browser,
    erase::Erase,
    widgets::{Command, Dialog, Icon, aria, icon, printable},
};

/// The commands for the text in the field, and what to say if there are none.
pub type Listing = Signal<(Vec<Command>, String)>;

const END: u32 = i32::MAX as u32;
pub const NO_MATCH: &str = "Nothing matches.";

/// Opens a picker for a choice that is too long for a menu.
pub fn pick(name: &'static str, commands: Vec<Command>) {
    let source = move |query: RwSignal<String>| {
        Signal::derive(move || {
            let matches = matcher(&query.read(), true);
            (commands.iter().filter(|it| matches(it)).cloned().collect(), NO_MATCH.into())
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
    let chosen = found.read().0.iter().position(|command| command.checked == Some(true));
    let at = RwSignal::new(chosen.filter(|_| name == placeholder).unwrap_or(0));
    let run = move |index: usize| {
        let command = found.read_untracked().0.get(index).cloned();
        if let Some(command) = command {
            dialog.close();
            command.run();
        }
    };
    let keydown = move |key: ev::KeyboardEvent| {
        let count = found.read_untracked().0.len().max(1);
        match &*key.key() {
            _ if browser::is_composing(&key) => return,
            "ArrowDown" => at.update(|at| *at = (*at + 1) % count),
            "ArrowUp" => at.update(|at| *at = (*at + count - 1) % count),
            "Enter" => run(at.get_untracked()),
            _ => return,
        }
        key.prevent_default();
    };
    Effect::new(move || {
        if let Some(option) = browser::find(&format!("#option{}", at.get())) {
            browser::reveal(&option);
        }
    });
    let options = move || {
        let (mut lines, mut group) = (Vec::new(), String::new());
        for (index, command) in found.get().0.into_iter().enumerate() {
            let heading = (command.group != group).then(|| printable(&command.group));
            let line = view! {
                {heading.map(|text| view! { <p class="group" aria-hidden="true">{text}</p> })}
                <div
                    role="option"
                    id=format!("option{index}")
                    class=command.class()
                    aria-selected=move || aria(at.get() == index)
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
    let empty = Memo::new(move |_| found.read().0.is_empty());
    view! {
        <header>
            {icon(Icon::SEARCH)}
            <input
                role="combobox" aria-label=name aria-controls="options" placeholder=placeholder
                aria-expanded=move || aria(!empty.get())
                aria-activedescendant=move || (!empty.get()).then(|| format!("option{}", at.get()))
                autocomplete="off" autocapitalize="off" spellcheck="false" enterkeyhint="go"
                value=query.get_untracked()
                on:input=move |input| {
                    query.set(event_target_value(&input));
                    at.set(0);
                }
                on:keydown=keydown
            />
            {dialog.close_button()}
        </header>
        <div id="options" role="listbox" aria-label="Matches" hidden=move || empty.get()>
            {options}
        </div>
        <p role="status">{move || if empty.get() { found.get().1 } else { String::new() }}</p>
    }
    .erased()
}
