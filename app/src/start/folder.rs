//! The folder picker: a path to type, over the folders to step into.

use atlas_protocol::Folder;
use leptos::{prelude::*, task::spawn_local};

use super::choice::StartChoice;
use crate::{
    api, browser,
    erase::Erase,
    widgets::{Icon, folder_name, hint},
};

pub fn view(
    choice: RwSignal<StartChoice>,
    projects: Signal<Vec<String>>,
    proposed: Memo<Vec<String>>,
) -> AnyView {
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
                    request_animation_frame(|| {
                        browser::focus(
                            browser::find(".folders button").or(browser::find("#folder")),
                        )
                    });
                }
            }
        });
    });

    let choose = move |path: String| choice.update(|choice| choice.cwd = path);
    let step = move |class: &'static str, icon: Icon, label: String, path: String| {
        view! {
            <button
                type="button"
                class=class
                title=path.clone()
                on:click=move |_| choose(path.clone())
            >
                {icon.view()}<span>{label}</span>
            </button>
        }
    };
    let roots = move || {
        let folders = proposed.get();
        let chip = |path: &String| {
            let class = if *path == place.get().1 { "chip chosen" } else { "chip" };
            step(class, Icon::FOLDER, folder_name(path).into(), path.clone())
        };
        let chips = folders.iter().map(chip).collect_view();
        (folders.len() > 1)
            .then(|| view! { <div class="chips" role="group" aria-label="Projects">{chips}</div> })
    };
    let steps = move || match listed.get() {
        None => Vec::new(),
        // From a path that cannot be listed, the projects are the way back.
        Some(Err(message)) => {
            let projects = projects.get().into_iter();
            let back = projects.map(|path| step("down", Icon::FOLDER, path.clone(), path).erased());
            [hint(&message)].into_iter().chain(back).collect()
        }
        Some(Ok(Folder { path, parent, children })) => {
            let up = parent.map(|parent| {
                step("up", Icon::UP, format!("Up to {}", folder_name(&parent)), parent).erased()
            });
            let down = children.into_iter().map(|name| {
                let below = format!("{}/{name}", path.trim_end_matches('/'));
                step("down", Icon::FOLDER, name, below).erased()
            });
            up.into_iter().chain(down).collect()
        }
    };
    let cwd = move || place.get().1;
    view! {
        <div class="field">
            <label for="folder">"Folder"</label>
            {roots}
            <div class="picker">
                <input
                    id="folder" required autocomplete="off" autocapitalize="off" spellcheck="false"
                    value=untrack(cwd) prop:value=cwd
                    on:change=move |change| choose(event_target_value(&change))
                />
                <div class="folders" role="group" aria-label="Browse">{steps}</div>
            </div>
        </div>
    }
    .erased()
}
