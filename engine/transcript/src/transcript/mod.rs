//! Folds frames into entries, and keeps track of which of those can still change.

mod calls;
mod messages;
mod notices;
mod plans;
mod requests;
mod subagents;

use std::collections::BTreeMap;

use atlas_protocol::{ConversationId, Entry, Frame, Patch, Pins, Seq, TurnId, TurnState};

use crate::{
    Checkpoint, FinalEntries,
    entries::{EntryRenderer, plan_headline},
    parse::{Answer, Call, End, Event, Form, MessageKey, Notice, Parser, Plan, Request, Terminals},
    patches::{Body, Card, LiveEntries},
};

pub struct Transcript {
    parser: Parser,
    renderer: EntryRenderer,
    live: LiveEntries,
    open: Open,
    /// The pins, with the frame that last changed them.
    pins: (Seq, Pins),
    /// The frame that is being folded, or was last.
    seq: Seq,
    turn: Option<TurnId>,
    time: i64,
    base: Seq,
    /// The checkpoint that was handed out last, and a later one if there is one.
    taken: Seq,
    reached: Option<Checkpoint>,
}

/// The entries that can still change, with their ids.
#[derive(Default)]
struct Open {
    /// The open message, with its latest chunk.
    message: Option<(Seq, MessageKey, Seq)>,
    /// The entries of each message, by its hashed id.
    messages: BTreeMap<u64, Vec<Seq>>,
    calls: BTreeMap<String, (Place, Call)>,
    subagents: BTreeMap<u64, subagents::OpenSubagent>,
    /// The entry of the first call that has named each subagent.
    callers: BTreeMap<u64, Seq>,
    terminals: Terminals,
    requests: BTreeMap<Seq, Request>,
    /// The addresses that were opened, by the agent's ids.
    visits: BTreeMap<String, (Seq, Form)>,
    plans: BTreeMap<String, (Seq, Plan)>,
    /// The keys of the plans for which a request stands, by its entry.
    asked_plans: BTreeMap<Seq, String>,
    /// The key of the plan that changed last.
    current_plan: String,
    /// The pending notices, each with the frame that brought it.
    notices: BTreeMap<Seq, (Seq, Notice)>,
    keys: BTreeMap<String, Seq>,
}

/// The place of a call: an entry of its own, or a step in a subagent's.
#[derive(Clone, Copy)]
struct Place {
    entry: Seq,
    step: Option<usize>,
}

impl Transcript {
    pub fn new(conversation: ConversationId, from: &Checkpoint) -> Self {
        let parser = Parser::at(from);
        Self {
            pins: (from.seq, Pins { began: parser.began, ..Pins::default() }),
            parser,
            renderer: EntryRenderer::new(conversation),
            live: LiveEntries::default(),
            open: Open::default(),
            seq: from.seq,
            turn: None,
            time: 0,
            base: from.seq,
            taken: from.seq,
            reached: None,
        }
    }

    /// The last frame folded.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    /// The oldest cursor that can be served. The entries held are exactly those after it.
    pub fn base(&self) -> Seq {
        self.base
    }

    pub fn pins(&self) -> &Pins {
        &self.pins.1
    }

    /// The patches that turn the page at `cursor`, which is from `base` to `seq`, into the page as
    /// it stands.
    pub fn patches_since(&mut self, cursor: Seq) -> Vec<Patch> {
        let mut patches = self.live.patches_since(cursor.min(self.seq));
        patches.extend((self.pins.0 > cursor).then(|| Patch::Pins(self.pins.1.clone())));
        patches
    }

    /// The last `limit` entries held with an id below `before`, oldest first. The patches since
    /// `cursor` fit them.
    pub fn entries_before(&mut self, before: Seq, limit: usize, cursor: Seq) -> Vec<Entry> {
        self.live.before(before, limit, cursor)
    }

    /// The first `limit` entries held with an id above `after`. The patches since `cursor` fit
    /// them.
    pub fn entries_after(&mut self, after: Seq, limit: usize, cursor: Seq) -> Vec<Entry> {
        self.live.after(after, limit, cursor)
    }

