//! Real agents resend a command's output with each new line, and storage follows what is new.

use atlas_testkit::until;

use super::Real;

async fn stores_at_most_three_times_what_was_printed(agent: &str) {
    const PRINTED: usize = 80_000;
    let real = Real::start(agent, |setup| setup).await;
    real.conversation.print_noisily(PRINTED).await;
    let sent: usize = real.conversation.frames().await.iter().map(|frame| frame.body.len()).sum();
    assert!(sent > 10 * PRINTED, "{agent} sent only {sent} bytes, so this proves nothing");
    let is_small = async || real.atlas.stored_frame_bytes().await <= 3 * PRINTED as u64;
    until("the frames to be stored in three times the output", is_small).await;
}

#[tokio::test]
async fn omp_s_noisy_command_is_stored_in_three_times_its_output() {
    stores_at_most_three_times_what_was_printed("omp").await;
}

#[tokio::test]
async fn opencode_s_noisy_command_is_stored_in_three_times_its_output() {
    stores_at_most_three_times_what_was_printed("opencode").await;
}
