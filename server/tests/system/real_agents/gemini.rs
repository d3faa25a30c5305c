//! Gemini CLI, which has only `session/load`, and chooses its model in an older way.

use std::fs;

use atlas_protocol::Note;
use atlas_testkit::{ABORTED, assert_has};

use super::{Real, appending};
use crate::real_schema::assert_valid;

#[tokio::test]
async fn gemini_works_fails_stops_and_resumes_again_and_again_with_its_settings() {
    let real = Real::start("gemini", |setup| setup.set("timeouts.idle", "1s")).await;
    let conversation = &real.conversation;
    real.start_dev_server().await;
    let turn = real.begin("RUN touch file; expr 600000 + 54321 THEN REFUSE 400").await;
    let cause = conversation.fails(turn).await;
    assert_eq!(cause.trim(), "gemini reported an error: the model fails, as it was told to");
    assert_has(&conversation.markdown().await, &["654321"]);
    let turn = real.begin(&format!("RUN {}", appending("tool"))).await;
    real.stop_ends_the_growth_of("tool", turn).await;
    real.finish(r#"CALL run_shell_command {"command": "sleep 600", "is_background": true}"#).await;
    conversation.status(|it| it.activity.tasks.iter().any(|task| task.label == "sleep 600")).await;

    conversation.configure("model", "gemini-2.5-pro").await.unwrap();
    conversation.configure("mode", "autoEdit").await.unwrap();
    assert_eq!(conversation.complete("Remember me").await, "echo: Remember me");
    assert_eq!(conversation.stop(None).await, ABORTED);
    conversation.falls_asleep().await;
    assert_has(&conversation.complete("MODEL").await, &["model: gemini-2.5-pro"]);
    conversation.falls_asleep().await;

    let login = real.atlas.path("gemini/.gemini/oauth_creds.json");
    fs::write(&login, "{}").unwrap();
    fs::write(real.atlas.path("gemini/only-key"), "").unwrap();
    assert_has(&conversation.complete("RECALL").await, &["Remember me | MODEL]"]);
    assert!(login.exists());
    assert_eq!(real.runs().await, 4, "one has refused to load the session");

    let shown = conversation.markdown().await;
    for once in
        ["echo: Remember me", "Model changed to gemini-2.5-pro", "Mode changed to Auto Edit"]
    {
        assert_eq!(shown.matches(once).count(), 1, "{once} in {shown}");
    }
    assert!(!shown.contains("MODE_UPDATE"), "{shown}");
    assert_eq!(conversation.report().await.turns.len(), 7);
    let notes = conversation.notes().await;
    assert!(!notes.iter().any(|note| matches!(note, Note::Warning { .. })), "{notes:?}");
    assert!(!assert_valid(conversation).await.contains("authenticate"));
}
