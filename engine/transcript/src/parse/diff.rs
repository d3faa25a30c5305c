//! Compares the two texts of a file that a tool changes.

use std::{ops::Range, sync::OnceLock};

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

pub struct DiffLine {
    /// The sign, as in a unified diff: `+`, `-`, a space, `\` for a remark, or `@` between two
    /// hunks.
    pub sign: char,
    /// The line's number in the new text, or in the old one for a line that is removed.
    pub number: Option<usize>,
    pub text: String,
}

/// The two texts, and the line of the file at which they begin, if that is known.
pub struct Texts<'a> {
    pub path: &'a str,
    pub old: &'a str,
    pub new: &'a str,
    pub start: Option<usize>,
}

impl Texts<'_> {
    pub fn digest(&self) -> [u64; 3] {
        [self.path, self.old, self.new].map(stable_hash)
    }

    /// Gives the sign, the number and the text of each line of the diff.
    fn compare(&self, mut each: impl FnMut(char, Option<usize>, &str)) {
        let Self { old, new, start, .. } = *self;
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
                        each('\\', None, " No line break at the end");
                    }
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Diff {
    pub path: String,
    pub digest: [u64; 3],
    pub start: Option<usize>,
    pub added: usize,
    pub removed: usize,
    /// The first of `length` lines.
    pub lines: Vec<DiffLine>,
    pub length: usize,
    /// The old and the new text, if the other lines can be asked for.
    sides: Option<[String; 2]>,
    /// Colouring is costly, and a call is drawn again at each of its updates.
    pub drawn: OnceLock<Html>,
}

impl Diff {
    pub fn new(texts: &Texts, extent: Extent) -> Self {
        let Texts { path, old, new, start } = *texts;
        let mut diff = Self { path: path.into(), digest: texts.digest(), start, ..Self::default() };
        diff.sides = (extent == Extent::Full).then(|| [old, new].map(String::from));
        // Whoever asks for a stretch compares the texts then.
        if diff.sides.is_some() {
            return diff;
        }
        let mut bytes = 0;
        texts.compare(|sign, number, text| {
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
        let [old, new] = self.sides.as_ref()?;
        let (mut lines, mut length) = (Vec::new(), 0);
        Texts { path: &self.path, old, new, start: self.start }.compare(|sign, number, text| {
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
