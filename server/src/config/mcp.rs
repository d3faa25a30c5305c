//! The `[mcp.NAME]` tables.

use std::collections::BTreeMap;

use anyhow::Result;
use atlas_engine::{Agent, McpServer, Transport};
use toml::Spanned;

use super::file::{File, McpTable, RemoteTransport};

/// Gives each server to the agents that its table names, or to all.
pub fn hand_out(
    file: &File,
    tables: BTreeMap<String, Spanned<McpTable>>,
    agents: &mut [Agent],
) -> Result<()> {
    for (name, table) in tables {
        let known: Vec<_> = agents.iter().map(|agent| agent.name.clone()).collect();
        let named = table.get_ref().agents.clone();
        if let Some(unknown) = named.iter().flatten().find(|it| !known.contains(it.get_ref())) {
            let cause = format!("unknown agent, expected one of {}", known.join(", "));
            return Err(file.error(unknown.span(), &format!("mcp.{name}.agents"), cause));
        }
        let server = server(file, name, table)?;
        for agent in agents.iter_mut() {
            if named.as_ref().is_none_or(|named| named.iter().any(|it| *it.get_ref() == agent.name))
            {
                agent.mcp.push(server.clone());
            }
        }
    }
    Ok(())
}

fn server(file: &File, name: String, table: Spanned<McpTable>) -> Result<McpServer> {
    let (span, key) = (table.span(), format!("mcp.{name}"));
    let wrong = |cause: &str| Err(file.error(span.clone(), &key, cause));
    let McpTable { command, args, env, url, transport, headers, .. } = table.into_inner();
    let (transport, secrets) = match (command, url) {
        (Some(_), None) if transport.is_some() || !headers.is_empty() => {
            return wrong("`transport` and `headers` go with a `url`, not with a `command`");
        }
        (None, Some(_)) if !args.is_empty() || !env.is_empty() => {
            return wrong("`args` and `env` go with a `command`, not with a `url`");
        }
        (Some(command), None) => {
            let command = file.program(&command, &format!("{key}.command"))?;
            (Transport::Stdio { command, args }, env)
        }
        (None, Some(url)) => {
            let remote = Transport::remote(url.get_ref(), transport == Some(RemoteTransport::Sse));
            (remote.map_err(|cause| file.error(url.span(), &format!("{key}.url"), cause))?, headers)
        }
        _ => return wrong("expected either a `command` or a `url`"),
    };
    Ok(McpServer { name, transport, secrets })
}
