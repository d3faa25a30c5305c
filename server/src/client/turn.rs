//! One turn of `atlas ask`: sends its prompt, and tells its frames, each once, across any break.

use std::time::Duration;

use anyhow::Result;
use atlas_protocol::{
    Accepted, ConversationId, Ending, Error, ErrorKind, Frame, Note, Prompted, Seq, Source, TurnId,
    TurnState,
};
use atlas_transcript::{PlainText, PlainTextStream};
use futures::StreamExt;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::{
    Client, Exit,
    question::Questions,
    terminal::{Answer, ClosedPipe, print, say},
};
use crate::envelope;

/// How long a lost server is tried again: the default lease, for which a turn outlives it.
const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(250);
/// The silence after which the connection counts as broken: three of the server's heartbeats.
const SILENCE: Duration = Duration::from_secs(35);

pub struct Turn<'a> {
    client: &'a Client,
    conversation: ConversationId,
    id: TurnId,
    /// The last frame that was told.
    after: Seq,
    stored: bool,
    /// Whether the person has been told that the turn runs, or why it does not yet.
    explained: bool,
    started: bool,
    lost_since: Option<Instant>,
    narration: PlainTextStream,
    answer: Answer,
    questions: Questions,
}

impl<'a> Turn<'a> {
    pub fn new(client: &'a Client, conversation: ConversationId, id: TurnId, after: Seq) -> Self {
        Self {
            client,
            conversation,
            id,
            after,
            stored: false,
            explained: false,
            started: false,
            lost_since: None,
            narration: PlainTextStream::default(),
            answer: Answer::default(),
            questions: Questions::new(client.link(conversation)),
        }
    }

    pub async fn run(mut self, text: String) -> Result<Exit> {
        let error = loop {
            let error = match self.attempt(&text).await {
                Ok(exit) => return Ok(exit),
                Err(error) => error,
            };
            let passes =
                error.downcast_ref::<Error>().is_some_and(|it| it.kind == ErrorKind::Unavailable);
            if !passes || self.lost_since.is_some_and(|since| since.elapsed() > PATIENCE) {
                break error;
            }
            if self.lost_since.is_none() {
                self.lost_since = Some(Instant::now());
                say("Atlas does not answer. Trying again for two minutes.");
            }
            sleep(PAUSE).await;
        };
        // After a lost reply, the prompt may be stored all the same.
        if !self.stored && self.lost_since.is_none() {
            return Err(error);
        }
        let link = self.client.link(self.conversation);
        say(&format!("atlas: {error:#}\nThe turn was not stopped: {link}"));
        Ok(if error.is::<ClosedPipe>() { Exit::ClosedPipe } else { Exit::Unknown })
    }

    /// Sends the prompt, and says how its turn stands. Sending it again changes nothing.
    async fn prompt(&mut self, text: &str) -> Result<TurnState> {
        let body = json!({"conversation": self.conversation, "turn": self.id, "text": text});
        let Prompted { state, .. } = self.client.call("prompt", &body).await?;
        self.stored = true;
        Ok(state)
    }

    async fn attempt(&mut self, text: &str) -> Result<Exit> {
        if !self.stored {
            self.prompt(text).await?;
        }
        if let Some(ending) = self.follow().await? {
            return Ok(exit(&ending));
        }
        if !self.started && self.prompt(text).await? == TurnState::Stopped {
            say("The prompt was withdrawn before it ran.");
            return Ok(Exit::Stopped);
        }
        Err(broken().into())
    }

    /// Follows the log to this turn's last frame, or gives `None` if the stream ends before it.
    async fn follow(&mut self) -> Result<Option<Ending>> {
        let Self { conversation, id, after, .. } = *self;
        let path = format!("/api/conversations/{conversation}/turns/{id}/follow?after={after}");
        let (mut chunks, mut lines) =
            (self.client.get(&path).await?.into_data_stream(), Vec::new());
        loop {
            let chunk = tokio::select! {
                // What has arrived comes first: it may say that a request is answered already.
                biased;
                chunk = timeout(SILENCE, chunks.next()) => chunk.map_err(|_| broken())?,
                (request, option) = self.questions.choice() => {
                    let body = json!({"conversation": conversation, "request": request, "option": option});
                    self.client.call::<Accepted>("answer", &body).await?;
                    self.questions.close(request.0);
                    continue;
                }
            };
            let Some(chunk) = chunk.transpose().map_err(|_| broken())? else { return Ok(None) };
            self.lost_since = None;
            lines.extend_from_slice(&chunk);
            let Some(end) = chunk.iter().rposition(|byte| *byte == b'\n') else { continue };
            let rest = lines.split_off(lines.len() - chunk.len() + end);
            if let Some(ending) =
                self.tell(&std::mem::replace(&mut lines, rest[1..].into())).await?
            {
                return Ok(Some(ending));
            }
        }
    }

    async fn tell(&mut self, lines: &[u8]) -> Result<Option<Ending>> {
        let mut text = String::new();
        for line in lines.split(|byte| *byte == b'\n') {
            let frame =
                Some(line).filter(|line| !line.is_empty()).map(envelope::read).transpose()?;
            // A heartbeat or another turn's frame: this one is not about to start.
            let waits = frame.as_ref().is_none_or(|it| it.turn.is_some_and(|turn| turn != self.id));
            if waits && !self.started && !std::mem::replace(&mut self.explained, true) {
                say("The prompt is queued. The page shows what it waits for.");
            }
            let Some(frame) = frame else { continue };
            self.after = frame.seq;
            self.started |= frame.turn == Some(self.id);
            let ending = ending(&frame).filter(|_| frame.turn == Some(self.id));
            let told = self.narration.fold(&frame).filter(|_| self.started);
            if let Some(PlainText::Answer(piece)) = &told {
                text += &self.answer.push(piece);
                continue;
            }
            if ending.is_some() {
                text += &self.answer.finish();
            }
            if told.is_some() || ending.is_some() {
                print(std::mem::take(&mut text)).await?;
            }
            match told {
                Some(PlainText::Aside(words)) => say(&words),
                Some(PlainText::Question(question)) => self.questions.open(question),
                Some(PlainText::Answered(request, words)) => {
                    self.questions.close(request);
                    say(&format!("Answer: {words}"));
                }
                Some(PlainText::Answer(_)) | None => {}
            }
            if ending.is_some() {
                return Ok(ending);
            }
        }
        print(text).await.map(|()| None)
    }
}

fn broken() -> Error {
    Error::unavailable("The connection to Atlas broke.")
}

fn ending(frame: &Frame) -> Option<Ending> {
    match (frame.from == Source::Atlas).then(|| serde_json::from_slice(&frame.body))? {
        Ok(Note::TurnEnded(ending)) => Some(ending),
        _ => None,
    }
}

fn exit(ending: &Ending) -> Exit {
    match (ending.state, ending.stop_reason.as_deref()) {
        (TurnState::Completed, None | Some("end_turn")) => Exit::Done,
        (TurnState::Completed, _) => Exit::CutOff,
        (TurnState::Failed, _) => Exit::Failed,
        (TurnState::Stopped, _) => Exit::Stopped,
        (TurnState::Interrupted, _) => Exit::Interrupted,
        (TurnState::Stalled, _) => Exit::Stalled,
        (TurnState::Queued | TurnState::Running | TurnState::Steered, _) => Exit::Unknown,
    }
}
