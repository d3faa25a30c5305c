//! Images, audio, files and links. Nothing is fetched but from Atlas itself.

use atlas_protocol::{Html, html, html::printable, size_words};

use super::{EntryRenderer, icon};
use crate::{
    html::link,
    parse::{Block, Medium},
};

impl EntryRenderer {
    pub fn block(&self, Block { name, uri, description, size, bytes }: &Block) -> Html {
        html! {
            @if let Some((medium, frame, index)) = bytes {
                @let url = self.url(&format!("frames/{frame}/media/{index}"));
                @match medium {
                    Medium::Image => (image(&url, name)),
                    Medium::Audio => {
                        audio controls="" preload="none" src=(url) aria-label=(printable(name)) {}
                    }
                    Medium::File => (download(&url, name, *size)),
                }
            } @else {
                span title=(printable(uri)) { (reference(uri, chip(name, *size))) }
            }
            @if !description.is_empty() { " " small { (printable(description)) } }
        }
    }
}

/// The label as a link or as a button that opens a file, if the address allows either.
fn reference(uri: &str, label: Html) -> Html {
    match path_of(uri) {
        Some(path) => html! { button type="button" data-path=(printable(&path)) { (label) } },
        None => link(uri, &label).unwrap_or(label),
    }
}

pub fn image(url: &str, name: &str) -> Html {
    let image = html! { img src=(url) alt=(printable(name)) loading="lazy"; };
    html! { a class="picture" href=(url) target="_blank" rel="noopener" { (image.self_closed()) } }
}

pub fn download(url: &str, name: &str, size: Option<u64>) -> Html {
    html! { a href=(url) download=(printable(name)) { (chip(name, size)) } }
}

fn chip(name: &str, size: Option<u64>) -> Html {
    html! {
        span class="named" {
            (icon("file"))
            span { (printable(name)) }
            @if let Some(size) = size { " " small { (size_words(size)) } }
        }
    }
}

/// The file that a `file:` address names.
pub fn path_of(uri: &str) -> Option<String> {
    let path = uri.strip_prefix("file://")?.split(['#', '?']).next()?;
    Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned())
}
