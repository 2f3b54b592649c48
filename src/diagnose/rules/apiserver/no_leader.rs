use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.no-leader");

pub fn check(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let name = operand.name;
    // An installation can leave an old Lease of the same name in the other namespace.
    let lease = ["kube-system", operand.namespace]
        .into_iter()
        .filter_map(|namespace| cluster.state.find(&Kind::Lease, namespace, name))
        .max_by_key(|lease| Lease(lease).renewed())?;
    let is_elsewhere = cluster.flavor == Flavor::OpenShift
        && operand == Operand::SCHEDULER
        && lease.namespace() != operand.namespace;
    let renewed = Lease(lease).renewed().filter(|_| !is_elsewhere)?;
    let (duration, has_run_out) = (Lease(lease).duration(), cluster.lapsed(lease).is_some());
    // Another copy takes a Lease over soon after it has run out. Its neighbours' renewals show that the watch works.
    let neighbours = cluster.state.within(&Kind::Lease, lease.namespace());
    let heard = neighbours.filter_map(|other| Lease(other).renewed()).max();
    let is_late = cluster.is_live() && heard > Some(renewed + duration * 3 / 2);
    if !Operand::ELECTED.contains(&operand) || (!has_run_out && !is_late) {
        return None;
    }
    let pods: Vec<_> = cluster.static_pods(operand).collect();
    let logs: Vec<_> = pods.iter().map(|pod| pod.log(name, false)).collect();
    let last_words = |log| Some((log, cluster.state.logs().get(log)?.last_words()?));
    let errors: Vec<(&LogId, _)> = logs.iter().filter_map(last_words).collect();
    let has_no_pod = pods.is_empty() && cluster.static_pods(Operand::API_SERVER).next().is_some();
    let why = match errors.iter().find_map(|(_, error)| obstacle(error)) {
        Some(obstacle) => format!(": {obstacle}"),
        None if has_no_pod => ": it has no pod on any master".to_owned(),
        None => String::new(),
    };
    // After an outage of the API, each copy must connect again, and then wait the old Lease out.
    let was_cut_off =
        |recovered| renewed < recovered && cluster.age(recovered) < duration + Span::minutes(1);
    // No copy is about to take over while none has a pod, or while the API refuses them all.
    let is_hopeless = Mode::of(&why) == Some(Mode::Forbidden)
        || (has_no_pod && heard > Some(renewed + Span::seconds(45)));
    let has_lapsed = (has_run_out || is_hopeless)
        && !(cluster.is_live() && cluster.last_recovery().is_some_and(was_cut_off));
    let impact = if operand == Operand::SCHEDULER {
        "No new pod is scheduled."
    } else {
        "No Deployment, Job or node is looked after."
    };
    let how_long = cluster.for_how_long(Some(renewed));
    let witnesses = pods.iter().flat_map(|pod| cluster.witnesses_on(&pod.0.id));
    let errors = errors
        .iter()
        .map(|(log, error)| Evidence::new(log, error, None));
    let finding = RULE
        .critical(format!("no {name} has led{how_long}{why}"))
        .about(&lease.id)
        .part(Part::Leader(name))
        .each(witnesses, Finding::repeats)
        .each(Program::named(name), Finding::acts_on)
        .with("has_no_pod", has_no_pod)
        .onset(Evidence::lease(lease))
        .evidence(errors)
        .impact(impact.to_owned())
        .offers(cluster, logs.clone())
        .next([Shell(cluster).show(&lease.id)]);
    Some(finding.pending_if(!has_lapsed))
}

/// What keeps a copy from leading, if this error is about its Lease.
fn obstacle(error: &str) -> Option<String> {
    let said = log::message(error);
    let cause = match said.split_once(": ") {
        Some((head, cause)) if head.contains(" lock") => cause,
        _ => &said,
    };
    (Sign::LeaseLost.is_in(error) && error.contains(" lock")).then(|| log::reason(cause))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_stale_lease_is_critical() {
        World::kubeadm()
            .lease("kube-system", "kube-controller-manager", "a", 5)
            .assert_root("apiserver.no-leader", "kube-controller-manager");
    }

    #[test]
    fn an_outage_does_not_make_the_last_known_lease_expire() {
        let world = World::kubeadm()
            .lease("kube-system", "kube-scheduler", "a", 30)
            .stale_since(Scope::within(Kind::Lease, "kube-system"), 30)
            .probed(ready(), [ready(), ready(), ready()]);
        world.diagnosed().assert_verdict(Verdict::Unknown);
    }

    #[test]
    fn a_lease_that_is_changing_hands_is_no_alarm() {
        World::kubeadm()
            .lease("kube-system", "kube-scheduler", "a", 1)
            .assert_quiet();
    }

    #[test]
    fn the_procedure_fits_how_the_control_plane_runs() {
        let stale = || World::kubeadm().lease("kube-system", "kube-scheduler", "a", 5);
        let on = |version: &str| {
            stale()
                .patch(
                    Kind::Node,
                    "master-0",
                    json!({"status": {"nodeInfo": {"kubeletVersion": version}}}),
                )
                .diagnosed()
                .assert_first("apiserver.no-leader")
        };
        stale()
            .diagnosed()
            .assert_advises("Restart its container")
            .assert_never_advises("provider");
        on("v1.31.4+k3s1")
            .assert_advises("Restart the k3s")
            .assert_never_advises("container")
            .assert_never_advises("kubeadm");
        on("v1.31.4-eks-2d5f260")
            .assert_advises("provider")
            .assert_never_advises("Restart");
    }

    #[test]
    fn live_a_lease_that_nobody_has_taken_over_is_pending() {
        World::kubeadm()
            .lease("kube-system", "kube-scheduler", "a", 1)
            .probed(ready(), [ready(), ready(), ready()])
            .diagnosed()
            .assert_pending("apiserver.no-leader");
    }
}
