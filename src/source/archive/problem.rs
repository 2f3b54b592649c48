//! Why a part of a capture was not read.

use super::{MAX_DEPTH, MAX_NESTED_ARCHIVES, MAX_OBJECT_BYTES};
use crate::model::MAX_VALUES;

/// The command that saves what a diagnosis needs.
const DUMP: &str = "`kubectl cluster-info dump --all-namespaces > dump.json`";

pub type Outcome = Result<(), Problem>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("it is cut off")]
    CutOff,
    #[error("it is cut off: its list has no closing `kind: List`")]
    ListCutOff,
    #[error("it is cut off or damaged: a zip ends with an index, and this one does not")]
    ZipCutOff,
    #[error("{0}")]
    Unreadable(String),
    #[error("line {line}: {message}")]
    Syntax { line: usize, message: String },
    #[error("line {line}: an object lacks its `kind` or `apiVersion`")]
    Untyped { line: usize },
    #[error("line {line}: an object is larger than {} MiB", MAX_OBJECT_BYTES >> 20)]
    TooLarge { line: usize },
    #[error("an object is larger than {} MiB, and shows no end", MAX_OBJECT_BYTES >> 20)]
    Endless,
    #[error("line {line}: an object is nested more than {MAX_DEPTH} levels deep")]
    TooDeep { line: usize },
    #[error("line {line}: an object has more than {MAX_VALUES} values")]
    TooManyValues { line: usize },
    #[error("line {line}: an object's aliases expand it too far")]
    TooManyAliases { line: usize },
    #[error("it is packed more than {MAX_NESTED_ARCHIVES} times over; unpack it first")]
    NestedTooDeep,

    #[error("it is empty")]
    Empty,
    #[error(
        "it is plain text: not YAML or JSON, nor a log that names a program of the control plane"
    )]
    PlainText,
    #[error("it is a log that names none of this capture's nodes; give it to --from by itself")]
    OfNoNode,

    #[error("it is kubectl's table, which leaves out most fields; add `-o yaml`, or run {DUMP}")]
    Table,
    #[error("it is the output of `kubectl describe`; use `kubectl get -o yaml`, or run {DUMP}")]
    Description,
    #[error(
        "its objects do not name their kind, as in a dump by a kubectl older than 1.14; with a newer one, run {DUMP}"
    )]
    NoKinds,
    #[error("it is a link, and links are not followed")]
    Link,
    #[error("it is packed with {0}, which is not read; unpack it first")]
    Unsupported(&'static str),
}

impl Problem {
    /// Whether objects are known to be lost. A file with any other problem only might have held some.
    pub fn is_damage(&self) -> bool {
        !matches!(
            self,
            Self::Empty
                | Self::PlainText
                | Self::OfNoNode
                | Self::Table
                | Self::Description
                | Self::NoKinds
                | Self::Link
                | Self::Unsupported(_)
        )
    }

    /// The line of the one object that it costs.
    pub fn line(&self) -> Option<usize> {
        match self {
            Self::Syntax { line, .. }
            | Self::Untyped { line }
            | Self::TooLarge { line }
            | Self::TooDeep { line }
            | Self::TooManyValues { line }
            | Self::TooManyAliases { line } => Some(*line),
            _ => None,
        }
    }

    /// The lowest is the one to tell of a file: damage to all of it, then to its first bad object.
    pub fn rank(&self) -> impl Ord + use<> {
        (!self.is_damage(), self.line())
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self::CutOff,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}
