//! Joins a source to the diagnosis: live, from an archive, or from a recording.

mod cadence;
mod capture;
mod engine;
mod machines;
mod pace;
mod playback;
mod recorder;
mod saved;

pub use capture::{diagnose_at, diagnose_capture};
pub use engine::{EngineSetup, Session};
pub use machines::MachineSource;
pub use playback::Playback;

pub use recorder::Recorder;
pub use saved::saved_in;
