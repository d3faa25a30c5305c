//! The table of every route and server function, and what each shows to another user.

use atlas_protocol::Login;
use atlas_testkit::*;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::upgrade;
use crate::notifications::service::keys;

pub const SECRET: &str = "the-owners-words";

/// The routes that need no login. They have tests of their own.
pub const OPEN: [&str; 4] = ["/login", "/healthz", "/assets/{*name}", "/service-worker.js"];

/// The route that takes no login but a token of its own, which opens nothing else.
pub const METRICS: &str = "/metrics";

/// What a route shows to a user who does not own the conversation.
#[derive(Clone, Copy, PartialEq)]
pub enum OtherUser {
    NotFound,
    Conflict,
    /// It answers, with this in its body.
    Answer(&'static str),
}

/// A route, with a request that it serves for the owner.
pub struct Route {
    /// The path as the router spells it, or the path of a server function.
    pub pattern: String,
    pub other_user: OtherUser,
    method: Method,
    path: String,
    body: Value,
}

impl Route {
    /// The request, without a login.
    pub fn request(&self, client: &Client) -> RequestBuilder {
        let request = client.anonymous(self.method.clone(), &self.path);
        match &self.body {
            _ if self.path == "/api/feed" => upgrade(request),
            Value::Null => request,
            body => request.json(body),
        }
    }
}

/// Makes a conversation with a running turn, an open permission request, a queued prompt and files,
/// and lists the requests that would read or change it. The last ones delete it and end the login.
pub async fn all_routes(atlas: &Atlas) -> (Conversation, Vec<Route>) {
    use OtherUser::{Answer, Conflict, NotFound};
    let conversation = atlas.conversation().await;
    let (id, cwd) = (conversation.id, &conversation.folder);
    std::fs::write(cwd.join("a"), SECRET).unwrap();
    let attachment = conversation.upload("a", SECRET.as_bytes()).await;
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    let image = json!({"sessionUpdate": "agent_message_chunk", "content": image});
    let running = conversation.prompt(&format!("update {image}\nask {SECRET}\ngate go")).await;
    let request = conversation.permission().await.id;
    let turn = conversation.prompt(SECRET).await;
    let frames = conversation.frames().await;
    let image = frames.iter().find(|it| it.json()["params"]["update"] == image).unwrap().seq;
    atlas.client.call::<Value>("create_token", json!({"name": SECRET})).await;
    let logins: Vec<Login> = atlas.client.call("logins", json!({})).await;
    let login = logins.iter().find(|login| login.name == SECRET).unwrap().id;

    let places = [
        ("{id}", id.to_string()),
        ("{seq}", image.to_string()),
        ("{index}", "0".into()),
        ("{first}/{last}/{piece}", "1/1/0".into()),
        ("{attachment}", attachment.id.to_string()),
        ("{turn}", running.to_string()),
    ];
    let route = |method, address: &str, body, other_user| Route {
        pattern: address.split('?').next().unwrap().into(),
        path: places.iter().fold(address.into(), |path, (name, value)| path.replace(name, value)),
        method,
        body,
        other_user,
    };
    let get = |address, other_user| route(Method::GET, address, Value::Null, other_user);
    let below = |method, rest| {
        route(method, &format!("/api/conversations/{{id}}/{rest}"), Value::Null, NotFound)
    };
    let call =
        |name, body, other_user| route(Method::POST, &format!("/api/{name}"), body, other_user);
    let on = |name, mut body: Value| {
        body["conversation"] = json!(id);
        call(name, body, NotFound)
    };
    let nothing = Answer(r#"{"outcome":"not_found","running":null}"#);
    // Nothing is sent there: the next call ends the subscription.
    let subscription = json!({"endpoint": "https://push.invalid/a", "keys": keys()});
    let routes = vec![
        get("/", Answer("<html")),
        get("/c/{id}", NotFound),
        get("/api/feed", Answer("")),
        below(Method::GET, "frames"),
        below(Method::GET, "frames/{seq}"),
        below(Method::GET, "frames/{seq}/media/{index}"),
        below(Method::GET, "text/{first}/{last}/{piece}"),
        below(Method::GET, "transcript.md"),
        below(Method::GET, "turns/{turn}/follow"),
        below(Method::GET, "file?path=a"),
        below(Method::GET, "attachments/{attachment}"),
        below(Method::DELETE, "attachments/{attachment}"),
        Route { body: json!("bytes"), ..below(Method::POST, "attachments?name=a") },
        call("diagram", json!({"text": "graph TD\nA"}), Answer("data:image")),
        call("hosts", json!({}), Answer("scripted")),
        call("folder", json!({"path": cwd}), Answer("children")),
        call("create_conversation", json!({"agent": "scripted", "cwd": cwd}), Answer("id")),
        call("conversations", json!({}), Answer("more")),
        call("find_titles", json!({"query": "update"}), Answer("[]")),
        call("search", json!({"query": SECRET}), Answer(r#""hits":[]"#)),
        call("poll", json!({"cursor": {"conversation": id}}), Answer(r#""missing":true"#)),
        call("logins", json!({}), Answer("current")),
        call("create_token", json!({"name": "x"}), Answer("atlas_")),
        call("rename_login", json!({"login": login, "name": "x"}), NotFound),
        call("revoke", json!({"login": login}), NotFound),
        call("pair", json!({}), Answer("code")),
        call("pairing", json!({"id": login}), Answer("over")),
        call("notifications", json!({}), Answer("webhooks")),
        call("subscribe", subscription, Answer("null")),
        call("unsubscribe", json!({}), Answer("null")),
        call("test_notifications", json!({}), Conflict),
        call("sessions", json!({"agent": "scripted", "cwd": cwd}), Conflict),
        call("adopt", json!({"agent": "scripted", "cwd": cwd, "session": "x"}), Conflict),
        on("fork", json!({})),
        on("hand_over", json!({"agent": "scripted"})),
        on("release", json!({})),
        on("conversation", json!({})),
        on("entries", json!({"before": 1000})),
        on("inspect", json!({})),
        on("inspect_frame", json!({"seq": 1})),
        on("stderr", json!({})),
        on("controls", json!({})),
        on("mentions", json!({"query": ""})),
        on("browse", json!({"path": "a"})),
        on("changes", json!({})),
        on("changes_view", json!({"part": "commit"})),
        on("undo_plan", json!({"turn": running})),
        on("undo", json!({"turn": running, "plan": "x"})),
        on("commit", json!({"paths": ["a"], "message": "x"})),
        on("push", json!({})),
        on("worktree", json!({})),
        on("remove_worktree", json!({})),
        on("prompt_text", json!({"turn": turn})),
        on("earlier_prompt", json!({})),
        on("prompt", json!({"turn": new_turn(), "text": "x"})),
        on("edit_prompt", json!({"turn": turn, "text": "x"})),
        on("hold_prompt", json!({"turn": turn, "held": false})),
        on("resume_queue", json!({})),
        on("dismiss_prompts", json!({"turns": [turn]})),
        on("drafts", json!({})),
        on("save_drafts", json!({"writer": "a", "changes": []})),
        on("resume", json!({})),
        on("configure", json!({"setting": "mode", "value": "plan"})),
        on("saw_request", json!({"request": request})),
        on("answer", json!({"request": request, "option": "yes"})),
        on("answer_form", json!({"request": request, "action": "cancel"})),
        on("end_background", json!({})),
        on("end_task", json!({"task": "process-1"})),
        on("task_output", json!({"task": format!("tool-{image}")})),
        on("slot_holders", json!({})),
        on("withdraw", json!({"turn": turn})),
        on("send_now", json!({"turn": turn})),
        call("stop", json!({"conversation": id, "turn": running}), nothing),
        on("fresh_start", json!({})),
        on("change_folder", json!({"cwd": conversation.folder})),
        on("mark_read", json!({"turn": running})),
        on("rename", json!({"title": "x"})),
        on("pin", json!({"pinned": true})),
        on("archive", json!({"archived": true})),
        on("delete", json!({})),
        call("log_out", json!({}), Answer("null")),
    ];
    (conversation, routes)
}
