//! One task for each session that is in use. It alone touches that session's engine, and it ends when the session
//! parks.

mod audience;
mod driver;
mod job;
mod live;
mod outgoing;
mod recent;
mod registry;
mod task;
mod waiters;
mod work;

pub(crate) use self::audience::Access;
pub(crate) use self::driver::is_passing;
pub(crate) use self::job::Needs;
pub(crate) use self::live::{Live, fold};
pub(crate) use self::recent::Position;
pub(crate) use self::registry::Registry;
pub(crate) use self::waiters::run_reply;
