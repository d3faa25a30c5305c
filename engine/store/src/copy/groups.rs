//! Grouping small conversations for a copy, so that thousands do not cost a statement a table each.

use std::collections::HashMap;

use atlas_protocol::{Activity, AgentState, ConversationId, RunId, Seq};

use crate::{
    Result,
    connection::Connection,
    conversations::HIDDEN,
    field::{Columns, Value},
};

const CONVERSATIONS: usize = 64;
/// A group's size. It is never split between transactions, and a running server may wait for it.
const BYTES: u64 = 1 << 20;
/// The frames beyond which a log shares no group, so that no statement adds up all of its rows.
const WEIGHED_FRAMES: u64 = 2000;

pub struct Listed {
    pub id: ConversationId,
    /// Its last frame.
    pub end: Seq,
    /// Whether it has no agent, and no turn that runs or waits.
    pub at_rest: bool,
}

/// All conversations in groups, the least recently active first.
pub async fn read(db: &mut Connection) -> Result<Vec<Vec<Listed>>> {
    let sql = "SELECT id, (SELECT MAX(last_seq) FROM frames WHERE conversation_id = c.id), run_id, activity,
                 (SELECT COUNT(*) FROM turns WHERE conversation_id = c.id AND state = 'running')
                   + (SELECT COUNT(*) FROM turns WHERE conversation_id = c.id AND state = 'queued'),
                 CASE WHEN (SELECT MAX(last_seq) FROM frames WHERE conversation_id = c.id) > $1 THEN $2
                 ELSE CAST((SELECT COALESCE(SUM(size), 0) FROM frames WHERE conversation_id = c.id)
                   + (SELECT COALESCE(SUM(size), 0) FROM attachments WHERE conversation_id = c.id) AS BIGINT) END
               FROM conversations c WHERE user_id <> $3 ORDER BY active_at, id";
    type Weighed = (ConversationId, Option<Seq>, Option<RunId>, Option<Activity>, bool, u64);
    let (mut groups, mut weight) = (Vec::<Vec<_>>::new(), 0);
    let rows = db.all::<Weighed>(sql, &[&WEIGHED_FRAMES, &(BYTES + 1), &HIDDEN]).await?;
    for (id, end, run, activity, has_open_turn, bytes) in rows {
        let is_asleep =
            activity.is_none_or(|it| it.agent == AgentState::Asleep && it.background.is_empty());
        let at_rest = is_asleep && run.is_none() && !has_open_turn;
        let listed = Listed { id, end: end.unwrap_or_default(), at_rest };
        weight += bytes;
        match groups.last_mut() {
            Some(group) if group.len() < CONVERSATIONS && weight <= BYTES => group.push(listed),
            _ => {
                groups.push(vec![listed]);
                weight = bytes;
            }
        }
    }
    Ok(groups)
}

/// The group's conversations that this database has, each with its last frame.
pub async fn present(
    db: &mut Connection,
    group: &[Listed],
) -> Result<HashMap<ConversationId, Seq>> {
    let ids: Vec<_> = group.iter().map(|it| it.id).collect();
    let ((filter, parameters), mut ends) = (filter("id", &ids), HashMap::new());
    let sql = format!(
        "SELECT id, (SELECT MAX(last_seq) FROM frames WHERE conversation_id = c.id)
         FROM conversations c {filter}"
    );
    let take = async |row| {
        let (id, end): (_, Option<Seq>) = Columns::of(&row).read()?;
        ends.insert(id, end.unwrap_or_default());
        Ok(())
    };
    db.each(sql, &parameters, take).await.map(|()| ends)
}

/// The clause that keeps to the rows whose `key` is one of these, and its parameters.
pub fn filter<'a>(key: &str, ids: &'a [ConversationId]) -> (String, Vec<&'a dyn Value>) {
    let places: Vec<_> = (1..=ids.len()).map(|place| format!("${place}")).collect();
    let parameters = ids.iter().map(|id| id as &dyn Value).collect();
    (format!("WHERE {key} IN ({})", places.join(",")), parameters)
}
