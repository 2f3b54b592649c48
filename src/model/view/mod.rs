//! Typed views of the objects that rules read. They borrow the JSON, and are never stored.

pub(super) mod crd;
mod csr;
mod event;
pub mod extension;
mod lease;
mod node;
pub mod operator;
mod pod;
mod pod_spec;
pub mod rbac;
pub mod secret;
mod service;
pub mod settings;
pub mod upgrade;
pub mod usage;
mod version;
mod webhook;
mod workload;

pub use super::{condition::Condition, operand::Operand};
pub use crd::{Crd, olm_labels};
pub use csr::Csr;
pub use event::{Event, MAX_EVENTS, keep_newest_events};
pub use lease::Lease;
pub use node::Node;
pub use pod::{Container, Pod};
pub use pod_spec::PodSpec;
pub use service::{ApiService, Endpoint, KUBERNETES, NetworkPolicy, Service, ServiceRef};
pub use version::{Release, Version};
pub use webhook::Webhook;
pub use workload::Workload;
