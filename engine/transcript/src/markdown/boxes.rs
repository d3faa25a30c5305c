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
    /// The number of its last item, as written.
    written: Option<u64>,
    dir: Option<&'static str>,
    /// The items in its last box. Nested ones count too, unless it is ordered: there a further box
    /// is indented for long numbers, which must not show in a short list.
    boxed: usize,
}

/// The number of blocks so far in one element. The first ones stand in no box.
#[derive(Clone, Copy, Default)]
pub struct Blocks(usize);

impl Blocks {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn count(&mut self, out: &mut Html) {
        if self.0 > 0 && self.0.is_multiple_of(BLOCKS) {
            self.end(out);
            out.push_literal(r#"<div class="md">"#);
        }
        self.0 += 1;
    }

    pub fn end(self, out: &mut Html) {
        out.push_literal(if self.0 > BLOCKS { "</div>" } else { "" });
    }
}

impl Boxes {
    /// Begins a list inside `depth` others, and returns its end tag.
    pub fn begin_list(
        &mut self,
        out: &mut Html,
        depth: usize,
        number: Option<u64>,
        dir: Option<&'static str>,
    ) -> &'static str {
        self.lists.truncate(depth);
        self.lists.push(List { number, written: None, dir, boxed: 0 });
        out.push(match number {
            Some(_) => html! { ol start=[number.filter(|start| *start != 1)] dir=[dir]; },
            None => html! { ul dir=[dir]; },
        });
        if number.is_some() { "</ol>" } else { "</ul>" }
    }

    /// Counts an item, and returns its number if that is neither the next nor a repeat of the last.
    pub fn item(&mut self, out: &mut Html, depth: usize, written: Option<u64>) -> Option<u64> {
        let [outer @ .., list] = self.lists.get_mut(..=depth)? else { return None };
        if list.boxed >= ITEMS {
            if let Some(number) = list.number {
                out.push_literal("</ol>");
                out.push(html! { ol class="continued" start=(number) dir=[list.dir]; });
            } else {
                out.push_literal("</ul>");
                out.push(html! { ul class="continued" dir=[list.dir]; });
            }
            list.boxed = 0;
        }
        let jump = written.filter(|_| written != list.number && written != list.written);
        list.number = jump.or(list.number).map(|number| number + 1);
        (list.written, list.boxed) = (written, list.boxed + 1);
        outer.iter_mut().filter(|list| list.number.is_none()).for_each(|list| list.boxed += 1);
        jump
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
