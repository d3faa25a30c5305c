//! Follows a model's retries and its failure, so that each is said once.

use atlas_acp::{ModelState, RETRY_KEY, cause_in_json};
use atlas_protocol::{Seq, stable_hash};
use serde::{Deserialize, Serialize};

use super::{MessageKey, Notice};

/// The sizes of an answer that can be a cause. A shorter one could be a part of any sentence.
const CAUSE_BYTES: std::ops::Range<usize> = 8..2000;

#[derive(Default, Serialize, Deserialize)]
pub struct Failure {
    /// The hash of the retry in the agent's latest report, if there has been a report.
    retry: Option<u64>,
    #[serde(skip)]
    pub has_model_failed: bool,
    /// The latest answer with its first frame, unless other work has followed. A long one has no text.
    #[serde(skip)]
    answer: Option<(Seq, MessageKey, Option<String>)>,
}

impl Failure {
    /// The notice of a retry that is new. One in the first report is from before this parser began.
    pub fn model_reported(
        &mut self,
        ModelState { retry, has_failed }: ModelState,
    ) -> Option<Notice> {
        self.has_model_failed = has_failed;
        let hash = retry.as_ref().map_or(0, |(turn, words)| stable_hash(turn) ^ stable_hash(words));
        let before = self.retry.replace(hash)?;
        let (_, words) = retry.filter(|_| before != hash)?;
        Some(Notice {
            key: Some(RETRY_KEY.into()),
            pending: true,
            ..Notice::new("info", "", &words)
        })
    }

    pub fn answered(&mut self, seq: Seq, key: &MessageKey, text: &str) {
        self.answer.take_if(|(_, open, _)| !key.continues(open));
        let new = || (seq, MessageKey { ..*key }, Some(String::new()));
        let (.., words) = self.answer.get_or_insert_with(new);
        words.take_if(|words| words.len() + text.len() >= CAUSE_BYTES.end);
        words.iter_mut().for_each(|words| words.push_str(text));
    }

    /// Takes in work that is no answer.
    pub fn worked(&mut self) {
        self.answer = None;
    }

    pub fn last_words(&self) -> Option<Seq> {
        self.answer.as_ref().and_then(|(first, _, words)| words.as_ref().map(|_| *first))
    }

    /// Takes in an end, and gives the first frame of the last answer if its `cause` holds all of
    /// that, or of the API's error that it passes on.
    pub fn ended(&mut self, cause: Option<&str>) -> Option<Seq> {
        self.has_model_failed = false;
        let (first, _, words) = self.answer.take()?;
        let words = words?;
        let words = cause_in_json(&words).unwrap_or(words);
        let words = words.trim().trim_end_matches('.');
        (words.len() >= CAUSE_BYTES.start && cause?.contains(words)).then_some(first)
    }
}
