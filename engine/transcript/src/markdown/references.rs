//! What one part of a text defines for the others: the targets of links, and footnotes.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::events::{Event, Link, Located, Tag, Target};

#[derive(Clone, Default)]
pub struct References {
    /// The first definition of each label.
    pub links: HashMap<String, Arc<Target>>,
    /// The labels that some link names.
    pub used: HashSet<String>,
    /// The footnotes' labels, in lower case.
    notes: HashSet<String>,
}

impl References {
    pub fn is_empty(&self) -> bool {
        self.links.is_empty() && self.notes.is_empty()
    }

    pub fn gather(&mut self, events: &[Located]) {
        for (event, _) in events {
            match event {
                Event::Definition(it) => {
                    self.links.entry(it.label.clone()).or_insert_with(|| it.target.clone());
                }
                Event::Start(Tag::Footnote(label)) => {
                    self.notes.insert(label.to_lowercase());
                }
                Event::Start(Tag::Link(Link { label: Some(label), .. })) => {
                    self.used.insert(label.clone());
                }
                _ => {}
            }
        }
    }

    /// Lines to put before `text`, which define the footnotes that it names. The parser takes `[^1]`
    /// for a reference only beside a definition.
    pub fn preamble(&self, text: &str) -> String {
        if self.notes.is_empty() {
            return String::new();
        }
        let labels = text.split("[^").skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
        let known = labels.filter(|label| self.notes.contains(&label.to_lowercase()));
        // The rule ends the last of them.
        known.flat_map(|label| ["[^", label, "]:\n"]).chain(["***\n"]).collect()
    }
}
