//! Breaks long runs of blocks, items, rows and lines into boxes.
//!
//! A browser visits every child of an element that it lays out again. In boxes, what is appended
//! costs about as much at the end of a long run as at its beginning.

use std::sync::Arc;

use atlas_protocol::{Html, html};

const BLOCKS: usize = 100;
const ITEMS: usize = 100;
const ROWS: usize = 200;
const CODE_BYTES: usize = 2 << 10;

/// Counts of what the open boxes hold. Each method that is named for a thing is called before one
/// is written, and may begin a new box.
#[derive(Clone, Default)]
pub struct Boxes {
    blocks: usize,
    /// The blocks so far of each open quote.
    quotes: Vec<usize>,
    lists: Vec<List>,
    /// The head of the open table.
    head: Option<Arc<Html>>,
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
    /// Counts a block at the top level.
    pub fn block(&mut self, out: &mut Html) {
        count_block(out, &mut self.blocks);
    }

    pub fn end(&self, out: &mut Html) {
        if self.blocks > BLOCKS {
            out.push_literal("</div>");
        }
    }

    /// Begins a quote inside `depth` others.
    pub fn begin_quote(&mut self, depth: usize) {
        self.quotes.truncate(depth);
        self.quotes.push(0);
    }

    /// Counts a block in a quote, and returns whether it is in a box that the quote's end must close.
    pub fn quoted(&mut self, out: &mut Html, depth: usize) -> bool {
        self.quotes.get_mut(depth).is_some_and(|blocks| count_block(out, blocks))
    }

    /// Begins a list inside `depth` others.
    pub fn begin_list(&mut self, depth: usize, number: Option<u64>) {
        self.lists.truncate(depth);
        self.lists.push(List { number, boxed: 0 });
    }

    pub fn item(&mut self, out: &mut Html, depth: usize) {
        let Some([outer @ .., list]) = self.lists.get_mut(..=depth) else { return };
        if list.boxed >= ITEMS {
            if let Some(number) = list.number {
                out.push_literal("</ol>");
                out.push(html! { ol class="continued" start=(number); });
            } else {
                out.push_literal(r#"</ul><ul class="continued">"#);
            }
            list.boxed = 0;
        }
        (list.number, list.boxed) = (list.number.map(|number| number + 1), list.boxed + 1);
        outer.iter_mut().filter(|list| list.number.is_none()).for_each(|list| list.boxed += 1);
    }

    /// Begins a table. Each box has the head again, because its columns have widths of their own.
    pub fn begin_table(&mut self, head: Option<Html>) {
        (self.head, self.rows) = (head.map(Arc::new), 0);
    }

    pub fn row(&mut self, out: &mut Html) {
        if self.rows > 0 && self.rows.is_multiple_of(ROWS) {
            out.push_literal("</tbody></table><table>");
            self.head.iter().for_each(|head| out.push(head));
            out.push_literal("<tbody>");
        }
        self.rows += 1;
    }

    pub fn begin_code(&mut self) {
        self.code_bytes = 0;
    }

    pub fn line(&mut self, out: &mut Html, line: &str) {
        if self.code_bytes >= CODE_BYTES {
            out.push_literal("</span><span>");
            self.code_bytes = 0;
        }
        self.code_bytes += line.len();
    }
}

/// Counts a block, and returns whether it stands in a box. The first ones do not.
fn count_block(out: &mut Html, blocks: &mut usize) -> bool {
    if *blocks > 0 && blocks.is_multiple_of(BLOCKS) {
        out.push_literal(if *blocks > BLOCKS { "</div>" } else { "" });
        out.push_literal(r#"<div class="md">"#);
    }
    *blocks += 1;
    *blocks > BLOCKS
}
