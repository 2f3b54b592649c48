use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "network.tunnel-down",
    area: Area::Network,
    role: Role::Suspect,
    step: Step::PodNetwork,
    title: "The tunnel from the API servers to the nodes is down",
    meaning: "These API servers reach pods and kubelets only through agents that dial in, such as \
              konnectivity's. With no agent connected, webhooks, aggregated APIs, logs and exec \
              all fail, though their pods are Ready.",
    impact: None,
    recovery: "Read an agent's log on its node. Usually a firewall or a balancer does not pass the \
              tunnel's port, 8132 for konnectivity.",
    decisions: &[
        Decision::change(
            "The agents cannot connect",
            "Open the tunnel's port in the firewall and the balancer in front of the masters.",
        )
        .only(Setup::SelfManaged),
        Decision::change(
            "The agents cannot connect",
            "Let the nodes connect out to the control plane, at the address and port \
             in the agents' log.",
        )
        .only(Setup::Managed),
        Decision::change(
            "The agents are refused",
            "Correct their token's audience or their CA, as the error says.",
        ),
    ],
    fixed_when: Some("A pod's log can be read, and the webhooks answer."),
    link: links::KONNECTIVITY,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let accusation =
        accusation_of_duty(cluster, Duty::Tunnel, |_| true).filter(Accusation::is_repeated);
    accusation
        .iter()
        .map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Finding {
    let agents = cluster
        .pods_on_duty(Duty::Tunnel)
        .find_map(|pod| cluster.workload_of(pod));
    let name = agents.as_ref().map_or("konnectivity", |id| &id.name);
    let namespace = agents.as_ref().map_or("kube-system", |id| &id.namespace);
    let summary = format!(
        "the API servers' tunnel to the nodes ({name}) is down, for {}: {}",
        accusation.who(),
        accusation.words()
    );
    let finding = accusation
        .finding(cluster, &RULE, summary)
        .beyond_doubt()
        .subject(name)
        .impact("The API servers cannot reach webhooks, aggregated APIs or kubelets.".to_owned())
        .next([cluster.show_pods(namespace)]);
    let agent = cluster.pods_on_duty(Duty::Tunnel).next();
    finding.next(agent.map(|pod| cluster.show_log(&pod.log(pod.main_container(), false))))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn no_agent_explains_a_webhook_whose_pods_are_ready() {
        let error = "failed calling webhook \"inject.mesh.test\": Post \"https://hook.mesh.svc:443/\": No agent available";
        let world = || {
            World::kubeadm()
                .served_webhook("Fail")
                .daemon_set("kube-system/konnectivity-agent")
        };
        world().assert_quiet();
        world()
            .event(Kind::Deployment, "shop/cart", "FailedCreate", error, 1)
            .assert_root("network.tunnel-down", "konnectivity-agent")
            .assert_cause("webhook.unreachable", "network.tunnel-down");
    }
}
