use crate::diagnose::{Distribution, rules::prelude::*};
use crate::model::{machine::Program, view::Version};

static RULE: RuleId = RuleId("node.not-ready");

/// As the KubeNodeNotReady alert.
const WORKER_GRACE: Span = Span::minutes(15);

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_unplanned = |node: &Node<'_>| {
        cluster.planned_work(*node).is_none()
            || (cluster.is_master(node.name()) && cluster.masters_down() > 1)
    };
    let (masters, workers): (Vec<_>, Vec<_>) = cluster
        .unquiet_nodes()
        .filter(|node| node.not_ready().is_some() && is_unplanned(node))
        .partition(|node| cluster.is_master(node.name()) || node.is_arbiter());
    let mut findings = Vec::new();
    for node in masters {
        findings.push(unless_reconnecting(cluster, master(cluster, node), &[node]));
    }
    for &node in &cluster.masters {
        let silent = silent_master(cluster, node);
        findings.extend(silent.map(|finding| unless_reconnecting(cluster, finding, &[node])));
    }
    findings.extend(named_by_operators(cluster));
    let down = some_workers(cluster, &workers);
    findings.extend(down.map(|finding| unless_reconnecting(cluster, finding, &workers)));
    findings
}

/// A kubelet that has lost its API server takes up to a minute to report again once that is back.
fn unless_reconnecting(cluster: &Cluster<'_>, finding: Finding, nodes: &[Node<'_>]) -> Finding {
    let is_silent = |node: &Node<'_>| node.not_ready().is_none_or(|ready| !ready.is_false());
    if !finding.is_alarm() {
        return finding;
    }
    if let [node] = nodes
        && is_silent(node)
        && cluster
            .host(node.name())
            .is_some_and(|host| host.restarting_since().is_some())
    {
        return finding.planned();
    }
    let may_be_theirs = |server: &&Server<'_>| {
        nodes
            .iter()
            .all(|node| !node.is_master() || node.name() == server.name)
    };
    // A server that has only just started is not yet ready, and no longer away.
    let is_back = |server: &&Server<'_>| {
        !server.is_away() && server.state != ServerState::NotReachableFromHere
    };
    let back = cluster
        .servers()
        .all
        .iter()
        .filter(is_back)
        .filter(may_be_theirs);
    let faults = back.filter_map(|server| server.history?.last_failed());
    let back = faults.max().map(|at| at + cluster.skew());
    // It renews its Lease at once, but corrects its Node only when its own watch is back too.
    let is_renewing = |node: &Node<'_>| {
        let renewed = cluster
            .node_lease(node.name())
            .and_then(|lease| Lease(lease).renewed());
        is_silent(node) && renewed > back && !cluster.has_lasted(renewed, Span::seconds(20))
    };
    let grace = if nodes.iter().all(is_renewing) { 3 } else { 1 };
    finding.pending_if(!cluster.has_lasted(back, Span::minutes(grace)))
}

fn describe(cluster: &Cluster<'_>, node: Node<'_>) -> String {
    let (name, since) = (node.name(), node.not_ready().and_then(Condition::since));
    if let Some(ready) = node.not_ready().filter(|ready| ready.is_false()) {
        let (how_long, reason) = (cluster.for_how_long(since), log::reason(ready.message()));
        return format!("{name} has been NotReady{how_long}: {reason}");
    }
    let when = since.map_or_else(String::new, |at| cluster.ago(at));
    format!("{name} stopped reporting {when}")
}

fn blame(cluster: &Cluster<'_>, finding: Finding, node: Node<'_>) -> Finding {
    let finding = match node.not_ready() {
        Some(ready) if ready.is_false() => {
            finding.says(ready.message(), &Origin::Node(node.name().to_owned()))
        }
        // A kubelet that cannot reach the API looks the same as one that is dead.
        _ => finding.needs(Need::unwell(Part::InsideEndpoint)),
    };
    let ready = node.not_ready().map(|own| Evidence::condition(node.0, own));
    finding
        .on(node.name())
        .outage_of(Part::Node(node.name().to_owned()))
        .with_exact_onset()
        .each(ready, Finding::onset)
        .next([Shell(cluster).describe(&node.0.id)])
        .next([Shell(cluster).kubelet_log(node.name())])
}

fn master(cluster: &Cluster<'_>, node: Node<'_>) -> Finding {
    let name = node.name();
    let lapsed = cluster.node_lease(node.name()).and_then(|lease| {
        let renewed = Some(cluster.lapsed(lease)?);
        Some(Evidence::new(&lease.id, "not renewed since then", renewed))
    });
    let impact = match (cluster.masters_down(), cluster.masters.len()) {
        (1, 3) => "Losing one more master takes the API down.".to_owned(),
        (down, all) => format!("{} of {all} masters are Ready.", all - down),
    };
    let mut finding = RULE.critical(describe(cluster, node));
    if cluster.is_node_silent(name) && may_follow_its_api_server(cluster, node) {
        finding.summary +=
            ", which may be only because its kubelet talks to the API server beside it";
        finding = finding
            .needs(Need::out(Part::ApiServer(name.to_owned())))
            .needs(Need::out(Part::EtcdMember(name.to_owned())));
    }
    let cure = format!("{name} is Ready, and its etcd member and API server are back.");
    let why = "A kubelet whose certificate expired waits here.";
    blame(cluster, finding, node)
        .evidence(lapsed)
        .evidence(cluster.warnings_about(node.0))
        .fixed_when(cure)
        .conclusive()
        .reported_for(cluster, "NodeController", name)
        .impact(impact)
        .next([Shell(cluster).kubectl("get csr", &[], why)])
}

