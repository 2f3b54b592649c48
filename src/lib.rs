//! kubevitals names the root cause of a sick Kubernetes or OpenShift control plane.
//!
//! This library exists to be the binaries: its one function is [`run`]. Programs should use the command line and
//! its JSON, which are stable. docs/architecture.md maps the modules.

mod cli;
mod config;
mod diagnose;
mod model;
mod report;
mod review;
mod session;
mod source;
#[cfg(test)]
mod testing;
mod ui;

pub use cli::run;
