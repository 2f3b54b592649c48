//! Where observations come from: a live cluster, an archive or a recording.

pub mod archive;
mod brackets;
pub mod encoding;
pub mod live;
pub mod node;
pub mod recording;
mod tail;

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::{secrets, text};

/// Whether ssh or a credential plugin may ask the user something. Neither may while the dashboard has the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prompts {
    Allowed,
    Never,
}

/// A panic ends the process, so no lock stays poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What another program said, fit to be shown: without its secrets, on one line of at most `width` characters.
fn quote(said: &str, width: usize) -> String {
    text::brief(&secrets::redact(said), width)
}
