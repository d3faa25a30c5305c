//! A simulated user, who holds one conversation after another, each request through any instance.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use atlas_protocol::{
    Accepted, Created, PermissionId, Prompted, Report, TurnId, TurnState, WhenBusy,
};
use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::history::{Aim, Answer, Prompt, Record, Span, now};
use super::scripts::{Script, Traces};
use super::site::{AGENTS, USERS, label};
use super::verdict::Promise;
use super::{Soak, random_pause};
use crate::{PATIENCE, eventually};

const EPISODES_A_CONVERSATION: usize = 50;
/// After this long without a reply, a request that is safe to repeat goes to another instance.
const REPLY_WAIT: Duration = Duration::from_secs(1);

pub struct SimulatedUser<'a> {
    pub soak: &'a Soak,
    pub record: RefCell<Record>,
    /// For the choices whose number depends on timing, which must not shift those of the episodes.
    luck: RefCell<Rng>,
    /// The user's page shows something that may need an act.
    pub news: Notify,
    pub paused: Cell<bool>,
}

pub async fn run(soak: &Soak, number: usize, mut rng: Rng) {
    let host = number % soak.site.instances.len();
    // So that even a short run has a turn that falls silent, some that work for long, one
    // that meets a permanent error, one that its agent begins, and one that is steered.
    let mut first = [1, 0, 0, 225, 230, 260].get(number).copied();
    let mut agents = AGENTS.iter().cycle().skip(number);
    while let Some((agent, _)) = agents.next().filter(|_| !soak.over.get()) {
        let user = rng.usize(..USERS);
        let simulated = SimulatedUser::start(soak, host, agent, user, rng.fork()).await;
        let episodes = async {
            for _ in 0..EPISODES_A_CONVERSATION {
                simulated.episode(first.take().unwrap_or(rng.u16(..400)), &mut rng).await;
                if soak.over.get() || !simulated.record.borrow().broken.is_empty() {
                    break;
                }
            }
        };
        simulated.watch_during(episodes).await;
        soak.history().records.push(simulated.record.into_inner());
    }
}

impl<'a> SimulatedUser<'a> {
    async fn start(soak: &'a Soak, host: usize, agent: &str, user: usize, mut luck: Rng) -> Self {
        let project = soak.site.instances[host].home.join("project");
        let folder: PathBuf = tempfile::tempdir_in(project).expect("a folder").keep();
        let body = json!({"agent": agent, "cwd": folder, "host": label(host)});
        let Created { id } = eventually("a new conversation", async || {
            let client = soak.site.any_client(user, &mut luck).await;
            client.reach("create_conversation", &body).await.ok()?.ok()
        })
        .await;
        let (prompts, own_turns, stops, takeovers, answers, sights, broken) = Default::default();
        let record = Record {
            id,
            folder,
            host,
            user,
            prompts,
            own_turns,
            stops,
            takeovers,
            answers,
            sights,
            broken,
        };
        Self {
            soak,
            record: record.into(),
            luck: luck.into(),
            news: Notify::new(),
            paused: false.into(),
        }
    }

    /// Every turn of an episode has ended before the next episode begins.
    async fn episode(&self, dice: u16, rng: &mut Rng) {
        let earlier = self.record.borrow().prompts.last().map(|prompt| prompt.script.turn);
        match dice {
            0 => drop(self.send(Script::long(rng)).await),
            1 => drop(self.send(Script::silent(rng)).await),
            2..30 => {
                for _ in 0..3 {
                    self.send(Script::brief(rng)).await;
                }
            }
            30..50 => self.take_over(rng).await,
            50..140 => self.stop_at_work(rng).await,
            140..170 => {
                let turn = self.send(Script::brief(rng)).await;
                random_pause(rng, 200).await;
                self.stop(turn, if rng.bool() { Aim::Named } else { Aim::Unnamed }).await;
            }
            170..185 => {
                let script = Script::endless(rng);
                let (turn, head_start) = (script.turn, rng.u64(1..10));
                tokio::join!(self.stop(turn, Aim::Named), async {
                    random_pause(rng, head_start).await;
                    self.send(script).await
                });
            }
            185..225 => {
                let turn = self.send(Script::brief(rng)).await;
                random_pause(rng, 50).await;
                match earlier.filter(|_| rng.bool()) {
                    Some(earlier) => self.stop(earlier, Aim::Stale).await,
                    None => self.stop(turn, Aim::Foreign).await,
                }
            }
            225..230 => drop(self.send(Script::refused(rng)).await),
            230..260 => self.stop_own_work(rng).await,
            260..300 => self.steer(rng).await,
            _ => drop(self.send(Script::brief(rng)).await),
        }
        self.settle(None).await;
    }