/// Whether the machine is up, its API server is not, and its kubelet may know no other.
fn may_follow_its_api_server(cluster: &Cluster<'_>, node: Node<'_>) -> bool {
    let name = node.name();
    let uses_its_own = match cluster.distribution() {
        Distribution::OpenShift => false,
        Distribution::Kubeadm => {
            Version::parse(node.kubelet_version()).is_some_and(|version| version.minor >= 33)
        }
        _ => true,
    };
    let is_up_without_it = match cluster.host(name) {
        Some(host) if host.is_down(Program::Kubelet) => false,
        Some(host) if host.is_down(Program::ApiServer) || host.restarting_since().is_some() => true,
        _ => cluster
            .servers()
            .on(name)
            .and_then(|server| server.fault)
            .is_some_and(|probe| !is_silence(probe)),
    };
    uses_its_own && is_up_without_it
}

/// The Ready condition is set by the controller manager, so it goes on saying True when nothing can be written.
fn silent_master(cluster: &Cluster<'_>, node: Node<'_>) -> Option<Finding> {
    let lease = cluster.node_lease(node.name())?;
    if node.not_ready().is_some() || cluster.planned_work(node).is_some() {
        return None;
    }
    let (renewed, state) = match cluster.lapsed(lease) {
        Some(renewed) => (renewed, "still reads Ready, but"),
        None => (
            missed_while_silent(cluster, node, lease)?,
            "does not answer, and",
        ),
    };
    let since = cluster.for_how_long(Some(renewed));
    let summary = format!("{} {state} has not renewed its Lease{since}", node.name());
    let renewal = Evidence::new(&lease.id, "last renewed then", Some(renewed));
    let finding = RULE.critical(summary).onset(renewal);
    let its_own = Need::out(Part::ApiServer(node.name().to_owned()));
    let needs = may_follow_its_api_server(cluster, node).then_some(its_own);
    Some(
        blame(cluster, finding, node)
            .part(Part::Heartbeats)
            .each(needs, Finding::needs),
    )
}

/// A machine that answers no probe need only miss one renewal, which comes every ten seconds.
fn missed_while_silent(cluster: &Cluster<'_>, node: Node<'_>, lease: &Object) -> Option<Time> {
    let server = cluster.servers().on(node.name())?;
    let is_silent = server.planned.is_none() && server.fault.is_some_and(is_silence);
    let renewed = Lease(lease).renewed()?;
    (is_silent && cluster.last_write() > Some(renewed + Span::seconds(15))).then_some(renewed)
}

/// The operators' word stands in for a node that is not in the list, or a list that cannot be read.
fn named_by_operators(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut reports = BTreeMap::<&str, Vec<_>>::new();
    for condition in cluster.conditions_of(&["NodeController"]) {
        for rest in condition.message.split("node \"").skip(1) {
            if let Some((name, _)) = rest.split_once("\" not ready")
                && cluster.node(name).is_none()
            {
                reports.entry(name).or_default().push(condition);
            }
        }
    }
    let is_alone = reports.len() == 1;
    let finding = |(name, conditions): (&str, Vec<_>)| {
        let finding = RULE
            .critical(format!("{name} is not ready, as the operators report"))
            .on(name)
            .outage_of(Part::Node(name.to_owned()))
            .each(conditions, Finding::reported_by);
        let is_rebooting = cluster
            .operators()
            .iter()
            .any(|o| o.name() == "machine-config" && o.is("Progressing") == Some(true));
        let is_planned = is_alone
            && is_rebooting
            && cluster.is_within(finding.since, cluster.thresholds().reboot_grace);
        let finding = finding.next([Shell(cluster).describe(&ObjectId::node(name))]);
        finding.planned_if(is_planned)
    };
    reports.into_iter().map(finding).collect()
}

