//! The lines of a tool's change to a file, from its two texts or from a patch.

use std::{ops::Range, sync::OnceLock};

use atlas_acp::EditText;
use atlas_protocol::{Html, stable_hash};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use super::Extent;

/// The most lines of both sides that are compared, from the first change to the last. The search
/// gives up on the shortest diff where that is costly, so this many take a few seconds at worst. A
/// time limit would bound it as well, but two instances would then disagree.
const MOST_COMPARED: usize = 300_000;
const MOST_SHOWN: usize = 64 << 10;
const MOST_LINES: usize = 1000;
const CONTEXT: usize = 3;
const NO_LINE_BREAK: &str = " No line break at the end";

pub struct DiffLine {
    /// The sign, as in a unified diff: `+`, `-`, a space, `\` for a remark, or `@` between two
    /// hunks.
    pub sign: char,
    /// The line's number in the new text, or in the old one for a line that is removed.
    pub number: Option<usize>,
    pub text: String,
}

/// A change, and the line of the file at which its texts begin, if that is known.
pub struct Texts<'a> {
    pub path: &'a str,
    pub remark: &'a str,
    pub text: &'a EditText,
    pub start: Option<usize>,
}

impl Texts<'_> {
    pub fn digest(&self) -> [u64; 4] {
        match self.text {
            EditText::Sides { old, new } => [self.path, self.remark, old, new].map(stable_hash),
            EditText::Patch(patch) => [self.path, self.remark, patch, patch].map(stable_hash),
        }
    }

    /// Gives the sign, the number and the text of each line of the diff.
    fn for_each_line(&self, each: impl FnMut(char, Option<usize>, &str)) {
        match self.text {
            EditText::Sides { old, new } => self.compare(old, new, each),
            EditText::Patch(patch) => read_patch(patch, each),
        }
    }

    fn compare(&self, old: &str, new: &str, mut each: impl FnMut(char, Option<usize>, &str)) {
        let start = self.start;
        // Line ends are shown only where they are what changes.
        let is_same =
            |has: fn(&str) -> bool| old.is_empty() || new.is_empty() || has(old) == has(new);
        let hides_returns = is_same(|text| text.contains("\r\n"));
        let same_ending = is_same(|text| text.ends_with('\n'));
        // Each side is read once from its start, since a list of its lines can be many times its size.
        let mut sides = [old, new].map(|text| (lines(text), 0));
        for (index, hunk) in group_diff_ops(operations(old, new), CONTEXT).iter().enumerate() {
            if index > 0 {
                each('@', None, "");
            }
            for (tag, before, after) in hunk.iter().map(DiffOp::as_tag_tuple) {
                let is_equal = tag == DiffTag::Equal;
                let removed = before.filter(|_| !is_equal).map(|at| ('-', at));
                let kept = after.map(|at| (if is_equal { ' ' } else { '+' }, at));
                for (sign, at) in removed.chain(kept) {
                    let (lines, next) = &mut sides[usize::from(sign != '-')];
                    let line = lines.nth(at.saturating_sub(*next)).unwrap_or_default();
                    *next = at + 1;
                    let text = line.strip_suffix("\r\n").filter(|_| hides_returns);
                    let text = text.unwrap_or(line.trim_end_matches('\n'));
                    each(sign, start.map(|start| start.saturating_add(at)), text);
                    if !same_ending && !line.ends_with('\n') {
                        each('\\', None, NO_LINE_BREAK);
                    }
                }
            }
        }
    }
}

/// Gives the lines of one file's patch. A line that fits no form shows as it is.
fn read_patch(patch: &str, mut each: impl FnMut(char, Option<usize>, &str)) {
    let hunks = || lines(patch).skip_while(|line| !line.starts_with("@@"));
    // Line ends are shown only where they may be what changes.
    let hides_returns = hunks().all(|line| line.starts_with(['@', '\\']) || line.ends_with("\r\n"));
    let mut numbers = [None::<usize>; 2];
    for (index, line) in hunks().enumerate() {
        let line = line.strip_suffix(if hides_returns { "\r\n" } else { "\n" }).unwrap_or(line);
        let mut next = |side: usize| {
            let number = numbers[side];
            numbers[side] = number.map(|number| number.saturating_add(1));
            number
        };
        match line.split_at_checked(1) {
            Some(("-", text)) => each('-', next(0), text),
            Some(("+", text)) => each('+', next(1), text),
            Some(("\\", _)) => each('\\', None, NO_LINE_BREAK),
            Some(("@", _)) => {
                let first = |sign| line.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
                numbers = ['-', '+'].map(first);
                if index > 0 {
                    each('@', None, "");
                }
            }
            _ => {
                next(0);
                each(' ', next(1), line.strip_prefix(' ').unwrap_or(line));
            }
        }
    }
}

