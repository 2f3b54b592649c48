use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.wrong-address",
    area: Area::Endpoint,
    role: Role::Fault,
    step: Step::Balancer,
    title: "The API's name points at something else",
    meaning: "The name resolves to an address other than the one that last worked, and that address fails; or \
        what answers there has a certificate for other names, such as the ingress router's.",
    impact: None,
    recovery: "Point the DNS record back at the API's load balancer or VIP.",
    decisions: &[
        Decision::change(
            "Only this machine gets that address",
            "Correct your hosts file, resolver or VPN.",
        ),
        Decision::change(
            "Everyone gets it",
            "Point the record back at the API's balancer or virtual address.",
        ),
    ],
    fixed_when: Some("The name resolves to the API's address, and /readyz answers ok through it."),
    link: links::HIGH_AVAILABILITY,
    avoid: &[avoid::SKIP_TLS, avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let Some(probe) = cluster
        .servers()
        .endpoint_fault(cluster)
        .filter(|probe| points_elsewhere(cluster, probe))
    else {
        return Vec::new();
    };
    let known = cluster.state.known_addresses();
    let was = if known.is_empty() || *known == probe.resolved {
        String::new()
    } else {
        format!(" (it was {})", known.join(", "))
    };
    let serves = probe
        .certificate
        .as_ref()
        .map_or("does not serve the API".to_owned(), |leaf| {
            format!("serves \"{}\"", leaf.subject)
        });
    let summary = format!(
        "{} resolves to {}{was}, which {serves}",
        cluster.api_host(),
        probe.resolved.join(", ")
    );
    let lookup = Command::shell(
        "nslookup {}",
        &[cluster.api_host()],
        "What your resolver says.",
    );
    vec![endpoint_at_fault(
        cluster,
        RULE.critical(summary).next([lookup]),
        probe,
    )]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_new_address_that_fails_is_named() {
        let world = World::kubeadm()
            .observe(Observation::KnownAddresses(vec!["127.0.0.9".into()]))
            .probed(refused(), [ready(), ready(), ready()]);
        world.assert_root("endpoint.wrong-address", "127.0.0.1 (it was 127.0.0.9)");
    }

    #[test]
    fn a_new_address_that_works_is_no_fault() {
        World::kubeadm()
            .observe(Observation::KnownAddresses(vec!["127.0.0.9".into()]))
            .probed(ready(), [ready(), ready(), ready()])
            .assert_quiet();
    }
}
