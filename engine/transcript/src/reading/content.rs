//! Reads a tool call's content: its texts, diffs, terminals and other blocks.

use std::sync::Arc;

use atlas_protocol::Seq;
use serde_json::Value;

use super::{
    Block, Call, Diff, Output,
    diff::Texts,
    headline,
    json::{items, text},
    raw,
};

const MOST_OUTPUTS: usize = 50;

impl Call {
    pub(super) fn set_content(&mut self, seq: Seq, fields: &Value) {
        // omp sends the command as if it were output, and may send the output twice.
        let echo = self.command.as_ref().map(|command| format!("$ {}", command.head.trim()));
        let (all, mut content, mut previous) = (items(&fields["content"]), Vec::new(), "");
        for (index, item) in all.iter().take(MOST_OUTPUTS).enumerate() {
            let block = item.get("content").unwrap_or(item);
            let file = &block["resource"];
            match (text(&item["type"]), block["text"].as_str().or(file["text"].as_str())) {
                ("diff", _) => content.push(Output::Diff(self.diff(fields, item, index))),
                ("terminal", _) if self.terminals.len() < MOST_OUTPUTS => {
                    self.terminals.entry(text(&item["terminalId"]).to_owned()).or_default();
                }
                ("terminal", _) => {}
                (_, Some(words)) => {
                    let words = raw::unfenced(words);
                    if words.trim() != previous.trim() && Some(words.trim()) != echo.as_deref() {
                        let uri = headline(text(&file["uri"]), 4000);
                        content
                            .extend(self.excerpt(&[words]).map(|words| Output::Text(uri, words)));
                    }
                    previous = words;
                }
                (_, None) => content.push(Output::Block(Block::read(block, seq, index))),
            }
        }
        content.extend((all.len() > MOST_OUTPUTS).then_some(Output::More(seq)));
        self.content = content;
    }

    /// One that is sent again is not compared again.
    fn diff(&self, fields: &Value, item: &Value, index: usize) -> Arc<Diff> {
        let path = &headline(text(&item["path"]), 4000);
        let (old, new) = (text(&item["oldText"]), text(&item["newText"]));
        // ACP speaks of whole files, but some agents send only the passage that they replace.
        let input = &fields["rawInput"];
        let is_passage = !old.is_empty()
            && (fields["_meta"]["claudeCode"].is_object()
                || [&input["old_string"], &input["oldString"]].into_iter().any(|it| it == old));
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
