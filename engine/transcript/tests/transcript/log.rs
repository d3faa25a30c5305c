//! Writes the logs that the tests fold.

use atlas_protocol::{
    ConversationId, Ending, Frame, Note, Problem, RunId, Seq, Source, TurnId, TurnState,
};
use atlas_transcript::{
    Checkpoint, FullText, Passages, PlainText, PlainTextStream, TextRef, Transcript,
};
use base64::{Engine, engine::general_purpose::STANDARD};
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

/// A list of one text block.
pub fn blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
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

    pub fn update(&mut self, kind: &str, update: Value) -> &mut Self {
        self.update_in("s", kind, update)
    }

    pub fn update_in(&mut self, session: &str, kind: &str, mut update: Value) -> &mut Self {
        update["sessionUpdate"] = kind.into();
        let params = json!({"sessionId": session, "update": update});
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

    /// A turn whose prompt has been sent to an agent that speaks version 2.
    pub fn in_version_2() -> Self {
        let mut log = Self::in_turn();
        log.request(Source::Client, 1, "session/prompt", json!({"sessionId": "s"}));
        log.update("state_update", json!({"state": "running", "background": []}));
        log.update("user_message", json!({"messageId": "prompt", "content": blocks("Go")}));
        log
    }

    /// Begins a command of the agent's own, whose call and terminal have this id.
    pub fn run(&mut self, session: &str, id: &str, command: &str) -> &mut Self {
        let call = json!({
            "toolCallId": id, "kind": "execute", "title": command, "status": "in_progress",
            "rawInput": {"command": command}, "content": [{"type": "terminal", "terminalId": id}],
        });
        self.update_in(session, "terminal_update", json!({"terminalId": id, "command": command}));
        self.update_in(session, "tool_call_update", call)
    }

    pub fn output(&mut self, session: &str, id: &str, bytes: impl AsRef<[u8]>) -> &mut Self {
        let chunk = json!({"terminalId": id, "data": STANDARD.encode(bytes)});
        self.update_in(session, "terminal_output_chunk", chunk)
    }

    pub fn snapshot(&mut self, id: &str, text: &str) -> &mut Self {
        let output = json!({"data": STANDARD.encode(text)});
        self.update("terminal_update", json!({"terminalId": id, "output": output}))
    }

    pub fn exit(&mut self, session: &str, id: &str, code: i64) -> &mut Self {
        let status = if code == 0 { "completed" } else { "failed" };
        let exit = json!({"terminalId": id, "exitStatus": {"exitCode": code, "signal": null}});
        self.update_in(session, "terminal_update", exit);
        self.update_in(session, "tool_call_update", json!({"toolCallId": id, "status": status}))
    }

    pub fn say_in(&mut self, session: &str, message: &str, text: &str) -> &mut Self {
        let chunk = json!({"messageId": message, "content": blocks(text)[0]});
        self.update_in(session, "agent_message_chunk", chunk)
    }

    /// Reports a subagent as running, or else as at rest for this reason.
    pub fn subagent(
        &mut self,
        session: &str,
        title: Option<&str>,
        stop_reason: Option<&str>,
    ) -> &mut Self {
        let state = if stop_reason.is_some() { "idle" } else { "running" };
        let state = json!({"state": state, "stopReason": stop_reason});
        self.update(
            "subagent_update",
            json!({"sessionId": session, "title": title, "state": state}),
        )
    }

    pub fn steer(&mut self, text: &str) -> &mut Self {
        let prompt_id = TurnId(Default::default());
        self.note(Note::Steered { prompt_id, prompt: text.into(), attachments: Vec::new() })
    }

    pub fn cancel(&mut self) -> &mut Self {
        self.json(Source::Client, json!({"method": "session/cancel", "params": {"sessionId": "s"}}))
    }

    pub fn fail(&mut self, cause: &str) -> &mut Self {
        self.note(Note::TurnEnded(Ending::new(TurnState::Failed, Some(Problem::new(cause)))))
    }

    /// The answer as plain text, and the lines around it.
    pub fn told(&self) -> (String, Vec<String>) {
        let (mut stream, mut answer, mut lines) =
            (PlainTextStream::default(), String::new(), Vec::new());
        for told in self.0.iter().filter_map(|frame| stream.fold(frame)) {
            match told {
                PlainText::Answer(text) => answer += &text,
                PlainText::Aside(line) | PlainText::Answered(_, line) => lines.push(line),
                PlainText::Question(question) => lines.push(question.headline),
            }
        }
        (answer, lines)
    }

    /// The entries in which a search finds these words.
    pub fn found(&self, words: &str) -> Vec<Seq> {
        let mut passages = Passages::new(&Checkpoint::default());
        self.0.iter().for_each(|frame| passages.fold(frame));
        let revisions = passages.take().into_iter();
        revisions.filter(|(_, it)| it.passages.concat().contains(words)).map(|(id, _)| id).collect()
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
