use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.down");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_down = |server: &&Server<'_>| {
        matches!(server.state, ServerState::Unreachable | ServerState::Hung)
            || server.pod_says_unready()
    };
    let has_another_finding = |server: &&Server<'_>| {
        cluster
            .crashing(Operand::API_SERVER)
            .any(|(pod, _)| Some(pod.node()) == server.node)
    };
    let lost = cluster
        .servers()
        .lost()
        .filter(is_down)
        .filter(|server| !has_another_finding(server));
    lost.map(|server| down(cluster, server))
        .chain(missing(cluster))
        .collect()
}

fn down(cluster: &Cluster<'_>, server: &Server<'_>) -> Finding {
    let how = match (server.state, server.fault.and_then(fault_of)) {
        (ServerState::Hung, _) => "accepts connections but does not answer",
        (_, Some(FailureKind::Refused)) => "refuses connections",
        (_, Some(_)) => "cannot be reached",
        (_, None) => "is not ready",
    };
    let finding = server_at_fault(
        cluster,
        RULE.critical(format!("the API server on {} {how}", server.name)),
        server,
    );
    let finding = with_its_complaints(cluster, finding, server)
        .acts_on(Program::ApiServer)
        .with("is_hung", server.state == ServerState::Hung);
    let logs = server
        .pod
        .filter(|pod| !cluster.is_node_down(pod.node()))
        .map(|pod| pod.log("kube-apiserver", false));
    let finding = finding
        .next(logs.iter().map(|log| Shell(cluster).show_log(log)))
        .log(logs)
        .impact(cluster.servers().redundancy());
    finding
        .next([Shell(cluster).containers_on(host_of(server.name), "kube-apiserver")])
        .next(server.address.map(|a| Shell(cluster).curl_readyz(Some(a))))
}

/// A master without the pod that its peers have, which has also dropped out of the endpoints.
fn missing(cluster: &Cluster<'_>) -> Vec<Finding> {
    let servers = cluster.servers();
    let Some(peer) = servers.all.iter().find_map(|server| server.pod) else {
        return Vec::new();
    };
    let advertised = KUBERNETES.ready_endpoints(cluster.state).filter(|_| {
        cluster
            .state
            .source_of(peer.0)
            .is_some_and(|source| source.state == SyncState::Fresh)
    });
    let is_gone = |node: &&Node<'_>| {
        let unprobed = |server: &Server<'_>| {
            server.name == node.name()
                && server.pod.is_none()
                && server.state != ServerState::Ready
                && server.fault.is_none()
        };
        servers.all.iter().any(unprobed)
            && advertised.as_ref().is_some_and(|all| {
                !all.is_empty()
                    && node
                        .addresses()
                        .all(|own| all.iter().all(|(listed, _)| *listed != own))
            })
            && cluster.has_lasted(node.0.created(), Span::minutes(30))
            && cluster
                .planned_restart(Operand::API_SERVER, node.name())
                .is_none()
    };
    let finding = |node: &Node<'_>| {
        let evidence = Evidence::fact(
            node.0,
            "no kube-apiserver pod runs here, and default/kubernetes does not list it",
        );
        RULE.critical(format!("{} has no API server", node.name()))
            .on(node.name())
            .part(Part::ApiServer(node.name().to_owned()))
            .evidence([evidence])
            .next([Shell(cluster).kubelet_log(node.name())])
    };
    cluster
        .masters
        .iter()
        .filter(is_gone)
        .map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_dead_or_hung_server_is_named_by_its_node() {
        for fault in [
            refused(),
            failed(Layer::Tls, FailureKind::TimedOut),
            timed_out(),
        ] {
            World::kubeadm()
                .probed(ready(), [ready(), fault, ready()])
                .assert_root("apiserver.down", "master-1");
        }
    }

    #[test]
    fn masters_that_a_laptop_cannot_reach_are_no_fault() {
        for fault in [refused, timed_out, || {
            failed(Layer::Tls, FailureKind::Untrusted)
        }] {
            World::kubeadm()
                .probed(ready(), [fault(), fault(), fault()])
                .assert_healthy();
        }
    }

    #[test]
    fn every_server_refusing_explains_the_endpoint() {
        let world = World::kubeadm().probed(
            failed(Layer::Tls, FailureKind::Closed),
            [refused(), refused(), refused()],
        );
        world
            .assert_first("apiserver.down")
            .assert_symptoms(&["endpoint.unreachable"]);
    }
}
