//! What several rules gather or say in the same way.

pub mod certificates;
pub mod correction;
pub mod crashes;
pub mod endpoint;
pub mod load;
pub mod machines;
pub mod operators;
pub mod renewal;
pub mod resources;
pub mod servers;
pub mod services;
pub mod suspects;
pub mod webhooks;
pub mod workloads;
