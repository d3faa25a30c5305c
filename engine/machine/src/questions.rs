//! Permission requests and forms: each waits for a person, and gets one answer.

use atlas_acp::{RequestId, RpcError};
use atlas_model::commit::{Change, StoredQuestion};
use atlas_protocol::{PermissionId, Problem, Seq, limits::OPEN_PERMISSIONS};

use super::{Machine, state::Step};

impl Machine {
    pub(super) fn on_question(
        &mut self,
        seq: Seq,
        question: Result<StoredQuestion, RpcError>,
        request: RequestId,
    ) {
        let question = match question {
            Ok(question) => question,
            Err(error) => {
                self.send(request.refuse(&error));
                return;
            }
        };
        self.last_work = self.now;
        let is_form = matches!(question, StoredQuestion::Form(_));
        if !matches!(self.step(), None | Some(Step::Waiting { .. } | Step::Working { .. })) {
            self.reply(&request, is_form, None);
        } else if self.state.run.iter().any(|run| run.permissions.len() >= OPEN_PERMISSIONS) {
            self.fail(Problem::new(format!(
                "{} asked for more than the limit of {OPEN_PERMISSIONS} permissions at once, so it \
                 was ended.",
                self.setup.agent.name
            )));
        } else if let Some(run) = &mut self.state.run {
            let id = PermissionId(seq);
            run.permissions.push((id, request));
            run.forms.extend(is_form.then_some(id));
            self.effects.changes.push(Change::OpenPermission(id, question));
        }
    }

    /// Passes a person's answer on, unless the request has been answered or withdrawn.
    pub fn answer(&mut self, id: PermissionId, answer: Option<String>) {
        let Some((request, is_form)) = self.close_question(|(open, _)| *open == id) else { return };
        let given = answer.is_some();
        let seq = self.reply(&request, is_form, answer);
        if given {
            self.last_user_line = seq;
        }
    }

    pub(super) fn question_withdrawn(&mut self, id: &RequestId) {
        if let Some((request, _)) = self.close_question(|(_, request)| request.is(id)) {
            self.send(request.refuse(&RpcError::request_cancelled()));
        }
    }

    pub(super) fn cancel_questions(&mut self) {
        while let Some((request, is_form)) = self.close_question(|_| true) {
            self.reply(&request, is_form, None);
        }
    }

    /// Cancels the permission requests, and leaves the forms open.
    pub(super) fn cancel_permissions(&mut self) {
        let forms: Vec<_> = self.state.run.iter().flat_map(|run| run.forms.clone()).collect();
        while let Some((request, _)) = self.close_question(|(id, _)| !forms.contains(id)) {
            self.send(request.permit(None));
        }
    }

    /// Closes the first open request that is `wanted`. Gives its id, and whether it is a form.
    fn close_question(
        &mut self,
        wanted: impl Fn(&(PermissionId, RequestId)) -> bool,
    ) -> Option<(RequestId, bool)> {
        let run = self.state.run.as_mut()?;
        let (id, request) = run.permissions.remove(run.permissions.iter().position(wanted)?);
        let is_form = run.forms.extract_if(.., |form| *form == id).count() > 0;
        self.effects.changes.push(Change::ClosePermission(id));
        self.last_work = self.now;
        Some((request, is_form))
    }

    fn reply(&mut self, request: &RequestId, is_form: bool, answer: Option<String>) -> Seq {
        let is_in_permission = self
            .state
            .run
            .iter_mut()
            .any(|run| run.forms_in_permissions.extract_if(.., |id| id == request).count() > 0);
        self.send(match (is_form, is_in_permission) {
            (true, true) => request.fill_in_permission(answer),
            (true, false) => request.fill_in(answer),
            (false, _) => request.permit(answer),
        })
    }
}
