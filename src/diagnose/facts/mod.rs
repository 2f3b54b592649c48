//! Views of the state that the later stages share. They say what is so, and judge nothing.

pub mod clients;
pub mod cluster;
pub mod distribution;
pub mod duty;
pub mod evidence;
pub mod extensions;
pub mod flavor;
mod logs;
mod loss;
pub mod machine;
pub mod members;
pub mod operators;
pub mod places;
pub mod platform;
pub mod process;
pub mod purpose;
pub mod revision_diff;
pub mod revisions;
pub mod said;
pub mod servers;
pub mod twins;
pub mod upgrade;
pub mod vitals;
pub mod witnesses;
