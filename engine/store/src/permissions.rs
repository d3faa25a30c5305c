//! Open permission requests and forms, each of which takes one answer.

use atlas_model::commit::StoredQuestion;
use atlas_protocol::{ConversationId, Error, PermissionId, PermissionOption, TurnId, UserId};
use uuid::Uuid;

use super::{
    Result, Store,
    connection::Connection,
    field::Text,
    queue, steering,
    turns::{self, NewTurn},
};

pub(super) async fn insert(
    db: &mut Connection,
    id: ConversationId,
    request: PermissionId,
    question: &StoredQuestion,
) -> Result<()> {
    let (options, form) = match question {
        StoredQuestion::Permission(options) => (options.clone(), None),
        StoredQuestion::Form(form) => (Vec::new(), Some(form.clone())),
    };
    let into = "permissions (conversation_id, id, options, form)";
    db.insert_all(into, &[[&id, &request, &options, &form]]).await
}

pub(super) async fn close_all(db: &mut Connection, id: ConversationId) -> Result<()> {
    db.run("DELETE FROM permissions WHERE conversation_id = $1", &[&id]).await.map(drop)
}

/// The unanswered requests, each with its form as JSON if it is one.
pub(super) async fn open(
    db: &mut Connection,
    id: ConversationId,
) -> Result<Vec<(PermissionId, Vec<PermissionOption>, Option<String>)>> {
    let sql = "SELECT id, options, form FROM permissions
               WHERE conversation_id = $1 AND answer IS NULL ORDER BY id";
    db.all(sql, &[&id]).await
}

/// The turn that carries the reason for rejecting this request.
fn turn_of_reason(id: ConversationId, request: PermissionId) -> TurnId {
    TurnId(Uuid::from_u128(id.0.as_u128() ^ u128::from(request.0.0)))
}

impl Store {
    /// Stores an answer to a permission request, and says whether it is the one that counts. Only
    /// that one's `reason` is stored: a prompt that follows a rejection. Its repeat counts too, or
    /// a page that missed the reply would offer the reason for sending again.
    pub async fn answer(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
        option: String,
        reason: Option<String>,
    ) -> Result<bool, Error> {
        let has_reason = reason.is_some();
        let check = |question| match question {
            StoredQuestion::Permission(options) => {
                match options.iter().find(|it| it.id == option) {
                    Some(chosen) if has_reason && !chosen.kind.starts_with("reject") => {
                        Err(format!("Only a rejection takes a reason, and {option:?} is none."))
                    }
                    Some(_) => Ok(option),
                    None => {
                        let offered: Vec<_> = options.iter().map(|offered| &offered.id).collect();
                        Err(format!(
                            "The agent did not offer the option {option:?}. It offered {offered:?}."
                        ))
                    }
                }
            }
            StoredQuestion::Form(_) => {
                Err("That request is a form, which `answer_form` answers.".into())
            }
        };
        let is_taken = self.take_answer(user, id, request, check, reason.clone()).await?;
        if is_taken || !has_reason {
            return Ok(is_taken);
        }
        let stored = self.prompt_text(user, id, turn_of_reason(id, request)).await?;
        Ok(stored.map(|prompt| prompt.text) == reason)
    }

    /// Like [`Self::answer`], with the answer that `fill_in` makes of the form's JSON.
    pub async fn answer_form(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
        fill_in: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<bool, Error> {
        let check = |question| match question {
            StoredQuestion::Form(form) => fill_in(&form),
            StoredQuestion::Permission(_) => {
                Err("That request has options, which `answer` takes.".into())
            }
        };
        self.take_answer(user, id, request, check, None).await
    }

    /// Stores an answer. It is checked before the row is locked, since a form's check can be slow.
    async fn take_answer(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
        check: impl FnOnce(StoredQuestion) -> Result<String, String>,
        reason: Option<String>,
    ) -> Result<bool, Error> {
        let sql = "SELECT p.options, p.form FROM conversations c
                   LEFT JOIN permissions p ON p.conversation_id = c.id AND p.id = $3 AND p.answer IS NULL
                   WHERE c.id = $1 AND c.user_id = $2";
        let row = self.read().await?.first(sql, &[&id, &user, &request]).await?;
        let question = match row.ok_or_else(Error::no_conversation)? {
            (_, Some(form)) => StoredQuestion::Form(form),
            (Some(options), None) => StoredQuestion::Permission(options),
            (None, None) => return Ok(false),
        };
        let answer = atlas_model::json(&check(question).map_err(Error::bad_request)?);

        let (mut db, conversation) = self.change(user, id).await?;
        let sql = "UPDATE permissions SET answer = $3
                   WHERE conversation_id = $1 AND id = $2 AND answer IS NULL";
        let stopping = "SELECT id FROM turns
                        WHERE conversation_id = $1 AND state = 'running' AND marked_at IS NOT NULL";
        if db.exists(stopping, &[&id]).await? || db.run(sql, &[&id, &request, &answer]).await? == 0
        {
            return Ok(false);
        }
        if let Some(reason) = reason {
            // It steers the turn, and otherwise runs next.
            let prompt = turn_of_reason(id, request);
            turns::insert(&mut db, id, prompt, NewTurn::Prompt(Text(reason), Vec::new())).await?;
            queue::put_first(&mut db, id, prompt).await?;
            steering::aim(&mut db, id, prompt).await?;
        }
        conversation.changed(&mut db);
        db.commit().await?;
        Ok(true)
    }
}
