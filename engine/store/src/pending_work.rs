//! The rows on which a host has to act.

use std::collections::HashMap;

use atlas_protocol::{ConversationId, HostId, PermissionId, RunId, Seq, TurnId};

use super::{Result, Store, field::json_or_default};

/// All that is asked of one conversation's supervisor at present.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PendingWork {
    pub running: Option<TurnId>,
    /// Whether the running turn has a mark.
    pub marked: bool,
    /// Whether a prompt is queued that needs no person before it runs.
    pub queued: bool,
    /// The queued prompts that are meant to go into a turn, by their numbers.
    pub steering: Vec<u64>,
    pub answers: Vec<(PermissionId, String)>,
}

impl Store {
    /// The pending work of all the host's conversations, in one query.
    pub async fn pending_work(&self, host: HostId) -> Result<HashMap<ConversationId, PendingWork>> {
        let sql = "SELECT conversation_id, id, marked_at, NULL FROM turns t WHERE state = 'running'
                     AND (SELECT host_id FROM conversations WHERE id = t.conversation_id) = $1
                   UNION ALL SELECT conversation_id, NULL, id, answer FROM permissions p WHERE answer IS NOT NULL
                     AND (SELECT host_id FROM conversations WHERE id = p.conversation_id) = $1
                   UNION ALL SELECT conversation_id, NULL, CASE WHEN steers IS NOT NULL THEN number END, NULL
                     FROM due_turns t
                     WHERE (SELECT host_id FROM conversations WHERE id = t.conversation_id AND paused = 0) = $1";
        let mut all = HashMap::<_, PendingWork>::new();
        // The third column is a mark's time, a request's id, or the number of a prompt that steers.
        let rows =
            self.read().await?.all::<(_, _, Option<u64>, Option<String>)>(sql, &[&host]).await?;
        for (conversation, turn, number, answer) in rows {
            let pending_work = all.entry(conversation).or_default();
            match (turn, number, answer) {
                (Some(turn), mark, _) => {
                    (pending_work.running, pending_work.marked) = (Some(turn), mark.is_some())
                }
                // A damaged answer is none, and must not hide other conversations' pending work.
                (None, Some(request), Some(answer)) => {
                    let option: Option<String> = json_or_default(&answer);
                    pending_work
                        .answers
                        .extend(option.map(|option| (PermissionId(Seq(request)), option)))
                }
                (None, steering, _) => {
                    pending_work.queued = true;
                    pending_work.steering.extend(steering);
                }
            }
        }
        Ok(all)
    }

    pub async fn runs(&self, host: HostId) -> Result<Vec<(ConversationId, RunId)>> {
        let sql = "SELECT id, run_id FROM conversations WHERE host_id = $1 AND run_id IS NOT NULL";
        self.read().await?.all(sql, &[&host]).await
    }
}
