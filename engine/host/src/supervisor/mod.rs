//! A supervisor: the one task that acts for a conversation on its host.
//!
//! It feeds the [`Machine`] with what happens and carries out what that decides. Its writes reach
//! the database in order, and each is safe to repeat.

mod client_requests;
mod commit;
mod failure;
mod files;
mod folder;
mod keeper;
mod local_stop;
mod messages;
mod run;
mod setting_changes;
mod steering;
mod tasks;
mod turn;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Instant};

use atlas_acp::Agent;
use atlas_keeper::wire::{Command, Deadline};
use atlas_machine::{Machine, Setup};
use atlas_model::{commit::Saved, timing};
use atlas_protocol::{ConversationId, Problem, Resumed, StopOutcome, TurnId, UserId};
use atlas_store::{FailedTurn, Loaded, Result, StoreError, retry};
use atlas_system::disk;
use client_requests::ClientRequests;
use commit::{AfterCommit, Committing};
use failure::Failure;
use folder::FolderChecks;
use futures::{FutureExt, future::BoxFuture};
use setting_changes::SettingChanges;
use steering::Steering;
use tokio::{
    sync::{OwnedSemaphorePermit, watch},
    time::sleep_until,
};
use turn::Preparation;

use crate::{
    changes::LastSnapshot,
    epoch::Epoch,
    keeper::KeeperClient,
    mailbox::{Inbox, Reply, SupervisorStatus},
    tasks::maybe,
};

/// The uncommitted bytes beyond which further lines wait in the spool.
const UNCOMMITTED_BYTES: usize = 2 << 20;

struct Supervisor {
    epoch: Arc<Epoch>,
    id: ConversationId,
    user: UserId,
    /// The folder that its worktree was made from, without which git does not work there.
    project: Option<String>,
    inbox: Inbox,
    deadline: watch::Receiver<Deadline>,
    disk_full: watch::Receiver<bool>,
    machine: Machine,
    keeper: Option<KeeperClient>,
    /// This conversation's share of `max_agents`.
    slot: Option<OwnedSemaphorePermit>,
    acquiring_slot: Option<BoxFuture<'static, OwnedSemaphorePermit>>,
    /// Whether a prompt was queued when the pending work was last read, with no claim made since.
    queued: bool,
    closing: bool,
    /// Whether a Stop is noted on disk.
    noted_stop: bool,
    recovered: bool,
    resuming: Vec<Reply<Resumed>>,
    ending_background: Vec<Reply<StopOutcome>>,
    ending_tasks: Vec<(String, Reply<StopOutcome>)>,
    awaiting_deletion: Vec<Reply>,
    /// The callers that wait for the run's end, each with the command for a terminal that it gets.
    awaiting_exit: Vec<(Reply<String>, String)>,
    setting_changes: SettingChanges,
    steering: Steering,
    client_requests: ClientRequests,
    folder: FolderChecks,
    preparing: Option<(TurnId, BoxFuture<'static, Result<Preparation, Problem>>)>,
    last_snapshot: LastSnapshot,
    saved: Saved,
    pending: AfterCommit,
    committing: Committing,
    /// The turn that fails if the supervisor has to give up.
    failed_turn: FailedTurn,
}

/// Acts for the conversation until it has neither a run nor a turn, or the host loses its lease.
pub async fn supervise(epoch: Arc<Epoch>, id: ConversationId, inbox: Inbox) {
    let loaded = match retry(|| epoch.context.store.load(id)).await {
        Ok(loaded) => loaded,
        Err(error) => {
            let failure =
                Failure { error: Some(error), failed_turn: FailedTurn::RunningOrNext, run: None };
            return failure::fail_turn(&epoch, id, inbox, failure).await;
        }
    };
    let spool_offset = loaded.head.spool_offset;
    let mut supervisor = Supervisor::new(epoch.clone(), id, inbox, loaded);
    let acting = async {
        supervisor.recover(spool_offset).await?;
        supervisor.act().await
    };
    let error = match AssertUnwindSafe(acting).catch_unwind().await {
        Ok(Ok(())) => return,
        Ok(Err(error)) => Some(error),
        Err(_) => None,
    };
    let (inbox, failure) = supervisor.give_up(error).await;
    failure::fail_turn(&epoch, id, inbox, failure).await;
}

impl Supervisor {
    fn new(epoch: Arc<Epoch>, id: ConversationId, mut inbox: Inbox, loaded: Loaded) -> Self {
        let slot = inbox.slot.take();
        let unknown = || Agent { name: loaded.agent.clone(), ..Agent::default() };
        let agent = epoch.context.settings.agent(&loaded.agent).cloned().unwrap_or_else(unknown);
        let secrets = epoch.context.settings.secrets.clone();
        let setup = Setup { agent, cwd: loaded.cwd, timing: epoch.context.timing, secrets };
        let (seq, now) = (loaded.head.seq, Instant::now());
        let controls = serde_json::from_str(&loaded.controls).unwrap_or_default();
        let mut machine = Machine::load(setup, &loaded.saved, controls, loaded.running, seq, now);
        machine.briefing = loaded.recent.or(loaded.handed_over);
        Self {
            deadline: epoch.deadline.subscribe(),
            disk_full: epoch.context.disk.subscribe(),
            epoch,
            id,
            user: loaded.user,
            project: loaded.project,
            inbox,
            machine,
            keeper: None,
            slot,
            acquiring_slot: None,
            queued: false,
            closing: false,
            noted_stop: false,
            recovered: false,
            resuming: Vec::new(),
            ending_background: Vec::new(),
            ending_tasks: Vec::new(),
            steering: Steering::default(),
            awaiting_deletion: Vec::new(),
            awaiting_exit: Vec::new(),
            setting_changes: SettingChanges::default(),
            client_requests: ClientRequests::default(),
            folder: FolderChecks::default(),
            preparing: None,
            last_snapshot: LastSnapshot::default(),
            saved: loaded.saved,
            pending: AfterCommit::default(),
            committing: Committing::default(),
            failed_turn: FailedTurn::RunningOrNext,
        }
    }

