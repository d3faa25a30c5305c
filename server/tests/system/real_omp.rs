//! Real omp with Atlas's extension: its inner shell, its fallbacks and the turns that it starts.

use std::fs;

use atlas_protocol::{TurnId, TurnState};
use atlas_testkit::{ABORTED, Logged, eventually};
use serde_json::json;

use crate::{
    real_agents::{Real, appending},
    real_schema::assert_valid,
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
async fn a_subagent_is_not_taken_for_omp_itself() {
    let real = Real::start("omp", |setup| setup).await;
    let task = json!({"context": "A test", "tasks": [{"task": "Count.\nNEXT STREAM 1\n"}]});
    real.conversation.complete(&format!("CALL task {task}")).await;
    real.conversation.shows("task-result").await;
    let lines: Vec<_> = real.conversation.frames().await.iter().map(Logged::json).collect();
    assert_eq!(lines.iter().filter(|line| line["event"] == "ready").count(), 1);
    assert!(!lines.iter().any(|line| line["update"]["content"]["text"] == "w1 "));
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
