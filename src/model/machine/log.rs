//! One program's log on a machine.

use serde::{Deserialize, Serialize};

use super::program::Program;
use crate::model::log::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Log {
    pub program: Program,
    pub origin: LogOrigin,
    #[serde(flatten)]
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogOrigin {
    /// The journal of this unit.
    Journal(String),
    Kernel,
    /// The newest file.
    File(String),
}