    async fn recover(&mut self, spool_offset: u64) -> Result<()> {
        crate::keeper::locate_mcp_servers(&mut self.machine.setup.agent).await;
        self.recover_session_id().await?;
        self.adopt_run(spool_offset).await?;
        self.recall_stop().await;
        // The last server may have gone before the keeper heard of the last turn's end.
        if self.machine.turn().is_none() {
            self.separate_next_turn().await;
        }
        self.failed_turn = FailedTurn::Running;
        Ok(())
    }

    /// Ends the run after a failure. The inbox keeps the slot until the run is dead.
    async fn give_up(mut self, error: Option<StoreError>) -> (Inbox, Failure) {
        // A keeper that is still starting cannot be found by a sweep.
        self.keeper.iter_mut().for_each(|keeper| keeper.send(&Command::End { gently: false }, &[]));
        self.committing.finish().await;
        self.inbox.slot = self.slot;
        (
            self.inbox,
            Failure {
                error,
                failed_turn: self.failed_turn,
                run: self.keeper.map(|keeper| keeper.run),
            },
        )
    }

    fn machine(&mut self) -> &mut Machine {
        self.machine.at(Instant::now(), timing::now())
    }

    async fn act(&mut self) -> Result<()> {
        loop {
            if *self.disk_full.borrow_and_update() {
                self.machine().fail_work(disk::FULL);
            }
            self.send_setting_changes();
            self.provide_run(None).await;
            self.prepare_prompt();
            self.snapshot_unprompted();
            self.claim_steering();
            self.answer_ended_tasks();
            self.probe_during_turn();
            self.command_keeper();
            self.answer_resumes();
            let settled = self.commit() && !self.client_requests.is_writing();
            self.start_client_request();
            self.publish(settled);
            if settled {
                if let Some((turn, _)) = self.machine.ending()
                    && self.may_end(turn)
                {
                    self.end_turn(turn).await?;
                    continue;
                }
                if self.can_claim() {
                    self.claim().await?;
                    continue;
                }
                if self.is_dormant() && self.epoch.supervisors.remove_if_idle(self.id, &self.inbox)
                {
                    return Ok(());
                }
            }
            self.wait().await?;
        }
    }

    async fn wait(&mut self) -> Result<()> {
        let reading = self.is_reading();
        let due = self.machine.due().into_iter().chain(self.setting_changes.due()).min();
        tokio::select! {
            biased;
            Some(message) = self.inbox.messages.recv() => self.on_message(message).await,
            Ok(()) = self.inbox.pending_work.changed() => self.apply_pending_work(),
            stored = self.committing.stored() => self.committed(stored?),
            progress = self.client_requests.progress() => self.advance_client_request(progress?),
            outcome = maybe(self.preparing.as_mut().map(|(_, work)| work)) => self.prepared(outcome),
            claimed = self.steering.claimed() => {
                if let Some((turn, id, prompt)) = claimed? {
                    self.machine().steer(turn, id, prompt);
                }
            }
            finding = self.folder.next() => self.folder_checked(finding).await,
            () = self.last_snapshot.taken() => {}
            Ok(()) = self.deadline.changed() => self.extend_lease(),
            Ok(()) = self.disk_full.changed() => {}
            () = self.epoch.supervisors.closing.cancelled(), if !self.closing => {
                self.closing = true;
                self.machine().shut_down();
            }
            slot = maybe(self.acquiring_slot.as_mut()) => {
                (self.slot, self.acquiring_slot) = (Some(slot), None);
            }
            () = maybe(due.map(|at| sleep_until(at.into()))) => self.tick().await,
            event = maybe(self.keeper.as_mut().map(|keeper| keeper.next(reading))) => {
                self.on_keeper_event(event).await;
                // A batch comes without waiting, and a flood must not keep others from running.
                tokio::task::coop::consume_budget().await;
            }
        }
        Ok(())
    }

    fn has_lease(&self) -> bool {
        !self.deadline.borrow().remaining().is_zero()
    }

    fn is_dormant(&self) -> bool {
        self.keeper.is_none()
            && self.machine.turn().is_none()
            && !self.wants_turn()
            && self.resuming.is_empty()
            && self.setting_changes.is_empty()
            && self.awaiting_deletion.is_empty()
    }

    fn publish(&mut self, settled: bool) {
        let turn = self.machine.turn();
        // The tree's death is known before its last lines are read, which needs the database.
        let died = self
            .keeper
            .as_ref()
            .and_then(KeeperClient::died)
            .filter(|_| self.machine.is_stopping());
        let orphaned = self.keeper.as_ref().is_some_and(|keeper| !keeper.is_connected());
        self.recovered |= settled && !orphaned && self.machine.ending().is_none();
        let status = SupervisorStatus {
            user: Some(self.user),
            turn,
            ceased: turn
                .zip(died)
                .or(self.machine.ceased)
                .filter(|_| !self.client_requests.may_write()),
            idle_since: self.machine.idle_since().filter(|_| !self.queued),
            not_resumable: self.machine.is_not_resumable(),
            leaving: self.machine.is_leaving(),
            waiting_for_slot: self.acquiring_slot.is_some(),
            recovered: self.recovered,
        };
        self.inbox.status.send_if_modified(|old| std::mem::replace(old, status) != status);
    }
}
