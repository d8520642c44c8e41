//! Turns a schedule's commands into calls of the engine.

use serde_json::{Value, json};
use tenuto_engine::{Answer, Client, Opening, Report as EffectReport, Serves, Session};
use tenuto_protocol::{
    Actor, Address, ClientId, Decision, DecisionKind, Error, ErrorCode, ExecuteParams, Form, FormAction, FormAnswer,
    Handle, Message, OutputSchema, PermissionRules, ResponseFormat, ResultType, Seated, SendMode, Settings, ToolAnswer,
    ToolResult, UserAnswer,
};

use super::{World, model};
use crate::checker::Act;
use crate::coverage::Situation;
use crate::offers::Offer;
use crate::schedule::{Command, Quirk, Response, Sending, Utterance};

impl World<'_> {
    /// Gives nothing for a command that could not reach the session as things stand.
    pub(super) fn perform(&mut self, command: &Command, session: &mut Session) -> Option<Act> {
        let serial = self.next_serial();
        let bystander = Actor { client: format!("bystander {serial}").into(), name: None };
        Some(match *command {
            Command::Attach { client, offer, cleans_up, continues } => {
                let client = self.client(client, offer, cleans_up, session.seq());
                self.clients.retain(|attached| attached.id != client.id);
                self.clients.push(client.clone());
                let (settings, continue_pending_work) = (Settings::default(), continues);
                session.resume(Opening {
                    client: client.clone(),
                    settings,
                    own_provider: false,
                    endpoint: None,
                    continue_pending_work,
                });
                Act::Attach { client, continues }
            }
            Command::TakeUp => {
                session.give_up_lost_calls_soon();
                Act::TakeUp
            }
            Command::Retry => Act::Retry(session.retry(None)),
            Command::Disconnect { client } => {
                let id = self.disconnect(client)?;
                session.leave(&id);
                Act::Leave(id)
            }
            Command::Execute { .. } if self.clients.is_empty() => return None,
            Command::Send(_) | Command::Compact if self.clients.is_empty() && !self.conditions.detached => return None,
            Command::Wake if !self.conditions.detached => return None,
            Command::Wake => {
                session.wake();
                Act::Wake
            }
            Command::Send(sending) => {
                let message = message(sending, serial);
                message.idempotency_key.iter().for_each(|key| self.remind(session, &Handle::Key(key.clone())));
                Act::Send { reply: session.send(message.clone()), message }
            }
            Command::Execute { tool, timeout_ms } => {
                let arguments = model::arguments(tool, serial);
                let reply = session.execute(ExecuteParams {
                    session_id: "simulated".into(),
                    name: tool.into(),
                    arguments: Some(arguments.clone()),
                    tool_call_id: serial.is_multiple_of(4).then(|| "shared".into()),
                    timeout_ms,
                });
                Act::Execute { arguments, reply }
            }
            Command::Answer { request, with, from_host } => {
                let known = self.ledger().requests.iter().nth_back(request);
                let host = known.and_then(|request| request.host.clone()).filter(|_| from_host);
                let by = host.map_or(bystander, |client| Actor { client, name: None });
                let request = known.map_or_else(|| "never opened".into(), |request| request.id.clone());
                self.remind(session, &Handle::Request(request.clone()));
                let answer = answer(with, serial);
                Act::Answer { reply: session.answer(&request, answer.clone(), &by), request, answer, by }
            }
            Command::Cancel { call, by_call_id } => {
                let call = self.ledger().calls.iter().nth_back(call)?;
                let id = if by_call_id { call.id.as_str().into() } else { call.tool_call_id.clone() };
                Act::Cancel { found: session.cancel(&id, &bystander), id }
            }
            Command::Interrupt => {
                session.interrupt(&bystander);
                Act::Interrupt
            }
            Command::Abort => {
                session.abort(&bystander);
                Act::Abort
            }
            Command::Suspend => {
                session.suspend(&bystander);
                Act::Suspend
            }
            Command::Park => {
                session.park();
                self.clients.clear();
                Act::Park
            }
            Command::DiscardLast => {
                session.discard_last_queued();
                Act::Discard
            }
            Command::DiscardQueue => {
                session.discard_queue();
                Act::Discard
            }
            Command::ApproveAll(enabled) => {
                session.set_approve_all(enabled);
                Act::ApproveAll(enabled)
            }
            Command::Exclude(tool) => {
                session.update(Settings { excluded_tools: Some(vec![tool.into()]), ..Settings::default() });
                Act::Exclude(tool)
            }
            Command::Model(ref utterance) => {
                let event = model::in_turn(utterance, serial, self.conditions);
                session.report(self.turn.in_flight?, EffectReport::Model(event.clone()));
                Act::Model(event)
            }
            Command::StaleReply => {
                let reply = model::in_turn(&Utterance::Calls(vec![("note", Quirk::Sound)]), serial, self.conditions);
                session.report(self.turn.dropped?, EffectReport::Model(reply));
                Act::StaleReply
            }
            Command::Recap(ref utterance) => {
                let event = model::recap(utterance, serial, self.conditions);
                session.report(self.recap.in_flight?, EffectReport::Model(event.clone()));
                Act::Recap(event)
            }
            Command::StaleRecap => {
                session.report(
                    self.recap.dropped?,
                    EffectReport::Model(model::recap(&Utterance::Text, serial, self.conditions)),
                );
                Act::StaleRecap
            }
            Command::Compact => Act::Compact(session.compact(None)),
            Command::HandOff => {
                session.hand_off();
                Act::HandOff
            }
            Command::Mail => {
                let (mail, is_repeat) = self.store.offer_mail(&seated().seat, session.seat().is_some(), self.now);
                session.receive(mail.clone());
                Act::Mail { mail: Box::new(mail), is_repeat }
            }
            Command::SeatResult { fails } => {
                let failure = Error::new(ErrorCode::UnknownTarget, "No such seat.");
                let result = if fails { Err(failure) } else { Ok(format!("done {serial}")) };
                session.report(self.seat_call.take()?, EffectReport::SeatResult(result));
                Act::SeatResult
            }
            Command::TakeSeat => {
                session.take_seat(seated());
                Act::TakeSeat
            }
            Command::LeaveSeat => {
                session.seat()?;
                session.leave_seat(&bystander);
                Act::Abort
            }
            Command::Resources { has_server } => self.equip(session, has_server, true)?,
            Command::Launch(age, report) => self.report_launch(session, age, report, serial)?,
            Command::Query(age, word) => self.finish_query(session, age, word, serial)?,
            Command::Subagent(age, ref utterance) => {
                let (id, task) = self.work.subagents.iter().nth_back(age)?.clone();
                session.report(id, EffectReport::Model(model::in_subagents_turn(utterance, serial, self.conditions)));
                Act::Subagent(task)
            }
            Command::Elicit if self.clients.is_empty() && self.work.launches.is_empty() => return None,
            Command::Elicit => {
                let form =
                    Form { message: format!("form {serial}"), requested_schema: schema(), elicitation_source: None };
                Act::Elicit(session.elicit(form))
            }
            Command::Truncate(age) => self.truncate(session, age)?,
            Command::Fork => return None,
            Command::ChangeRules => {
                let rules = PermissionRules { deny: Some(vec![format!("rule{serial}")]), ..PermissionRules::default() };
                session.update(Settings { permission_rules: Some(rules), ..Settings::default() });
                Act::ChangeRules
            }
        })
    }

    fn remind(&mut self, session: &mut Session, handle: &Handle) {
        self.checker.coverage.reach_if(self.store.remind(session, handle), Situation::HandleRecalled);
    }

    pub(super) fn client(&self, number: u8, offer: Offer, cleans_up: bool, seq: u64) -> Client {
        let (id, answers_permissions) = (self.client_id(number), offer != Offer::Nothing);
        let since = self.clients.iter().find(|attached| attached.id == id).map_or(seq, |attached| attached.since);
        let serves = if self.conditions.equipped { offer.serves() } else { Serves::default() };
        Client { id, tools: offer.tools(), answers_permissions, cleans_up, since, serves }
    }

    pub(super) fn disconnect(&mut self, number: u8) -> Option<ClientId> {
        let id = self.client_id(number);
        Some(self.clients.remove(self.clients.iter().position(|attached| attached.id == id)?).id)
    }

    fn client_id(&self, number: u8) -> ClientId {
        format!("client {}.{number}", self.crashes).into()
    }
}

