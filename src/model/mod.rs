//! What is known about a cluster: the observations that every source speaks, and the state that folds them.
//!
//! Nothing here does I/O or reads a clock.
//!
//! What derives `Serialize` is stored in recordings, so its names are the file format. A renamed field or variant keeps
//! its stored name with `#[serde(rename)]`, and a new field needs a default. `records-v3.jsonl` pins the names.

pub mod address;
pub mod alert;
mod body;
pub mod certificate;
pub mod complaint;
mod condition;
pub mod decoder;
pub mod episode;
mod fold;
pub mod health;
mod json;
mod kind;
pub mod log;
pub mod machine;
pub mod metrics;
mod object;
mod observation;
mod operand;
pub mod probe;
mod prune;
mod scope;
pub mod secrets;
mod shape;
mod state;
mod stored;
pub mod sync_state;
mod table;
pub mod text;
pub mod transition;
pub mod view;
pub mod vitals;
pub mod wants;

pub use address::{Address, NodeName};
pub use json::{Json, parse_quantity, parse_time};
pub use kind::Kind;
pub use object::{Object, ObjectId};
pub use observation::{ClusterIdentity, Observation, Observed};
pub use scope::{Filter, Scope};
pub use shape::{MAX_VALUES, Shape, has_too_many_values};
pub use state::{ClusterState, Keyframe, Presence};
pub use view::{MAX_EVENTS, keep_newest_events};

pub type Time = chrono::DateTime<chrono::Utc>;
pub type Span = chrono::TimeDelta;
