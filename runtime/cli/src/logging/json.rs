//! The log as one JSON object a line.

use std::fmt;

use serde_json::{Map, Value};
use tenuto_protocol::Timestamp;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

pub struct JsonLines;

pub struct Record(Map<String, Value>);

impl Record {
    pub fn new(level: Level) -> Self {
        Self(Map::new()).with("time", Timestamp::now()).with("level", level.as_str().to_lowercase())
    }

    pub fn with(mut self, key: &str, value: impl fmt::Display) -> Self {
        self.0.insert(key.into(), value.to_string().into());
        self
    }

    pub fn into_line(self) -> String {
        format!("{}\n", Value::Object(self.0))
    }
}

impl Visit for Record {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl<S, N> FormatEvent<S, N> for JsonLines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut record = Record::new(*event.metadata().level());
        event.record(&mut record);
        writer.write_str(&record.into_line())
    }
}
