//! The inspector: a conversation's frames as they were sent, and its agent's stderr.

use atlas_host::calls;
use atlas_model::Result;
use atlas_protocol::{
    ConversationId, Error, ErrorKind, Frame, FrameFilter, INSPECTED_ROWS, Inspection, Rendered,
    Seq, UserId,
};
use atlas_store::Store;
use atlas_system::compute;
use atlas_views::inspector;
use regex::bytes::RegexBuilder;

use crate::hosts::Hosts;

/// The most that one inspection looks through. The next one goes on from there.
const SEARCHED_BYTES: usize = 8 << 20;
const FILTER_BYTES: usize = 1000;

/// The frames of a conversation as they were sent, and its agent's stderr.
pub struct Inspector {
    pub(crate) store: Store,
    pub(crate) hosts: Hosts,
}

impl Inspector {
    pub async fn inspect(
        &self,
        user: UserId,
        id: ConversationId,
        filter: FrameFilter,
    ) -> Result<Inspection> {
        self.store.authorize(user, id).await?;
        let too_long = || Error::bad_request(format!("A filter has at most {FILTER_BYTES} bytes."));
        if filter.text.len() > FILTER_BYTES {
            return Err(too_long());
        }
        let text = RegexBuilder::new(&regex::escape(&filter.text)).case_insensitive(true).build();
        let text = text.map_err(|_| too_long())?;
        let wanted = |frame: &Frame| {
            filter.source.is_none_or(|source| source == frame.from) && text.is_match(&frame.body)
        };
        let end = self.store.log_end(id).await?;
        let upto = filter.upto.map_or(end, |upto| upto.min(end));
        let (mut after, mut searched, mut rows) = (upto, 0, Vec::new());
        while after > filter.after && searched < SEARCHED_BYTES && rows.len() < INSPECTED_ROWS {
            let frames = self.store.frames_back(id, filter.after, after).await?;
            if frames.is_empty() {
                return Err(Error::no_conversation());
            }
            compute(|| {
                for frame in frames.iter().rev() {
                    if rows.len() == INSPECTED_ROWS {
                        break;
                    }
                    rows.extend(wanted(frame).then(|| inspector::row(frame, filter.zone)));
                    // Even an empty frame costs something to read.
                    searched += frame.body.len() + 64;
                    after = Seq(frame.seq.0 - 1);
                }
            })
            .await;
        }
        Ok(Inspection { after, upto, html: rows.into_iter().rev().collect() })
    }

    pub async fn inspect_frame(
        &self,
        user: UserId,
        id: ConversationId,
        seq: Seq,
        pretty: bool,
    ) -> Result<Rendered> {
        self.store.authorize(user, id).await?;
        let (frames, _) = self.store.frames(id, Seq(seq.0.saturating_sub(1))).await?;
        let frame = frames.first().filter(|frame| frame.seq == seq);
        let frame =
            frame.ok_or_else(|| Error::new(ErrorKind::NotFound, "There is no such frame."))?;
        Ok(Rendered { html: inspector::bytes(id, frame, pretty) })
    }

    pub async fn stderr_html(&self, user: UserId, id: ConversationId) -> Result<Rendered> {
        Ok(Rendered { html: atlas_transcript::draw_ansi(&self.stderr(user, id).await?) })
    }

    /// The end of what the live or the last run wrote to its stderr.
    async fn stderr(&self, user: UserId, id: ConversationId) -> Result<String> {
        let host = self.store.authorize(user, id).await?.host;
        let (run, last) = self.store.stderr(user, id).await?;
        let Some(run) = run else { return Ok(last) };
        match self.hosts.call(host, calls::Stderr { run }).await? {
            Some(live) => Ok(live),
            // The run has ended meanwhile.
            None => Ok(self.store.stderr(user, id).await?.1),
        }
    }
}
