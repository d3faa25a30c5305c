//! One file's diff, unified or side by side. A line's number is the button that comments on it.

use atlas_transcript::{Line, paint_lines};

use super::{button, in_hundreds};

pub const MOST_LINES: usize = 20_000;
const FIRST_LINES: usize = 1500;
const LINE_BYTES: usize = 2000;

#[derive(Clone, Copy)]
pub struct Shape {
    pub split: bool,
    /// The unchanged lines were asked for too.
    pub whole: bool,
    /// The file is new or deleted, so it has none.
    pub one_sided: bool,
    /// The patch was not cut short.
    pub complete: bool,
}

/// The lines of a patch, each with its number in the old text.
fn parse(patch: &str) -> (Vec<Line>, Vec<usize>) {
    let body: Vec<_> =
        patch.split_terminator('\n').skip_while(|line| !line.starts_with("@@")).collect();
    // Line ends are shown only where they differ. A last line may have none.
    let ended = body
        .windows(2)
        .filter(|pair| !pair[0].starts_with(['@', '\\']) && !pair[1].starts_with('\\'));
    let last = body.last().filter(|line| !line.starts_with('\\'));
    let all_crlf = ended.map(|pair| &pair[0]).chain(last).all(|line| line.ends_with('\r'));
    let (mut lines, mut olds, mut old, mut new) = (Vec::new(), Vec::new(), 0, 0);
    for line in body.into_iter().take(MOST_LINES + 1) {
        // With `diff.suppressBlankEmpty`, an empty line has no sign.
        let (sign, text) = (line.chars().next().unwrap_or(' '), line.get(1..).unwrap_or_default());
        olds.push(old);
        let (number, text) = match sign {
            '@' => {
                let mut starts = text
                    .split(' ')
                    .skip(1)
                    .map(|range| range.get(1..)?.split(',').next()?.parse().ok());
                (old, new) =
                    (starts.next().flatten().unwrap_or(0), starts.next().flatten().unwrap_or(0));
                (Some(old.max(new)), text.split_once("@@").unwrap_or_default().1.trim())
            }
            '\\' => (None, "No line break at the end"),
            _ => {
                let number = if sign == '-' { old } else { new };
                (old, new) = (old + usize::from(sign != '+'), new + usize::from(sign != '-'));
                (Some(number), text.strip_suffix('\r').filter(|_| all_crlf).unwrap_or(text))
            }
        };
        let end = text.floor_char_boundary(LINE_BYTES);
        let text = [&text[..end], if end < text.len() { " …" } else { "" }].concat();
        lines.push(Line { sign, number, text });
    }
    (lines, olds)
}

/// `mark` names the line for a comment: its number, after a minus sign if it is a removed one.
fn cell(line: &Line, shown: usize, html: &str, is_first: bool) -> String {
    let number = line.number.unwrap_or_default();
    let (class, mark, what) = match line.sign {
        '+' => ("line plus", "", "added "),
        '-' => ("line minus", "-", "removed "),
        _ => ("line", "", ""),
    };
    let stop = if is_first { 0 } else { -1 };
    format!(
        r#"<div class="{class}"><button type="button" tabindex="{stop}" data-do="comment" data-at="{mark}{number}" aria-label="Comment on {what}line {shown}">{shown}</button><code>{html}</code></div>"#
    )
}

pub fn draw(path: &str, patch: &str, shape: Shape) -> String {
    let (mut lines, olds) = parse(patch);
    if lines.is_empty() {
        return r#"<p class="hint">No lines to show.</p>"#.into();
    }
    let most = if shape.whole { MOST_LINES } else { FIRST_LINES };
    let is_cut = lines.len() > most || !shape.complete;
    lines.truncate(most);
    let painted = paint_lines(path, &lines);
    let own =
        |at: usize| cell(&lines[at], lines[at].number.unwrap_or_default(), &painted[at], at == 1);
    let (mut rows, mut at) = (Vec::new(), 0);
    while let Some(line) = lines.get(at) {
        // A remark on a missing line break must not part a removed line from its replacement.
        let run = |from: usize, sign| {
            from + lines[from..].iter().take_while(|it| it.sign == sign || it.sign == '\\').count()
        };
        let mut next = at + 1;
        match line.sign {
            '@' if line.number <= Some(1) && at == 0 => {}
            '@' => rows.push(format!(r#"<p class="gap">⋯ {}</p>"#, painted[at])),
            '\\' => rows.push(format!(r#"<p class="gap">{}</p>"#, painted[at])),
            _ if !shape.split => rows.push(format!(r#"<div class="pair">{}</div>"#, own(at))),
            ' ' => rows.push(format!(
                r#"<div class="pair">{}{}</div>"#,
                cell(line, olds[at], &painted[at], false),
                own(at)
            )),
            _ => {
                let middle = run(at, '-');
                next = run(middle, '+');
                let side = |at: Option<usize>| match at {
                    Some(at) if lines[at].sign == '\\' => {
                        format!(r#"<p class="gap">{}</p>"#, painted[at])
                    }
                    Some(at) => own(at),
                    None => r#"<div class="line none"></div>"#.into(),
                };
                for row in 0..(middle - at).max(next - middle) {
                    let [left, right] =
                        [at..middle, middle..next].map(|mut run| side(run.nth(row)));
                    rows.push(format!(r#"<div class="pair">{left}{right}</div>"#));
                }
            }
        }
        at = next;
    }
    let mut html = in_hundreds(&rows);
    if lines.iter().any(|line| line.text.contains('\u{fffd}')) {
        html += r#"<p class="hint">Bytes that are not UTF-8 are shown as �.</p>"#;
    }
    if is_cut && shape.whole {
        html += r#"<p class="hint">The rest is too long to show.</p>"#;
    } else if is_cut || !shape.whole && !shape.one_sided {
        html += &button(
            "button quiet",
            "whole",
            if is_cut { "Show the rest" } else { "Show the whole file" },
        );
    }
    html
}
