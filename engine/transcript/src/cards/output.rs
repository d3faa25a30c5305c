//! A tool call's input and output.

use atlas_protocol::Seq;

use super::{Cards, block::path_of, file};
use crate::{
    Origin,
    html::{copy_button, escape, escape_exactly},
    markdown,
    reading::{Call, Excerpt, Output, Status, headline, piece},
};

/// The kinds whose output is written for a person.
const PROSE: [&str; 3] = ["think", "switch_mode", "compaction"];

impl Cards {
    pub(super) fn input(&self, call: &Call, with_arguments: bool) -> String {
        // Some agents have the command only in the title, of which the line shows the beginning.
        let is_abridged = |title: &&Excerpt| headline(&title.head, 300) != title.head;
        let title = Some(&call.title).filter(is_abridged).filter(|_| call.command.is_none());
        let texts = [
            (piece::TITLE, "title", "the title", title),
            (piece::COMMAND, "shell", "the command", call.command.as_ref()),
            (
                piece::ARGUMENTS,
                "arguments",
                "the input",
                call.arguments.as_ref().filter(|_| with_arguments),
            ),
        ];
        let draw = |(piece, class, what, text)| {
            Some(self.text(class, what, text?, origin(call, call.frames.0, piece)))
        };
        let has_diff = |path: &String| call.diffs().any(|diff| diff.path == *path);
        let places =
            call.locations.iter().filter(|(path, _)| call.kind != "execute" && !has_diff(path));
        let mut html: String = places.map(|(path, line)| file(path, *line)).collect();
        if !html.is_empty() {
            html = format!(r#"<p class="file">{html}</p>"#);
        }
        html.extend(texts.into_iter().filter_map(draw));
        html
    }

    pub(super) fn outputs(&self, call: &Call) -> String {
        let is_prose = PROSE.contains(&&*call.kind);
        let class = match () {
            () if is_prose => "output prose",
            () if call.command.is_some() || call.kind == "execute" => "output terminal",
            () => "output",
        };
        let mut drawn = 0;
        let draw = |(first, piece, output): (Seq, usize, &Output)| {
            let origin = origin(call, first, piece);
            match output {
                // Markdown is parsed whole here, so not while it grows.
                Output::Text(_, Excerpt { head, omitted: 0, .. })
                    if is_prose && is_at_rest(call, piece) =>
                {
                    format!(r#"<div class="md">{}</div>"#, markdown::render(head))
                }
                Output::Text(uri, text) => {
                    heading(uri) + &self.text(class, "the output", text, origin)
                }
                Output::Diff(diff) => self.diff(diff, origin, &mut drawn),
                Output::Block(block) => format!(r#"<p class="block">{}</p>"#, self.block(block)),
                Output::More(seq) => self.cut_short(*seq),
            }
        };
        call.outputs().into_iter().map(draw).collect()
    }

    fn text(&self, class: &str, what: &str, text: &Excerpt, origin: Origin) -> String {
        let draw = |text: &str| match is_shown_exactly(origin) {
            true => escape_exactly(text),
            false => self.drawings.borrow_mut().draw(text),
        };
        pre(class, &copy_button(what, None), &self.excerpt(text, origin, draw))
    }

    pub(super) fn excerpt(
        &self,
        text: &Excerpt,
        origin: Origin,
        draw: impl Fn(&str) -> String,
    ) -> String {
        let Excerpt { head, omitted, tail } = text;
        if *omitted == 0 {
            return draw(head.trim_end_matches('\n'));
        }
        let amount = atlas_protocol::size_words(*omitted as u64);
        draw(head)
            + &self.gap(origin, head.len(), head.len() + omitted, &amount)
            + &draw(tail.trim_end_matches('\n'))
    }
}

fn is_at_rest(call: &Call, piece: usize) -> bool {
    call.status.is_over() || (call.status == Status::Pending && piece != piece::STREAMED)
}

fn origin(call: &Call, first: Seq, piece: usize) -> Origin {
    Origin { first, last: call.frames.1.unwrap_or_default(), piece }
}

/// Input, and all that a request holds, is shown exactly. Other output is drawn as a terminal would.
pub fn is_shown_exactly(origin: Origin) -> bool {
    origin.piece < piece::RAW_OUTPUT || origin.last > Seq(0)
}

fn heading(uri: &str) -> String {
    match path_of(uri) {
        _ if uri.is_empty() => String::new(),
        Some(path) => format!(r#"<p class="file">{}</p>"#, file(&path, None)),
        None => format!(r#"<p class="file">{}</p>"#, escape(uri)),
    }
}

/// Output can scroll, so the keyboard must reach it.
pub(super) fn pre(class: &str, button: &str, html: &str) -> String {
    let focus = if class.starts_with("output") { r#" tabindex="0""# } else { "" };
    format!(r#"<pre class="{class}">{button}<code{focus}><span>{html}</span></code></pre>"#)
}
