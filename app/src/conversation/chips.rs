//! The chips that show a message's attachments, each with a button that removes it.

use atlas_protocol::{Attachment, ConversationId, size_words};
use leptos::{ev, prelude::*};

use super::composer;
use crate::{
    erase::Erase,
    widgets::{Icon, icon, printable},
};

pub fn of_stored(
    conversation: ConversationId,
    attachments: &[Attachment],
    remove: impl Fn(&Attachment) + Copy + 'static,
) -> Vec<AnyView> {
    let one = |attachment: &Attachment| {
        let picture = attachment.is_image().then(|| attachment.path(conversation));
        let own = attachment.clone();
        chip(&attachment.name, picture, size_words(attachment.size), Box::new(move || remove(&own)))
    };
    attachments.iter().map(one).collect()
}

pub fn list(chips: Vec<AnyView>) -> Option<AnyView> {
    (!chips.is_empty())
        .then(|| view! { <ul class="attached" aria-label="Attachments">{chips}</ul> }.erased())
}

pub fn chip(name: &str, picture: Option<String>, detail: String, remove: Box<dyn Fn()>) -> AnyView {
    let content = match picture {
        Some(path) => view! { <img src=path alt="" /> }.erased(),
        None => icon(Icon::FILE).erased(),
    };
    let removed = move |click: ev::MouseEvent| {
        remove();
        // A keyboard's focus would be lost with the button. A finger's would raise the keyboard.
        if click.detail() == 0 {
            composer::focus();
        }
    };
    view! {
        <li>
            {content}
            <p><b>{printable(name)}</b><small>{detail}</small></p>
            <button type="button" class="icon-button" aria-label=format!("Remove {name}") on:click=removed>
                {icon(Icon::CLOSE)}
            </button>
        </li>
    }
    .erased()
}
