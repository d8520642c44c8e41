//! The file tools and the rules, on real files.
#![cfg(unix)]

mod approval;
mod change;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
#[path = "../support/mod.rs"]
mod support;
mod view;
