//! Typed views of the objects that rules read. They borrow the JSON, and are never stored.

mod condition;
mod crd;
mod csr;
mod event;
pub mod extension;
mod lease;
mod node;
mod operand;
pub mod operator;
mod pod;
mod pod_spec;
pub mod rbac;
pub mod secret;
mod service;
pub mod settings;
pub mod summary;
pub mod upgrade;
pub mod usage;
mod version;
mod webhook;
mod workload;

pub use condition::Condition;
pub(super) use crd::CrdFacts;
pub use crd::{Crd, olm_labels};
pub use csr::Csr;
pub use event::Event;
pub use lease::Lease;
pub(super) use node::NodeFacts;
pub use node::{Node, parse_quantity};
pub use operand::Operand;
pub use pod::{Container, Pod};
pub use pod_spec::PodSpec;
pub use service::{ApiService, Endpoint, KUBERNETES, NetworkPolicy, Service, ServiceRef};
pub use version::Version;
pub use webhook::Webhook;
pub use workload::Workload;
