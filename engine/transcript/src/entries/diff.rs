//! A diff: numbered lines, coloured as code, with the words that changed marked.

use std::ops::Range;

use atlas_protocol::{Html, html, html::printable};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{EntryRenderer, file};
use crate::{
    TextRef,
    html::exact,
    markdown::Highlighter,
    parse::{Diff, DiffLine},
};

/// The largest change whose words are compared, as the product of the words on its two sides.
const MOST_WORK: usize = 250_000;

/// The bytes of HTML that a call's diffs may have before its further ones wait to be loaded.
const MOST_DRAWN: usize = 256 << 10;

impl EntryRenderer {
    /// A file's diff. `drawn` counts the bytes of HTML in the call's diffs so far.
    pub(super) fn diff(&self, diff: &Diff, text_ref: TextRef, drawn: &mut usize) -> Html {
        let draw = || draw_lines(&diff.path, &diff.lines);
        let (shown, lines) = match *drawn {
            ..MOST_DRAWN => (diff.lines.len(), diff.drawn.get_or_init(draw)),
            _ => (0, &Html::default()),
        };
        *drawn += lines.len();
        let rest = match diff.length - shown {
            0 if diff.length == 0 && diff.remark.is_empty() => html! { small { "No change" } },
            0 => Html::default(),
            1 => self.gap(text_ref, shown, diff.length, "1 line"),
            more => self.gap(text_ref, shown, diff.length, &format!("{more} lines")),
        };
        let class = if diff.start.is_some() { "diff numbered" } else { "diff" };
        html! {
            p class="file" {
                (file(&diff.path, None))
                @if !diff.remark.is_empty() { small { (exact(&diff.remark)) } }
            }
            @if diff.length > 0 || diff.remark.is_empty() {
                pre class=(class) data-path=(printable(&diff.path)) { code tabindex="0" { (lines) (rest) } }
            }
        }
    }
}

pub fn draw_lines(path: &str, lines: &[DiffLine]) -> Html {
    html! {
        @for (DiffLine { sign, number, .. }, text) in lines.iter().zip(paint_lines(path, lines)) {
            @match sign {
                '+' => ins data-line=[number] { "+" (text) "\n" },
                '-' => del data-old=[number] { "-" (text) "\n" },
                ' ' => span data-line=[number] { " " (text) "\n" },
                '@' => small { "⋯\n" },
                _ => small { (sign) (text) "\n" },
            }
        }
    }
}

/// The text of each line as HTML.
pub fn paint_lines(path: &str, lines: &[DiffLine]) -> Vec<Html> {
    let language = path.rsplit(['/', '.']).next().unwrap_or_default();
    let [mut old, mut new] = <[Highlighter; 2]>::default();
    let paint_line = |(index, (line, marks)): (usize, (&DiffLine, Vec<_>))| {
        if index == 0 || line.sign == '@' {
            old.begin(language);
            new.begin(language);
        }
        let source = format!("{}\n", line.text);
        let colours = match line.sign {
            '+' => new.runs(&source),
            '-' => old.runs(&source),
            ' ' => old.runs(&source).and(new.runs(&source)),
            _ => None,
        };
        paint(&line.text, &colours.unwrap_or_default(), &marks)
    };
    lines.iter().zip(marks(lines)).enumerate().map(paint_line).collect()
}

fn paint(text: &str, colours: &[(usize, &str)], marks: &[Range<usize>]) -> Html {
    let (mut html, mut from) = (Html::default(), 0);
    while from < text.len() {
        let colour = colours.iter().find(|(end, _)| *end > from);
        let (colour_end, class) = colour.copied().unwrap_or((text.len(), ""));
        let mark = marks.iter().find(|mark| mark.end > from);
        let is_marked = mark.is_some_and(|mark| mark.start <= from);
        let edge = mark.map_or(text.len(), |mark| if is_marked { mark.end } else { mark.start });
        let end = text.ceil_char_boundary(colour_end.min(edge));
        let words = exact(&text[from..end]);
        html.push(match (is_marked, Some(class).filter(|class| !class.is_empty())) {
            (true, class) => html! { mark class=[class] { (words) } },
            (false, Some(class)) => html! { span class=(class) { (words) } },
            (false, None) => words,
        });
        from = end;
    }
    html
}

/// The bytes of each line that differ from the lines that it replaces or that replace it.
fn marks(lines: &[DiffLine]) -> Vec<Vec<Range<usize>>> {
    let (mut marks, mut at) = (vec![Vec::new(); lines.len()], 0);
    let run = |from: usize, sign| {
        from..from + lines[from..].iter().take_while(|line| line.sign == sign).count()
    };
    while at < lines.len() {
        let removed = run(at, '-');
        let added = run(removed.end, '+');
        at = added.end.max(at + 1);
        if removed.len() == added.len() {
            for (old, new) in removed.zip(added) {
                mark_words(lines, [old..old + 1, new..new + 1], &mut marks);
            }
        } else if !removed.is_empty() && !added.is_empty() {
            mark_words(lines, [removed, added], &mut marks);
        }
    }
    marks
}

fn mark_words(lines: &[DiffLine], sides: [Range<usize>; 2], marks: &mut [Vec<Range<usize>>]) {
    let sides = sides.map(|side| {
        let of_line = |line: usize| words(&lines[line].text).map(move |word| (line, word));
        side.flat_map(of_line).take(MOST_WORK + 1).collect::<Vec<_>>()
    });
    if sides[0].len().max(1).saturating_mul(sides[1].len().max(1)) > MOST_WORK {
        return;
    }
    let text = |(line, word): &(usize, Range<usize>)| &lines[*line].text[word.clone()];
    let [old, new] = sides.each_ref().map(|side| side.iter().map(text).collect::<Vec<_>>());
    let changes = capture_diff_slices(Algorithm::Myers, &old, &new);
    let changes = changes.iter().map(|change| change.as_tag_tuple());
    let (same, changed): (Vec<_>, Vec<_>) = changes.partition(|(tag, ..)| *tag == DiffTag::Equal);
    let ink = |words: &[&str]| words.iter().map(|word| word.trim().len()).sum::<usize>();
    // In lines that have little in common, marks would be noise.
    if same.into_iter().map(|(_, kept, _)| ink(&old[kept])).sum::<usize>() * 5
        < ink(&old).min(ink(&new)) * 2
    {
        return;
    }
    for (_, before, after) in changed {
        for (line, word) in sides[0][before].iter().chain(&sides[1][after]) {
            match marks[*line].last_mut() {
                Some(last) if last.end + 1 >= word.start => last.end = word.end,
                _ => marks[*line].push(word.clone()),
            }
        }
    }
}

/// Runs of letters and digits, runs of spaces, and each other character.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let mut chars = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = chars.next()?;
        let joins = |c: char| (is_letter(first) && is_letter(c)) || (first == ' ' && c == ' ');
        while chars.next_if(|(_, c)| joins(*c)).is_some() {}
        Some(start..chars.peek().map_or(text.len(), |(end, _)| *end))
    })
}
