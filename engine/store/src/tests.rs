//! The store's guards, each on SQLite and on the Postgres that `TEST_DATABASE_URL` names.

use std::sync::OnceLock;

use atlas_model::{Timing, commit::Change, stop::Action};
use atlas_protocol::{
    ConversationId, Ending, ErrorKind, Frame, HostId, HostInfo, PermissionId, PermissionOption,
    Seq, Source, StopOutcome, TurnId, TurnState, UserId, WhenBusy, WhenPaused,
};
use futures::TryStreamExt;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use uuid::Uuid;

use super::*;

macro_rules! on_both_databases {
    ($(async fn $name:ident($it:ident) $body:block)+) => {$(
        mod $name {
            use super::*;

            async fn check($it: Fixture) $body

            #[tokio::test]
            async fn sqlite() {
                check(Fixture::new(None).await).await;
            }

            #[tokio::test]
            async fn postgres() {
                check(Fixture::new(Some($crate::tests::fresh_postgres().await)).await).await;
            }
        }
    )+};
}

pub(super) use on_both_databases;

pub async fn fresh_postgres() -> String {
    let server = std::env::var("TEST_DATABASE_URL").expect("run under scripts/with-postgres");
    let name = format!("store_{}", Uuid::new_v4().simple());
    let mut admin = PgConnection::connect(&server).await.unwrap();
    admin.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    url.into()
}

pub struct Fixture {
    pub store: Store,
    user: UserId,
    fence: Fence,
    pub id: ConversationId,
    _folder: tempfile::TempDir,
}

async fn register(store: &Store, host: HostId, from_anyone: bool) -> Registration {
    let info = HostInfo {
        host: "label".into(),
        agents: Vec::new(),
        missing: Vec::new(),
        projects: Vec::new(),
    };
    store.register(host, Uuid::new_v4(), from_anyone, &info, &Timing::default()).await.unwrap()
}

impl Fixture {
    pub async fn new(url: Option<String>) -> Self {
        let folder = tempfile::Builder::new().prefix("odd name?#%20").tempdir().unwrap();
        let store = Store::open(folder.path(), url.as_deref(), &Timing::default()).await.unwrap();
        let user = store.add_user("user".into()).await.unwrap().unwrap().id;
        let Registration::Granted(fence) = register(&store, HostId(Uuid::new_v4()), true).await
        else {
            panic!()
        };
        let id = ConversationId(Uuid::new_v4());
        let workdir = atlas_model::workdir::Workdir {
            id,
            cwd: "/".into(),
            project: "/".into(),
            worktree: None,
        };
        store.create_conversation(user, fence.host, "agent".into(), &workdir).await.unwrap();
        Self { store, user, fence, id, _folder: folder }
    }

    async fn prompt(&self, when_busy: WhenBusy) -> TurnId {
        let turn = TurnId(Uuid::new_v4());
        self.store
            .prompt(self.user, self.id, turn, "a\0b".into(), &[], (when_busy, WhenPaused::Resume))
            .await
            .unwrap();
        turn
    }

    async fn claim(&self) -> Option<TurnId> {
        self.store.claim(self.fence, self.id).await.unwrap().map(|(claimed, _)| claimed.id)
    }

    async fn running(&self) -> TurnId {
        self.prompt(WhenBusy::Queue).await;
        self.claim().await.unwrap()
    }

    async fn end(&self, turn: TurnId, state: TurnState) -> Ended {
        self.store.end_turn(self.fence, self.id, turn, &Ending::new(state, None)).await.unwrap()
    }

    async fn stop(&self, turn: Option<TurnId>) -> Action {
        self.store.mark(self.user, self.id, turn, &OnceLock::new()).await.unwrap().unwrap().action
    }

    async fn states(&self) -> Vec<&'static str> {
        let report = self.store.report(self.user, self.id, |_| None).await.unwrap().unwrap();
        report.turns.iter().map(|turn| turn.state.name()).collect()
    }

    pub async fn log(&self, after: u64) -> Vec<Frame> {
        self.store.log(self.id, Seq(after)).await.unwrap().try_concat().await.unwrap()
    }

    pub async fn commit(&self, frames: &[Frame], changes: Vec<Change>) -> Result<()> {
        let commit = Commit { conversation: self.id, frames: Packed::new(frames, 9), changes };
        self.store.commit(self.fence, &[&commit]).await.map(drop)
    }

    pub async fn sql(&self, sql: &'static str) -> Result<()> {
        let mut db = self.store.write().await?;
        db.run(sql, &[]).await?;
        db.commit().await
    }
}

