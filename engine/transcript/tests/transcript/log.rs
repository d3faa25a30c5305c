//! Writes the logs that the tests fold.

use atlas_protocol::{ConversationId, Ending, Frame, Note, RunId, Seq, Source, TurnState};
use atlas_transcript::{Checkpoint, FullText, TextRef, Transcript};
use serde_json::{Value, json};

use crate::dom::{Dom, Node, parse};

/// The frames, and the time of the next.
#[derive(Default)]
pub struct Log(pub Vec<Frame>, pub i64);

pub fn transcript(from: &Checkpoint) -> Transcript {
    Transcript::new(ConversationId(Default::default()), from)
}

pub fn page_of(transcript: &mut Transcript) -> Dom {
    Dom::of(transcript.entries_before(Seq(u64::MAX), usize::MAX, Seq(u64::MAX)))
}

/// A tool's output.
pub fn content(texts: &[&str]) -> Value {
    let item = |text| json!({"type": "content", "content": {"type": "text", "text": text}});
    texts.iter().map(item).collect()
}

impl Log {
    pub fn in_turn() -> Self {
        let mut log = Self::default();
        log.start("Go");
        log
    }

    pub fn bytes(&mut self, from: Source, body: impl Into<Vec<u8>>) -> &mut Self {
        let seq = Seq(self.0.len() as u64 + 1);
        self.0.push(Frame { seq, turn: None, from, time: self.1, body: body.into() });
        self
    }

    pub fn json(&mut self, from: Source, line: Value) -> &mut Self {
        self.bytes(from, line.to_string())
    }

    pub fn note(&mut self, note: Note) -> &mut Self {
        self.json(Source::Atlas, json!(note))
    }

    pub fn start(&mut self, prompt: &str) -> &mut Self {
        self.note(Note::TurnStarted { prompt: Some(prompt.to_owned()), attachments: Vec::new() })
    }

    pub fn end(&mut self, state: TurnState) -> &mut Self {
        self.note(Note::TurnEnded(Ending::new(state, None)))
    }

    pub fn restart(&mut self) -> &mut Self {
        let run = RunId(Default::default());
        self.note(Note::RunEnded { run, problem: None }).note(Note::RunStarted { run })
    }

    pub fn wait(&mut self, milliseconds: i64) -> &mut Self {
        self.1 += milliseconds;
        self
    }

    pub fn request(&mut self, from: Source, id: u64, method: &str, params: Value) -> &mut Self {
        self.json(from, json!({"id": id, "method": method, "params": params}))
    }

    pub fn reply(&mut self, from: Source, id: u64, result: Value) -> &mut Self {
        self.json(from, json!({"id": id, "result": result}))
    }

    pub fn print(&mut self, text: &str) -> &mut Self {
        self.note(Note::TerminalOutput { terminal: "t".into(), text: text.into() })
    }

    pub fn update(&mut self, kind: &str, mut update: Value) -> &mut Self {
        update["sessionUpdate"] = kind.into();
        let params = json!({"sessionId": "s", "update": update});
        self.json(
            Source::Agent,
            json!({"jsonrpc": "2.0", "method": "session/update", "params": params}),
        )
    }

    pub fn say(&mut self, text: &str) -> &mut Self {
        self.update("agent_message_chunk", json!({"content": {"type": "text", "text": text}}))
    }

    pub fn think(&mut self, text: &str) -> &mut Self {
        self.update("agent_thought_chunk", json!({"content": {"type": "text", "text": text}}))
    }

    pub fn announce(&mut self, id: &str, mut call: Value) -> &mut Self {
        call["toolCallId"] = id.into();
        self.update("tool_call", call)
    }

    pub fn amend(&mut self, id: &str, mut call: Value) -> &mut Self {
        call["toolCallId"] = id.into();
        self.update("tool_call_update", call)
    }

    pub fn ask(&mut self, id: Value, call: Value) -> &mut Self {
        let options = json!([
            {"optionId": "yes", "name": "Allow once", "kind": "allow_once"},
            {"optionId": "no", "name": "Reject", "kind": "reject_once"},
        ]);
        let params = json!({"toolCall": call, "options": options});
        self.json(
            Source::Agent,
            json!({"id": id, "method": "session/request_permission", "params": params}),
        )
    }

    pub fn choose(&mut self, id: Value, option: &str) -> &mut Self {
        let outcome = json!({"outcome": "selected", "optionId": option});
        self.json(Source::Client, json!({"id": id, "result": {"outcome": outcome}}))
    }

    pub fn notice(&mut self, text: &str, key: &str, pending: bool) -> &mut Self {
        let notice = json!({"event": "notice", "level": "warning", "text": text, "key": key, "pending": pending});
        self.json(Source::Extension, notice)
    }

    pub fn folded(&self) -> Transcript {
        let mut transcript = transcript(&Checkpoint::default());
        self.0.iter().for_each(|frame| transcript.fold(frame));
        transcript
    }

    /// Reads a text again, as the server does for an element's `data-url`.
    pub fn whole(&self, element: &Node) -> FullText {
        let numbers =
            element.attribute("data-url").rsplit('/').take(3).map(|it| it.parse().unwrap());
        let [piece, last, first] = numbers.collect::<Vec<u64>>().try_into().unwrap();
        let mut whole =
            FullText::new(TextRef { first: Seq(first), last: Seq(last), piece: piece as usize });
        self.0[first as usize - 1..].iter().all(|frame| whole.fold(frame));
        whole
    }

    /// The text of an element that is cut short, once its button has been pressed until it goes.
    pub fn unfolded(&self, element: &Node) -> String {
        if !element.tag().contains("data-from") {
            let children = element.children().iter().map(|child| self.unfolded(child));
            return if element.children().is_empty() { element.text() } else { children.collect() };
        }
        let [mut from, to] =
            ["data-from", "data-to"].map(|it| element.attribute(it).parse().unwrap());
        let mut text = String::new();
        while from < to {
            let more = parse(&self.whole(element).html(from, to).unwrap()).remove(0);
            from = more.attribute("data-to").parse().unwrap();
            text += &more.text();
        }
        text
    }

    /// The page of a viewer that followed frame by frame, which must be that of a newcomer too.
    pub fn page(&self) -> Dom {
        let (mut transcript, mut dom) = (transcript(&Checkpoint::default()), Dom::default());
        for frame in &self.0 {
            let cursor = transcript.seq();
            transcript.fold(frame);
            dom.apply(&transcript.patches_since(cursor));
        }
        assert_eq!(dom, page_of(&mut self.folded()));
        dom
    }
}
