use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "etcd.slow-requests",
    area: Area::Etcd,
    role: Role::Down,
    step: Step::Etcd,
    title: "etcd answers slowly",
    meaning: "Requests to etcd take far too long, and the API servers are timing out on them. Without slow \
        syncs, the cause is large reads or a lack of CPU rather than the disk.",
    impact: None,
    recovery: "Find the client behind the large lists, or give the masters more CPU.",
    decisions: &[
        Decision::change(
            "The slow requests read one kind of object",
            "Stop the client that lists it. If there are very many of them, delete what is \
                not needed, in small batches.",
        ),
        Decision::change(
            "The master has no CPU to spare",
            "Move other pods off it, or resize the masters one at a time.",
        ),
    ],
    fixed_when: Some("The API servers log no new etcd timeout."),
    link: links::ETCD_TUNING,
    avoid: &[avoid::ETCD_DATA],
    check,
};

const SLOW_MEAN_SECONDS: f64 = 1.0;

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let slow: Vec<_> = cluster
        .ongoing_hits_in(Operand::ETCD, Signature::EtcdSlowRequest, RECENT)
        .filter(|(_, hit)| hit.count >= 5 && is_frequent(hit, 2))
        .collect();
    let harm: Vec<_> = cluster
        .ongoing_hits_in(Operand::API_SERVER, Signature::EtcdUnavailable, RECENT)
        .filter(|(_, hit)| hit.count >= 3)
        .collect();
    let measured = sustained(cluster, |rates| rates.etcd_seconds > SLOW_MEAN_SECONDS);
    let measured: Vec<_> = measured
        .map(|(server, rates)| {
            metric(
                server,
                rates,
                format!("etcd requests take {:.1} s on average", rates.etcd_seconds),
            )
        })
        .collect();
    if measured.is_empty() && (slow.is_empty() || harm.is_empty()) {
        return Vec::new();
    }
    let finding = RULE
        .warning("etcd answers so slowly that API requests time out".to_owned())
        .subject("etcd")
        .part(Part::Etcd)
        .evidence(measured);
    let check = cluster.check_etcd();
    vec![
        finding
            .each(slow.into_iter().chain(harm), |finding, hit| {
                quoted(cluster, finding, hit)
            })
            .next([check]),
    ]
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
