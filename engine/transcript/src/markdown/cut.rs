//! Decides how much of a window is final, and writes the context that the next one needs.

use super::{
    events::{Event, Tag},
    source::FILLER,
    window::Window,
};

/// Limits on a context. Past them, whatever is open is closed, and the text goes on at the top level.
const DEEPEST: usize = 32;
const MOST_COLUMNS: usize = 64;
const LONGEST_CONTEXT: usize = 4 << 10;

/// How far back a mark that nothing has closed yet keeps a paragraph from being split.
const SPAN_REACH: usize = 400;

/// How badly a cut is needed, and so where it may fall.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    BetweenBlocks,
    WhereSafe,
    Anywhere,
}

/// The point up to which a window is final.
pub struct Cut {
    /// The number of events that are final.
    pub events: usize,
    /// The length of the text that they stand for.
    pub offset: usize,
    pub context: String,
    /// White space at the cut, which the parser trims.
    pub separator: &'static str,
}

impl Cut {
    pub fn all(window: &Window) -> Self {
        let (events, offset) = (window.events.len(), window.text.len());
        Self { events, offset, context: String::new(), separator: "" }
    }

    pub fn find(window: &Window, urgency: Urgency) -> Option<Self> {
        if let Some(formula) = window.pending.filter(|_| urgency != Urgency::Anywhere) {
            return before_block(window, formula);
        }
        after_code(window, urgency)
            .or_else(|| before_block(window, window.text.len()))
            .or_else(|| in_paragraph(window, urgency))
            .or_else(|| (urgency == Urgency::Anywhere).then(|| Self::all(window)))
    }

    /// A cut with its context. `line` is the beginning of a line that the cut divides.
    fn new(window: &Window, events: usize, offset: usize, line: &str) -> Self {
        let open = window.open_before(events);
        if open.len() > DEEPEST {
            return Self::all(window);
        }
        let mut context = String::new();
        for (depth, &(index, tag)) in open.iter().enumerate() {
            let index = match tag {
                // Between two items, the earlier one is what keeps the list open.
                Tag::List(_) if depth + 1 == open.len() => {
                    last_item(window, events).unwrap_or(index)
                }
                Tag::List(_) | Tag::Paragraph => continue,
                Tag::Table(columns) if columns.len() > MOST_COLUMNS => return Self::all(window),
                _ => index,
            };
            reopen(&mut context, window.text, start_of(window, index), tag);
        }
        context.push_str(line);
        if context.len() > LONGEST_CONTEXT {
            return Self::all(window);
        }
        Self { events, offset, context, separator: "" }
    }
}

/// A cut after a line of code, which is final as soon as it is whole.
fn after_code(window: &Window, urgency: Urgency) -> Option<Cut> {
    let (text, events) = (window.text, &window.events);
    let last = events.iter().rposition(|(event, _)| !event.is_end())?;
    let [.., (Event::Start(Tag::Code(_)), _), (Event::Text(code), range)] = &events[..=last] else {
        return None;
    };
    if range.end != text.len() {
        return None;
    }
    if text.ends_with('\n') {
        return Some(Cut::new(window, last + 1, text.len(), ""));
    }
    let line = &text[line_start(text, text.len())..];
    let indent = line.strip_suffix(code.rsplit('\n').next()?).unwrap_or_default();
    let indent = if indent.ends_with('x') { indent.to_owned() } else { format!("{indent}x") };
    (urgency == Urgency::Anywhere).then(|| Cut::new(window, last + 1, text.len(), &indent))
}

