use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.balancer-down",
    area: Area::Endpoint,
    role: Role::Fault,
    step: Step::Balancer,
    title: "The load balancer does not pass requests on",
    meaning: "The endpoint refuses, closes or holds connections, while the API servers answer directly. The \
        balancer is stopped or hung, or its health check has emptied its pool.",
    impact: None,
    recovery: "Start the balancer, or correct its pool and its health check.",
    decisions: &[
        Decision::change(
            "The balancer's process is stopped or hung",
            "Start it, or fail over to its standby.",
        ),
        Decision::change(
            "It runs, and has marked every server down",
            "Correct its health check: HTTPS GET /readyz on the API's port.",
        ),
        CHECK_THE_PORT,
        Decision::change(
            "Its pool holds old addresses",
            "Put the masters' present addresses into it.",
        ),
    ],
    fixed_when: Some("/readyz answers ok through the endpoint."),
    link: links::LOAD_BALANCER,
    avoid: &[avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |probe: &Probe| {
        let how = match (fault_of(probe), &probe.outcome) {
            (Some(FailureKind::Refused), _) => "refuses connections".to_owned(),
            (Some(FailureKind::TimedOut), _) => {
                "accepts connections but does not answer".to_owned()
            }
            (Some(FailureKind::Closed), _) => {
                "closes connections, as with an empty pool".to_owned()
            }
            (_, outcome) => format!("gives {outcome}"),
        };
        endpoint_at_fault(
            cluster,
            RULE.critical(format!(
                "the load balancer at {} {how}",
                endpoint_name(cluster, probe)
            )),
            probe,
        )
    };
    fault_of_the_path(cluster)
        .filter(|probe| !is_silence(probe))
        .map(finding)
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_refusing_closing_or_hung_endpoint_is_the_balancer() {
        for fault in [
            refused(),
            failed(Layer::Tls, FailureKind::Closed),
            failed(Layer::Tls, FailureKind::TimedOut),
            Outcome::Status(503),
        ] {
            World::kubeadm()
                .probed(fault, [ready(), ready(), ready()])
                .assert_root("endpoint.balancer-down", "load balancer");
        }
    }

    #[test]
    fn a_fault_that_has_passed_is_no_finding() {
        World::kubeadm()
            .probed_at(5, refused(), [ready(), ready(), ready()])
            .probed(ready(), [ready(), ready(), ready()])
            .assert_healthy();
    }

    #[test]
    fn k3s_is_warned_that_readyz_needs_credentials() {
        World::kubeadm()
            .patch(
                Kind::Node,
                "master-0",
                json!({"status": {"nodeInfo": {"kubeletVersion": "v1.31.4+k3s1"}}}),
            )
            .probed(refused(), [ready(), ready(), ready()])
            .assert_root("endpoint.balancer-down", "load balancer")
            .assert_advises("Keep to a TCP check")
            .assert_advises("docs.k3s.io");
    }
}
