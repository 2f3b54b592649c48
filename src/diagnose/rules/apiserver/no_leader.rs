use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.no-leader");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |operand: &'static Operand| {
        // An installation can leave an old Lease of the same name in the other namespace.
        let candidates = ["kube-system", operand.namespace]
            .into_iter()
            .filter_map(|ns| cluster.state.find(&Kind::Lease, ns, operand.name));
        let lease = candidates.max_by_key(|lease| Lease(lease).renewed())?;
        let is_elsewhere = cluster.flavor == Flavor::OpenShift
            && operand == Operand::SCHEDULER
            && lease.namespace() != operand.namespace;
        let renewed = Lease(lease).renewed().filter(|_| !is_elsewhere)?;
        let (duration, has_run_out) = (Lease(lease).duration(), cluster.lapsed(lease).is_some());
        // Another copy takes a Lease over soon after it has run out. Its neighbours' renewals show that the
        // watch works.
        let neighbours = cluster.state.within(&Kind::Lease, lease.namespace());
        let heard = neighbours.filter_map(|other| Lease(other).renewed()).max();
        let is_late = cluster.is_live() && heard > Some(renewed + duration * 3 / 2);
        if !has_run_out && !is_late {
            return None;
        }
        // After an outage of the API, each copy must connect again, and then wait the old Lease out.
        let was_cut_off =
            |recovered| renewed < recovered && cluster.age(recovered) < duration + Span::minutes(1);
        let why = why(cluster, operand);
        // No copy is about to take over while none has a pod, or while the API refuses them all.
        let is_hopeless = Mode::of(&why) == Some(Mode::Forbidden)
            || (cluster.static_pods(operand).next().is_none()
                && !why.is_empty()
                && heard > Some(renewed + Span::seconds(45)));
        let has_lapsed = (has_run_out || is_hopeless)
            && !(cluster.is_live() && cluster.last_recovery().is_some_and(was_cut_off));
        let impact = if operand == Operand::SCHEDULER {
            "No new pod is scheduled."
        } else {
            "No Deployment, Job or node is looked after."
        };
        let finding = RULE
            .critical(format!(
                "no {} has led{}{why}",
                operand.name,
                cluster.for_how_long(Some(renewed))
            ))
            .about(&lease.id)
            .part(Part::Leader(operand.name))
            .since(renewed);
        let witnesses = cluster
            .static_pods(operand)
            .flat_map(|pod| cluster.witnesses_on(&pod.0.id));
        let finding = finding
            .each(witnesses, Finding::repeats)
            .each(Program::named(operand.name), Finding::acts_on)
            .with("has_no_pod", why.contains("no pod"));
        let held = Evidence::lease(lease);
        let logs: Vec<_> = cluster
            .static_pods(operand)
            .map(|pod| pod.log(operand.name, false))
            .collect();
        let errors = logs.iter().filter_map(|log| {
            Some(Evidence::new(
                log,
                cluster.state.logs().get(log)?.last_words()?,
                None,
            ))
        });
        let finding = finding
            .evidence([held])
            .evidence(errors)
            .impact(impact.to_owned())
            .next(logs.first().map(|log| Shell(cluster).show_log(log)));
        let finding = finding.next([Shell(cluster).show(&lease.id)]).log(logs);
        Some(if has_lapsed {
            finding
        } else {
            finding.pending()
        })
    };
    Operand::ELECTED.into_iter().filter_map(finding).collect()
}

/// `: ` and what keeps every copy from leading, or nothing.
fn why(cluster: &Cluster<'_>, operand: &'static Operand) -> String {
    let mut pods = cluster.static_pods(operand).peekable();
    if pods.peek().is_none() && cluster.static_pods(Operand::API_SERVER).next().is_some() {
        return ": it has no pod on any master".to_owned();
    }
    let mut errors = pods.filter_map(|pod| {
        cluster
            .state
            .logs()
            .get(&pod.log(operand.name, false))?
            .last_words()
    });
    match errors.find(|error| Sign::LeaseLost.is_in(error) && error.contains(" lock")) {
        Some(error) => {
            let said = log::message(error);
            let cause = said
                .split_once(": ")
                .filter(|(head, _)| head.contains(" lock"))
                .map_or(&*said, |(_, cause)| cause);
            format!(": {}", log::reason(cause))
        }
        None => String::new(),
    }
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
