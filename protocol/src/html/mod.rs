//! Markup as a type, so that text cannot be taken for it.
//!
//! The server makes [`Html`] with [`html!`](crate::html!), which escapes every text in it. The only
//! ways round that are the methods here whose documentation says why they are safe.

#[cfg(not(target_arch = "wasm32"))]
mod template;

use std::{fmt, ops::Deref, slice::SliceIndex};

use serde::{Deserialize, Serialize};
#[cfg(not(target_arch = "wasm32"))]
pub use template::printable;

/// Markup in which all text is escaped. On a wire it is a string, trusted to come from Atlas.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Html(String);

impl Html {
    /// Markup that is read back from the store. It is safe because only `Html` is written there.
    pub fn from_store(markup: String) -> Self {
        Self(markup)
    }

    /// Appends markup that a template cannot express, such as an end tag by itself. It is safe
    /// because a `'static` string is part of the program.
    pub fn push_literal(&mut self, markup: &'static str) {
        self.0.push_str(markup);
    }

    /// A part of this markup. It is safe, since its text stays escaped, if no cut is inside a tag.
    pub fn slice(&self, range: impl SliceIndex<str, Output = str>) -> Self {
        Self(self.0[range].to_owned())
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl Deref for Html {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Html {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(pieces: I) -> Self {
        Self(pieces.into_iter().map(Self::into_string).collect())
    }
}
