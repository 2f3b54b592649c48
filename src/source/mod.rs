//! Where observations come from: a live cluster, an archive or a recording.

pub mod archive;
mod brackets;
pub mod encoding;
pub mod live;
pub mod node;
pub mod recording;

/// Whether ssh or a credential plugin may ask the user something. Neither may while the dashboard has the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prompts {
    Allowed,
    Never,
}
