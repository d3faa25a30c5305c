//! Questions in the form in which the store keeps them.

use atlas_model::commit::StoredQuestion;

use super::Question;

impl From<Question> for StoredQuestion {
    fn from(question: Question) -> Self {
        match question {
            Question::Permission(options) => Self::Permission(options),
            Question::Form(form) => Self::Form(atlas_model::json(&form)),
        }
    }
}
