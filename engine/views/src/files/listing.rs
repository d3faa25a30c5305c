//! One page of a folder's entries or of a file's lines.

use atlas_model::files::{Item, Kind, Line, Page};
use atlas_protocol::{Html, Icon, html, html::printable, size_words};
use atlas_transcript::{Highlighter, exact};

use crate::markup::{attribute, icon, name};

pub fn folder(path: &str, page: &Page<Item>) -> Html {
    let slash = if path.is_empty() { "" } else { "/" };
    let row = |item: &Item| {
        let (outline, remark) = match &item.kind {
            Kind::Folder => (Icon::FOLDER, String::new()),
            Kind::File { size } => (Icon::FILE, size_words(*size)),
            Kind::Refused { why } => (Icon::FILE, why.clone()),
        };
        html! {
            button type="button" data-path=(attribute(&[path, slash, &item.name].concat()))
                disabled[matches!(item.kind, Kind::Refused { .. })] {
                (icon(outline)) span { (name(&item.name)) } " " small { (printable(&remark)) }
            }
        }
    };
    html! { ul { @for item in &page.items { li { (row(item)) } } } }
}

/// A file's lines, numbered and coloured. The `wanted` one is marked.
pub fn source(path: &str, page: &Page<Line>, wanted: Option<usize>) -> Html {
    let mut colours = Highlighter::default();
    colours.begin(path.rsplit(['/', '.']).next().unwrap_or_default());
    let mut paint = |text: &str| {
        // Whatever could hide or reorder text is shown, which the highlighter does not do.
        let plain = exact(text);
        colours.line(text).filter(|_| plain == printable(text)).unwrap_or(plain)
    };
    html! {
        pre class="source" data-digits=((page.skipped + page.items.len()).to_string().len()) {
            @for (number, Line(text, omitted)) in (page.skipped + 1..).zip(&page.items) {
                span data-number=(number) aria-current=[(wanted == Some(number)).then_some("true")] {
                    (paint(&format!("{text}\n")))
                    @if *omitted > 0 { i { (size_words(*omitted as u64)) " more on this line\n" } }
                }
            }
        }
    }
}

/// The buttons that lead to the pages before and after, if there are other pages.
pub fn pager<T>(path: &str, page: &Page<T>, what: &str) -> Option<Html> {
    let (first, last, total) = (page.skipped + 1, page.skipped + page.items.len(), page.total);
    (page.items.len() < total).then(|| {
        html! {
            div class="pager" {
                p { (what) " " (first) " to " (last) " of " (total) }
                @for (label, to) in [("Previous", first - 1), ("Next", last + 1)] {
                    button type="button" data-path=(attribute(path)) class="button" data-line=(to)
                        disabled[!(1..=total).contains(&to)] { (label) }
                }
            }
        }
    })
}