    /// The entries that became final since the last call, up to the latest end of a turn or a run.
    pub fn take_final(&mut self) -> Option<FinalEntries> {
        let checkpoint = self.reached.take()?;
        let entries = self.live.between(self.taken, checkpoint.seq);
        self.taken = checkpoint.seq;
        Some(FinalEntries { checkpoint, entries })
    }

    /// Drops the entries up to a checkpoint that `take_final` gave.
    pub fn forget(&mut self, up_to: Seq) {
        self.base = up_to.clamp(self.base, self.taken);
        self.live.forget(self.base);
    }

    /// Takes in the next frame. Frames come in order and without gaps, but may hold any bytes.
    pub fn fold(&mut self, frame: &Frame) {
        let seq = frame.seq;
        (self.seq, self.turn, self.time) = (seq, frame.turn, frame.time);
        let Some(event) = self.parser.read(frame) else { return };
        if matches!(event, Event::Chunk(..) | Event::Call(..)) {
            self.end_retry();
        }
        match event {
            Event::Chunk(message_key, text) => return self.chunk(message_key, &text),
            Event::Rewrite(message_key, text) => return self.rewrite(message_key, &text),
            Event::Call(key, change) => return self.change_call(frame, None, key, &change),
            Event::Terminal(id, update) => return self.change_terminal(id, update),
            Event::Background { terminals, calls } => {
                return self.set_background(&terminals, calls);
            }
            Event::Subagent(subagent, work) => {
                return self.change_subagent(frame, subagent, work.map(|work| *work));
            }
            Event::Steered(text, attachments) => {
                self.put(seq, self.renderer.steered(frame, &text, &attachments))
            }
            Event::Prompt(text, attachments) => {
                // A plan or a notice from between turns is not this turn's to replace.
                self.open.keys.clear();
                self.open.plans.clear();
                self.put(seq, self.renderer.prompt(frame, text.as_deref(), &attachments));
            }
            Event::Block(block) => self.put(seq, Card::new("block", self.renderer.block(&block))),
            Event::Plan(key, plan) => self.plan(key, plan),
            Event::Permission(ask) => self.ask_permission(frame, *ask),
            Event::Form(form, asker) => self.ask_question(seq, form, asker.as_deref()),
            Event::StillAsking(request, form) => self.ask_question(request, form, None),
            Event::Answer(id, answer) => self.close_request(id, &answer),
            Event::Visited(visit) => self.end_visit(&visit),
            Event::Notice(notice) => self.notice(notice),
            Event::End(end) => {
                self.close_all(&end);
                if let Some(card) = self.renderer.ending(frame, &end) {
                    self.put(seq, card);
                }
                self.reached = Some(self.parser.checkpoint(seq));
            }
        }
        self.pin();
    }

    fn pin(&mut self) {
        let plan = self.open.plans.get(&self.open.current_plan).filter(|_| self.parser.in_turn());
        let pins = Pins {
            began: self.parser.began,
            request: self.open.requests.keys().next().copied(),
            plan: plan.map(|(id, plan)| (*id, plan_headline(plan))),
        };
        if pins != self.pins.1 {
            self.pins = (self.seq, pins);
        }
    }

    /// Opens the frame's entry. A frame has at most one, and that ends the message before it.
    fn add(&mut self, body: Body) {
        self.close_message(None);
        self.live.add(self.seq, self.turn, body);
    }

    fn put(&mut self, id: Seq, card: Card) {
        match id == self.seq {
            true => self.add(Body::Card(card)),
            false => self.live.replace(id, self.seq, Body::Card(card)),
        }
    }

    fn close_all(&mut self, end: &End) {
        self.close_message(None);
        if let Some(id) = end.repeated {
            self.put(id, Card::blank());
        }
        while let Some(&id) = self.open.requests.keys().next() {
            match self.open.requests.get(&id) {
                Some(Request::Form(_)) if end.keeps_forms => self.carry_form(id),
                _ => self.close_request(id, &Answer::default()),
            }
        }
        self.close_calls(end.is_stopped);
        self.close_subagents(end.is_stopped);
        self.close_plans();
        self.close_notices(
            end.notice.as_ref().is_some_and(|it| it.state == Some(TurnState::Failed)),
        );
        self.open = Open::default();
        self.renderer.clear_output_cache();
    }
}
