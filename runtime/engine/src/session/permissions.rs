//! Whether a call may run: by a rule, by a hook, or by an approver.

use tenuto_protocol::events::PermissionRequested;
use tenuto_protocol::{
    ErrorCode, Inspection, Payload, PermissionRequest, PermissionRoute, PermissionRules, Subject, ToolSpec, Verdict,
};

use super::Session;
use super::calls::Ending;
use super::chores::{About, Chore};
use crate::notices;
use crate::state::{Call, Stage, Vetting};
use crate::tools::Source;

impl Session {
    /// The session's own rules, and the allow rules that its approvers have added.
    pub fn rules(&self) -> (Option<&PermissionRules>, &[String]) {
        (self.state.setup.settings.permission_rules.as_ref(), &self.state.session_rules)
    }

    /// If not, the call has been refused, or waits. A deny rule holds even against an approver.
    pub(super) fn is_permitted(&mut self, call: &Call, tool: &ToolSpec) -> bool {
        let Some(inspection) = self.inspection(call, tool) else { return false };
        let must_ask = inspection.verdict == Some(Verdict::Ask) || call.vetting == Some(Vetting::MustAsk);
        let is_allowed = inspection.verdict == Some(Verdict::Allow) || call.vetting == Some(Vetting::Allowed);
        if let Some(Verdict::Deny { rule }) = &inspection.verdict {
            self.end_call(&call.id, Ending::refusal(ErrorCode::Denied, notices::denied_by_rule(rule)));
        } else if call.stage == Stage::Approved || (!must_ask && (is_allowed || !self.needs_permission(tool))) {
            return true;
        } else if let Some(failure) = inspection.failure {
            if inspection.directory_is_gone {
                self.end_without_directory(&call.id, failure);
            } else {
                self.end_call(&call.id, Ending::refusal(ErrorCode::Failure, failure));
            }
        } else {
            let session_rules = if must_ask { Vec::new() } else { inspection.session_rules };
            self.ask_permission(call, tool, inspection.subject, session_rules);
        }
        false
    }

    /// For a call that has been dispatched once, and so is neither refused nor put to an approver again.
    pub(super) fn is_still_permitted(&mut self, call: &Call, tool: &ToolSpec) -> bool {
        match self.inspection(call, tool).map(|found| found.verdict) {
            None | Some(Some(Verdict::Deny { .. })) => false,
            Some(Some(Verdict::Allow)) => true,
            Some(Some(Verdict::Ask)) => call.approved,
            Some(None) => call.approved || call.vetting == Some(Vetting::Allowed) || !self.needs_permission(tool),
        }
    }

    /// The files or the rules may have changed.
    pub(super) fn forget_inspections(&mut self) {
        self.inspected.clear();
        self.chores.retain(|chore| !matches!(chore.about, About::Inspection(_)));
    }

    fn needs_permission(&self, tool: &ToolSpec) -> bool {
        tool.skip_permission != Some(true) && !self.state.setup.approve_all
    }

    pub(super) fn has_rules(&self) -> bool {
        self.kit.has_rules || self.rules() != (None, &[])
    }

    /// `None` while the driver is finding out.
    fn inspection(&mut self, call: &Call, tool: &ToolSpec) -> Option<Inspection> {
        let is_builtin = self.effect_of_builtin(call).is_some();
        let may_be_shown = call.stage == Stage::New && (self.needs_permission(tool) || call.vetting.is_some());
        let mut found = match self.inspected.iter().find(|(id, _)| *id == call.id) {
            Some((_, found)) => found.clone(),
            None if self.has_rules() || (is_builtin && may_be_shown) => {
                let about = About::Inspection(call.id.clone());
                if !self.keep_chore(&about) {
                    let (name, arguments) = (call.name.clone(), call.arguments.clone());
                    self.start_chore(about, Chore::Inspect { name, arguments, is_builtin }, None);
                }
                return None;
            }
            None => Inspection::default(),
        };
        if !is_builtin {
            // As a rule, such a name would cover built-in tools too.
            let hides_builtin =
                ["read", "write"].contains(&call.name.as_str()) || self.kit.tools.iter().any(|it| it.name == call.name);
            found.session_rules = (!hides_builtin).then(|| call.name.clone()).into_iter().collect();
        }
        if let Some(offer) = self.kit.mcp_tool(&call.name).filter(|_| call.source == Source::Mcp) {
            let (server_name, tool_title) = (offer.server.clone(), offer.title.clone());
            found.subject = Subject::Mcp { server_name, tool_title, read_only: offer.read_only };
        }
        Some(found)
    }

    fn ask_permission(&mut self, call: &Call, tool: &ToolSpec, subject: Subject, session_rules: Vec<String>) {
        let setup = &self.state.setup;
        if !setup.has_approver && setup.settings.permissions != Some(PermissionRoute::Inbox) {
            return self.end_call(&call.id, Ending::refusal(ErrorCode::Denied, notices::NO_APPROVER));
        }
        let (request_id, deadline) = (self.new_id().into(), self.deadline_for_person(call));
        // The approver may edit the arguments, and the files may change while it waits.
        self.inspected.retain(|(id, _)| *id != call.id);
        self.record(Payload::PermissionRequested(PermissionRequested {
            request_id,
            permission_request: PermissionRequest {
                subject,
                tool_call_id: call.tool_call_id.clone(),
                tool_name: call.name.clone(),
                tool_description: tool.description.clone().unwrap_or_default(),
                args: call.arguments.clone(),
                can_offer_session_approval: !session_rules.is_empty(),
                session_rules,
                earlier_call: self.state.unknown_outcomes.get(&call.name).cloned(),
            },
            call_id: call.id.clone(),
            originating_message_id: call.run.clone(),
            deadline,
        }));
    }
}
