use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "controller.unavailable",
    area: Area::Controller,
    role: Role::Down,
    step: Step::Extensions,
    title: "An extension's controller is not running",
    meaning: "Its resources keep their last status, so they may look healthy while nothing reconciles them. A \
        controller with no resources and no webhook is only a note.",
    impact: Some("Nothing reconciles its resources, and their status may be stale."),
    recovery: "Find out why its pod does not run. To roll back, take the resources back first and then the \
        controller; leave the CRD.",
    decisions: &[
        Decision::change(
            "It began with a new version",
            "Roll the controller back. Leave the CRD as it is.",
        ),
        Decision::change(
            "It was scaled to zero",
            "Find out who did that and why, then scale it up.",
        ),
    ],
    fixed_when: Some("Its Deployment is Available."),
    link: links::DEBUG_PODS,
    avoid: &[avoid::DELETE_CRD, avoid::FINALIZERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    cluster
        .failing_purposes()
        .filter(|(_, purpose)| matches!(purpose, Purpose::Controller))
        .filter_map(|(workload, _)| finding(cluster, workload))
        .collect()
}

fn finding(cluster: &Cluster<'_>, workload: &FailingWorkload<'_>) -> Option<Finding> {
    let (_, controller) = cluster
        .controllers()
        .find(|(_, controller)| controller.workload.0.id == workload.id)?;
    let served: Vec<_> = cluster.extensions_of(&workload.id).collect();
    let resources: usize = served.iter().map(|extension| extension.tally.total()).sum();
    // Of several workloads with the right to write a group, an optional one may be switched off on purpose.
    let has_a_stand_in = served.iter().all(|extension| {
        extension
            .controllers
            .iter()
            .any(|other| !other.workload.is_down())
    });
    let is_needed = workload.wanted > 0 || (resources > 0 && !has_a_stand_in);
    let name = format!("the controller {}", workload.id.name);
    let finding = workload_down(
        cluster,
        &RULE,
        workload,
        &name,
        Severity::warning_if(is_needed),
    )?
    .evidence([Evidence::fact(
        controller.workload.0,
        format!("taken for the controller because {}", controller.found_by),
    )]);
    if !workload.is_out() {
        return Some(finding);
    }
    let groups = text::some_of(served.iter().map(|extension| extension.group), 2);
    Some(finding.impact(format!(
        "Nothing reconciles {} of {groups}.",
        text::count(resources, "resource")
    )))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_crashing_controller_is_found_through_its_rbac() {
        let world = World::kubeadm()
            .extension()
            .lagging_widget(40)
            .workload_down("shop/widget-operator", "CrashLoopBackOff", "");
        let root = world
            .assert_root("controller.unavailable", "widget-operator")
            .assert_symptoms(&["resource.not-reconciled"]);
        root.assert_evidence("lets its service account write the status");
    }

    #[test]
    fn one_that_is_switched_off_with_nothing_to_do_is_a_note() {
        World::kubeadm()
            .extension()
            .patch(
                Kind::Deployment,
                "shop/widget-operator",
                json!({"spec": {"replicas": 0}, "status": {"availableReplicas": 0}}),
            )
            .assert_healthy();
    }
}
