//! One task for each session that is in use. It alone touches that session's engine, and it ends when the session
//! parks.

mod agent_models;
mod audience;
mod clock;
mod committing;
mod driver;
mod errand;
mod fold;
pub(crate) mod fork;
mod idle_memory;
mod launches;
mod live;
mod outgoing;
mod pace;
mod pricing;
mod recent;
mod registry;
mod rewinding;
mod route;
mod task;
#[cfg(test)]
mod tests;
mod tokens;
mod toolbox;
mod tracking;
mod waiters;
mod work;

pub(crate) use self::audience::Access;
pub(crate) use self::committing::is_passing;
pub(crate) use self::driver::bug;
pub(crate) use self::errand::Needs;
pub(crate) use self::fold::{fold, fold_until};
pub(crate) use self::live::Live;
pub(crate) use self::pricing::Pricing;
pub(crate) use self::recent::Position;
pub(crate) use self::registry::Registry;
pub(crate) use self::rewinding::{Rewinding, Truncation};
pub(crate) use self::route::Route;
pub(crate) use self::tokens::TokenGiver;
pub(crate) use self::toolbox::{OfferedServers, builtin_tools, directory_of, read_workspace};
pub(crate) use self::waiters::run_reply;
