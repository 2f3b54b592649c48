//! Typed views of the objects that rules read. They borrow the JSON, and are never stored.

mod condition;
mod crd;
mod event;
mod node;
mod operand;
mod pod;
pub mod rbac;
pub mod secret;
mod version;
mod webhook;
mod workload;

pub use condition::Condition;
pub use crd::Crd;
pub use event::Event;
pub use node::{Node, parse_quantity};
pub use operand::Operand;
pub use pod::{Container, Pod};
pub use version::Version;
pub use webhook::{ServiceRef, Webhook};
pub use workload::Workload;
