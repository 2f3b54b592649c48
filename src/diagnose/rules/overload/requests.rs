use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("overload.requests");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut timeouts = timed_out_requests(cluster, Span::minutes(6));
    timeouts.retain(|said| said.count >= 50 && said.is_frequent(1));
    let measured = shed_requests(cluster);
    if (timeouts.is_empty() && measured.is_empty()) || cluster.dominant_client().is_some() {
        return None;
    }
    let heaviest = cluster.clients().iter().take(3);
    let loads =
        heaviest.map(|one| Evidence::new(format!("client {}", one.name()), one.load(), None));
    let finding = RULE
        .warning("the API servers are shedding or timing out requests".to_owned())
        .subject("kube-apiserver")
        .outage_of(Part::ApiCapacity)
        .evidence(measured)
        .next([queue_dump(cluster)]);
    Some(finding.rests_on(cluster, &timeouts).evidence(loads))
}

#[cfg(test)]
mod tests {
    use crate::model::view::Operand;
    use crate::testing::*;

    #[test]
    fn errors_counted_during_an_outage_that_has_ended_are_no_overload() {
        let world = World::kubeadm()
            .probed_at(2, ready(), [unready("etcd"), ready(), ready()])
            .probed(ready(), [ready(), ready(), ready()]);
        world.metrics(&[0.0, 600.0, 1200.0]).assert_healthy();
    }

    #[test]
    fn only_lasting_rejections_are_overload() {
        World::kubeadm()
            .metrics(&[0.0, 600.0, 600.0])
            .assert_healthy();
        World::kubeadm()
            .metrics(&[0.0, 600.0, 1200.0])
            .assert_root("overload.requests", "shedding");
    }

    #[test]
    fn health_checks_that_time_out_are_no_overload() {
        let timing_out = |path| {
            let line = format!(
                r#"E0601 12:00:00.1 1 timeout.go:140] "Post-timeout activity" method="GET" path="{path}""#
            );
            World::kubeadm()
                .log(Operand::API_SERVER, "master-0", &line, 88)
                .diagnosed()
        };
        assert!(timing_out("/api/v1/pods").has("overload.requests"));
        timing_out("/readyz").assert_none("overload.requests");
    }

    #[test]
    fn bursts_that_are_minutes_apart_do_not_add_up() {
        let line = r#"E0601 12:00:00.1 1 timeout.go:140] "Post-timeout activity" method="GET" path="/api/v1/pods""#;
        let burst = |world: World, minutes| {
            world.write_log(
                "kube-system/kube-apiserver-master-0",
                "kube-apiserver",
                false,
                line,
                20,
                minutes,
            )
        };
        [15, 8, 1]
            .into_iter()
            .fold(World::kubeadm(), burst)
            .assert_healthy();
    }
}
