//! One conversation, as one client sees it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use atlas_protocol::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Method, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;
use uuid::Uuid;

use crate::{Client, Process, Viewer, eventually, new_turn, until};

#[derive(Clone)]
pub struct Conversation {
    pub id: ConversationId,
    pub folder: PathBuf,
    pub client: Client,
}

/// A line of the frames endpoint.
#[derive(Clone, Debug, PartialEq)]
pub struct Logged {
    pub seq: u64,
    pub turn: Option<TurnId>,
    pub from: Source,
    /// Since the Unix epoch.
    pub time: Duration,
    pub body: Vec<u8>,
}

impl Logged {
    /// Null where the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn note(&self) -> Option<Note> {
        (self.from == Source::Atlas).then(|| serde_json::from_slice(&self.body).expect("a note"))
    }
}

impl Conversation {
    pub async fn create(client: &Client, agent: &str, folder: PathBuf) -> Self {
        let body = json!({"agent": agent, "cwd": folder});
        let Created { id } = client.call("create_conversation", body).await;
        Self { id, folder, client: client.clone() }
    }

    /// The same conversation through another instance, or as another user.
    pub fn via(&self, client: &Client) -> Self {
        Self { client: client.clone(), ..self.clone() }
    }

    /// `POST /api/NAME`, with `conversation` added to the body.
    pub async fn try_call<T: DeserializeOwned>(
        &self,
        name: &str,
        mut body: Value,
    ) -> Result<T, Error> {
        body["conversation"] = json!(self.id);
        self.client.try_call(name, body).await
    }

    pub async fn call<T: DeserializeOwned>(&self, name: &str, body: Value) -> T {
        self.try_call(name, body).await.expect(name)
    }

    /// The message with which a call is refused.
    pub async fn refusal(&self, name: &str, body: Value) -> String {
        self.try_call::<Value>(name, body).await.expect_err(name).message
    }

    /// Offers a file for a prompt to attach, and gives the answer, whatever it is.
    pub async fn try_upload(&self, name: &str, bytes: &[u8]) -> Response {
        let name: String = byte_serialize(name.as_bytes()).collect();
        let path = format!("/api/conversations/{}/attachments?name={name}", self.id);
        self.client.request(Method::POST, &path).body(bytes.to_vec()).send().await.expect(&path)
    }

    pub async fn upload(&self, name: &str, bytes: &[u8]) -> Attachment {
        let response = self.try_upload(name, bytes).await.error_for_status().expect(name);
        response.json().await.expect(name)
    }

    /// Waits until the index has caught up, and says whether a search finds the conversation.
    pub async fn is_found_by(&self, query: &str) -> bool {
        let search = async || self.client.call::<Found>("search", json!({"query": query})).await;
        let found =
            eventually("the index", async || Some(search().await).filter(|it| !it.indexing)).await;
        found.hits.iter().any(|hit| hit.conversation == self.id)
    }

    pub async fn prompt(&self, text: &str) -> TurnId {
        self.call::<Prompted>("prompt", json!({"turn": new_turn(), "text": text})).await.turn
    }

    /// "Send now".
    pub async fn interrupt(&self, text: &str) -> TurnId {
        let body = json!({"turn": new_turn(), "text": text, "when_busy": "interrupt"});
        self.call::<Prompted>("prompt", body).await.turn
    }

    pub async fn steer(&self, text: &str) -> TurnId {
        let body = json!({"turn": new_turn(), "text": text, "when_busy": "steer"});
        self.call::<Prompted>("prompt", body).await.turn
    }

    /// Prompts, waits for the turn to complete, and gives what the agent said in it.
    pub async fn complete(&self, text: &str) -> String {
        let turn = self.prompt(text).await;
        self.ends(turn, TurnState::Completed).await;
        self.said(turn).await
    }

    /// Prompts, and waits until the agent has run the script and stands at the gate `go`, before
    /// the script `rest`. Gives the turn and the agent's process.
    pub async fn hold(&self, script: &str, rest: &str) -> (TurnId, Process) {
        let file = format!("held-{}", Uuid::new_v4());
        let turn = self.prompt(&format!("{script}\ntouch {file}\ngate go\n{rest}")).await;
        (turn, self.process(&file).await)
    }

    pub async fn stop(&self, turn: impl Into<Option<TurnId>>) -> Stopped {
        self.call("stop", json!({"turn": turn.into()})).await
    }

    pub async fn answer(&self, request: PermissionId, option: &str) -> bool {
        self.accepts("answer", json!({"request": request, "option": option})).await
    }

    pub async fn accepts(&self, name: &str, body: Value) -> bool {
        self.call::<Accepted>(name, body).await.accepted
    }

    pub async fn controls(&self) -> Controls {
        self.call("controls", json!({})).await
    }

    pub async fn configure(&self, setting: &str, value: &str) -> Result<(), Error> {
        self.try_call("configure", json!({"setting": setting, "value": value})).await
    }

    pub async fn answer_form(
        &self,
        request: PermissionId,
        action: &str,
        fields: &[(&str, &str)],
    ) -> Result<bool, Error> {
        let body = json!({"request": request, "action": action, "fields": fields});
        self.try_call::<Accepted>("answer_form", body).await.map(|it| it.accepted)
    }

    /// Atlas's answers to the agent's requests in this turn, each a `result` or an `error`.
    pub async fn replies(&self, turn: TurnId) -> Vec<Value> {
        let frames = self.frames().await.into_iter();
        let sent = frames.filter(|frame| frame.turn == Some(turn) && frame.from == Source::Client);
        sent.map(|frame| frame.json()).filter(|line| line["method"].is_null()).collect()
    }

