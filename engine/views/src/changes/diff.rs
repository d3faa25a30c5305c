//! One file's diff, unified or side by side. A line's number is the button that comments on it.

use atlas_protocol::{ChangesAction, Html, html};
use atlas_transcript::{DiffLine, paint_lines};

use super::{button, in_hundreds};

/// The most lines that are shown of a whole file.
pub const MOST_LINES: usize = 20_000;
/// The most lines that are shown until the rest is asked for.
const FIRST_LINES: usize = 1500;
const LINE_BYTES: usize = 2000;

/// How a diff is laid out, and what its patch holds.
#[derive(Clone, Copy)]
pub struct Layout {
    pub split: bool,
    /// Whether the unchanged lines were asked for too.
    pub whole: bool,
    /// Whether the file is new or deleted, and so has no unchanged lines.
    pub one_sided: bool,
    /// Whether the patch is all of git's output.
    pub complete: bool,
}

/// The lines of a patch, each with its number in the old text.
fn parse(patch: &str) -> (Vec<DiffLine>, Vec<usize>) {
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
        lines.push(DiffLine { sign, number, text });
    }
    (lines, olds)
}

/// A line, with the number `shown`. `data-at` names it for a comment: its own number, after a minus
/// sign if it is a removed one.
fn cell(line: &DiffLine, shown: usize, text: &Html, is_first: bool) -> Html {
    let (class, minus, what) = match line.sign {
        '+' => ("line plus", "", "added "),
        '-' => ("line minus", "-", "removed "),
        _ => ("line", "", ""),
    };
    html! {
        div class=(class) {
            button type="button" tabindex=(if is_first { 0 } else { -1 })
                data-do=(ChangesAction::Comment.name())
                data-at={ (minus) (line.number.unwrap_or_default()) }
                aria-label={ "Comment on " (what) "line " (shown) } { (shown) }
            code { (text) }
        }
    }
}

/// The rows of a diff. Side by side, each removed line stands beside the one that replaces it.
fn rows(path: &str, lines: &[DiffLine], olds: &[usize], split: bool) -> Vec<Html> {
    let painted = paint_lines(path, lines);
    let own = |at: usize| match &lines[at] {
        DiffLine { sign: '\\', .. } => html! { p class="gap" { (painted[at]) } },
        line => cell(line, line.number.unwrap_or_default(), &painted[at], at == 1),
    };
    let side = |at: Option<usize>| at.map_or_else(|| html! { div class="line none" {} }, own);
    let pair = |left: Html, right: Html| html! { div class="pair" { (left) (right) } };
    // A remark on a missing line break must not part a removed line from its replacement.
    let run = |from: usize, sign| {
        from + lines[from..].iter().take_while(|it| it.sign == sign || it.sign == '\\').count()
    };
    let (mut rows, mut at) = (Vec::new(), 0);
    while let Some(line) = lines.get(at) {
        let mut next = at + 1;
        match line.sign {
            '@' if line.number <= Some(1) && at == 0 => {}
            '@' => rows.push(html! { p class="gap" { "⋯ " (painted[at]) } }),
            '\\' => rows.push(own(at)),
            _ if !split => rows.push(pair(own(at), Html::default())),
            ' ' => rows.push(pair(cell(line, olds[at], &painted[at], false), own(at))),
            _ => {
                let middle = run(at, '-');
                next = run(middle, '+');
                for row in 0..(middle - at).max(next - middle) {
                    rows.push(pair(side((at..middle).nth(row)), side((middle..next).nth(row))));
                }
            }
        }
        at = next;
    }
    rows
}

/// The diff in git's `patch`. `path` chooses the colours.
pub fn draw(path: &str, patch: &str, layout: Layout) -> Html {
    let (mut lines, olds) = parse(patch);
    if lines.is_empty() {
        return html! { p class="hint" { "No lines to show." } };
    }
    let most = if layout.whole { MOST_LINES } else { FIRST_LINES };
    let is_cut = lines.len() > most || !layout.complete;
    lines.truncate(most);
    let more = |label| button("button quiet", ChangesAction::WholeFile, label);
    html! {
        (in_hundreds(&rows(path, &lines, &olds, layout.split)))
        @if lines.iter().any(|line| line.text.contains('\u{fffd}')) {
            p class="hint" { "Bytes that are not UTF-8 are shown as \u{fffd}." }
        }
        @if is_cut && layout.whole {
            p class="hint" { "The rest is too long to show." }
        } @else if is_cut {
            (more("Show the rest"))
        } @else if !layout.whole && !layout.one_sided {
            (more("Show the whole file"))
        }
    }
}
