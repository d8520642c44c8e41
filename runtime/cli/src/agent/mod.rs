//! `tenuto run` and `tenuto chat`: sending a message, and following its run.

mod aftermath;
pub mod chat;
mod conversation;
mod editor;
mod endpoint;
mod follow;
mod form;
mod narrator;
mod output;
mod policy;
mod progress;
mod prompt;
mod question;
mod report;
pub mod run;
pub mod trust;
mod verify;

pub use report::Exit;