on_both_databases! {
    async fn a_steering_prompt_that_was_sent_as_a_stop_came_is_not_withdrawn(it) {
        let turn = it.running().await;
        let prompt = it.prompt(WhenBusy::Steer).await;
        it.prompt(WhenBusy::Steer).await;
        for _ in 0..2 {
            it.store.claim_steering(it.fence, it.id, turn).await.unwrap().unwrap();
        }
        it.stop(None).await;
        it.commit(&[], vec![Change::Steered { prompt, is_taken: true }]).await.unwrap();
        assert_eq!(it.states().await, ["running", "steered", "stopped"]);
        assert_eq!(it.stop(Some(prompt)).await, Action::Await(turn));
    }

    async fn frames_come_back_as_they_were_from_any_point_though_each_commit_is_repeated(it) {
        let (mut random, turn) = (fastrand::Rng::with_seed(1), TurnId(Uuid::new_v4()));
        let frames: Vec<_> = (1..=60)
            .map(|seq| Frame {
                seq: Seq(seq),
                turn: random.bool().then_some(turn),
                from: random.choice([Source::Agent, Source::Client, Source::Extension, Source::Atlas]).unwrap(),
                time: random.i64(0..2),
                body: vec![random.u8(..); random.choice([0, 1, 100, 300_000]).unwrap()],
            })
            .collect();
        for group in frames.chunks(7).flat_map(|group| [group, group]) {
            it.commit(group, Vec::new()).await.unwrap();
        }
        for after in [0, 1, 7, 30, 59, 60] {
            assert!(it.log(after).await == frames[after as usize..], "after {after}");
        }
        let (first_read, more) = it.store.frames(it.id, Seq(0)).await.unwrap();
        assert!(more && first_read.len() < frames.len());
        assert_eq!(it.store.load(it.id).await.unwrap().head, Head { seq: Seq(60), spool_offset: 9 });
    }

    async fn another_user_reads_and_changes_nothing(it) {
        let (turn, queued) = (it.running().await, it.prompt(WhenBusy::Queue).await);
        let (store, id) = (&it.store, it.id);
        let other = store.add_user("other".into()).await.unwrap().unwrap().id;
        assert!(store.mark(other, id, Some(turn), &OnceLock::new()).await.unwrap().is_none());
        assert!(store.conversation(other, id).await.unwrap().is_none());
        assert!(store.report(other, id, |_| None).await.unwrap().is_none());
        assert!(store.prompt_text(other, id, turn).await.unwrap().is_none());
        assert!(store.list(other, Default::default()).await.unwrap().conversations.is_empty());
        let refusal = store.revise(other, id, queued, Revision::SendNow).await.unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::NotFound);
        assert_eq!(it.states().await, ["running", "queued"]);
        assert!(!store.pending_work(it.fence.host).await.unwrap()[&id].marked);
    }

    async fn a_turn_starts_once_and_ends_once(it) {
        let (turn, next) = (it.running().await, it.prompt(WhenBusy::Queue).await);
        assert_eq!(it.claim().await, Some(turn));
        assert!(it.sql("UPDATE turns SET state = 'running'").await.is_err());
        assert_eq!(it.end(turn, TurnState::Completed).await, Ended::At(Seq(2)));
        assert_eq!(it.end(turn, TurnState::Failed).await, Ended::At(Seq(2)));
        assert_eq!(it.states().await, ["completed", "queued"]);
        let again = it.store.prompt(it.user, it.id, turn, "other".into(), &[], (WhenBusy::Interrupt, WhenPaused::Resume)).await;
        assert_eq!(again, Ok(TurnState::Completed));
        assert_eq!(it.store.prompt_text(it.user, it.id, turn).await.unwrap().unwrap().text, "a\0b");
        assert_eq!(it.claim().await, Some(next));
    }

    async fn a_marked_turn_can_end_only_as_stopped(it) {
        let turn = it.running().await;
        assert_eq!(it.stop(None).await, Action::Mark(turn));
        assert_eq!(it.end(turn, TurnState::Completed).await, Ended::Marked);
        assert_eq!(it.end(turn, TurnState::Stopped).await, Ended::At(Seq(2)));
        assert_eq!(it.stop(Some(turn)).await, Action::Answer(StopOutcome::Aborted));
    }

    async fn only_the_first_stop_withdraws_the_queue(it) {
        let (turn, withdrawn) = (it.running().await, it.prompt(WhenBusy::Queue).await);
        it.stop(Some(turn)).await;
        it.prompt(WhenBusy::Queue).await;
        assert_eq!(it.stop(Some(turn)).await, Action::Await(turn));
        it.commit(&[], vec![Change::Mark { turn, queued_by: i64::MAX }]).await.unwrap();
        assert_eq!(it.states().await, ["running", "stopped", "queued"]);
        let conversation = it.store.conversation(it.user, it.id).await.unwrap().unwrap();
        let status = it.store.status(&conversation, None).await.unwrap();
        assert_eq!((status.running(), status.stopping, status.queue.len()), (Some(turn), true, 1));
        assert_eq!((status.withdrawn[0].id, &*status.withdrawn[0].preview), (withdrawn, "a\0b"));
    }

    async fn a_stop_that_is_tried_again_keeps_to_its_first_target(it) {
        let first = OnceLock::new();
        let turn = it.running().await;
        it.store.mark(it.user, it.id, None, &first).await.unwrap();
        it.end(turn, TurnState::Stopped).await;
        it.running().await;
        let again = it.store.mark(it.user, it.id, None, &first).await.unwrap().unwrap();
        assert_eq!(again.action, Action::Answer(StopOutcome::Aborted));
        assert!(!it.store.pending_work(it.fence.host).await.unwrap()[&it.id].marked);
    }

    async fn a_mark_that_is_stored_late_spares_the_prompts_sent_since(it) {
        let (turn, _) = (it.running().await, it.prompt(WhenBusy::Queue).await);
        it.sql("UPDATE turns SET created_at = 1").await.unwrap();
        it.prompt(WhenBusy::Queue).await;
        it.commit(&[], vec![Change::Mark { turn, queued_by: 2 }]).await.unwrap();
        assert_eq!(it.states().await, ["running", "stopped", "queued"]);
    }

    async fn a_stop_that_overtakes_its_prompt_keeps_it_from_running(it) {
        let turn = TurnId(Uuid::new_v4());
        assert_eq!(it.stop(Some(turn)).await, Action::StoreAsStopped(turn));
        let state = it.store.prompt(it.user, it.id, turn, "late".into(), &[], Default::default()).await;
        assert_eq!((state, it.claim().await), (Ok(TurnState::Stopped), None));
        assert_eq!(it.store.prompt_text(it.user, it.id, turn).await.unwrap().unwrap().text, "late");
    }

    async fn a_takeover_goes_first_and_after_a_failure_the_queue_waits_for_a_person(it) {
        let (turn, patient) = (it.running().await, it.prompt(WhenBusy::Queue).await);
        let urgent = it.prompt(WhenBusy::Interrupt).await;
        assert_eq!(it.end(turn, TurnState::Completed).await, Ended::Marked);
        it.end(turn, TurnState::Stopped).await;
        assert_eq!(it.claim().await, Some(urgent));
        it.end(urgent, TurnState::Failed).await;
        assert!(it.store.pending_work(it.fence.host).await.unwrap().is_empty());
        assert!(it.store.report(it.user, it.id, |_| None).await.unwrap().unwrap().paused);
        assert_eq!(it.claim().await, None);
        it.prompt(WhenBusy::Queue).await;
        assert_eq!(it.claim().await, Some(patient));
    }

    async fn of_answers_at_once_one_is_accepted(it) {
        it.running().await;
        let (id, options) = (PermissionId(Seq(2)), vec![PermissionOption { id: "yes\0".into(), kind: "allow_once".into() }]);
        it.commit(&[], vec![Change::OpenPermission(id, atlas_model::commit::StoredQuestion::Permission(options))]).await.unwrap();
        let answer = |option: &str| it.store.answer(it.user, it.id, id, option.into(), None);
        assert_eq!(answer("no").await.unwrap_err().kind, ErrorKind::BadRequest);
        let answers = futures::future::try_join_all([(); 4].map(|()| answer("yes\0"))).await.unwrap();
        assert_eq!(answers.iter().filter(|accepted| **accepted).count(), 1);
        assert_eq!(it.store.pending_work(it.fence.host).await.unwrap()[&it.id].answers, [(id, "yes\0".into())]);
    }

    async fn a_host_is_expired_once_its_lease_has_lapsed_and_then_changes_nothing(it) {
        let turn = it.running().await;
        it.store.expire_leases(None).await.unwrap();
        assert_eq!(it.states().await, ["running"]);
        it.sql("UPDATE hosts SET lease_until = 1").await.unwrap();
        it.store.expire_leases(Some(it.fence.host)).await.unwrap();
        assert_eq!(it.states().await, ["running"]);
        futures::future::try_join_all([(); 3].map(|()| it.store.expire_leases(None))).await.unwrap();
        assert_eq!((it.states().await, it.log(0).await.len()), (vec!["interrupted"], 2));

        let late = Frame { seq: Seq(3), turn: Some(turn), from: Source::Agent, time: 0, body: Vec::new() };
        assert!(matches!(it.commit(&[late], Vec::new()).await, Err(StoreError::Fenced)));
        assert!(matches!(it.store.renew(it.fence, &Timing::default()).await, Err(StoreError::Fenced)));
        assert!(matches!(it.store.claim(it.fence, it.id).await, Err(StoreError::Fenced)));
    }

    async fn a_wake_up_brings_frames_only_once_they_are_stored(it) {
        let mut woken = it.store.subscribe(Topic::Frames(it.id));
        let frame = |seq| [Frame { seq: Seq(seq), turn: None, from: Source::Agent, time: 0, body: vec![7] }];
        it.commit(&frame(1), Vec::new()).await.unwrap();
        assert_eq!(woken.take_frames(Seq(0)).unwrap(), frame(1));
        assert!(!woken.take());

        let mut db = it.store.write().await.unwrap();
        frames::insert(&mut db, &[(it.id, &Packed::new(&frame(2), 0).unwrap())]).await.unwrap();
        assert_eq!(woken.take_frames(Seq(1)), None);
        drop(db);
        assert_eq!(woken.take_frames(Seq(1)), None);
        assert!(woken.take(), "the wake-up is left for a read to take");
    }

    async fn a_long_log_is_copied_by_itself_however_little_it_holds(it) {
        let id = ConversationId(Uuid::new_v4());
        let workdir = atlas_model::workdir::Workdir { id, cwd: "/".into(), project: "/".into(), worktree: None };
        it.store.create_conversation(it.user, it.fence.host, "agent".into(), &workdir).await.unwrap();
        let target = Fixture::new(None).await;
        for (seq, groups) in [(2000, 1), (2001, 2)] {
            let frame = Frame { seq: Seq(seq), turn: None, from: Source::Agent, time: 0, body: Vec::new() };
            it.commit(&[frame], Vec::new()).await.unwrap();
            let mut copier = Copier::begin(&it.store, &target.store, target.fence.host, "label").await.unwrap();
            assert_eq!(copier.groups().await.unwrap().len(), groups);
        }
    }

    async fn a_marked_turn_of_a_dead_host_ends_as_stopped(it) {
        it.running().await;
        it.stop(None).await;
        it.store.release_lease(it.fence).await.unwrap();
        it.store.expire_leases(None).await.unwrap();
        assert_eq!(it.states().await, ["stopped"]);
    }

    async fn a_label_belongs_to_one_host_until_that_is_provably_dead(it) {
        let other = HostId(Uuid::new_v4());
        assert!(matches!(register(&it.store, other, true).await, Registration::LabelInUse));
        assert!(matches!(register(&it.store, it.fence.host, false).await, Registration::Superseded));
        it.store.release_lease(it.fence).await.unwrap();
        assert!(matches!(register(&it.store, other, true).await, Registration::Granted(_)));
    }
}
