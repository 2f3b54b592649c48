use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("controller.lease-stale");

pub fn check(
    cluster: &Cluster<'_>,
    _: &Extension<'_>,
    controller: &Controller<'_>,
) -> Option<Finding> {
    let (workload, lease) = (controller.workload, controller.lease(cluster.state)?);
    if cluster.age(cluster.lapsed(lease)?) <= BLIP || workload.is_down() {
        return None;
    }
    let mut finding = stale_lease(cluster, &RULE, workload, lease);
    let mut logs = Vec::new();
    for pod in workload.pods(cluster.state) {
        let log = pod.log(pod.main_container(), false);
        let witnesses = cluster.witnesses().iter();
        let in_it = witnesses.filter(|witness| witness.log.as_ref() == Some(&log));
        finding = finding.each(in_it, Finding::repeats);
        logs.push(log);
    }
    let finding = controller_at_fault(cluster, finding, controller)
        .needs(Need::out(Part::Api))
        .offers(cluster, logs)
        .next([Shell(cluster).show(&lease.id)]);
    Some(finding.want(Scope::within(Kind::Pod, workload.0.namespace())))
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
