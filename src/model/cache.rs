//! What every diagnosis asks of every Node and CRD, read from an object's JSON only once.

use kube::core::ApiResource;
use once_cell::race::OnceBox;

use super::{Kind, Time};

/// Derived, so it is never stored, and never makes two objects differ. Every object has one, so it is
/// only two pointers.
#[derive(Clone, Debug, Default)]
pub struct ViewCache {
    pub(super) node: OnceBox<NodeFacts>,
    pub(super) crd: OnceBox<CrdFacts>,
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
