//! Adding, removing and firing timers.
//!
//! A timer's message is delivered once because one commit holds both `tenuto.timer_fired` and the message.

use std::time::Duration;

use tenuto_protocol::{
    CallId, Envelope, Error, ErrorCode, Message, NewTimer, Payload, Result, Timer, TimerFired, TimerId, limits,
};

use super::Session;
use crate::job_tools::Schedule;
use crate::situation::Ending;
use crate::state::Queued;
use crate::{job_notices, timing};

/// A timer that the model has set gets a new budget only after this long without a run.
const REST: Duration = Duration::from_secs(30);

impl Session {
    /// Returns its id.
    pub fn add_timer(&mut self, timer: NewTimer) -> Result<u64> {
        self.add_timer_for(None, timer)
    }

    fn add_timer_for(&mut self, call_id: Option<CallId>, timer: NewTimer) -> Result<u64> {
        if let Some((_, id)) = timer.key.as_ref().and_then(|key| self.state.timer_keys.get(key)) {
            return Ok(*id);
        }
        let next_run_at = timing::first_time(&timer, self.env.now)?;
        if self.state.timers.all().len() >= limits::TIMERS {
            let cure = format!("The session has {} timers, which is the limit. Stop one first.", limits::TIMERS);
            return Err(Error::new(ErrorCode::TooManyTimers, cure));
        }
        let id = self.state.timers.next_id();
        let recurring = timer.cron.is_some();
        self.record(Payload::TimerAdded(Timer {
            id,
            prompt: timer.prompt,
            next_run_at,
            recurring,
            cron: timer.cron,
            tz: if recurring { timer.timezone } else { None },
            key: timer.key,
            cancel_on_message: timer.cancel_on_message == Some(true),
            call_id,
        }));
        Ok(id)
    }

    /// Gives `None` if there is no such timer.
    pub fn stop_timer(&mut self, id: u64) -> Option<Timer> {
        let timer = self.state.timers.find(id)?.clone();
        self.record(Payload::TimerRemoved(TimerId { id }));
        Some(timer)
    }

    /// Carries out a call of `schedule`.
    pub(super) fn schedule(&mut self, id: &CallId) {
        let Some((_, asked)) = self.read_arguments(id) else { return };
        let result = match asked {
            Schedule::Add(timer) => {
                self.add_timer_for(Some(id.clone()), timer).map(|id| match self.state.timers.find(id) {
                    Some(timer) => job_notices::timer_line(timer),
                    None => format!("The timer {id} had this key, and is over. Nothing was added."),
                })
            }
            Schedule::Stop { stop } => match self.stop_timer(stop) {
                Some(_) => Ok(format!("The timer {stop} is removed.")),
                None => Err(Error::invalid_params(format!("There is no timer {stop}. It may have fallen due."))),
            },
        };
        self.end_call(id, result.map_or_else(|error| Ending::refusal(error.code, error.message), Ending::success));
    }

    pub(super) fn fire_due_timers(&mut self) {
        let now = self.env.now;
        while let Some(timer) = self.state.timers.first_due().filter(|timer| timer.next_run_at <= now).cloned() {
            let next_run_at = timer.cron.as_ref().and_then(|cron| timing::time_after(cron, timer.tz.as_deref(), now));
            self.record(Payload::TimerFired(TimerFired { id: timer.id, next_run_at }));
            // The messages of a cron do not pile up behind a run that waits.
            if self.state.queue.iter().any(|queued| is_of_timer(queued, timer.id)) {
                continue;
            }
            let envelope = Envelope {
                timer_id: Some(timer.id),
                cancel_on_message: timer.cancel_on_message,
                ..Envelope::default()
            };
            let shares_budget = if self.would_stretch_budget(&timer) { Some(true) } else { None };
            let message =
                Message { prompt: timer.prompt, source: Some("timer".into()), shares_budget, ..Message::default() };
            let message_id = self.new_id().into();
            self.queue_mail(message_id, envelope, message);
            self.set_awake(true);
        }
    }

    /// With a new budget for such a timer's run, an agent could work without a pause and without a bound.
    fn would_stretch_budget(&self, timer: &Timer) -> bool {
        let has_rested =
            self.state.run.is_none() && self.state.last_run_ended_at.is_none_or(|at| self.env.now.since(at) >= REST);
        self.state.jobs.has_agent_at_work() || (timer.call_id.is_some() && !has_rested)
    }

    /// A person has written, so the timers that wait for that go, even one whose message is already in the queue.
    pub(super) fn cancel_timers_on_message(&mut self) {
        let cancelled = self.state.timers.all().iter().filter(|timer| timer.cancel_on_message);
        for id in cancelled.map(|timer| timer.id).collect::<Vec<_>>() {
            self.stop_timer(id);
        }
        self.discard_where(|queued| queued.mail.as_ref().is_some_and(|mail| mail.cancel_on_message));
    }
}

fn is_of_timer(queued: &Queued, id: u64) -> bool {
    queued.mail.as_ref().is_some_and(|mail| mail.timer_id == Some(id))
}