    async fn take_over(&self, rng: &mut Rng) {
        let first = self.send(Script::endless(rng)).await;
        self.let_it_work(first, rng).await;
        let from = now();
        let second = self.send_as(Script::brief(rng), WhenBusy::Interrupt).await;
        self.record.borrow_mut().takeovers.push((second, Span::since(from)));
        self.settle(Some(second)).await;
        // It has yet to run if the takeover found it in the queue.
        self.stop(first, Aim::Named).await;
    }

    /// Steers a turn that is at work, or one that may be just about to end.
    async fn steer(&self, rng: &mut Rng) {
        let is_endless = rng.bool();
        let turn =
            self.send(if is_endless { Script::endless(rng) } else { Script::brief(rng) }).await;
        if is_endless {
            self.let_it_work(turn, rng).await;
        }
        random_pause(rng, 200).await;
        self.send_as(Script::steering(), WhenBusy::Steer).await;
        if is_endless {
            random_pause(rng, 200).await;
            self.stop(turn, Aim::Named).await;
        }
    }

    pub async fn send(&self, script: Script) -> TurnId {
        self.send_as(script, WhenBusy::Queue).await
    }

    async fn send_as(&self, script: Script, when_busy: WhenBusy) -> TurnId {
        let turn = script.turn;
        let body = json!({"turn": turn, "text": script.text, "when_busy": when_busy});
        self.record.borrow_mut().prompts.push(Prompt { script, sent: now(), settled: None });
        let send = || self.insist::<Prompted>("prompt", body.clone());
        if self.luck().u8(..10) == 0 {
            tokio::join!(send(), send());
        } else {
            send().await;
        }
        turn
    }

    /// Waits for the end of this turn or of all, and meanwhile does what a page would ask for.
    pub async fn settle(&self, only: Option<TurnId>) {
        let start = Instant::now();
        loop {
            let Report { turns, permissions, .. } = self.insist("conversation", json!({})).await;
            let (open, ended): (Vec<_>, Vec<_>) = (turns.into_iter())
                .partition(|turn| matches!(turn.state, TurnState::Queued | TurnState::Running));
            ended.iter().rev().take(5).for_each(|turn| self.has_ended(turn.id, turn.state));
            if !open.iter().any(|turn| only.is_none_or(|only| only == turn.id)) {
                return;
            }
            if start.elapsed() > PATIENCE {
                return self.report(Promise::EverythingSettles, format!("{open:?} do not end"));
            }
            for permission in permissions {
                tokio::join!(self.answer(permission.id), self.answer(permission.id));
            }
            if self.paused.get() && open.iter().all(|turn| turn.state == TurnState::Queued) {
                let (turn, from) = (only.unwrap_or(open[0].id), now());
                self.insist::<Accepted>("send_now", json!({"turn": turn})).await;
                self.record.borrow_mut().takeovers.push((turn, Span::since(from)));
            }
            tokio::select! { () = self.news.notified() => {}, () = sleep(REPLY_WAIT / 2) => {} }
        }
    }

    fn has_ended(&self, turn: TurnId, state: TurnState) {
        let Record { prompts, folder, .. } = &mut *self.record.borrow_mut();
        let is_news = |it: &&mut Prompt| it.script.turn == turn && it.settled.is_none();
        if let Some(prompt) = prompts.iter_mut().rfind(is_news) {
            let traces = Traces::of(turn, folder);
            prompt.settled = Some((now(), traces));
            let ran = !matches!(state, TurnState::Stopped | TurnState::Steered) || traces.bytes > 0;
            self.soak.turns.update(|turns| turns + usize::from(ran));
        }
    }

    async fn answer(&self, request: PermissionId) {
        let option = ["yes", "always", "no"][self.luck().usize(..3)];
        let reply = self.call("answer", json!({"request": request, "option": option})).await;
        let accepted = reply.map(|Accepted { accepted }| accepted);
        self.record.borrow_mut().answers.push(Answer { request, option, accepted });
    }

    async fn call<T: DeserializeOwned>(&self, name: &str, mut body: Value) -> Option<T> {
        let Record { id, user, .. } = *self.record.borrow();
        body["conversation"] = json!(id);
        let mut luck = self.luck();
        timeout(REPLY_WAIT, self.soak.site.call(user, name, &body, &mut luck)).await.ok()?
    }

    pub async fn insist<T: DeserializeOwned>(&self, name: &str, body: Value) -> T {
        eventually(name, async || self.call(name, body.clone()).await).await
    }

    pub fn luck(&self) -> Rng {
        self.luck.borrow_mut().fork()
    }

    pub fn report(&self, promise: Promise, how: String) {
        self.record.borrow_mut().broken.push((promise, how));
    }
}
