//! Opens a card for each request, and folds it away once it is answered.

use atlas_protocol::{FormAction, Frame, Seq};

use super::{Place, Transcript};
use crate::{
    entries::EntryRenderer,
    parse::{Answer, Ask, Call, Form, Permission, Request, form_decision},
    patches::{Body, Card},
};

impl Transcript {
    pub(super) fn ask_permission(&mut self, frame: &Frame, ask: Ask) {
        let find = |key: &str| self.open.calls.get(key).map(|(_, call)| call);
        let request = Permission::new(frame, ask, find);
        if let Some(plan) = request.call.plan() {
            self.lend_plan(self.seq, |document| document == plan);
        }
        self.put(self.seq, self.renderer.permission(self.seq, &request));
        let key = request.key.clone();
        self.open.requests.insert(self.seq, Request::Permission(Box::new(request)));
        key.inspect(|key| self.show_call(key));
    }

    /// Opens the form of the request in the frame `request`, which is this one or an earlier one.
    pub(super) fn ask_question(&mut self, request: Seq, mut form: Form, asker: Option<&str>) {
        let beginning = form.plan.trim_end_matches('…').trim();
        if !beginning.is_empty()
            && let Some(whole) =
                self.lend_plan(self.seq, |document| document.starts_with(beginning))
        {
            form.plan = whole;
        }
        self.put(self.seq, EntryRenderer::open_form(request, &form, asker));
        self.open.requests.insert(self.seq, Request::Form(form));
    }

    /// Removes a form that outlives its turn. Its entry is final from now on, so it gets another.
    pub(super) fn carry_form(&mut self, id: Seq) {
        self.open.requests.remove(&id);
        self.put(id, Card::blank());
        self.open.asked_plans.remove(&id).inspect(|key| self.show_plan(key));
    }

    pub(super) fn close_request(&mut self, id: Seq, answer: &Answer) {
        let plan = self.open.asked_plans.remove(&id);
        match self.open.requests.remove(&id) {
            Some(Request::Permission(request)) => self.close_permission(id, *request, answer),
            Some(Request::Form(mut form)) => {
                if plan.is_some() {
                    form.plan.clear();
                }
                let decision = form_decision(&form, answer);
                self.put(id, EntryRenderer::closed_form(&form, decision, answer));
                if let (Some((_, visit)), Some(FormAction::Accept)) = (&form.visit, answer.action) {
                    self.open.visits.insert(visit.clone(), (id, form));
                }
            }
            None => {}
        }
        plan.inspect(|key| self.show_plan(key));
    }

    pub(super) fn end_visit(&mut self, visit: &str) {
        if let Some((id, form)) = self.open.visits.remove(visit) {
            let decision = ("allowed", "Completed");
            self.put(id, EntryRenderer::closed_form(&form, decision, &Answer::default()));
        }
    }

    /// Closes a permission request. The answer joins its call's line. If the call has none yet, the
    /// request's entry becomes it.
    fn close_permission(&mut self, id: Seq, request: Permission, answer: &Answer) {
        let decision = request.decision(answer);
        match request.key.as_ref().and_then(|key| self.open.calls.get_mut(key)) {
            Some((_, call)) if call.decision.is_none() => {
                call.decide(decision, self.time);
                self.put(id, Card::blank());
            }
            known => {
                let key = request.key.clone().filter(|_| known.is_none());
                let mut call: Call = request.call;
                call.decide(decision, self.time);
                self.live.replace(id, self.seq, Body::Call(Default::default()));
                let place = Place { entry: id, step: None };
                self.draw_call(place, self.renderer.call(&call, false, false));
                if let Some(key) = key {
                    call.frames.1 = None;
                    self.open.calls.insert(key, (place, call));
                }
            }
        }
        request.key.inspect(|key| self.show_call(key));
    }
}
