use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("client.clock-skew");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let skew = cluster.skew();
    let side = if skew > Span::zero() {
        "ahead of"
    } else {
        "behind"
    };
    let summary = format!(
        "the server's clock is {} {side} ours",
        text::span(skew.abs())
    );
    let finding = RULE
        .info(summary.clone())
        .subject("clock")
        .evidence([Evidence::new("the Date header of /readyz", summary, None).into_proof()]);
    let is_skewed = skew
        .abs()
        .to_std()
        .is_ok_and(|skew| skew > cluster.thresholds().clock_skew);
    is_skewed
        .then(|| finding.next([Command::shell("date -u", &[], "This machine's time.")]))
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn leases_are_judged_on_the_servers_clock() {
        let world = World::kubeadm()
            .leases_renewed(10)
            .skewed(-600)
            .probed(ready(), [ready(), ready(), ready()]);
        world.assert_healthy().assert_first("client.clock-skew");
    }
}
