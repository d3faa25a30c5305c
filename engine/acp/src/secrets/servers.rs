//! The MCP servers in a request for a session. Any of their settings may be a secret.

use atlas_keeper::wire::MCP_VARIABLE;
use serde_json::Value;
use url::{Position, Url};

use crate::{McpServer, Opening, Protocol, json::pick};

/// The bytes that are in every request that names a server.
pub const SIGN: &[u8] = br#""mcpServers":[{"#;
const MARKER: &str = "[secret]";

/// The request as text, and its list of servers within that.
fn servers_in(line: &[u8]) -> Option<(&str, &str)> {
    let line = Opening::of(line).and(str::from_utf8(line).ok())?;
    let [params] = pick(line, ["params"]);
    Some((line, pick(params?, ["mcpServers"])[0]?))
}

/// A request for a session, with these servers in place of its own.
pub fn with_servers(line: &[u8], servers: &[&McpServer], protocol: Protocol) -> Option<Vec<u8>> {
    replace_servers(
        line,
        &servers.iter().map(|server| server.describe(protocol)).collect::<Vec<_>>(),
    )
}

fn replace_servers(line: &[u8], servers: &[Value]) -> Option<Vec<u8>> {
    let (line, own) = servers_in(line)?;
    let [own, new] =
        [own, &atlas_model::json(&servers)].map(|list| format!(r#""mcpServers":{list}"#));
    Some(line.replacen(&own, &new, 1).into())
}

/// The request with only each server's name, program or host, and the names of its settings.
pub fn redacted(line: &[u8]) -> Option<Vec<u8>> {
    let mut servers: Vec<Value> = serde_json::from_str(servers_in(line)?.1).ok()?;
    for (key, value) in servers.iter_mut().filter_map(Value::as_object_mut).flatten() {
        match (key.as_str(), value) {
            ("env" | "headers", Value::Array(pairs)) => {
                let given = pairs.iter_mut().filter(|pair| pair["name"] != MCP_VARIABLE);
                given.filter_map(|pair| pair.get_mut("value")).for_each(|it| *it = MARKER.into());
            }
            ("args", Value::Array(args)) => args.fill(MARKER.into()),
            ("url", Value::String(text)) => match Url::parse(text) {
                Ok(url) if &url[Position::BeforePath..] == "/" => {}
                Ok(url) => *text = format!("{}/{MARKER}", url.origin().ascii_serialization()),
                Err(_) => *text = MARKER.into(),
            },
            _ => {}
        }
    }
    replace_servers(line, &servers)
}
