use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("controller.lease-stale");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |(_, controller): (&Extension<'_>, &Controller<'_>)| {
        let (workload, lease) = (controller.workload, controller.lease(cluster.state)?);
        let renewed = cluster
            .lapsed(lease)
            .filter(|renewed| !workload.is_down() && cluster.age(*renewed) > BLIP)?;
        let finding = RULE
            .warning(format!(
                "{} has not renewed its leader Lease{}",
                workload.0.name(),
                cluster.for_how_long(Some(renewed))
            ))
            .since(renewed);
        let held = Evidence::lease(lease);
        let logs: Vec<_> = workload
            .pods(cluster.state)
            .map(|pod| pod.log(pod.main_container(), false))
            .collect();
        let finding = controller_at_fault(cluster, finding.evidence([held]), controller)
            .next(logs.first().map(|log| Shell(cluster).show_log(log)));
        Some(
            finding
                .needs(Need::out(Part::Api))
                .each(
                    logs.iter().flat_map(|log| {
                        cluster
                            .witnesses()
                            .iter()
                            .filter(move |witness| witness.log.as_ref() == Some(log))
                    }),
                    Finding::repeats,
                )
                .next([Shell(cluster).show(&lease.id)])
                .log(logs)
                .want(Scope::within(Kind::Pod, workload.0.namespace())),
        )
    };
    cluster.controllers().filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_available_controller_with_a_stale_lease_is_reported() {
        let leading = |minutes| {
            World::kubeadm().extension().lease(
                "shop",
                "a1b2.shop.test",
                "widget-operator-1_x",
                minutes,
            )
        };
        leading(0).assert_healthy();
        leading(30).assert_root("controller.lease-stale", "widget-operator");
    }
}
