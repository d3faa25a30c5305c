//! Reads the blocks whose lines are not Markdown: code, formulas and HTML.

use std::ops::Range;

use comrak::{
    Node,
    nodes::{NodeHtmlBlock, NodeValue},
};

use super::{
    events::{Event, Formula, Tag},
    tree::Reader,
};

impl Reader<'_, '_> {
    pub fn literal_block(&mut self, node: Node, range: Range<usize>) {
        let data = node.data();
        let (info, literal, is_fenced, closer) = match &data.value {
            NodeValue::CodeBlock(code) => {
                let fence = || char::from(code.fence_char).to_string().repeat(code.fence_length);
                (code.info.as_str(), &code.literal, code.fenced, (!code.closed).then(fence))
            }
            NodeValue::MathBlock(math) => {
                let fence = if math.latex { "\\]" } else { "$$" };
                ("math", &math.literal, true, (!math.closed).then(|| fence.into()))
            }
            NodeValue::HtmlBlock(html) if self.folds(&html.literal, range.start) => return,
            NodeValue::HtmlBlock(html) => ("", &html.literal, false, html_closer(html)),
            _ => return,
        };
        // A formula is code until it is closed, and for good once a part of it is frozen.
        if info == "math" && range.start >= self.window.context {
            if closer.is_none() {
                let tex = self.source.unmask(literal.clone());
                let source = tex.trim_end().to_owned();
                let formula = Event::Formula(Formula { tex, is_display: true, source });
                let events = [Event::Start(Tag::Paragraph), formula, Tag::Paragraph.end()];
                return self.window.events.extend(events.map(|it| (it, range.start..range.start)));
            }
            self.window.pending.get_or_insert(range.start);
        }
        if node.parent().is_some_and(|parent| parent.parent().is_none()) {
            self.window.closer = closer;
        }
        let tag = Tag::Code(self.source.unmask(info.into()));
        self.push(Event::Start(tag.clone()), range.clone());
        self.lines(literal, data.sourcepos.start.line + usize::from(is_fenced));
        self.push(tag.end(), range);
    }

    /// Adds those lines of a block that come after the context. The parser knows the first by this number.
    fn lines(&mut self, literal: &str, first: usize) {
        let (text, context) = (self.window.text, self.window.context);
        let (mut code, mut end) = (String::new(), 0);
        for (number, line) in (first..).zip(literal.split_inclusive('\n')) {
            let start = self.source.line_start(number);
            end = self.source.line_start(number + 1);
            if start < context {
                code.push_str(text.get(context..end).unwrap_or_default());
            } else if text[..end].ends_with('\n') {
                code.push_str(line);
            } else {
                code.push_str(line.trim_end_matches('\n'));
            }
        }
        if !code.is_empty() {
            let start = self.source.line_start(first).max(context);
            self.push(Event::Text(self.source.unmask(code)), start..end);
        }
    }
}

/// What would end a block of HTML that no empty line ends.
fn html_closer(html: &NodeHtmlBlock) -> Option<String> {
    let text = html.literal.to_ascii_lowercase();
    let closer = match html.block_type {
        1 => {
            let name = text.split(|c: char| !c.is_ascii_alphabetic()).find(|it| !it.is_empty())?;
            format!("</{name}>")
        }
        2 => "-->".into(),
        3 => "?>".into(),
        4 => ">".into(),
        5 => "]]>".into(),
        _ => return None,
    };
    (!text.contains(&closer)).then_some(closer)
}
