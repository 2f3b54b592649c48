//! The script, `--this-node` and `--node`, on a machine's tree that the tests lay out themselves.
//!
//! `KUBEVITALS_ROOT` points the script at that tree, so it reads nothing of the machine that runs the tests.
#![cfg(target_os = "linux")]
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[path = "../common/mod.rs"]
mod common;

mod canaries;
mod real_programs;
mod script;
mod ssh;
mod tree;