/// A cut before the last line that begins a block or a table's row, up to the offset `limit`.
fn before_block(window: &Window, limit: usize) -> Option<Cut> {
    let mut latest = (0, 0);
    for (index, (event, _)) in window.events.iter().enumerate() {
        let begins_block = match (&window.events[..index], event) {
            (_, Event::Start(Tag::Cell | Tag::Head) | Event::End { .. }) => false,
            // It may yet turn out to be the definition's title.
            ([.., (Event::Definition(_), _)], Event::Start(Tag::Paragraph)) => false,
            _ => !event.is_inline(),
        };
        if begins_block {
            let line = line_start(window.text, start_of(window, index));
            if line > latest.1 && line <= limit {
                latest = (index, line);
            }
        }
    }
    (latest.1 > window.context).then(|| Cut::new(window, latest.0, latest.1, ""))
}

/// A cut in a long paragraph. It is at the window's end, so that no word on the page moves.
fn in_paragraph(window: &Window, urgency: Urgency) -> Option<Cut> {
    let (text, events) = (window.text, &window.events);
    if urgency == Urgency::BetweenBlocks {
        return None;
    }
    let last = events.iter().rposition(|(event, _)| event.is_inline())?;
    let (start, Tag::Paragraph) = *window.open_before(last + 1).last()? else { return None };
    let after = text.get(events[last].1.end..)?;
    if events[last].1.is_empty() || after.strip_suffix('\n').unwrap_or(after).contains('\n') {
        return None;
    }
    let may_open_span = events[start..=last].iter().any(|(event, range)| {
        let Event::Text(_) = event else { return false };
        let from = text.floor_char_boundary(text.len().saturating_sub(SPAN_REACH));
        let near = text.get(from.max(range.start)..range.end).unwrap_or_default();
        near.contains(['*', '`', '[', '~', '$', '\\', '<']) || near.contains(" _")
    });
    if may_open_span && urgency != Urgency::Anywhere {
        return None;
    }
    let separator = ["\n", " "].into_iter().find(|space| text.ends_with(space)).unwrap_or("");
    let start = start_of(window, start);
    let line = format!("{}{FILLER}{separator}", &text[line_start(text, start)..start]);
    Some(Cut { separator, ..Cut::new(window, last + 1, text.len(), &line) })
}

/// Adds the source that opens an element again, as it was indented, without its content.
fn reopen(context: &mut String, text: &str, start: usize, tag: &Tag) {
    let line = line_start(text, start);
    let mut lines = text[line..].split_inclusive('\n');
    match tag {
        Tag::Table(_) => context.extend(lines.take(2)),
        Tag::Alert(_) | Tag::Footnote(_) => {
            let label = text[start..].split_inclusive(']').next().unwrap_or_default();
            let rest = if matches!(tag, Tag::Alert(_)) { "\n" } else { ": #\n" };
            context.extend([&text[line..start], label, rest]);
        }
        Tag::Code(_) => {
            let first = lines.next().unwrap_or_default().trim_end_matches('\n');
            context.push_str(&first[..first.floor_char_boundary(start - line + 200)]);
            context.push('\n');
        }
        _ => {
            let mut marked = text[start..].trim_start_matches(|c: char| c.is_ascii_digit()).chars();
            marked.next();
            let after = marked.as_str();
            let content = after.trim_start_matches([' ', '\t']);
            let gap = &after[..after.len() - content.len()];
            let sets_indent = matches!(tag, Tag::List(_) | Tag::Item(_))
                && (1..=4).contains(&gap.len())
                && !content.starts_with('\n');
            context.push_str(&text[line..text.len() - after.len()]);
            context.push_str(if sets_indent { gap } else { " " });
            // An empty heading, because no later line can continue one.
            context.push_str("#\n");
        }
    }
}

fn last_item(window: &Window, before: usize) -> Option<usize> {
    window.open_before(before.checked_sub(1)?).last().map(|(index, _)| *index)
}

/// The first visible character of an event. The parser's ranges may begin in white space.
fn start_of(window: &Window, index: usize) -> usize {
    let rest = window.text.get(window.events[index].1.start..).unwrap_or_default();
    window.text.len() - rest.trim_start_matches([' ', '\t', '\n']).len()
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |at| at + 1)
}
