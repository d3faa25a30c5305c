//! The notifications that tell of a model's retry: Claude's, and that of Atlas's plugin.

use super::{AgentNotice, EventKind};
use crate::json::{self, text};

/// The key under which one notice of a retry replaces the last.
pub const RETRY_KEY: &str = "retry";

pub fn read(method: &str, params: &str) -> Option<EventKind<'static>> {
    let words = match method {
        "_atlas/retry" => {
            let retry = json::parse(params);
            format!("Retry {}: {}", retry["attempt"], text(&retry["cause"]))
        }
        "_claude/sdkMessage" => {
            let retry = json::parse(params).get_mut("message")?.take();
            retry.get("subtype").filter(|subtype| *subtype == "api_retry")?;
            let status = retry["error_status"].as_u64().map(|status| format!(" (HTTP {status})"));
            format!(
                "Retry {} of {}: {}{}",
                retry["attempt"],
                retry["max_retries"],
                text(&retry["error"]).replace('_', " "),
                status.unwrap_or_default(),
            )
        }
        _ => return None,
    };
    Some(EventKind::ExtensionNotice(AgentNotice {
        level: "info",
        title: String::new(),
        text: format!("The model failed. {words}"),
        key: Some(RETRY_KEY.into()),
        pending: true,
    }))
}
