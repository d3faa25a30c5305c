//! A tool call's content: its texts, diffs, terminals and other blocks.

use std::sync::Arc;

use atlas_acp::{Content, EditText, FileEdit, ToolContent};
use atlas_protocol::{Seq, headline};

use super::{Block, Call, Diff, Excerpt, Extent, Output, diff::Texts, subagents};

/// The most terminals of a call, and the most subagents.
const MOST_REFERENCES: usize = 50;
/// The most items of content that is added to piece by piece.
const MOST_ADDED: usize = 100;
/// The kind of a call that asks to approve a plan.
const PLAN_KIND: &str = "switch_mode";

impl Call {
    /// Takes in content that replaces the call's own, unless it `adds` to that.
    pub(super) fn set_content(&mut self, seq: Seq, items: &[ToolContent], adds: bool) {
        let is_plan = self.kind == PLAN_KIND && self.extent == Extent::Shown;
        let extent = if is_plan { Extent::Document } else { self.extent };
        if adds && let [ToolContent::Content(Content::Text(words))] = items {
            return match self.content.last_mut() {
                Some(Output::Text(uri, text)) if uri.is_empty() => text.push(words, extent),
                _ => self.add(seq, [Output::Text(String::new(), Excerpt::new(words, extent))]),
            };
        }
        // omp sends the command as if it were output, and may send the output twice.
        let echo = self.command.as_ref().map(|command| format!("$ {}", command.head.trim()));
        let mut previous = "";
        let mut text = |uri: &str, words| {
            let words = unfenced(words);
            let before = std::mem::replace(&mut previous, words.trim());
            let is_new = before != words.trim() && Some(words.trim()) != echo.as_deref();
            let excerpt =
                is_new.then(|| Excerpt::new(words, extent)).filter(|it| !it.is_blank())?;
            Some(Output::Text(headline(uri, 4000), excerpt))
        };
        let mut content = Vec::new();
        for (index, item) in items.iter().enumerate() {
            content.extend(match item {
                ToolContent::Content(Content::Text(words)) => text("", words),
                ToolContent::Content(Content::Resource(resource)) => match &resource.text {
                    Some(words) => text(&resource.uri, words),
                    None => Some(Output::Block(Block::new(resource, seq, index))),
                },
                ToolContent::Edit(edit) => Some(Output::Diff(self.diff(edit, index))),
                ToolContent::Terminal(id) => {
                    if self.terminals.len() < MOST_REFERENCES {
                        self.terminals.entry(id.clone()).or_default();
                    }
                    None
                }
                ToolContent::Session(session) => {
                    let id = subagents::id(session);
                    if self.subagents.len() < MOST_REFERENCES && !self.subagents.contains(&id) {
                        self.subagents.push(id);
                    }
                    None
                }
                ToolContent::More => Some(Output::More(seq)),
            });
        }
        if adds { self.add(seq, content) } else { self.content = content }
    }

    fn add(&mut self, seq: Seq, outputs: impl IntoIterator<Item = Output>) {
        for output in outputs {
            match self.content.len() {
                ..MOST_ADDED => self.content.push(output),
                MOST_ADDED => self.content.push(Output::More(seq)),
                _ => {}
            }
        }
    }

    /// The plan that it asks to approve, if it does.
    pub fn plan(&self) -> Option<&str> {
        match self.content.last() {
            Some(Output::Text(_, text)) if self.kind == PLAN_KIND => Some(text.head.trim()),
            _ => None,
        }
    }

    /// Leaves out a plan that is shown elsewhere, and says whether it had that.
    pub fn forget_plan(&mut self, document: &str) -> bool {
        let was_asked = self.decision.as_mut().is_some_and(|it| it.asked.forget_plan(document));
        let has_it = self.plan() == Some(document.trim());
        self.content.pop_if(|_| has_it);
        has_it || was_asked
    }

    /// The diff of an edit. An edit that is sent again is not compared again.
    fn diff(&self, edit: &FileEdit, index: usize) -> Arc<Diff> {
        let (path, is_passage) = (&headline(&edit.path, 4000), edit.is_passage);
        let line = self.locations.get(index).filter(|(place, _)| place == path);
        let start = match (&edit.text, line.and_then(|(_, line)| usize::try_from((*line)?).ok())) {
            (EditText::Sides { old, new }, Some(line))
                if is_passage || line > old.lines().count().max(new.lines().count()) + 1 =>
            {
                Some(line)
            }
            _ => (!is_passage).then_some(1),
        };
        let texts = Texts { path, remark: &headline(&edit.remark, 4000), text: &edit.text, start };
        let digest = texts.digest();
        let known = self.diffs().find(|diff| diff.digest == digest && diff.start == start);
        known.cloned().unwrap_or_else(|| Arc::new(Diff::new(&texts, self.extent)))
    }
}

/// The text inside a Markdown fence, in which Claude wraps output, or else all of it.
fn unfenced(text: &str) -> &str {
    let inner = text.trim_end().split_once('\n').and_then(|(first, rest)| {
        let fence = &first[..first.len() - first.trim_start_matches('`').len()];
        let inner = rest.strip_suffix(fence).filter(|_| fence.len() >= 3)?;
        inner.lines().all(|line| !line.starts_with(fence)).then_some(inner)
    });
    inner.unwrap_or(text)
}
