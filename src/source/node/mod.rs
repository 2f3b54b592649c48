//! The evidence of one control-plane machine.
//!
//! `runner` runs the script here or over ssh. The archive reader takes its tar apart, as it does an sos report, and
//! puts each file for which `layout` has a use into `Files`. The other modules each read one sort of file.

mod certificates;
mod clock;
mod commands;
mod envelope;
mod files;
mod layout;
mod logs;
mod manifests;
mod runner;
mod saved_log;
mod settings;
mod tree;

pub use files::Files;
pub use layout::{Portion, parts, portion};
pub use runner::{Error, run_script};

/// What `--node` and `--this-node` run.
pub const SCRIPT: &str = include_str!("../../../assets/node-script.sh");
