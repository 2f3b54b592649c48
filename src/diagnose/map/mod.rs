//! The parts of a cluster, what each needs, and which of them a complaint points at.

mod blame;
mod needs;
mod part;

pub use blame::{Blame, blame};
pub use needs::{Need, Threshold, can_be_broken_by, needs};
pub use part::{Class, Holder, Part};
