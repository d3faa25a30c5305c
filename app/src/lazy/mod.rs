//! Loads the [`Features`] on first use, or once the feed is live, and holds a press until they are in.

mod features;

use leptos::{
    ev,
    prelude::*,
    task::{spawn_local, spawn_local_scoped_with_cancellation},
};

pub use features::Features;

use crate::{
    browser,
    erase::Erase,
    retry,
    widgets::{Dialog, Tone, button, notice},
};

#[derive(Clone, Copy, Default)]
pub struct Loader {
    features: RwSignal<Option<&'static Features>>,
    /// Whether a try has failed: the link is down, or the server has been upgraded.
    failed: RwSignal<bool>,
}

impl Loader {
    /// The features, if they have been loaded. A view that reads this runs again when they are.
    pub fn get(self) -> Option<&'static Features> {
        self.features.get()
    }

    /// Makes one try in the background.
    pub fn prefetch(self) {
        spawn_local(self.try_load());
    }

    /// Waits for the features, however many tries that takes.
    pub async fn load(self) -> &'static Features {
        self.try_load().await;
        loop {
            if let Some(features) = self.features.get_untracked() {
                return features;
            }
            browser::sleep(retry::PAUSE).await;
            self.try_load().await;
        }
    }

    async fn try_load(self) {
        match features::fetch().await {
            Ok(_) if self.features.read_untracked().is_some() => {}
            Ok(features) => self.features.set(Some(features)),
            Err(_) => self.failed.set(true),
        }
    }

    /// A notice to show in place of a feature. The tries go on for as long as it is shown.
    pub fn placeholder(self) -> AnyView {
        spawn_local_scoped_with_cancellation(async move {
            self.load().await;
        });
        let failed = Memo::new(move |_| self.failed.get());
        let text = "This part of Atlas could not be loaded. Trying again…";
        let view = move || match failed.get() {
            true => notice(Tone::Warning, text, None),
            false => notice(Tone::Plain, "Loading…", None),
        };
        view.erased()
    }

    /// Acts on a press: at once if the features are in, and otherwise as soon as they are.
    pub fn run(self, press: impl FnOnce(&Features) + 'static) {
        match self.features.get_untracked() {
            Some(features) => press(features),
            None => self.wait(Box::new(press)),
        }
    }

    /// Holds the press behind a dialog, so that the page stays as it was and a person can cancel.
    /// What is typed meanwhile goes to the field that the press opens, such as the palette's.
    fn wait(self, press: Box<dyn FnOnce(&Features)>) {
        Dialog::open("dialog waiting", "Loading", |dialog| {
            let typed = StoredValue::new(String::new());
            spawn_local_scoped_with_cancellation(async move {
                let features = self.load().await;
                if dialog.is_open() {
                    dialog.close();
                    press(features);
                    browser::insert_text(&typed.get_value());
                }
            });
            view! {
                <div on:keydown=move |key| record_key(&mut typed.write_value(), &key)>
                    {self.placeholder()}
                    {button("button", "Cancel", move || dialog.close())}
                </div>
            }
            .erased()
        });
    }
}

fn record_key(typed: &mut String, key: &ev::KeyboardEvent) {
    let name = key.key();
    if name == "Backspace" {
        typed.pop();
    } else if name.chars().count() == 1 && !key.ctrl_key() && !key.meta_key() {
        // A space would press the button.
        key.prevent_default();
        typed.push_str(&name);
    }
}