pub(super) fn seated() -> Seated {
    Seated { seat: Address::lead_of("simulated"), charter: None, max_workers: None }
}

fn schema() -> Value {
    json!({ "type": "object", "properties": {}, "required": ["n"] })
}

fn message(sending: Sending, serial: u64) -> Message {
    let plain = Message { prompt: format!("prompt {serial};"), ..Message::default() };
    match sending {
        Sending::Plain => plain,
        Sending::Steering => Message { mode: Some(SendMode::Immediate), ..plain },
        Sending::Automatic => Message { source: Some("system".into()), ..plain },
        Sending::Long => Message { prompt: plain.prompt + &"é".repeat(300), ..Message::default() },
        Sending::Formatted => {
            let json_schema = OutputSchema { name: None, strict: None, schema: schema() };
            Message {
                response_format: Some(ResponseFormat { kind: "json_schema".into(), json_schema }.into()),
                ..plain
            }
        }
        Sending::Handoff { steers } => {
            Message { prompt: "/handoff".into(), mode: steers.then_some(SendMode::Immediate), ..plain }
        }
        Sending::Keyed { key, text } => Message {
            prompt: format!("prompt {key}.{text};"),
            display_prompt: (key == 0).then(|| "shown".into()),
            idempotency_key: Some(key.to_string()),
            ..plain
        },
    }
}

fn answer(response: Response, serial: u64) -> Answer {
    let decide = |kind, feedback: Option<&str>, edited_arguments| Answer::Permission {
        decision: Decision { kind, feedback: feedback.map(String::from) },
        edited_arguments,
    };
    let fill =
        |content: Value| Answer::Form(FormAnswer { action: FormAction::Accept, content: content.as_object().cloned() });
    match response {
        Response::Words => Answer::Question(UserAnswer { answer: format!("words {serial}"), was_freeform: None }),
        Response::Fill => fill(json!({ "n": serial })),
        Response::FillAgainstSchema => fill(json!({ "m": serial })),
        Response::ApproveForSession => decide(DecisionKind::ApproveForSession, None, None),
        Response::Approve => decide(DecisionKind::ApproveOnce, None, None),
        Response::Edit => decide(DecisionKind::ApproveOnce, None, Some(json!({ "n": serial, "edited": true }))),
        Response::EditAgainstSchema => decide(DecisionKind::ApproveOnce, None, Some(json!({ "m": serial }))),
        Response::Reject => decide(DecisionKind::Reject, None, None),
        Response::RejectWithFeedback => decide(DecisionKind::Reject, Some("Not now."), None),
        Response::Result => Answer::Tool(ToolAnswer::Text(format!("result {serial}"))),
        Response::FailedResult => Answer::Tool(ToolAnswer::Full(ToolResult {
            text_result_for_llm: format!("failure {serial}"),
            result_type: Some(ResultType::Failure),
            ..ToolResult::default()
        })),
        Response::Throw => Answer::Thrown("It broke.".into()),
        Response::CleanedUp => Answer::Thrown("cancelled".into()),
    }
}
