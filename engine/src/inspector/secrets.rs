//! Keeps the MCP servers' secrets off the screen. The log itself has the exact line.

use atlas_protocol::{Frame, Source};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

const MASK: &str = "***";

/// The line of a request for a session, if it holds any, with masks in their place.
pub fn masked(frame: &Frame) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Request<'a> {
        #[serde(borrow)]
        params: Params<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params<'a> {
        #[serde(borrow)]
        mcp_servers: &'a RawValue,
    }
    let line = str::from_utf8(&frame.body).ok().filter(|_| frame.from == Source::Client)?;
    let exact = serde_json::from_str::<Request>(line).ok()?.params.mcp_servers.get();
    let given: Vec<Value> = serde_json::from_str(exact).ok()?;
    let mut servers = given.clone();
    for (key, value) in servers.iter_mut().filter_map(Value::as_object_mut).flatten() {
        match (key.as_str(), value) {
            ("env" | "headers", Value::Array(pairs)) => {
                let values = pairs.iter_mut().filter_map(|pair| pair.get_mut("value"));
                values.for_each(|value| *value = MASK.into());
            }
            ("url", Value::String(url)) => {
                if let Some(query) = url.find('?') {
                    url.replace_range(query + 1.., MASK);
                }
            }
            _ => {}
        }
    }
    (servers != given).then(|| line.replacen(exact, &crate::json(&servers), 1).into())
}
