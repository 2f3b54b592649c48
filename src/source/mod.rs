//! Where observations come from: a live cluster, an archive or a recording.

pub mod archive;
mod brackets;
pub mod encoding;
pub mod live;
pub mod node;
pub mod recording;
