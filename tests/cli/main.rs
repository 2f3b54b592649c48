//! The binary as users meet it: files, bad input, a scripted server on loopback, and a terminal.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "helpers of tests fail as tests do"
)]

mod client;
#[path = "../common/mod.rs"]
mod common;
mod mock;
mod offline;
mod outputs;
mod plugin;
mod structure;
#[cfg(unix)]
mod terminal;
