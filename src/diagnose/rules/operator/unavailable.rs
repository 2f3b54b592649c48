use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("operator.unavailable");

pub fn check(cluster: &Cluster<'_>, operator: &Operator<'_>) -> Option<Finding> {
    let available = operator.object.condition("Available");
    let available = available.filter(|available| available.is_false())?;
    let (name, since) = (operator.name(), available.since());
    let (how_long, reason) = (
        cluster.for_how_long(since),
        log::reason(available.message()),
    );
    let summary = format!("{name} has been unavailable{how_long}: {reason}");
    let mut finding = operator_at_fault(cluster, &RULE, operator, summary, since)
        .impact(impact_of(name).map(str::to_owned))
        .says(available.message(), &Origin::Unknown)
        .breaks(Part::ClusterOperator(name.to_owned()));
    finding.is_impact_minor = matches!(name, "console" | "machine-api" | "monitoring");
    Some(finding.evidence([Evidence::condition(operator.object, available)]))
}

/// What the cluster's users notice. The operator may be unavailable while its operand still serves.
fn impact_of(operator: &str) -> Option<&'static str> {
    Some(match operator {
        "authentication" => "Logins may fail. Kubeconfigs with a client certificate still work.",
        "console" => "The web console may not open.",
        "dns" => "Names may not resolve in pods.",
        "image-registry" => "Pushes to the cluster's registry, and pulls from it, may fail.",
        "ingress" => "Routes may not be served, the console's and OAuth's among them.",
        "machine-api" => "Machines may not be created or replaced.",
        "monitoring" => "Metrics may be missing, and alerts may not fire.",
        "openshift-apiserver" => "Requests for projects, routes, builds and images may fail.",
        "storage" => "Volumes may not be provisioned or attached.",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_moment_during_an_update_is_expected() {
        let unavailable = |minutes| {
            World::openshift().upgrading(30).condition(
                Kind::ClusterOperator,
                "console",
                "Available=False",
                "route is down",
                minutes,
            )
        };
        unavailable(1).assert_healthy();
        unavailable(12).assert_root("operator.unavailable", "console");
        let impact = unavailable(12).snapshot().diagnosis.impact;
        assert_eq!(impact.as_deref(), Some("The web console may not open."));
    }

    #[test]
    fn the_impact_is_what_applications_notice_first() {
        let message = "the server is currently unable to handle the request (get routes.route.openshift.io a)";
        let world = World::openshift()
            .api_service("v1.route.openshift.io", "MissingEndpoints", "no addresses")
            .add(Kind::ClusterOperator, "monitoring", json!({}))
            .add(Kind::ClusterOperator, "ingress", json!({}))
            .condition(
                Kind::ClusterOperator,
                "monitoring",
                "Available=False",
                message,
                20,
            )
            .condition(
                Kind::ClusterOperator,
                "ingress",
                "Available=False",
                message,
                10,
            );
        let impact = world.snapshot().diagnosis.impact.unwrap();
        assert!(impact.starts_with("Routes may not be served"), "{impact}");
    }
}
