//! What Codex reports of its model, in the metadata of its session.

use serde_json::Value;

use crate::json::text;

/// The state of an agent's exchange with its model. Each report repeats what is still stored, so
/// the same retry comes again and again, in later turns too.
pub struct ModelState {
    /// The latest retry: the agent's id for the turn that it was in, and its words.
    pub retry: Option<(String, String)>,
    /// Whether the model has failed for good, so that the next message is the cause.
    pub has_failed: bool,
}

impl ModelState {
    pub(super) fn read(update: &Value) -> Option<Self> {
        let codex = update["_meta"].get("codex")?;
        let error = &codex["error"];
        let retry = || {
            let words = match (text(&error["message"]), text(&error["additionalDetails"])) {
                (attempt, "") => format!("The model failed. {attempt}"),
                (attempt, cause) => format!("The model failed. {attempt}: {cause}"),
            };
            (text(&error["turnId"]).to_owned(), words)
        };
        Some(Self {
            retry: (error["willRetry"] == true).then(retry),
            has_failed: codex["threadStatus"]["type"] == "systemError",
        })
    }
}
