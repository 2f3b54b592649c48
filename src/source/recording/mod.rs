//! The one file format, for recordings and snapshots alike; the live history is the same frames in memory.
//! docs/formats.md describes it.

mod cursor;
mod file;
mod frame;
mod history;
mod writer;

pub use cursor::Cursor;
pub use file::{RecordingFile, check_free, is_recording, write_snapshot, write_whole};
pub use frame::{Frame, MAGIC};
pub use history::History;
pub use writer::Writer;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(
        "it is in format version {0}, and this kubevitals reads up to {known}; upgrade kubevitals",
        known = frame::VERSION
    )]
    Newer(u32),
    #[error("the recording holds no whole record")]
    Empty,
    #[error("the recording is damaged: {0}")]
    Damaged(String),
}

impl Error {
    fn damaged(why: impl ToString) -> Self {
        Self::Damaged(why.to_string())
    }
}

#[cfg(test)]
mod tests;
