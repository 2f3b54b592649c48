use crate::diagnose::facts::vitals::etcd_quota;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("etcd.quota-exceeded");

const NEARLY_FULL: f64 = 0.85;

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let finding = full(cluster).or_else(|| nearly_full(cluster))?;
    let pod = cluster.static_pods(Operand::ETCD).next();
    let log = pod.map(|pod| Shell(cluster).show_log(&pod.log("etcd", false)));
    let count =
        "get --raw /metrics | grep -E '^apiserver_(storage|resource)_objects' | sort -gk2 | tail";
    let counts = Shell(cluster).kubectl(count, &[], "The resources with the most objects.");
    Some(finding.subject("etcd").next(log).next([counts]))
}

fn full(cluster: &Cluster<'_>) -> Option<Finding> {
    // The alarm is logged once, and may be hours old. It is over only if something has been written since.
    let still_holds = |at: Time| match cluster.last_write() {
        Some(_) => !cluster.has_written_since(at),
        None => cluster.age(at) < RECENT,
    };
    let mut lines = cluster.said(Sign::OverQuota, Span::days(7));
    lines.retain(|said| said.last.is_some_and(still_holds));
    let members = cluster.state.etcd_members().iter();
    let alarms: Vec<_> = members
        .filter(|member| member.alarms.iter().any(|alarm| alarm == "NOSPACE"))
        .map(|member| Evidence::proof("etcd_info", format!("alarm NOSPACE on {}", member.name)))
        .collect();
    if lines.is_empty() && alarms.is_empty() {
        return None;
    }
    let finding = RULE
        .critical("etcd has reached its space quota (NOSPACE), and refuses all writes".to_owned())
        .part(Part::Other("etcd's space".to_owned()))
        .breaks(Part::Etcd)
        .breaks(Part::Api)
        .explains(Part::Any(Class::EtcdMember))
        .explains(Part::Heartbeats)
        .each(cluster.hosts(), |finding, host| {
            finding.takes_all_down(host, &[Program::Etcd, Program::ApiServer])
        })
        .evidence(alarms)
        .evidence(lines.iter().map(|said| said.evidence().into_proof()))
        .rests_on(cluster, &lines)
        .impact("Nothing can be created or changed; every status in the API is frozen.".to_owned());
    Some(finding.fixed_when("The alarm is gone, and Leases are renewed again."))
}

fn nearly_full(cluster: &Cluster<'_>) -> Option<Finding> {
    let histories = cluster.state.metrics().values();
    let sampled = histories.filter_map(|history| Some(history.latest.as_ref()?.1.etcd_bytes));
    let members = cluster.state.etcd_members().iter();
    let stated = members.filter_map(|member| Some(member.db_bytes? as f64));
    let size = sampled.chain(stated).fold(0.0, f64::max);
    let quota = etcd_quota(cluster).filter(|quota| size >= quota * NEARLY_FULL)?;
    let figures = format!("{} of its {} quota", text::bytes(size), text::bytes(quota));
    let finding = RULE.warning(format!("etcd has used {figures}"));
    Some(finding.evidence([Evidence::proof("etcd's size", figures)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_full_etcd_explains_the_stale_leases() {
        let world = World::kubeadm().leases_renewed(20).log(
            API_SERVER,
            "master-0",
            "etcdserver: mvcc: database space exceeded",
            3,
        );
        world
            .assert_root("etcd.quota-exceeded", "quota")
            .assert_symptoms(&["apiserver.no-leader", "node.not-ready"]);
    }

    #[test]
    fn an_alarm_that_writes_have_followed_is_history() {
        World::kubeadm()
            .log_at(ETCD, "master-0", "message exceeded backend quota", 10)
            .assert_healthy();
    }

    #[test]
    fn the_first_write_after_the_alarm_ends_it() {
        World::kubeadm()
            .log(
                API_SERVER,
                "master-0",
                "etcdserver: mvcc: database space exceeded",
                9,
            )
            .leases_renewed(0)
            .assert_healthy();
    }
}
