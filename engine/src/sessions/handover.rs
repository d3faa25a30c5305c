//! What a new session is told of a conversation, after a hand-over or a fresh start.

use std::pin::pin;

use atlas_model::Result;
use atlas_protocol::{ConversationId, HANDED_OVER_BYTES, UserId};
use atlas_transcript::{AGENT_HEADING, USER_HEADING};
use futures::TryStreamExt;

const FIRST_PROMPT_BYTES: usize = HANDED_OVER_BYTES / 4;

impl super::Sessions {
    /// The abridged transcript, with what the conversation was handed itself. It is `None` before
    /// the first prompt, and refused while a turn runs.
    pub(super) async fn recent_transcript(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<Option<String>> {
        self.store.at_rest(user, id).await?;
        let mut transcript = Abridged::default();
        if let Some(earlier) = self.store.load(id).await?.handed_over {
            transcript.push(&earlier);
        }
        let mut pieces = pin!(self.logs.markdown(user, id, "").await?);
        while let Some(piece) = pieces.try_next().await? {
            transcript.push(&piece);
        }
        Ok(transcript.finish())
    }
}

/// A transcript up to its first answer, and as much of its end as fits beside that.
#[derive(Default)]
struct Abridged {
    head: String,
    omitted: usize,
    tail: String,
}

impl Abridged {
    fn push(&mut self, text: &str) {
        self.tail += text;
        if self.head.len() + self.tail.len() <= HANDED_OVER_BYTES {
            return;
        }
        if self.omitted == 0 {
            let end = self.tail.find(AGENT_HEADING).unwrap_or(usize::MAX).min(FIRST_PROMPT_BYTES);
            self.head = self.tail.drain(..self.tail.floor_char_boundary(end)).collect();
        }
        let excess = self.head.len() + self.tail.len() - HANDED_OVER_BYTES;
        let excess = self.tail.ceil_char_boundary(excess);
        self.tail.drain(..excess);
        self.omitted += excess;
    }

    /// The abridged transcript, or `None` if it has no prompt.
    fn finish(self) -> Option<String> {
        let Self { head, omitted, tail } = self;
        if omitted == 0 {
            return tail.contains(USER_HEADING).then_some(tail);
        }
        let gap = format!("[{} KiB of the transcript are left out here.]", omitted.div_ceil(1024));
        Some([head, gap, tail].join("\n\n"))
    }
}

#[test]
fn the_first_prompt_and_the_end_are_kept_however_the_text_arrives() {
    let text = format!("{USER_HEADING}First{AGENT_HEADING}{}Last", "字".repeat(HANDED_OVER_BYTES));
    let abridge = |size| {
        let mut abridged = Abridged::default();
        let letters: Vec<_> = text.chars().collect();
        letters.chunks(size).for_each(|piece| abridged.push(&String::from_iter(piece)));
        abridged.finish().unwrap()
    };
    let whole = abridge(usize::MAX);
    assert!(whole.starts_with("## User\n\nFirst\n\n[201 KiB") && whole.ends_with("字Last"));
    assert!(whole.len() < HANDED_OVER_BYTES + 100 && whole == abridge(777));
}
