//! The binary against a real kube-apiserver and etcd, on loopback.
#![cfg(unix)]
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "helpers of tests fail as tests do"
)]

#[path = "../common/mod.rs"]
mod common;
#[path = "../rig/mod.rs"]
mod rig;
mod watched;

mod advice;
mod extensions;
mod openshift;
mod outages;
mod reading;
mod recording;
mod rights;
mod vitals;
