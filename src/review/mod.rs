//! Reviews of a cluster's extensions: what changed since a baseline, and the evidence that one works.

pub mod baseline;
pub mod diff;
mod exercise;
mod schema;
pub mod verify;
pub mod worse;

#[cfg(test)]
mod tests;
