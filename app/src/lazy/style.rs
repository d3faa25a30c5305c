//! Loads the features' style sheet, which the build makes of `style/features/`.

use std::cell::RefCell;

use futures::FutureExt;
use js_sys::Promise;
use leptos::prelude::document;
use wasm_bindgen_futures::JsFuture;

use crate::browser::{self, report};

thread_local! {
    /// The try that is under way, or has succeeded.
    static LOADING: RefCell<Option<Promise>> = const { RefCell::new(None) };
}

/// Starts a try unless there is one, and gives a future that says whether it succeeded.
pub fn load() -> impl Future<Output = bool> {
    let loading = LOADING.with_borrow_mut(|loading| loading.get_or_insert_with(add_link).clone());
    JsFuture::from(loading).map(|outcome| outcome.is_ok())
}

fn add_link() -> Promise {
    Promise::new(&mut |resolve, reject| {
        let first = browser::find("link[rel=stylesheet]");
        let Some((first, link)) = first.zip(report(document().create_element("link"))) else {
            return;
        };
        let address = browser::attribute(&first, "href").replace("page.css", "features.css");
        browser::set_attribute(&link, "rel", "stylesheet");
        browser::set_attribute(&link, "href", &address);
        report(link.add_event_listener_with_callback("load", &resolve));
        let failed = link.clone();
        browser::listen(&link, "error", move || {
            failed.remove();
            LOADING.take();
        });
        report(link.add_event_listener_with_callback("error", &reject));
        report(first.insert_adjacent_element("afterend", &link));
    })
}
