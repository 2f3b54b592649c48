use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.routes-unreachable",
    area: Area::Endpoint,
    role: Role::Suspect,
    step: Step::Balancer,
    title: "The cluster's routes cannot be reached",
    meaning: "The routers run, but calls to the names that they serve fail. The wildcard DNS \
              record, or the balancer in front of the routers, is wrong or down. Nobody can log in \
              through OAuth.",
    impact: None,
    recovery: "Check that the wildcard name resolves, and that its balancer passes ports 80 and 443 \
              to the nodes that run the routers.",
    decisions: &[
        Decision::change(
            "The wildcard name does not resolve",
            "Restore its record, also in the DNS that the nodes use.",
        ),
        Decision::change(
            "It resolves, and the connection fails",
            "Have its balancer pass ports 80 and 443 to the nodes that run the routers now.",
        ),
    ],
    fixed_when: Some(
        "A route answers from inside the cluster, and the operators that check theirs are \
            Available.",
    ),
    link: links::OPENSHIFT_BALANCERS,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let accusation =
        accusation_of_duty(cluster, Duty::Ingress, |_| true).filter(Accusation::is_credible);
    accusation
        .iter()
        .map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Finding {
    let summary = format!(
        "the name or balancer in front of the ingress routers {}, for {}: {}",
        accusation.mode.verb(),
        accusation.who(),
        accusation.words()
    );
    accusation
        .finding(cluster, &RULE, summary)
        .subject("endpoint/ingress")
        .needs(Need::unwell(Part::Any(Class::WorkloadIn(
            "openshift-ingress".to_owned(),
        ))))
        .explains_operator("ingress")
        .impact("The console and logging in through OAuth do not work.".to_owned())
        .next([
            accusation.show(cluster),
            cluster.show_pods("openshift-ingress"),
        ])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn complaining() -> World {
        let error = |route| {
            format!(
                "Get \"https://{route}.apps.test/healthz\": dial tcp: lookup {route}.apps.test on 172.30.0.10:53: no such host"
            )
        };
        World::openshift()
            .add(Kind::ClusterOperator, "ingress", json!({}))
            .workload("openshift-ingress/router-default")
            .operator_says("authentication", &error("oauth"))
            .operator_says("console", &error("console"))
    }

    #[test]
    fn with_working_routers_the_wildcard_record_is_suspected() {
        complaining()
            .assert_root("endpoint.routes-unreachable", "does not resolve")
            .assert_cause("operator.degraded", "endpoint.routes-unreachable");
    }

    #[test]
    fn dead_routers_need_no_suspect() {
        complaining()
            .crashing("openshift-ingress/router-default", "panic: boom")
            .assert_root("operator.operand-down", "router-default");
    }

    #[test]
    fn an_applications_route_is_its_own_affair() {
        World::openshift()
            .event(
                Kind::Pod,
                "shop/cart-1",
                "Failed",
                "Get \"https://shop.apps.test/\": EOF",
                1,
            )
            .assert_quiet();
    }
}
