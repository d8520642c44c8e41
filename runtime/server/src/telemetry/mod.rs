//! Metrics and traces. Both belong to the process, and neither ever makes a session wait.

mod content;
mod exporter;
mod instruments;
pub mod metrics;
mod model_call;
mod protobuf;
mod session;
mod settings;
mod span;

pub use self::exporter::Traces;
pub(crate) use self::model_call::ModelCallMeter;
pub(crate) use self::session::SessionMeter;
pub(crate) use self::settings::secret_variables;