#[derive(Default)]
pub struct Diff {
    pub path: String,
    /// What happens to the file apart from its text. It may be empty.
    pub remark: String,
    pub digest: [u64; 4],
    pub start: Option<usize>,
    pub added: usize,
    pub removed: usize,
    /// The first of `length` lines.
    pub lines: Vec<DiffLine>,
    pub length: usize,
    /// All of the change, if the other lines can be asked for.
    whole: Option<EditText>,
    /// Colouring is costly, and a call is drawn again at each of its updates.
    pub drawn: OnceLock<Html>,
}

impl Diff {
    pub fn new(texts: &Texts, extent: Extent) -> Self {
        let Texts { path, remark, text, start } = *texts;
        let (path, remark, digest) = (path.into(), remark.into(), texts.digest());
        let whole = (extent == Extent::Full).then(|| text.clone());
        let mut diff = Self { path, remark, digest, start, whole, ..Self::default() };
        // Whoever asks for a stretch compares the texts then.
        if diff.whole.is_some() {
            return diff;
        }
        let mut bytes = 0;
        texts.for_each_line(|sign, number, text| {
            diff.added += usize::from(sign == '+');
            diff.removed += usize::from(sign == '-');
            diff.length += 1;
            bytes += text.len();
            if bytes <= MOST_SHOWN && diff.length <= MOST_LINES {
                diff.lines.push(DiffLine { sign, number, text: text.to_owned() });
            }
        });
        diff
    }

    /// These lines of a diff of [`Extent::Full`], if it has them all.
    pub fn stretch(&self, wanted: Range<usize>) -> Option<Vec<DiffLine>> {
        let texts =
            Texts { path: &self.path, remark: "", text: self.whole.as_ref()?, start: self.start };
        let (mut lines, mut length) = (Vec::new(), 0);
        texts.for_each_line(|sign, number, text| {
            if wanted.contains(&length) {
                lines.push(DiffLine { sign, number, text: text.to_owned() });
            }
            length += 1;
        });
        (wanted.start <= wanted.end && wanted.end <= length).then_some(lines)
    }
}

fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split_inclusive('\n')
}

/// The operations that turn one text into the other. Where finding them would cost too much, all
/// between the first change and the last counts as replaced.
fn operations(old: &str, new: &str) -> Vec<DiffOp> {
    let counts = [old, new].map(|text| lines(text).count());
    let same = |(old, new): &(&str, &str)| old == new;
    let first = lines(old).zip(lines(new)).take_while(same).count();
    let from_the_end = lines(old).rev().zip(lines(new).rev());
    let last = from_the_end.take(counts[0].min(counts[1]) - first).take_while(same).count();
    let [old_len, new_len] = counts.map(|count| count - first - last);
    if old_len + new_len > MOST_COMPARED {
        return vec![
            DiffOp::Equal { old_index: 0, new_index: 0, len: first },
            DiffOp::Replace { old_index: first, old_len, new_index: first, new_len },
            DiffOp::Equal { old_index: first + old_len, new_index: first + new_len, len: last },
        ];
    }
    // Of the equal lines around the changes, only so many are listed.
    let skipped = first.saturating_sub(MOST_COMPARED);
    let [old, new] = [(old, old_len), (new, new_len)].map(|(text, changed)| {
        let end = first + changed + MOST_COMPARED;
        lines(text).take(end).skip(skipped).collect::<Vec<_>>()
    });
    let mut operations = capture_diff_slices(Algorithm::Myers, &old, &new);
    for operation in &mut operations {
        let (DiffOp::Equal { old_index, new_index, .. }
        | DiffOp::Delete { old_index, new_index, .. }
        | DiffOp::Insert { old_index, new_index, .. }
        | DiffOp::Replace { old_index, new_index, .. }) = operation;
        *old_index += skipped;
        *new_index += skipped;
    }
    operations
}
