//! A tool call's input and output.

use atlas_protocol::{Html, Seq, html, html::printable};

use super::{EntryRenderer, block::path_of, file};
use crate::{
    TextRef,
    html::{copy_button, exact},
    markdown,
    parse::{Call, Excerpt, Output, WorkStatus, headline, piece},
};

/// The kinds whose output is written for a person.
const PROSE: [&str; 3] = ["think", "switch_mode", "compaction"];

impl EntryRenderer {
    pub(super) fn input(&self, call: &Call, with_arguments: bool) -> Html {
        // Some agents have the command only in the title, of which the line shows the beginning.
        let is_abridged = |title: &&Excerpt| headline(&title.head, 300) != title.head;
        let title = Some(&call.title).filter(is_abridged).filter(|_| call.command.is_none());
        let arguments = call.arguments.as_ref().filter(|_| with_arguments);
        let texts = [
            (piece::TITLE, "title", "the title", title),
            (piece::COMMAND, "shell", "the command", call.command.as_ref()),
            (piece::ARGUMENTS, "arguments", "the input", arguments),
        ];
        let draw = |(piece, class, what, text)| {
            Some(self.text(class, what, text?, text_ref(call, call.frames.0, piece)))
        };
        let has_diff = |path: &String| call.diffs().any(|diff| diff.path == *path);
        let places =
            call.locations.iter().filter(|(path, _)| call.kind != "execute" && !has_diff(path));
        let files: Html = places.map(|(path, line)| file(path, *line)).collect();
        html! {
            @if !files.is_empty() { p class="file" { (files) } }
            @for text in texts.into_iter().filter_map(draw) { (text) }
        }
    }

    pub(super) fn outputs(&self, call: &Call) -> Html {
        let is_prose = PROSE.contains(&&*call.kind);
        let class = match () {
            () if is_prose => "output prose",
            () if call.command.is_some() || call.kind == "execute" => "output terminal",
            () => "output",
        };
        let mut drawn = 0;
        let draw = |(first, piece, output): (Seq, usize, &Output)| {
            let text_ref = text_ref(call, first, piece);
            match output {
                // Markdown is parsed whole here, so not while it grows.
                Output::Text(_, Excerpt { head, omitted: 0, .. })
                    if is_prose && is_at_rest(call, piece) =>
                {
                    html! { div class="md" { (markdown::render(head)) } }
                }
                Output::Text(uri, text) => {
                    let text = self.text(class, "the output", text, text_ref);
                    if uri.is_empty() {
                        text
                    } else {
                        html! { (heading(uri)) (text) }
                    }
                }
                Output::Diff(diff) => self.diff(diff, text_ref, &mut drawn),
                Output::Block(block) => html! { p class="block" { (self.block(block)) } },
                Output::More(seq) => self.cut_short(*seq),
            }
        };
        call.outputs().into_iter().map(draw).collect()
    }

    fn text(&self, class: &str, what: &str, text: &Excerpt, text_ref: TextRef) -> Html {
        let draw = |text: &str| match text_ref.is_shown_exactly() {
            true => exact(text),
            false => self.output_cache.borrow_mut().draw(text),
        };
        pre(class, Some(what), &self.excerpt(text, text_ref, draw))
    }

    pub(super) fn excerpt(
        &self,
        text: &Excerpt,
        text_ref: TextRef,
        draw: impl Fn(&str) -> Html,
    ) -> Html {
        let Excerpt { head, omitted, tail } = text;
        if *omitted == 0 {
            return draw(head.trim_end_matches('\n'));
        }
        let amount = atlas_protocol::size_words(*omitted as u64);
        html! {
            (draw(head))
            (self.gap(text_ref, head.len(), head.len() + omitted, &amount))
            (draw(tail.trim_end_matches('\n')))
        }
    }
}

fn is_at_rest(call: &Call, piece: usize) -> bool {
    call.status.is_over() || (call.status == WorkStatus::Pending && piece != piece::STREAMED)
}

fn text_ref(call: &Call, first: Seq, piece: usize) -> TextRef {
    TextRef { first, last: call.frames.1.unwrap_or_default(), piece }
}

fn heading(uri: &str) -> Html {
    let source = path_of(uri).map_or_else(|| printable(uri), |path| file(&path, None));
    html! { p class="file" { (source) } }
}

/// A block of preformatted text, with a button that copies it if `what` names it.
pub(super) fn pre(class: &str, what: Option<&str>, text: &Html) -> Html {
    // Output can scroll, so the keyboard must reach it.
    let tabindex = class.starts_with("output").then_some(0);
    html! {
        pre class=(class) {
            @if let Some(what) = what { (copy_button(what, None)) }
            code tabindex=[tabindex] { span { (text) } }
        }
    }
}
