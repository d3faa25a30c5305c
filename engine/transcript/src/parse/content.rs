//! A tool call's content: its texts, diffs, terminals and other blocks.

use std::sync::Arc;

use atlas_acp::{Content, FileEdit, ToolContent};
use atlas_protocol::{Seq, headline};

use super::{Block, Call, Diff, Output, diff::Texts};

const MOST_TERMINALS: usize = 50;

impl Call {
    pub(super) fn set_content(&mut self, seq: Seq, items: &[ToolContent]) {
        // omp sends the command as if it were output, and may send the output twice.
        let echo = self.command.as_ref().map(|command| format!("$ {}", command.head.trim()));
        let mut previous = "";
        let mut text = |call: &Self, uri: &str, words| {
            let words = unfenced(words);
            let before = std::mem::replace(&mut previous, words.trim());
            let is_new = before != words.trim() && Some(words.trim()) != echo.as_deref();
            let excerpt = is_new.then(|| call.excerpt(&[words]))??;
            Some(Output::Text(headline(uri, 4000), excerpt))
        };
        let mut content = Vec::new();
        for (index, item) in items.iter().enumerate() {
            content.extend(match item {
                ToolContent::Content(Content::Text(words)) => text(self, "", words),
                ToolContent::Content(Content::Resource(resource)) => match &resource.text {
                    Some(words) => text(self, &resource.uri, words),
                    None => Some(Output::Block(Block::new(resource, seq, index))),
                },
                ToolContent::Edit(edit) => Some(Output::Diff(self.diff(edit, index))),
                ToolContent::Terminal(id) => {
                    if self.terminals.len() < MOST_TERMINALS {
                        self.terminals.entry(id.clone()).or_default();
                    }
                    None
                }
                ToolContent::More => Some(Output::More(seq)),
            });
        }
        self.content = content;
    }

    /// The diff of an edit. An edit that is sent again is not compared again.
    fn diff(&self, edit: &FileEdit, index: usize) -> Arc<Diff> {
        let (path, old, new) = (&headline(&edit.path, 4000), &*edit.old, &*edit.new);
        let is_passage = edit.is_passage;
        let line = self.locations.get(index).filter(|(place, _)| place == path);
        let start = match line.and_then(|(_, line)| usize::try_from((*line)?).ok()) {
            Some(line) if is_passage || line > old.lines().count().max(new.lines().count()) + 1 => {
                Some(line)
            }
            _ => (!is_passage).then_some(1),
        };
        let texts = Texts { path, old, new, start };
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
