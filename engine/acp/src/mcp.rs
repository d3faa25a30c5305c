//! The MCP servers that the config hands to an agent.

use std::collections::BTreeMap;

use atlas_keeper::wire::MCP_VARIABLE;
use serde_json::{Value, json};
use url::Url;

use super::{AgentCapabilities, Protocol};

#[derive(Clone, Debug)]
pub struct McpServer {
    pub name: String,
    pub transport: Transport,
    /// The variables of a command, or the headers of an address.
    pub secrets: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub enum Transport {
    Stdio { command: String, args: Vec<String> },
    Http(Url),
    Sse(Url),
}

impl Transport {
    /// The transport to a server at this address. The error does not quote the address, which may
    /// hold a secret.
    pub fn remote(url: &str, sse: bool) -> Result<Self, &'static str> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        match url.ok_or("expected an address that starts with http:// or https://")? {
            url if !url.username().is_empty() || url.password().is_some() => {
                Err("a login goes in `headers`, not in the address")
            }
            url => Ok(if sse { Self::Sse(url) } else { Self::Http(url) }),
        }
    }
}

impl McpServer {
    /// The name of its transport, if the agent does not offer that.
    pub fn lacking(&self, capabilities: &AgentCapabilities) -> Option<&'static str> {
        match self.transport {
            Transport::Http(_) if !capabilities.mcp_http => Some("HTTP"),
            Transport::Sse(_) if !capabilities.mcp_sse => Some("SSE"),
            _ => None,
        }
    }

    pub(crate) fn describe(&self, protocol: Protocol) -> Value {
        let pair = |name: &str, value: &str| json!({"name": name, "value": value});
        let mut secrets: Vec<_> =
            self.secrets.iter().map(|(name, value)| pair(name, value)).collect();
        let (kind, url) = match &self.transport {
            Transport::Stdio { command, args } => {
                secrets.push(pair(MCP_VARIABLE, &self.name));
                let mut server =
                    json!({"name": self.name, "command": command, "args": args, "env": secrets});
                if protocol == Protocol::V2 {
                    server["type"] = "stdio".into();
                }
                return server;
            }
            Transport::Http(url) => ("http", url),
            Transport::Sse(url) => ("sse", url),
        };
        json!({"type": kind, "name": self.name, "url": url.as_str(), "headers": secrets})
    }
}
