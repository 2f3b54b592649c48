//! What every diagnosis asks of every Node and CRD, read from an object's JSON only once.

use std::sync::OnceLock;

use kube::core::ApiResource;

use super::{Kind, Time};

/// Derived, so it is never stored, and never makes two objects differ.
#[derive(Clone, Debug, Default)]
pub struct ViewCache {
    pub(super) node: OnceLock<Box<NodeFacts>>,
    pub(super) crd: OnceLock<Box<CrdFacts>>,
}

impl PartialEq for ViewCache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug)]
pub struct NodeFacts {
    pub is_master: bool,
    pub is_quiet: bool,
    pub last_transition: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct CrdFacts {
    pub kind: Kind,
    pub api: Option<ApiResource>,
    pub is_established: bool,
    pub has_status: bool,
    pub is_quiet: bool,
    pub installed_in: Vec<String>,
}
