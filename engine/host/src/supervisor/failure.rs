//! The end of a supervisor that cannot go on, as when the database refuses a write for good. Its
//! state is ahead of what is stored, so its run is killed, its turn fails, and the next one starts
//! from the rows.

use atlas_protocol::{ConversationId, Ending, Error, Problem, RunId, TurnState};
use atlas_store::{FailedTurn, FailureDetail, StoreError, retry};
use atlas_system::blocking::{self, remove_folder};

use crate::{epoch::Epoch, keeper::sweep, mailbox::Inbox};

pub struct Failure {
    /// The store's error, or `None` after a panic.
    pub error: Option<StoreError>,
    pub failed_turn: FailedTurn,
    /// The run that the supervisor had, which the database may not know of.
    pub run: Option<RunId>,
}

pub async fn fail_turn(epoch: &Epoch, id: ConversationId, mut inbox: Inbox, failure: Failure) {
    let Failure { error, failed_turn, run } = failure;
    let is_fenced = matches!(error, Some(StoreError::Fenced));
    let panicked = || Error::conflict("Atlas failed on this conversation. Its log has the cause.");
    let error = error.map_or_else(panicked, Error::from);
    tracing::warn!(%error, conversation = %id, "a supervisor has given up");
    inbox.failure.send_replace(Some(error.clone()));
    if is_fenced {
        return;
    }
    inbox.status.send_replace(Default::default());
    let problem = Problem::new(error.message);
    let mut ending = Ending::new(TurnState::Failed, Some(problem));
    let stored = retry(|| epoch.context.store.runs(epoch.fence.host)).await.unwrap_or_default();
    let stored = stored.into_iter().find(|(owner, other)| *owner == id && Some(*other) != run);
    for run in run.into_iter().chain(stored.map(|(_, run)| run)) {
        let folder = epoch.context.run_folder(run);
        let swept = blocking::wait(folder.clone(), move || {
            let swept = sweep(run, &folder);
            remove_folder(&folder);
            swept
        });
        ending.survivors.extend(swept.await.survivors);
    }
    epoch.context.settings.secrets.hide_in_commands(&mut ending.survivors);
    inbox.slot = None;
    for detail in [FailureDetail::Whole, FailureDetail::Cause, FailureDetail::State] {
        match retry(|| epoch.context.store.fail(epoch.fence, id, failed_turn, &ending, detail))
            .await
        {
            Ok(()) => return epoch.render_and_compact(id),
            Err(error) => tracing::error!(%error, conversation = %id, "a failure was not stored"),
        }
    }
    // The rows are as they were, so a new supervisor would only fail again. One gets a try when
    // somebody does something.
    let pending_work = inbox.pending_work.borrow_and_update().clone();
    tokio::select! {
        _ = inbox.pending_work.wait_for(|now| *now != pending_work) => {}
        _ = inbox.messages.recv() => {}
    }
}
