//! Images, audio, files and links. Nothing is fetched but from Atlas itself.

use super::{Cards, icon, place};
use crate::{
    html::{escape, link},
    reading::{Block, Medium},
};

impl Cards {
    pub fn block(&self, Block { name, uri, description, size, bytes }: &Block) -> String {
        let mut html = match bytes {
            Some((medium, frame, index)) => {
                let url = self.url(&format!("frames/{frame}/media/{index}"));
                match medium {
                    Medium::Image => image(&url, name),
                    Medium::Audio => format!(
                        r#"<audio controls="" preload="none" src="{url}" aria-label="{}"></audio>"#,
                        escape(name)
                    ),
                    Medium::File => download(&url, name, *size),
                }
            }
            None => {
                let label = chip(name, *size);
                let html = match (link(uri), path_of(uri)) {
                    (Some(open), _) => format!("{open}{label}</a>"),
                    (_, Some(path)) => {
                        format!(r#"<button type="button"{}>{label}</button>"#, place(&path, None))
                    }
                    _ => label,
                };
                format!(r#"<span title="{}">{html}</span>"#, escape(uri))
            }
        };
        if !description.is_empty() {
            html += &format!(" <small>{}</small>", escape(description));
        }
        html
    }
}

pub fn image(url: &str, name: &str) -> String {
    format!(
        r#"<a class="picture" href="{url}" target="_blank" rel="noopener"><img src="{url}" alt="{}" loading="lazy"/></a>"#,
        escape(name)
    )
}

pub fn download(url: &str, name: &str, size: Option<u64>) -> String {
    format!(r#"<a href="{url}" download="{}">{}</a>"#, escape(name), chip(name, size))
}

fn chip(name: &str, size: Option<u64>) -> String {
    let size = size.map(|size| format!(" <small>{}</small>", atlas_protocol::size_words(size)));
    let (icon, name) = (icon("file"), escape(name));
    format!(r#"<span class="named">{icon}<span>{name}</span>{}</span>"#, size.unwrap_or_default())
}

/// The file that a `file:` address names.
pub fn path_of(uri: &str) -> Option<String> {
    let path = uri.strip_prefix("file://")?.split(['#', '?']).next()?;
    Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned())
}
