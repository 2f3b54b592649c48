use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "network.services-unreachable",
    area: Area::Network,
    role: Role::Suspect,
    step: Step::PodNetwork,
    title: "Pods cannot reach the API's Service",
    meaning: "Calls to the kubernetes Service's address get no answer while the API servers work. \
              The service proxy has not set up its rules on that node, or a firewall drops the \
              packets.",
    impact: None,
    recovery: "Read the log of kube-proxy, or of the network plugin that replaces it, on that node. \
              Check br_netfilter, IP forwarding and the host's firewall.",
    decisions: &[
        Decision::change(
            "The service proxy cannot reach the API",
            "Correct the server in its kubeconfig. It must not be the Service's own address.",
        )
        .only(Setup::NotOpenShift),
        Decision::change(
            "It cannot write its rules",
            "Load the kernel module that its log names, such as br_netfilter, and restart it.",
        )
        .only(Setup::NotOpenShift),
        Decision::change(
            "The network plugin's pod on that node logs errors",
            "Save its log, then delete that one pod. OVN-Kubernetes serves the \
             Services there, not kube-proxy.",
        )
        .only(Setup::OpenShift),
        Decision::change(
            "It logs nothing wrong",
            "Turn IP forwarding on, and let the host's firewall pass the pods' and \
                Services' ranges.",
        ),
    ],
    fixed_when: Some("Pods on that node reach the kubernetes Service."),
    link: links::DEBUG_SERVICES,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let accusation =
        accusation_of_duty(cluster, Duty::ServiceProxy, |_| true).filter(Accusation::is_credible);
    accusation
        .iter()
        .map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Finding {
    let place = accusation
        .part
        .node()
        .map(|node| format!(" from {node}"))
        .unwrap_or_default();
    let summary = format!(
        "the kubernetes Service cannot be reached{place}, for {}: {}",
        accusation.who(),
        accusation.words()
    );
    let mut finding = accusation
        .finding(cluster, &RULE, summary)
        .each(accusation.part.node(), Finding::on);
    finding = match cluster
        .pods_on_duty(Duty::ServiceProxy)
        .find_map(|pod| cluster.workload_of(pod))
    {
        Some(proxy) => finding.subject(proxy),
        None => finding.subject("kube-proxy"),
    };
    on_duty(cluster, finding, Duty::ServiceProxy).next([accusation.show(cluster)])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn plugin_cannot_reach_the_api() -> World {
        World::kubeadm().daemon_set("kube-system/kube-proxy").daemon_set("kube-system/kube-flannel")
        .crashing("kube-system/kube-flannel-worker-0", "Error: Get \"https://10.96.0.1:443/api/v1/pods\": dial tcp 10.96.0.1:443: i/o timeout")
    }

    #[test]
    fn a_network_plugin_that_cannot_reach_the_api_points_at_the_service_proxy() {
        plugin_cannot_reach_the_api()
            .assert_root("network.services-unreachable", "from worker-0")
            .assert_cause("network.component-down", "network.services-unreachable");
    }

    #[test]
    fn a_crashing_proxy_needs_no_suspect() {
        plugin_cannot_reach_the_api()
            .crashing(
                "kube-system/kube-proxy-worker-0",
                "Error: iptables is too old",
            )
            .assert_root("network.component-down", "iptables is too old");
    }

    #[test]
    fn a_ready_pods_lost_calls_are_no_finding() {
        World::kubeadm()
            .workload("kube-system/coredns")
            .pod_log(
                "kube-system/coredns-1",
                "main",
                "Get \"https://10.96.0.1:443/api/v1/pods\": dial tcp 10.96.0.1:443: i/o timeout",
                9,
            )
            .assert_quiet();
    }
}
