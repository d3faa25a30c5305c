//! Breaks long runs of blocks, items, rows and lines into boxes.
//!
//! A browser visits every child of an element that it lays out again. In boxes, what is appended
//! costs about as much at the end of a long run as at its beginning.

use std::sync::Arc;

const BLOCKS: usize = 100;
const ITEMS: usize = 100;
const ROWS: usize = 200;
const CODE_BYTES: usize = 2 << 10;

/// Each method named for a thing is called before one is written, and may begin a new box.
#[derive(Clone, Default)]
pub struct Boxes {
    blocks: usize,
    /// The blocks so far of each open quote.
    quotes: Vec<usize>,
    lists: Vec<List>,
    head: Arc<str>,
    rows: usize,
    code_bytes: usize,
}

#[derive(Clone)]
struct List {
    /// The number of its next item, if it is ordered.
    number: Option<u64>,
    /// The items in its last box. Nested ones count too, unless it is ordered: there a further box
    /// is indented for long numbers, which must not show in a short list.
    boxed: usize,
}

impl Boxes {
    /// A block at the top level.
    pub fn block(&mut self, out: &mut String) {
        count_block(out, &mut self.blocks);
    }

    pub fn end(&self, out: &mut String) {
        if self.blocks > BLOCKS {
            out.push_str("</div>");
        }
    }

    /// `depth` is the number of quotes around this one.
    pub fn begin_quote(&mut self, depth: usize) {
        self.quotes.truncate(depth);
        self.quotes.push(0);
    }

    /// A block in a quote. Returns whether it stands in a box, which the quote's end must close.
    pub fn quoted(&mut self, out: &mut String, depth: usize) -> bool {
        self.quotes.get_mut(depth).is_some_and(|blocks| count_block(out, blocks))
    }

    /// `depth` is the number of lists around this one.
    pub fn begin_list(&mut self, depth: usize, number: Option<u64>) {
        self.lists.truncate(depth);
        self.lists.push(List { number, boxed: 0 });
    }

    pub fn item(&mut self, out: &mut String, depth: usize) {
        let Some([outer @ .., list]) = self.lists.get_mut(..=depth) else { return };
        if list.boxed >= ITEMS {
            out.push_str(&match list.number {
                Some(number) => format!(r#"</ol><ol class="continued" start="{number}">"#),
                None => r#"</ul><ul class="continued">"#.to_owned(),
            });
            list.boxed = 0;
        }
        (list.number, list.boxed) = (list.number.map(|number| number + 1), list.boxed + 1);
        outer.iter_mut().filter(|list| list.number.is_none()).for_each(|list| list.boxed += 1);
    }

    /// Each box has the head again, because its columns have widths of their own.
    pub fn begin_table(&mut self, head: &str) {
        (self.head, self.rows) = (head.into(), 0);
    }

    pub fn row(&mut self, out: &mut String) {
        if self.rows > 0 && self.rows.is_multiple_of(ROWS) {
            out.extend(["</tbody></table><table>", &self.head, "<tbody>"]);
        }
        self.rows += 1;
    }

    pub fn begin_code(&mut self) {
        self.code_bytes = 0;
    }

    pub fn line(&mut self, out: &mut String, line: &str) {
        if self.code_bytes >= CODE_BYTES {
            out.push_str("</span><span>");
            self.code_bytes = 0;
        }
        self.code_bytes += line.len();
    }
}

/// Returns whether the block stands in a box. The first ones do not.
fn count_block(out: &mut String, blocks: &mut usize) -> bool {
    if *blocks > 0 && blocks.is_multiple_of(BLOCKS) {
        out.push_str(if *blocks > BLOCKS { "</div>" } else { "" });
        out.push_str(r#"<div class="md">"#);
    }
    *blocks += 1;
    *blocks > BLOCKS
}