fn some_workers(cluster: &Cluster<'_>, workers: &[Node<'_>]) -> Option<Finding> {
    let summary = match workers {
        [] => return None,
        [only] => describe(cluster, *only),
        _ => format!(
            "{} workers stopped reporting or are NotReady: {}",
            workers.len(),
            text::some_of(workers.iter().map(|n| n.name()), 3)
        ),
    };
    let has_lasted = |long| {
        workers
            .iter()
            .filter(|node| cluster.has_lasted(node.not_ready().and_then(Condition::since), long))
            .count()
    };
    let is_widespread = has_lasted(BLIP) >= 2.max(cluster.nodes().count() / 4)
        || (cluster.are_all_workers(workers) && !workers.iter().all(|node| node.is_joining()));
    let finding = RULE.finding(
        Severity::warning_if(is_widespread || has_lasted(WORKER_GRACE) > 0),
        summary,
    );
    // A kubelet keeps its one connection through the balancer, even to a server that can no longer write.
    let first_silence = workers
        .iter()
        .map(|node| node.not_ready().filter(|ready| !ready.is_false())?.since())
        .min()
        .flatten();
    let held_on_to = cluster.servers().all.iter().filter(|server| {
        server.is_away()
            && server
                .since(cluster)
                .is_some_and(|since| Some(since) <= first_silence)
    });
    let finding = finding.each(held_on_to, |finding, server| {
        finding.needs(Need::out(Part::ApiServer(server.name.to_owned())))
    });
    Some(finding.each(workers.iter().take(50), |finding, node| {
        blame(cluster, finding, *node)
    }))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_dead_master_is_the_one_root_of_its_cascade() {
        let world = World::openshift().node_down("master-1", 14).degraded(
            ETCD,
            "EtcdMembers",
            "2 of 3 members are available, master-1 is unhealthy",
        );
        world
            .assert_root("node.not-ready", "master-1")
            .assert_symptoms(&[
                "etcd.member-unhealthy",
                "apiserver.down",
                "operator.degraded",
            ]);
    }

    #[test]
    fn a_worker_is_no_alarm_until_it_stays_away() {
        World::kubeadm()
            .second_worker()
            .node_down("worker-0", 3)
            .assert_healthy();
        World::kubeadm()
            .second_worker()
            .node_down("worker-0", 40)
            .assert_root("node.not-ready", "worker-0");
    }

    #[test]
    fn the_only_worker_is_missed_at_once_unless_it_is_joining() {
        let down = || World::kubeadm().node_down("worker-0", 1);
        down().assert_root("node.not-ready", "worker-0");
        down()
            .patch(
                Kind::Node,
                "worker-0",
                json!({"metadata": {"creationTimestamp": ago(1)}}),
            )
            .assert_healthy();
    }

    #[test]
    fn a_silent_master_that_still_answers_is_put_down_to_its_api_server() {
        let silent = |version: &str, probe| {
            World::kubeadm()
                .at_version(version)
                .node_down("master-1", 1)
                .probed(ready(), [ready(), probe, ready()])
        };
        silent("v1.34.3", refused())
            .assert_root("apiserver.down", "master-1 refuses")
            .assert_cause("node.not-ready", "apiserver.down")
            .assert_none("etcd.member-unhealthy")
            .assert_advises("--node");
        silent("v1.34.3", timed_out()).assert_root("node.not-ready", "master-1");
        // Before 1.33 its kubelet goes through the balancer, so it would not miss that server.
        silent("v1.32.3", refused()).assert_root("node.not-ready", "master-1");
    }

    #[test]
    fn static_pods_run_on_without_their_kubelet() {
        World::kubeadm()
            .node_down("master-1", 1)
            .assert_root("node.not-ready", "master-1")
            .assert_none("etcd.member-unhealthy");
    }

    #[test]
    fn a_kubelet_is_given_a_minute_to_find_its_api_server_again() {
        let back_for = |minutes| {
            World::kubeadm()
                .node_down("master-1", 5)
                .probed_at(minutes, ready(), [ready(), refused(), ready()])
                .probed(ready(), [ready(), ready(), ready()])
        };
        back_for(0).diagnosed().assert_pending("node.not-ready");
        let renewed =
            |minutes| back_for(2).lease("kube-node-lease", "master-1", "master-1", minutes);
        renewed(5).assert_root("node.not-ready", "master-1");
        renewed(0).diagnosed().assert_pending("node.not-ready");
    }

    #[test]
    fn a_master_that_is_silent_twice_over_is_named_before_its_node_is_marked() {
        let missed = |outcome| {
            let renewed = (ago(0) - chrono::TimeDelta::seconds(20))
                .format("%FT%T%.6fZ")
                .to_string();
            World::kubeadm()
                .lease("kube-node-lease", "master-1", "master-1", 0)
                .patch(
                    Kind::Lease,
                    "kube-node-lease/master-1",
                    json!({"spec": {"renewTime": renewed}}),
                )
                .probed(ready(), [ready(), outcome, ready()])
        };
        missed(timed_out()).assert_root("node.not-ready", "master-1 does not answer");
        missed(refused()).assert_root("apiserver.down", "master-1");
    }

    #[test]
    fn a_worker_is_given_that_minute_while_the_server_is_still_starting() {
        World::kubeadm()
            .node_down("worker-0", 1)
            .probed_at(0, ready(), [ready(), refused(), ready()])
            .probed(ready(), [ready(), Outcome::parse(403, ""), ready()])
            .diagnosed()
            .assert_pending("node.not-ready");
    }
}
