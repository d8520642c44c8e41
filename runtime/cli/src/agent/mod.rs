//! `tenuto run` and `tenuto chat`: sending a message, and following its run.

pub mod chat;
mod conversation;
mod follow;
mod output;
mod prompt;
mod question;
mod report;
pub mod run;

pub use report::Exit;
