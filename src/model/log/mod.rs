//! Logs, which are reduced on arrival to their telltale lines.

mod digest;
mod line;
mod pod;

pub use digest::{Digest, Digester, Ending, Run, Sample};
pub use line::{Level, Line, message, reason, unstamp};
pub use pod::{LogId, MAX_LINE_BYTES, PodLog, PodLogReader};
