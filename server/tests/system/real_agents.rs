//! What every real agent must do under Atlas, and what the real tests share.

mod dead_ends;
mod gemini;
mod own_work;
mod qwen;
mod storage;

use std::{fs, net::TcpListener};

use atlas_protocol::{Note, TurnId, TurnState};
use atlas_testkit::{ABORTED, Atlas, Conversation, Setup, Store, eventually, until};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::real_schema::assert_valid;

/// A real agent takes a core while it starts, and hundreds of megabytes.
static SLOTS: Semaphore = Semaphore::const_new(2);

pub struct Real {
    pub conversation: Conversation,
    pub atlas: Atlas,
    _slot: SemaphorePermit<'static>,
}

impl Real {
    pub async fn start(agent: &str, adjust: impl FnOnce(Setup) -> Setup) -> Self {
        let slot = SLOTS.acquire().await.unwrap();
        let setup = Setup::new(Store::Sqlite).real_agent(agent);
        let setup = setup.set("timeouts.start", "60s").set("timeouts.cancel", "40s");
        let atlas = adjust(setup).start().await;
        Self { conversation: atlas.conversation_with(agent).await, atlas, _slot: slot }
    }

    pub async fn allow(&self) {
        let request = self.conversation.permission().await;
        let option = request.options.iter().find(|option| option.kind == "allow_once").unwrap();
        assert!(self.conversation.answer(request.id, &option.id).await);
    }

    /// Allows a tool, once the page says that the subagent with this name asks for it.
    pub async fn allow_subagent(&self, name: &str) {
        until("a subagent's request", async || {
            let page = self.conversation.watch().await.html();
            page.split_once("Asked by the subagent").is_some_and(|(_, rest)| rest.contains(name))
        })
        .await;
        self.allow().await;
    }

    /// Prompts, and allows the tool that the agent asks for.
    pub async fn begin(&self, prompt: &str) -> TurnId {
        let turn = self.conversation.prompt(prompt).await;
        self.allow().await;
        turn
    }

    pub async fn finish(&self, prompt: &str) -> String {
        let turn = self.begin(prompt).await;
        self.conversation.ends(turn, TurnState::Completed).await;
        self.conversation.said(turn).await
    }

    /// Leaves a loop running that appends to the file `server`.
    pub async fn start_dev_server(&self) {
        let server = appending("server");
        self.finish(&format!(
            "RUN setsid sh -c '{server}' >/dev/null 2>&1 & until [ -s server ]; do sleep 0.05; done"
        ))
        .await;
    }

    pub fn size(&self, file: &str) -> u64 {
        fs::metadata(self.conversation.folder.join(file)).map_or(0, |file| file.len())
    }

    pub async fn grows(&self, file: &str) {
        let before = self.size(file);
        until(&format!("{file} to grow"), async || self.size(file) >= before + 10).await;
    }

    /// Stops the turn that appends to the file. The dev server, which is spared, is the clock.
    pub async fn stop_ends_the_growth_of(&self, file: &str, turn: TurnId) {
        self.grows(file).await;
        assert_eq!(self.conversation.stop(turn).await, ABORTED);
        let size = self.size(file);
        self.grows("server").await;
        assert_eq!(self.size(file), size, "{file} grew after Stop");
        self.conversation.ends(turn, TurnState::Stopped).await;
    }

    /// Waits for a turn that the agent begins after this one.
    pub async fn turn_after(&self, turn: TurnId) -> TurnId {
        let next = async || {
            let turns = self.conversation.report().await.turns;
            Some(turns.get(turns.iter().position(|it| it.id == turn)? + 1)?.id)
        };
        eventually("a turn that the agent begins", next).await
    }

    pub async fn runs(&self) -> usize {
        let notes = self.conversation.notes().await;
        notes.iter().filter(|note| matches!(note, Note::RunStarted { .. })).count()
    }
}

pub fn appending(file: &str) -> String {
    format!("while true; do echo >> {file}; sleep 0.05; done")
}

