//! Seats and their mail. A model's tools and a client's methods both come here.

mod calls;
mod directory;
mod limits;
pub(crate) mod postman;
mod sending;
mod workers;

pub(crate) use self::calls::carry_out;
pub(crate) use self::directory::{identity, list, occupant, workers_of};
pub(crate) use self::limits::{limits_in, pass_limits_on};
pub(crate) use self::sending::{Sender, confirm, send};
pub(crate) use self::workers::{despawn, plan_seating, recharter, spawn};
