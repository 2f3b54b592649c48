//! Whether a cluster is OpenShift, which decides what is read and whose procedures are given.

use crate::model::{
    ClusterState, Kind, Scope,
    machine::Layout,
    sync_state::SyncState,
    view::{Node, Operand},
};

const OPENSHIFT_NODE_LABEL: &str = "node.openshift.io/os_id";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    OpenShift,
    Kubernetes,
}

impl Flavor {
    /// The operators may be still loading, forbidden or not captured, so the other marks count too.
    pub(super) fn of(state: &ClusterState, masters: &[Node<'_>]) -> Self {
        let has_its_pods = |operand: &&Operand| {
            let mut pods = state.within(&Kind::Pod, operand.namespace);
            pods.any(|pod| operand.runs_in(pod))
        };
        let mut machines = state.machines();
        if holds_operators(state)
            || has_openshifts_masters(state, masters)
            || Operand::ALL.iter().any(has_its_pods)
            || machines.any(|machine| machine.layout == Layout::OpenShift)
        {
            return Self::OpenShift;
        }
        Self::Kubernetes
    }
}

/// Whether any of the resources of OpenShift's operators was read.
pub fn holds_operators(state: &ClusterState) -> bool {
    [
        Kind::ClusterOperator,
        Kind::ClusterVersion,
        Kind::KubeApiServer,
    ]
    .iter()
    .any(|kind| state.all(kind).next().is_some())
}

fn has_openshifts_masters(state: &ClusterState, masters: &[Node<'_>]) -> bool {
    // The label alone loses against a server that says it has no operators.
    let has_no_operators = state
        .source(&Scope::all(Kind::ClusterOperator))
        .is_some_and(|source| source.state == SyncState::NotServed);
    !has_no_operators
        && masters
            .iter()
            .any(|node| node.0.label(OPENSHIFT_NODE_LABEL).is_some())
}

#[cfg(test)]
mod tests {
    use super::{Flavor, OPENSHIFT_NODE_LABEL, Operand};
    use crate::testing::*;

    fn without_operators() -> World {
        [Kind::ClusterOperator, Kind::ClusterVersion]
            .into_iter()
            .chain(Operand::ALL.map(|operand| operand.kind.clone()))
            .fold(World::openshift(), World::without_any)
    }

    #[test]
    fn a_capture_without_operators_gets_openshifts_procedures() {
        let world = without_operators().crash(ETCD, "master-2", "walpb: crc mismatch");
        let verdict = world.assert_root("etcd.data-corrupt", "master-2");
        assert!(verdict.first().next[0].command.starts_with("oc "));
        assert!(verdict.first().advice.link.contains("okd.io"));
    }

    #[test]
    fn a_capture_that_never_holds_operators_can_be_healthy() {
        without_operators().assert_healthy();
    }

    #[test]
    fn the_masters_alone_tell() {
        let label = json!({"metadata": {"labels": {OPENSHIFT_NODE_LABEL: "rhcos"}}});
        let snapshot = without_operators()
            .without_any(Kind::Pod)
            .patch(Kind::Node, "master-0", label)
            .snapshot();
        assert_eq!(snapshot.cluster().flavor, Flavor::OpenShift);
    }
}