    /// Completes a script, and gives those answers.
    pub async fn exchange(&self, script: &str) -> Vec<Value> {
        let turn = self.prompt(script).await;
        self.ends(turn, TurnState::Completed).await;
        self.replies(turn).await
    }

    pub async fn resume(&self) -> RunId {
        self.call::<Resumed>("resume", json!({})).await.run
    }

    pub async fn report(&self) -> Report {
        self.call("conversation", json!({})).await
    }

    pub async fn state(&self, turn: TurnId) -> TurnState {
        let turns = self.report().await.turns;
        turns.iter().find(|known| known.id == turn).expect("a known turn").state
    }

    /// Waits for the turn's end, which must be this one.
    pub async fn ends(&self, turn: TurnId, expected: TurnState) {
        let over = |state: &TurnState| !matches!(state, TurnState::Queued | TurnState::Running);
        let state =
            eventually("the turn's end", async || Some(self.state(turn).await).filter(over));
        let state = state.await;
        assert!(state == expected, "{state:?}, not {expected:?}: {:?}", self.ending(turn).await);
    }

    /// Waits for the turn to fail, and gives the reason with its detail.
    pub async fn fails(&self, turn: TurnId) -> String {
        self.ends(turn, TurnState::Failed).await;
        let problem = self.ending(turn).await.problem.expect("a reason");
        format!("{}\n{}", problem.message, problem.detail)
    }

    /// Waits for an open permission request.
    pub async fn permission(&self) -> Permission {
        eventually("a permission request", async || self.report().await.permissions.pop()).await
    }

    pub async fn watch(&self) -> Viewer {
        let cursor = Cursor { conversation: Some(self.id), ..Cursor::default() };
        Viewer::connect(&self.client, cursor).await
    }

    /// Waits until a page would show such a status.
    pub async fn status(&self, wanted: impl Fn(&Status) -> bool) -> Status {
        self.watch().await.until_status(wanted).await
    }

    pub async fn falls_asleep(&self) {
        self.status(|status| status.activity.agent == AgentState::Asleep).await;
    }

    pub async fn get(&self, path: &str) -> String {
        self.client.get(&format!("/api/conversations/{}/{path}", self.id)).await
    }

    pub async fn markdown(&self) -> String {
        self.get("transcript.md").await
    }

    /// Waits until the transcript has this text. A prompt counts too, unlike in [`Self::says`].
    pub async fn shows(&self, text: &str) {
        until(&format!("the text {text:?}"), async || self.markdown().await.contains(text)).await;
    }

    pub async fn frames(&self) -> Vec<Logged> {
        self.frames_after(0).await
    }

    /// Reading the log also checks that it has no gap.
    pub async fn frames_after(&self, after: u64) -> Vec<Logged> {
        let parse = |(line, seq): (&str, u64)| {
            let frame: Value = serde_json::from_str(line).expect(line);
            assert_eq!(frame["seq"], seq, "a gap in the log");
            let body = match (frame["body"].as_str(), frame["body_base64"].as_str()) {
                (Some(text), None) => text.into(),
                (None, Some(coded)) => BASE64_STANDARD.decode(coded).expect(line),
                _ => panic!("not exactly one body: {line}"),
            };
            let turn = serde_json::from_value(frame["turn"].clone()).expect(line);
            let from = serde_json::from_value(frame["from"].clone()).expect(line);
            let time = Duration::from_millis(frame["time"].as_u64().expect(line));
            Logged { seq, turn, from, time, body }
        };
        self.get(&format!("frames?after={after}"))
            .await
            .lines()
            .zip(after + 1..)
            .map(parse)
            .collect()
    }

    pub async fn notes(&self) -> Vec<Note> {
        self.frames().await.iter().filter_map(Logged::note).collect()
    }

    /// The note that ended the turn, of which there must be exactly one.
    pub async fn ending(&self, turn: TurnId) -> Ending {
        let mut endings = Vec::new();
        for frame in self.frames().await.iter().filter(|frame| frame.turn == Some(turn)) {
            if let Some(Note::TurnEnded(ending)) = frame.note() {
                endings.push(ending);
            }
        }
        assert_eq!(endings.len(), 1, "a turn ends once: {endings:?}");
        endings.remove(0)
    }

    /// The text of the turn's message chunks, from the log.
    pub async fn said(&self, turn: TurnId) -> String {
        let mut text = String::new();
        for frame in self.frames().await.iter().filter(|frame| frame.turn == Some(turn)) {
            let update = &frame.json()["params"]["update"];
            if update["sessionUpdate"] == "agent_message_chunk" {
                text += update["content"]["text"].as_str().unwrap_or_default();
            }
        }
        text.trim().into()
    }

    /// Waits until the agent has said this text in the turn.
    pub async fn says(&self, turn: TurnId, text: &str) {
        until(&format!("the words {text:?}"), async || self.said(turn).await.contains(text)).await;
    }

    /// Lets the scripted agent through `gate NAME`.
    pub fn open(&self, gate: &str) {
        fs::write(self.folder.join(gate), "").expect(gate);
    }

    /// Waits for a file with the id of a live process, as `touch FILE` and `echo $$ > FILE` write.
    pub async fn process(&self, file: &str) -> Process {
        let read = || fs::read_to_string(self.folder.join(file)).ok()?.trim().parse().ok();
        let pid = eventually(&format!("the file {file}"), async || read()).await;
        Process::find(pid).unwrap_or_else(|| panic!("the process in {file} has already gone"))
    }
}
