//! The choices of theme and layout that this browser keeps, as attributes of the root element.

use leptos::prelude::document;
use web_sys::Element;

use crate::{browser, widgets::Command};

/// A script that runs before the first paint, so that a stored choice of theme or layout causes no
/// flash. It also keeps the colour of the browser's own bars to the chosen theme.
pub const RESTORE_APPEARANCE: &str = "try{const root=document.documentElement,\
    bars=[...document.querySelectorAll('meta[name=theme-color]')].map(meta=>[meta,meta.media]);\
    new MutationObserver(()=>{const theme=root.dataset.theme;\
    for(const[meta,media]of bars)meta.media=theme?media.includes(theme)?'all':'not all':media\
    }).observe(root,{attributeFilter:['data-theme']});\
    for(const key of['theme','list'])root.dataset[key]=localStorage['atlas.'+key]??''}catch{}";

fn root() -> Option<Element> {
    document().document_element()
}

pub fn appearance(name: &str) -> String {
    root().and_then(|root| root.get_attribute(&format!("data-{name}"))).unwrap_or_default()
}

pub fn set_appearance(name: &str, value: &str) {
    browser::store(&format!("atlas.{name}"), value);
    root().inspect(|root| browser::set_attribute(root, &format!("data-{name}"), value));
}

pub fn themes() -> Vec<Command> {
    let theme = |(label, value): (&str, &'static str)| {
        let command = Command::new(label, move || set_appearance("theme", value));
        command.group("Theme").checked(appearance("theme") == value)
    };
    [("System theme", ""), ("Light theme", "light"), ("Dark theme", "dark")].map(theme).into()
}