async fn works_stops_and_resumes(agent: &str) {
    let real = Real::start(agent, |setup| setup.set("timeouts.idle", "1s")).await;
    let conversation = &real.conversation;
    real.start_dev_server().await;
    assert!(real.finish("RUN echo hello | tee greeting").await.contains("hello"));
    assert_eq!(fs::read_to_string(conversation.folder.join("greeting")).unwrap(), "hello\n");

    let (inner, detached) = (appending("tool"), appending("tool"));
    let tool = format!("RUN setsid sh -c '{detached}' >/dev/null 2>&1 & ( {inner} ) & {inner}");
    real.stop_ends_the_growth_of("tool", real.begin(&tool).await).await;
    assert!(conversation.complete("Remember me").await.ends_with("echo: Remember me"));
    assert_eq!(real.runs().await, 1);

    assert_eq!(conversation.stop(None).await, ABORTED);
    conversation.complete("And me").await;
    conversation.falls_asleep().await;
    let runs = real.runs().await;
    let recalled = conversation.complete("RECALL").await;
    assert!(
        recalled.contains("tee greeting") && recalled.contains("Remember me | And me"),
        "{recalled}"
    );
    assert_eq!(real.runs().await, runs + 1);
    assert_eq!(conversation.markdown().await.matches("echo: Remember me").count(), 1);

    let notes = conversation.notes().await;
    assert!(!notes.iter().any(|note| matches!(note, Note::Warning { .. })), "{notes:?}");
    let sent = assert_valid(conversation).await;
    for method in ["session/new", "session/request_permission", "session/cancel", "session/resume"]
    {
        assert!(sent.contains(method), "{method} is not among {sent:?}");
    }
}

#[tokio::test]
async fn omp_works_stops_and_resumes() {
    works_stops_and_resumes("omp").await;
}

#[tokio::test]
async fn opencode_works_stops_and_resumes() {
    works_stops_and_resumes("opencode").await;
}

#[tokio::test]
async fn claude_works_stops_and_resumes() {
    works_stops_and_resumes("claude").await;
}

#[tokio::test]
async fn claude_does_nothing_about_a_background_command_that_stop_ended() {
    let real = Real::start("claude", |setup| setup).await;
    let conversation = &real.conversation;
    real.start_dev_server().await;
    let job = json!({"command": appending("job"), "run_in_background": true});
    // The model would give the same endless answer to the news of the job's death.
    let turn = real.begin(&format!("CALL Bash {job} THEN STREAM 99999 20")).await;
    conversation.shows("w1 ").await;
    real.stop_ends_the_growth_of("job", turn).await;
    assert_eq!(conversation.complete("Hello").await, "echo: Hello");
    assert!(assert_valid(conversation).await.contains("terminal/cancel"));
}

#[tokio::test]
async fn codex_works_stops_and_resumes() {
    works_stops_and_resumes("codex").await;
}

#[tokio::test]
async fn qwen_works_stops_and_resumes() {
    works_stops_and_resumes("qwen").await;
}

/// What opencode's own port answers to each password, asked by its shell since that shares its network.
async fn opencode_answers(own: Option<&str>, passwords: &[Option<&str>]) -> String {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let real = Real::start("opencode", |setup| {
        let arguments = json!(["opencode", setup.path("opencode"), "--port", port]);
        let setup = setup.set("agents.opencode.args", arguments);
        own.into_iter().fold(setup, |setup, own| setup.env("OPENCODE_SERVER_PASSWORD", own))
    })
    .await;
    let ask = |password: &Option<&str>| {
        let login = password.map(|password| BASE64_STANDARD.encode(format!("opencode:{password}")));
        let header = login.map(|login| format!(r"Authorization: Basic {login}\r\n"));
        let request = format!(
            r"GET /session HTTP/1.1\r\nHost: 127.0.0.1\r\n{}\r\n",
            header.unwrap_or_default()
        );
        format!(
            "exec 3<>/dev/tcp/127.0.0.1/{port}; printf '{request}' >&3; read -r _ code _ <&3; echo $code\n"
        )
    };
    let script: String = passwords.iter().map(ask).collect();
    fs::write(real.conversation.folder.join("ask"), script).unwrap();
    real.finish("RUN bash ask").await
}

#[tokio::test]
async fn opencodes_port_needs_a_password_which_is_the_users_own_if_there_is_one() {
    assert_eq!(opencode_answers(None, &[None, Some("")]).await, "done: 401\n401");
    assert_eq!(opencode_answers(Some("mine"), &[None, Some("mine")]).await, "done: 401\n200");
}
