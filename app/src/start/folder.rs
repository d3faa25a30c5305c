//! The folder picker: a path to type, over the folders to step into.

use atlas_protocol::Folder;
use leptos::{prelude::*, task::spawn_local};

use super::choice::StartChoice;
use crate::{
    api, browser,
    erase::Erase,
    page::Page,
    widgets::{Icon, distinct_name, folder_name, hint, icon},
};

pub fn view(page: Page, choice: RwSignal<StartChoice>, proposed: Memo<Vec<String>>) -> AnyView {
    let cwd = Memo::new(move |_| choice.read().cwd.clone());
    let roots = move || {
        let folders = proposed.get();
        let all: Vec<_> = folders.iter().map(String::as_str).collect();
        let chip = |path: &String| {
            let class = if *path == cwd.get() { "chip chosen" } else { "chip" };
            step(choice, class, Icon::FOLDER, distinct_name(path, &all).into(), path.clone())
        };
        let chips = folders.iter().map(chip).collect::<Vec<_>>();
        (folders.len() > 1)
            .then(|| view! { <div class="chips" role="group" aria-label="Projects">{chips}</div> })
    };
    let steps = page.lazy.view(move |it| (it.folder_steps)(page, choice));
    view! {
        <div class="field">
            <label for="folder">"Folder"</label>
            {roots}
            <div class="picker">
                <input
                    id="folder" required autocomplete="off" autocapitalize="off" spellcheck="false"
                    value=cwd.get_untracked() prop:value=move || cwd.get()
                    // A tap on a button need not end the typing, and so may come before any change.
                    on:input=move |input| choice.write_untracked().cwd = event_target_value(&input)
                    on:change=move |_| choice.notify()
                />
                <div class="folders" role="group" aria-label="Browse">{steps}</div>
            </div>
        </div>
    }
    .erased()
}

/// A button that chooses a folder.
fn step(
    choice: RwSignal<StartChoice>,
    class: &'static str,
    shape: Icon,
    label: String,
    path: String,
) -> AnyView {
    view! {
        <button type="button" class=class title=path.clone() on:click=move |_| choice.write().cwd = path.clone()>
            {icon(shape)}<span>{label}</span>
        </button>
    }
    .erased()
}

/// The buttons that lead from the chosen folder to its parent and its children.
pub fn steps(page: Page, choice: RwSignal<StartChoice>) -> AnyView {
    let listed = RwSignal::new(None::<Result<Folder, String>>);
    let place = Memo::new(move |_| choice.with(|choice| (choice.host.clone(), choice.cwd.clone())));
    Effect::new(move || {
        let (host, path) = place.get();
        spawn_local(async move {
            let answer = api::folder(Some(host.clone()), path.clone()).await;
            if place.try_get_untracked() == Some((host, path)) {
                listed.set(Some(answer.map_err(|error| error.0.message)));
                // The step that was pressed may not be there in the new folder.
                if browser::find(".folders:focus-within").is_some() {
                    browser::focus_soon(&[".folders button", "#folder"]);
                }
            }
        });
    });

    let steps = move || match listed.get() {
        None => Vec::new(),
        // From a path that cannot be listed, the projects are the way back.
        Some(Err(message)) => {
            let projects =
                page.host_info(&place.get().0).into_iter().flat_map(|info| info.projects);
            let back = projects.map(|path| step(choice, "down", Icon::FOLDER, path.clone(), path));
            [hint(&message)].into_iter().chain(back).collect()
        }
        Some(Ok(Folder { parent: None, children, .. })) if children.is_empty() => {
            vec![hint("There are no folders inside.")]
        }
        Some(Ok(Folder { path, parent, children })) => {
            let up = parent.map(|parent| {
                step(choice, "up", Icon::UP, format!("Up to {}", folder_name(&parent)), parent)
            });
            let down = children.into_iter().map(|name| {
                let below = format!("{}/{name}", path.trim_end_matches('/'));
                step(choice, "down", Icon::FOLDER, name, below)
            });
            up.into_iter().chain(down).collect()
        }
    };
    steps.erased()
}
