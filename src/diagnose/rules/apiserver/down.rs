use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.down");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let lost = cluster.servers().lost();
    let masters = cluster.masters.iter();
    lost.filter_map(|server| down(cluster, server))
        .chain(masters.filter_map(|node| missing(cluster, *node)))
        .collect()
}

fn down(cluster: &Cluster<'_>, server: &Server<'_>) -> Option<Finding> {
    let is_hung = server.state == ServerState::Hung;
    let is_down = is_hung || server.state == ServerState::Unreachable || server.pod_says_unready();
    // A crash has a finding of its own.
    if !is_down || cluster.is_crashing(Operand::API_SERVER, server.name) {
        return None;
    }
    let how = match server.fault.and_then(fault_of) {
        _ if is_hung => "accepts connections but does not answer",
        Some(FailureKind::Refused) => "refuses connections",
        Some(_) => "cannot be reached",
        None => "is not ready",
    };
    let pod = server.pod.filter(|pod| !cluster.is_node_down(pod.node()));
    let finding = server_lost(cluster, &RULE, server, how)
        .acts_on(Program::ApiServer)
        .with("is_hung", is_hung)
        .offers(cluster, pod.map(|pod| pod.log("kube-apiserver", false)))
        .next([Shell(cluster).containers_on(host_of(server.name), "kube-apiserver")])
        .next(server.address.map(|a| Shell(cluster).curl_readyz(Some(a))));
    Some(finding)
}

/// A master without the pod that its peers have, which has also dropped out of the endpoints.
fn missing(cluster: &Cluster<'_>, node: Node<'_>) -> Option<Finding> {
    let (name, servers) = (node.name(), cluster.servers());
    let server = servers.on(name).filter(|server| server.pod.is_none())?;
    let peer = servers.all.iter().find_map(|server| server.pod)?;
    let advertised = KUBERNETES.ready_endpoints(cluster.state)?;
    let is_gone = cluster.state.source_of(peer.0)?.state == SyncState::Fresh
        && server.state != ServerState::Ready
        && server.fault.is_none()
        && !advertised.is_empty()
        && advertised
            .iter()
            .all(|(host, _)| !node.addresses().contains(host))
        && cluster.has_lasted(node.0.created(), Span::minutes(30))
        && cluster.planned_restart(Operand::API_SERVER, name).is_none();
    let absence = "no kube-apiserver pod runs here, and default/kubernetes does not list it";
    is_gone.then(|| {
        RULE.critical(format!("{name} has no API server"))
            .on(name)
            .part(Part::ApiServer(name.to_owned()))
            .evidence([Evidence::fact(node.0, absence)])
            .next([Shell(cluster).kubelet_log(name)])
    })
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
