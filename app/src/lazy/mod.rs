//! Loads the [`Features`] on first use, or once the feed is live, and holds a press until they are in.

mod features;
mod style;

use leptos::{ev, prelude::*, task::spawn_local_scoped_with_cancellation};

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

    /// Starts loading. The tries go on until the calling view or effect ends or runs again.
    pub fn start(self) {
        spawn_local_scoped_with_cancellation(async move {
            self.load().await;
        });
    }

    /// Waits for the features, however many tries that takes.
    pub async fn load(self) -> &'static Features {
        loop {
            let style = style::load();
            match (features::fetch().await, style.await) {
                (Ok(features), true) => {
                    if self.features.read_untracked().is_none() {
                        self.features.set(Some(features));
                    }
                    return features;
                }
                _ if self.failed.get_untracked() => {}
                _ => self.failed.set(true),
            }
            browser::sleep(retry::PAUSE).await;
        }
    }

    /// The warning that the features are missing, from a failed try until one succeeds.
    pub fn warning(self) -> Option<AnyView> {
        let text = "A part of Atlas could not be loaded. Trying again…";
        (self.failed.get() && self.get().is_none()).then(|| notice(Tone::Warning, text, None))
    }

    /// A notice to show in place of a feature. The tries go on for as long as it is shown.
    pub fn placeholder(self) -> AnyView {
        self.start();
        (move || self.warning().unwrap_or_else(|| notice(Tone::Plain, "Loading…", None))).erased()
    }

    /// A view that the first paint does without. It is empty until the features are in.
    pub fn view(self, view: impl Fn(&Features) -> AnyView + Send + 'static) -> AnyView {
        self.boxed_view(Box::new(view))
    }

    fn boxed_view(self, view: Box<dyn Fn(&Features) -> AnyView + Send>) -> AnyView {
        (move || self.get().map(|features| untrack(|| view(features)))).erased()
    }

    /// Does something that is not worth waiting for, or that has no point before the features are in.
    pub fn if_loaded(self, work: impl FnOnce(&Features)) {
        if let Some(features) = self.features.get_untracked() {
            work(features);
        }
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
