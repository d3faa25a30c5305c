//! Real omp with Atlas's extension: its inner shell, its failures and the turns that it starts.

mod steering;
mod subagents;

use std::fs;

use atlas_protocol::{TurnId, TurnState};
use atlas_testkit::{ABORTED, Logged, Repository, assert_has, eventually, until};
use serde_json::{Value, json};

use crate::{
    real_agents::{Real, appending},
    real_schema::assert_valid,
    undo::undo,
};

fn in_background(command: &str) -> String {
    format!("CALL bash {}", json!({"command": command, "async": true}))
}

impl Real {
    async fn page(&self) -> String {
        self.atlas.client.get(&format!("/c/{}", self.conversation.id)).await
    }

    async fn turns(&self) -> Vec<TurnId> {
        self.conversation.report().await.turns.iter().map(|turn| turn.id).collect()
    }

    /// Has the end of a background command, after its turn, set omp to work on this prompt.
    async fn wakes_to(&self, prompt: &str) -> TurnId {
        let count = self.turns().await.len();
        let wait = format!("until [ -e go{count} ]; do sleep 0.05; done");
        self.finish(&in_background(&format!("{wait}; echo 'NEXT {prompt}'"))).await;
        self.conversation.open(&format!("go{count}"));
        eventually("omp's own turn", async || self.turns().await.get(count + 1).copied()).await
    }

    /// Stops a turn that has gone on past a step which left a loop appending to the file.
    async fn stop_reaches(&self, file: &str, step: &str) {
        let turn = self.begin(&format!("{step} THEN STREAM 9999 20")).await;
        eventually("the next step", async || self.conversation.said(turn).await.find("w1 ")).await;
        self.stop_ends_the_growth_of(file, turn).await;
    }
}

#[tokio::test]
async fn stop_ends_a_command_that_omp_moved_to_the_background() {
    let real = Real::start("omp", |setup| setup).await;
    let settings = real.conversation.folder.join(".omp");
    fs::create_dir(&settings).unwrap();
    fs::write(settings.join("config.yml"), "bash: {autoBackground: {thresholdMs: 100}}").unwrap();
    real.finish(&format!("RUN {}", appending("server"))).await;
    real.stop_reaches("moved", &format!("RUN {}", appending("moved"))).await;
}

#[tokio::test]
async fn stop_ends_the_turns_loops_inside_omp_and_spares_those_of_earlier_turns() {
    let real = Real::start("omp", |setup| setup).await;
    real.finish(&in_background(&appending("server"))).await;
    // Unless its shell also has a child, omp drops such a loop at some garbage collection.
    let subshell = format!("RUN sh -c 'sleep 600' & ( {} ) &", appending("subshell"));
    real.stop_reaches("subshell", &subshell).await;
    real.stop_reaches("job", &in_background(&appending("job"))).await;
    assert_eq!((real.turns().await.len(), real.runs().await), (3, 1));

    let listed = real.conversation.status(|_| true).await.activity.background;
    assert!(listed.iter().any(|process| process.command == appending("server")), "{listed:?}");
    assert_eq!(real.conversation.stop(None).await, ABORTED);
    let size = real.size("server");
    real.conversation.complete("STREAM 10 20").await;
    assert_eq!((real.size("server"), real.turns().await.len()), (size, 4));
    assert_valid(&real.conversation).await;
}

#[tokio::test]
async fn the_page_names_both_models_of_a_fallback() {
    let real = Real::start("omp", |setup| setup).await;
    assert!(real.conversation.complete("FAIL").await.ends_with("answered by fallback"));
    let page = real.page().await;
    for text in ["fell back from the model test/primary to test/fallback", "Retry 1 succeeded"] {
        assert!(page.contains(text), "{text} is not in {}", real.conversation.markdown().await);
    }
    real.conversation.complete("Hello").await;
    assert_eq!(real.turns().await.len(), 2);
    assert_valid(&real.conversation).await;
}

#[tokio::test]
async fn a_turn_fails_when_every_model_refuses_and_says_why_once() {
    let real = Real::start("omp", |setup| setup).await;
    let conversation = &real.conversation;
    let cause = "400 the model fails, as it was told to";
    let turn = conversation.prompt("REFUSE 400").await;
    assert_eq!(conversation.fails(turn).await.trim(), format!("omp reported an error: {cause}"));
    assert_eq!(conversation.said(turn).await, "");

    let reason = conversation.fails(real.wakes_to("REFUSE 429").await).await;
    assert_has(&reason, &["429 the model fails"]);
    let reason = conversation.fails(conversation.prompt("REFUSE CONTEXT").await).await;
    assert_has(&reason, &["maximum context length"]);
}

