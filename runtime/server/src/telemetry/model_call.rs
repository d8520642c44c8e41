use std::time::Instant;

use tenuto_engine::{ModelEvent, ModelReply, ModelRequest, Trail};
use tenuto_model::Endpoint;
use tenuto_protocol::{CallId, ErrorCode, SessionId, Timestamp, Usage};
use uuid::Uuid;

use super::exporter::Exporter;
use super::span::{Operation, Place, Span};
use super::{content, metrics};

/// Measures one model call, with its retries. It watches the call itself and not the log, which has nothing of a call
/// that was dropped or whose reply could not be stored.
pub(crate) struct ModelCallMeter {
    /// Taken when the call ends.
    started: Option<Instant>,
    /// What the attempts that gave no reply were billed for.
    discarded: Usage,
    span: Option<(&'static Exporter, Span)>,
}

impl ModelCallMeter {
    /// `task` is the call whose sub-agent asks.
    pub fn start(
        session: &SessionId,
        trail: &Trail,
        task: Option<&CallId>,
        endpoint: &Endpoint,
        request: &ModelRequest<'_>,
    ) -> Self {
        let span = Exporter::get().and_then(|exporter| {
            let place = Place::within(trail, task, &Uuid::new_v4().to_string())?;
            let mut span = Span::new(Operation::Chat, place, session, Timestamp::now());
            let (provider, model) = endpoint.provider_and_model(request.model);
            span.subject = model.map(String::from);
            span.set("gen_ai.provider.name", provider);
            span.set_name("gen_ai.request.model", model);
            span.set(
                "gen_ai.input.messages",
                exporter.settings.captures_content.then(|| content::news(request.history)),
            );
            Some((exporter, span))
        });
        Self { started: Some(Instant::now()), discarded: Usage::default(), span }
    }

    pub fn observe(&mut self, event: &ModelEvent) {
        match event {
            ModelEvent::Finished(reply) => {
                self.describe(reply);
                self.end(None, reply.usage.unwrap_or_default());
            }
            ModelEvent::Failed(failure) => self.end(Some(failure.code), Usage::default()),
            ModelEvent::Discarded(reply) => self.discarded += reply.usage.unwrap_or_default(),
            _ => {}
        }
    }

    fn describe(&mut self, reply: &ModelReply) {
        let Some((exporter, span)) = &mut self.span else { return };
        span.subject.get_or_insert_with(|| reply.model.clone());
        span.set_name("gen_ai.response.model", Some(&reply.model));
        span.set("gen_ai.response.finish_reasons", reply.finish_reason.as_deref().map(|it| vec![content::clip(it)]));
        span.set("gen_ai.output.messages", exporter.settings.captures_content.then(|| content::reply(reply)));
    }

    fn end(&mut self, error: Option<ErrorCode>, mut usage: Usage) {
        let Some(started) = self.started.take() else { return };
        usage += self.discarded;
        metrics::count_model_call(error, started.elapsed(), usage);
        if let Some((exporter, mut span)) = self.span.take() {
            span.set_usage(usage);
            span.export(exporter, Timestamp::now(), error);
        }
    }
}

impl Drop for ModelCallMeter {
    fn drop(&mut self) {
        self.end(Some(ErrorCode::Cancelled), Usage::default());
    }
}
