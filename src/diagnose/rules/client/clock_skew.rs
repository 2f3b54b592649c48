use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("client.clock-skew");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    if cluster.skew().abs().to_std().ok()? <= cluster.thresholds().clock_skew {
        return None;
    }
    let summary = format!("the server's clock is {}", against_ours(cluster.skew()));
    let measured = Evidence::proof("the Date header of /readyz", &summary);
    let finding = RULE.info(summary).subject("clock").evidence([measured]);
    Some(finding.next([Command::shell("date -u", &[], "This machine's time.")]))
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
