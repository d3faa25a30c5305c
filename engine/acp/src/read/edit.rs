//! A tool's change to a file: two texts in version 1, and a list of files with a patch in version 2.

use serde_json::Value;

use crate::json::{items, take_string, text};

const FILE_HEADER: &str = "diff --git ";

pub struct FileEdit {
    pub path: String,
    /// What happens to the file apart from its text, such as "Deleted". It may be empty.
    pub remark: String,
    pub text: EditText,
    /// Whether the texts are only the passage that is replaced. ACP speaks of whole files.
    pub is_passage: bool,
}

#[derive(Clone)]
pub enum EditText {
    Sides {
        old: String,
        new: String,
    },
    /// The file's part of a git patch, which is empty if the agent gave none.
    Patch(String),
}

impl FileEdit {
    /// The first `most` edits of a `diff` item. `is_passage` judges one by its old text.
    pub(super) fn read(
        mut item: Value,
        most: usize,
        is_passage: impl Fn(&str) -> bool,
    ) -> Vec<Self> {
        if item["changes"].is_array() {
            return Self::of_patch(items(&item["changes"]), text(&item["patch"]["text"]), most);
        }
        let [path, old, new] = ["path", "oldText", "newText"]
            .map(|key| take_string(&mut item, key).unwrap_or_default());
        let is_passage = !old.is_empty() && is_passage(&old);
        vec![Self { path, remark: String::new(), text: EditText::Sides { old, new }, is_passage }]
    }

    /// An edit for each part of the patch, and then for each change that has none.
    fn of_patch(changes: &[Value], patch: &str, most: usize) -> Vec<Self> {
        let mut changes: Vec<_> = changes.iter().take(most).collect();
        let mut edits = Vec::new();
        for part in parts(patch).take(most) {
            let header = part.lines().next().unwrap_or_default();
            let named = (0..changes.len())
                .filter(|index| header.ends_with(text(&changes[*index]["path"])))
                .max_by_key(|index| text(&changes[*index]["path"]).len());
            // Git quotes an unusual path, and an agent may give a relative one.
            edits.push(match named.or((!changes.is_empty()).then_some(0)) {
                Some(index) => Self::of_change(changes.remove(index), part),
                None => Self {
                    path: header.rsplit(' ').next().unwrap_or_default().into(),
                    ..Self::of_change(&Value::Null, part)
                },
            });
        }
        edits.extend(changes.into_iter().map(|change| Self::of_change(change, "")));
        edits
    }

    fn of_change(change: &Value, patch: &str) -> Self {
        let remark = match (text(&change["operation"]), text(&change["oldPath"])) {
            ("add", _) => "New file".into(),
            ("delete", _) => "Deleted".into(),
            ("move", from) => format!("Moved from {from}"),
            ("copy", from) => format!("Copied from {from}"),
            _ if !patch.contains("@@") => "Changed".into(),
            _ => String::new(),
        };
        let path = text(&change["path"]).into();
        Self { path, remark, text: EditText::Patch(patch.into()), is_passage: false }
    }
}

/// The parts of a patch, one for each file. No line of a hunk can look like a header.
fn parts(mut patch: &str) -> impl Iterator<Item = &str> {
    let next_header = format!("\n{FILE_HEADER}");
    std::iter::from_fn(move || {
        let part;
        (part, patch) = patch.split_at(patch.find(&next_header).map_or(patch.len(), |at| at + 1));
        (!part.is_empty()).then_some(part)
    })
}
