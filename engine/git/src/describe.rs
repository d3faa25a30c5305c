//! Lists of files, as people are shown them.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// A hash of what a person was shown, by which they agree to exactly that.
pub fn fingerprint(shown: &impl Serialize) -> String {
    Sha256::digest(atlas_model::json(shown))[..16]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// The first few names, quoted for a sentence.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let first: Vec<_> =
        names.iter().take(most).map(|name| atlas_model::json(&name.as_ref())).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
