//! A titled group of rows above the message box.

use atlas_protocol::Attachment;
use leptos::prelude::*;

use crate::{
    erase::Erase,
    widgets::{Icon, icon, printable},
};

/// A panel, or none if it has no rows.
pub fn panel(
    title: &'static str,
    remark: Option<&str>,
    action: Option<AnyView>,
    rows: Vec<AnyView>,
) -> Option<AnyView> {
    let remark = remark.map(|remark| view! { <p>{remark.to_owned()}</p> });
    (!rows.is_empty()).then(|| {
        view! {
            <section class="panel" aria-label=title>
                <header><h2>{title}</h2>{remark}{action}</header>
                <ul>{rows}</ul>
            </section>
        }
        .erased()
    })
}

pub fn row(
    class: &'static str,
    text: &str,
    files: &[Attachment],
    actions: Vec<AnyView>,
) -> AnyView {
    let names: Vec<_> = files.iter().map(|file| &*file.name).collect();
    let files = (!names.is_empty())
        .then(|| view! { <small>{icon(Icon::CLIP)}{names.join(", ")}</small> }.erased());
    view! { <li class=class><p><span>{printable(text)}</span>{files}</p>{actions}</li> }.erased()
}
