//! Open permission requests and forms, each of which takes one answer.

use atlas_protocol::{ConversationId, Error, FormAction, Permission, PermissionId, UserId};

use super::{Result, Store, connection::Connection, field::Json, turns};
use crate::acp::{Elicitation, Question};

pub(super) async fn insert(
    db: &mut Connection,
    id: ConversationId,
    request: PermissionId,
    question: &Question,
) -> Result<()> {
    let (options, form) = match question {
        Question::Permission(options) => (options.clone(), None),
        Question::Form(form) => (Vec::new(), Some(crate::json(form))),
    };
    let into = "permissions (conversation_id, id, options, form)";
    db.insert_all(into, &[[&id, &request, &Json(options), &form]]).await
}

pub(super) async fn close_all(db: &mut Connection, id: ConversationId) -> Result<()> {
    db.run("DELETE FROM permissions WHERE conversation_id = $1", &[&id]).await.map(drop)
}

pub(super) async fn open(db: &mut Connection, id: ConversationId) -> Result<Vec<Permission>> {
    let sql = "SELECT id, options, form FROM permissions
               WHERE conversation_id = $1 AND answer IS NULL ORDER BY id";
    let rows = db.all::<(_, _, Option<Json<Elicitation>>)>(sql, &[&id]).await?;
    let permission = |(id, Json(options), form): (_, _, Option<Json<Elicitation>>)| Permission {
        id,
        options,
        form: form.map(|form| form.0.outline()),
    };
    Ok(rows.into_iter().map(permission).collect())
}

impl Store {
    /// Says whether this is the answer that counts.
    pub async fn answer(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
        option: String,
    ) -> Result<bool, Error> {
        let check = |question| match question {
            Question::Permission(options) if options.iter().any(|it| it.id == option) => Ok(option),
            Question::Permission(options) => {
                let offered: Vec<_> = options.iter().map(|offered| &offered.id).collect();
                Err(format!(
                    "The agent did not offer the option {option:?}. It offered {offered:?}."
                ))
            }
            Question::Form(_) => Err("That request is a form, which `answer_form` answers.".into()),
        };
        self.take_answer(user, id, request, check).await
    }

    pub async fn answer_form(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
        action: FormAction,
        fields: &[(String, String)],
    ) -> Result<bool, Error> {
        let check = |question| match question {
            Question::Form(form) => form.result(action, fields),
            Question::Permission(_) => {
                Err("That request has options, which `answer` takes.".into())
            }
        };
        self.take_answer(user, id, request, check).await
    }

    /// The answer is checked before the conversation is locked, since a form's check can be slow.
    async fn take_answer(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
        check: impl FnOnce(Question) -> Result<String, String>,
    ) -> Result<bool, Error> {
        let sql = "SELECT p.options, p.form FROM conversations c
                   LEFT JOIN permissions p ON p.conversation_id = c.id AND p.id = $3 AND p.answer IS NULL
                   WHERE c.id = $1 AND c.user_id = $2";
        let row = self.read().await?.first(sql, &[&id, &user, &request]).await?;
        let question = match row.ok_or_else(Error::no_conversation)? {
            (_, Some(Json(form))) => Question::Form(form),
            (Some(Json(options)), None) => Question::Permission(options),
            (None, None) => return Ok(false),
        };
        let answer = Json(check(question).map_err(Error::bad_request)?);

        let (mut db, conversation) = self.change(user, id).await?;
        let sql = "UPDATE permissions SET answer = $3
                   WHERE conversation_id = $1 AND id = $2 AND answer IS NULL";
        if turns::running(&mut db, id).await?.is_some_and(|turn| turn.marked)
            || db.run(sql, &[&id, &request, &answer]).await? == 0
        {
            return Ok(false);
        }
        conversation.changed(&mut db);
        db.commit().await?;
        Ok(true)
    }
}