#[tokio::test]
async fn work_that_omp_starts_itself_is_a_turn_that_is_shown_kept_and_stopped() {
    let real = Real::start("omp", |setup| setup.set("timeouts.idle", "100ms")).await;
    let conversation = &real.conversation;
    // This keeps omp from being retired until its own turn has begun.
    real.finish("RUN setsid sh -c 'until [ -e begun ]; do sleep 0.05; done' >/dev/null 2>&1 &")
        .await;
    let turn = real.wakes_to("RUN touch begun; sleep 1; echo $((6 * 7))").await;
    real.allow().await;
    conversation.ends(turn, TurnState::Completed).await;
    let page = real.page().await;
    assert!(page.contains("entry unprompted") && page.contains("done: 42"), "{page}");
    assert_eq!(page.matches("entry tool").count(), 3);

    real.start_dev_server().await;
    let turn = real.wakes_to(&format!("RUN {}", appending("own"))).await;
    real.allow().await;
    real.stop_ends_the_growth_of("own", turn).await;
    assert!(conversation.complete("RECALL").await.contains("6 * 7"));
    assert_eq!(real.turns().await.len(), 7);
    assert!(assert_valid(conversation).await.contains("session/close"));
}

#[tokio::test]
async fn omps_own_turn_is_reviewed_and_undone_and_a_resume_shows_it_once() {
    let real = Real::start("omp", |setup| setup).await;
    let conversation = &real.conversation;
    let repository = Repository::at(conversation.folder.clone());
    let turn = real.wakes_to("RUN echo $((6 * 7)) | tee made").await;
    // The snapshot is taken beside omp's work, which here waits for its permission.
    let changes = async || conversation.try_call::<Value>("changes", json!({"turn": turn})).await;
    until("the turn's first snapshot", async || changes().await.is_ok()).await;
    real.allow().await;
    conversation.ends(turn, TurnState::Completed).await;
    assert_eq!(conversation.changed(json!({"turn": turn})).await, ["added made"]);
    undo(conversation, turn).await;
    assert_eq!(repository.read("made"), None);

    // A Stop of omp's own turn closes the session and resumes it.
    let turn = real.wakes_to("STREAM 9999 20").await;
    conversation.shows("w1 ").await;
    assert_eq!(conversation.stop(turn).await, ABORTED);
    conversation.complete("Hello").await;
    let shown = conversation.markdown().await;
    for text in ["done: 42", "w1 "] {
        assert_eq!(shown.matches(text).count(), 1, "{text} in {shown}");
    }
    assert!(assert_valid(conversation).await.contains("session/resume"));
}

#[tokio::test]
async fn the_whole_plan_comes_before_the_request_to_approve_it() {
    let real = Real::start("omp", |setup| setup).await;
    let conversation = &real.conversation;
    conversation.complete("Hello").await;
    conversation.configure("mode", "plan").await.unwrap();
    let plan: String = (1..=20).map(|step| format!("- Step {step}\n")).collect();
    let write = |path, content| format!("CALL write {}", json!({"path": path, "content": content}));
    let steps = [write("local://long-plan.md", &*plan), write("xd://propose", "long")];
    conversation.prompt(&steps.join(" THEN ")).await;
    let before_the_form = async || {
        let lines: Vec<_> = conversation.frames().await.iter().map(Logged::json).collect();
        let form = lines.iter().position(|line| line["method"] == "elicitation/create")?;
        Some(lines[..form].to_vec())
    };
    let lines = eventually("the request", before_the_form).await;
    assert!(lines.iter().any(|line| line["update"]["plan"]["content"] == plan));
}

#[tokio::test]
async fn without_the_extension_omp_works_the_page_says_so_and_stop_still_stops() {
    let real = Real::start("omp", |setup| {
        let launcher = concat!(env!("CARGO_MANIFEST_DIR"), "/../testkit/agents/launch.sh");
        let damage = r#"echo 'throw 1' > "${@: -1}"; exec "$@""#;
        let home = setup.path("omp").display().to_string();
        setup.offer("omp", "bash".as_ref(), &["-c", damage, "-", launcher, "omp", &home])
    })
    .await;
    let turn =
        real.begin(&format!("{} THEN STREAM 9999 20", in_background(&appending("job")))).await;
    real.grows("job").await;
    assert!(real.page().await.contains("extension did not load in omp"));
    assert_eq!(real.conversation.stop(turn).await, ABORTED);
    let size = real.size("job");
    assert_eq!(real.conversation.complete("Hello").await, "echo: Hello");
    assert_eq!(real.size("job"), size);
}
