//! Work that would hold other tasks up.

use tokio::task::{block_in_place, yield_now};

/// Runs `work` in place, off the runtime's workers, and then yields. The runtime may shut down
/// meanwhile, and the task then has to end here: its next timer would panic.
pub async fn compute<T>(work: impl FnOnce() -> T) -> T {
    let result = block_in_place(work);
    yield_now().await;
    result
}

#[test]
fn a_task_that_computes_through_a_shutdown_goes_no_further() {
    use std::sync::mpsc::sync_channel;
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let ((say, said), (release, released)) = (sync_channel(2), sync_channel(1));
    let bystander = runtime.spawn(std::future::pending::<()>());
    runtime.spawn(async move {
        let began = say.clone();
        compute(move || (began.send("computing"), released.recv())).await.0.unwrap();
        say.send("went on").unwrap();
    });
    assert_eq!(said.recv(), Ok("computing"));
    runtime.shutdown_background();
    while !bystander.is_finished() {
        std::thread::yield_now();
    }
    release.send(()).unwrap();
    assert!(said.recv().is_err());
}
