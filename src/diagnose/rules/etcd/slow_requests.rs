use crate::diagnose::rules::prelude::*;
use crate::model::metrics::Rates;

static RULE: RuleId = RuleId("etcd.slow-requests");

const SLOW_MEAN_SECONDS: f64 = 1.0;

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut slow = cluster.still_said_by(Program::Etcd, Sign::SlowRequest, RECENT);
    slow.retain(|said| said.count >= 5 && said.is_frequent(2));
    let mut harm = cluster.still_said_by(Program::ApiServer, Sign::EtcdTimesOut, RECENT);
    harm.retain(|said| said.count >= 3);
    let measured = sustained(cluster, |rates| rates.etcd_seconds > SLOW_MEAN_SECONDS);
    let evidence = |(server, rates): (_, &Rates)| {
        let text = format!("etcd requests take {:.1} s on average", rates.etcd_seconds);
        metric(server, rates, text)
    };
    let measured: Vec<_> = measured.map(evidence).collect();
    if measured.is_empty() && (slow.is_empty() || harm.is_empty()) {
        return None;
    }
    let finding = RULE
        .warning("etcd answers so slowly that API requests time out".to_owned())
        .subject("etcd")
        .part(Part::Etcd)
        .evidence(measured)
        .rests_on(cluster, &slow)
        .rests_on(cluster, &harm);
    Some(finding.next([Shell(cluster).check_etcd()]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn slow_applies_count_only_when_requests_fail() {
        let slow = || World::kubeadm().log(ETCD, "master-0", "apply request took too long", 30);
        slow().assert_healthy();
        slow()
            .log(API_SERVER, "master-0", "etcdserver: request timed out", 5)
            .assert_root("etcd.slow-requests", "etcd");
    }

    #[test]
    fn the_timeouts_of_an_outage_end_with_it() {
        World::kubeadm()
            .log(ETCD, "master-0", "apply request took too long", 30)
            .log(API_SERVER, "master-0", "etcdserver: request timed out", 5)
            .condition(Kind::Pod, "kube-system/etcd-master-0", "Ready=True", "", 1)
            .assert_healthy();
    }
}
