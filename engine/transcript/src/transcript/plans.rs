//! Keeps one entry for each plan, and shows a plan's document in one place at a time.

use atlas_protocol::Seq;

use super::Transcript;
use crate::{entries::EntryRenderer, parse::Plan, patches::Card};

impl Transcript {
    pub(super) fn plan(&mut self, key: String, plan: Option<Plan>) {
        match (self.open.plans.remove(&key).map(|(id, _)| id), plan) {
            (None, None) => {}
            (Some(id), None) => self.put(id, Card::blank()),
            (id, Some(plan)) => {
                self.open.current_plan.clone_from(&key);
                self.open.plans.insert(key.clone(), (id.unwrap_or(self.seq), plan));
                self.show_plan(&key);
            }
        }
    }

    /// Draws a plan, and takes its document out of the calls that have it.
    pub(super) fn show_plan(&mut self, key: &str) {
        let Some((id, plan)) = self.open.plans.get(key) else { return };
        let (id, card) = (*id, EntryRenderer::plan(plan, self.parser.in_turn()));
        let mut changed = Vec::new();
        if !plan.document.is_empty() {
            for (key, (_, call)) in &mut self.open.calls {
                changed.extend(call.forget_plan(&plan.document).then(|| key.clone()));
            }
        }
        self.put(id, card);
        changed.iter().for_each(|key| self.show_call(key));
    }

    /// Lets the entry of a request stand for the plan whose document `is_asked`, and gives that.
    pub(super) fn lend_plan(
        &mut self,
        request: Seq,
        is_asked: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let (key, (id, plan)) = (self.open.plans.iter())
            .find(|(_, (_, plan))| !plan.document.is_empty() && is_asked(plan.document.trim()))?;
        let (id, document) = (*id, plan.document.clone());
        self.open.asked_plans.insert(request, key.clone());
        self.put(id, Card::blank());
        Some(document)
    }

    pub(super) fn close_plans(&mut self) {
        let plans = std::mem::take(&mut self.open.plans).into_values();
        for (id, plan) in plans.filter(|(_, plan)| !plan.steps.is_empty()) {
            self.put(id, EntryRenderer::plan(&plan, false));
        }
    }
}
