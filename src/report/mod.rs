//! Text, JSON and Markdown.
//!
//! Prose is built once, as a `Document`. The terminal and Markdown each draw that in their own way, and each makes
//! cluster text harmless as it does.

pub mod chat;
pub mod decision;
pub mod document;
pub mod episodes;
pub mod explain;

pub mod json;
pub mod line;
pub mod markdown;
pub mod postmortem;
pub mod preflight;
pub mod prometheus;
pub mod resources;
pub mod review;
mod root_cause;
pub mod summary;
pub mod terminal;
pub mod watch;
