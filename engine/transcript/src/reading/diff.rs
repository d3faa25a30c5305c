//! Compares the two texts of a file that a tool changes.

use std::sync::OnceLock;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use super::{Extent, stable_hash};

/// The lines of both sides from the first change to the last. The search gives up on the shortest
/// diff where that is costly, so this many take a few seconds at worst. A time limit would bound it
/// as well, but two instances would then disagree.
const MOST_COMPARED: usize = 300_000;
const MOST_SHOWN: usize = 64 << 10;
const MOST_LINES: usize = 1000;
const CONTEXT: usize = 3;

pub struct Line {
    /// As in a unified diff: `+`, `-`, a space, `\` for a remark, or `@` between two hunks.
    pub sign: char,
    /// In the new text, or in the old one for a line that is removed.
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
}

#[derive(Default)]
pub struct Diff {
    pub path: String,
    pub digest: [u64; 3],
    pub start: Option<usize>,
    pub added: usize,
    pub removed: usize,
    /// The first of `length` lines.
    pub lines: Vec<Line>,
    pub length: usize,
    bytes: usize,
    /// Colouring is costly, and a call is drawn again at each of its updates.
    pub drawn: OnceLock<String>,
}

impl Diff {
    pub fn new(texts: &Texts, extent: Extent) -> Self {
        let Texts { path, old, new, start } = *texts;
        let mut diff = Self { path: path.into(), digest: texts.digest(), start, ..Self::default() };
        // Line ends are shown only where they are what changes.
        let is_same =
            |has: fn(&str) -> bool| old.is_empty() || new.is_empty() || has(old) == has(new);
        let hides_returns = is_same(|text| text.contains("\r\n"));
        let same_ending = is_same(|text| text.ends_with('\n'));
        let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        for (index, hunk) in group_diff_ops(compare(&old, &new), CONTEXT).iter().enumerate() {
            if index > 0 {
                diff.push('@', None, "", extent);
            }
            for (tag, before, after) in hunk.iter().map(DiffOp::as_tag_tuple) {
                let is_equal = tag == DiffTag::Equal;
                let removed = before.filter(|_| !is_equal).map(|at| ('-', at, old[at]));
                let kept = after.map(|at| (if is_equal { ' ' } else { '+' }, at, new[at]));
                for (sign, at, line) in removed.chain(kept) {
                    let text = line.strip_suffix("\r\n").filter(|_| hides_returns);
                    let text = text.unwrap_or(line.trim_end_matches('\n'));
                    diff.push(sign, start.map(|start| start.saturating_add(at)), text, extent);
                    if !same_ending && !line.ends_with('\n') {
                        diff.push('\\', None, " No line break at the end", extent);
                    }
                }
            }
        }
        diff
    }

    fn push(&mut self, sign: char, number: Option<usize>, text: &str, extent: Extent) {
        self.added += usize::from(sign == '+');
        self.removed += usize::from(sign == '-');
        self.length += 1;
        self.bytes += text.len();
        if extent == Extent::Whole || (self.bytes <= MOST_SHOWN && self.length <= MOST_LINES) {
            self.lines.push(Line { sign, number, text: text.to_owned() });
        }
    }
}

/// Where that would cost too much, all between the first change and the last counts as replaced.
fn compare(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let same = |(old, new): &(&&str, &&str)| old == new;
    let first = old.iter().zip(new).take_while(same).count();
    let last = old[first..].iter().rev().zip(new[first..].iter().rev()).take_while(same).count();
    let (old_len, new_len) = (old.len() - first - last, new.len() - first - last);
    if old_len + new_len <= MOST_COMPARED {
        return capture_diff_slices(Algorithm::Myers, old, new);
    }
    vec![
        DiffOp::Equal { old_index: 0, new_index: 0, len: first },
        DiffOp::Replace { old_index: first, old_len, new_index: first, new_len },
        DiffOp::Equal { old_index: first + old_len, new_index: first + new_len, len: last },
    ]
}
