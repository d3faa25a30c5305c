//! `atlas ls`, and finding a conversation by the start of its id.

use std::{collections::HashSet, io::Write, time::UNIX_EPOCH};

use anyhow::{Result, bail};
use atlas_protocol::{ConversationId, LONGEST_PAGE, List, Summary, TurnState};
use serde_json::json;
use tabwriter::TabWriter;

use super::{
    Client, Exit,
    terminal::{inert, print, say},
};

const SHORT_ID: usize = 8;

pub async fn run(client: &Client, json: bool, archived: bool) -> Result<Exit> {
    let rows = all(client, archived, "").await?;
    if json {
        print(as_json(client, &rows)).await?;
    } else if rows.is_empty() {
        say("There are no conversations.");
    } else {
        print(as_table(&rows)?).await?;
    }
    Ok(Exit::Done)
}

async fn all(client: &Client, archived: bool, prefix: &str) -> Result<Vec<Summary>> {
    let mut rows = Vec::new();
    loop {
        let body = json!({"skip": rows.len(), "most": LONGEST_PAGE, "archived": archived, "prefix": prefix});
        let page: List = client.call("conversations", &body).await?;
        rows.extend(page.conversations);
        if !page.more {
            // One that is prompted between two pages moves the others down.
            let mut seen = HashSet::new();
            rows.retain(|row: &Summary| seen.insert(row.id));
            return Ok(rows);
        }
    }
}

/// Finds a conversation by its link or its id's start. A whole id is taken with no database.
pub async fn find(client: &Client, name: &str) -> Result<ConversationId> {
    let start = name.rsplit("/c/").next().and_then(|rest| rest.split(['#', '?']).next());
    let start = start.unwrap_or(name).trim().to_ascii_lowercase();
    if let Ok(id) = start.parse() {
        return Ok(id);
    }
    let rows = match &*start {
        "" => Vec::new(),
        start => [all(client, false, start).await?, all(client, true, start).await?].concat(),
    };
    match &rows[..] {
        [] => bail!("No conversation's id starts with {name:?}. `atlas ls` lists them."),
        [only] => Ok(only.id),
        _ => bail!(
            "{} conversations have an id that starts with {name:?}:\n{}",
            rows.len(),
            as_table(&rows[..rows.len().min(10)])?.trim_end()
        ),
    }
}

fn state(row: &Summary) -> &'static str {
    match row.state {
        _ if row.asking => "asking",
        Some(TurnState::Running) => "running",
        _ if row.queued => "queued",
        Some(state) => state.name(),
        None => "new",
    }
}

fn as_json(client: &Client, rows: &[Summary]) -> String {
    let object = |row: &Summary| {
        json!({
            "id": row.id, "title": row.title, "state": state(row), "unread": row.unread,
            "agent": row.agent, "host": row.host, "cwd": row.cwd, "active_at": row.active_at,
            "pinned": row.pinned, "url": client.link(row.id),
        })
    };
    let text = format!("{:#}\n", json!(rows.iter().map(object).collect::<Vec<_>>()));
    // JSON need not escape these control codes, and a terminal obeys them.
    let escaped = |c: char| match c {
        '\x7f'..='\u{9f}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    text.chars().map(escaped).collect()
}

fn as_table(rows: &[Summary]) -> Result<String> {
    let ids: Vec<_> = rows.iter().map(|row| row.id.to_string()).collect();
    let tells_apart = |width: &usize| {
        ids.iter().map(|id| &id[..*width]).collect::<HashSet<_>>().len() == ids.len()
    };
    let width = (SHORT_ID..36).find(tells_apart).unwrap_or(36);
    let now = UNIX_EPOCH.elapsed()?.as_millis() as i64;
    let mut table = TabWriter::new(Vec::new());
    writeln!(table, "ID\tSTATE\tPROMPTED\tAGENT\tFOLDER\tTITLE")?;
    for (row, id) in rows.iter().zip(&ids) {
        let age = age((now - row.active_at) / 60_000);
        let cells = [&id[..width], state(row), &age, &row.agent, &row.cwd, &row.title];
        writeln!(table, "{}", cells.map(|it| inert(&it.replace(['\t', '\n'], " "))).join("\t"))?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}

fn age(minutes: i64) -> String {
    match minutes {
        ..1 => "now".into(),
        1..60 => format!("{minutes}m ago"),
        60..1440 => format!("{}h ago", minutes / 60),
        _ => format!("{}d ago", minutes / 1440),
    }
}
