//! The ways on, with real agents.

use super::Real;
use crate::permissions::reject;

async fn hears_the_reason_for_a_rejection_once(agent: &str) {
    let real = Real::start(agent, |setup| setup).await;
    let chat = &real.conversation;
    chat.prompt("RUN touch made").await;
    assert!(reject(chat, &chat.permission().await, "Use pnpm").await);
    let recalled = chat.complete("RECALL").await;
    assert_eq!(recalled.matches("Use pnpm").count(), 1, "{recalled}");
    assert!(!chat.folder.join("made").exists());
}

/// Makes a module that runs a test with each of these agents.
macro_rules! with_agents {
    ($test:ident: $($agent:ident)+) => {
        mod $test {$(
            #[tokio::test]
            async fn $agent() {
                super::$test(stringify!($agent)).await;
            }
        )+}
    };
}

with_agents!(hears_the_reason_for_a_rejection_once: claude codex omp opencode);
