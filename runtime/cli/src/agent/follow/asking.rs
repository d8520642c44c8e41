//! What becomes of a request that needs a person.

use tenuto_protocol::{ErrorCode, FormAction, FormAnswer, OpenRequest, RequestKind, Result, Status};

use super::{Follower, Step};
use crate::agent::question::Question;
use crate::flags::OnAsk;
use crate::lookup;
use crate::reply::{Reply, too_late};
use crate::terminal::Style;
use crate::terminal::notes::{self, Silence};
use crate::terminal::tty::Tty;

/// A model that is still asking after this many refusals would go on for ever.
const MOST_DENIALS: usize = 10;

impl Follower<'_> {
    pub(super) async fn request_for_person(&self, status: &Status) -> Result<Option<OpenRequest>> {
        if status.waiting_on.iter().all(|wait| wait.request_id.is_none()) {
            return Ok(None);
        }
        let is_known = |id| status.waiting_on.iter().any(|wait| wait.request_id.as_ref() == Some(id));
        let open = lookup::open_requests(&self.client, Some(self.target.session.clone())).await?;
        // A direct call holds up no run.
        let open = open.iter().filter(|it| it.needs_person && it.message_id.is_some() && is_known(&it.request_id));
        // A form comes first, since it keeps a call running, and so could keep this command from parking.
        Ok(open.min_by_key(|request| request.kind != RequestKind::Form).cloned())
    }

    /// Gives `Step::Leave` if the request stays open.
    pub(super) async fn raise(&mut self, request: OpenRequest) -> Result<Step> {
        match (self.conversation.on_ask, Tty::open()) {
            (OnAsk::Ask, Some(tty)) if !self.is_put_off => {
                self.narrator.progress.hold();
                self.question = Some(Question::ask(tty, request));
                Ok(Step::Again)
            }
            // A request of the run ahead is somebody else's to refuse.
            (OnAsk::Deny, _) if self.span.has_begun() && self.denials < MOST_DENIALS => {
                self.denials += 1;
                self.answer(&request, Reply::for_nobody(&request)).await
            }
            _ if request.kind == RequestKind::Form && !self.conversation.is_elsewhere => {
                notes::say(
                    Style::Yellow,
                    "The form is cancelled: it cannot wait, as its server ends with this command.",
                );
                self.answer(&request, Reply::Form(FormAnswer { action: FormAction::Cancel, content: None })).await
            }
            _ => Ok(Step::Leave),
        }
    }

    pub(super) async fn answer(&mut self, request: &OpenRequest, reply: Reply) -> Result<Step> {
        match reply.give(&self.client, request).await {
            // The request is still open, and is raised again.
            Err(misfit) if misfit.code == ErrorCode::InvalidArguments => notes::say(Style::Red, &misfit.message),
            Err(error) => return Err(error),
            Ok(late) if !late.success => notes::say(Style::Yellow, &too_late(late.decided_by, late.decided_at).message),
            Ok(_) => {}
        }
        self.silence = Silence::begin();
        Ok(Step::Again)
    }
}
