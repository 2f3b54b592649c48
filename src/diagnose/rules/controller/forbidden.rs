use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("controller.forbidden");

pub fn check<'a>(
    cluster: &Cluster<'a>,
    extension: &Extension<'a>,
    controller: &Controller<'_>,
) -> Option<Finding> {
    let workload = controller.workload;
    let (namespace, account) = (workload.0.namespace(), workload.service_account());
    let user = format!("system:serviceaccount:{namespace}:{account}");
    let lines = said_by_controller(cluster, controller, |sample| {
        sample.phrases().mode() == Some(Mode::Forbidden) && sample.text.contains(&user)
    });
    let refusals = lines.iter().filter_map(|said| Refusal::parse(said.line));
    let refusals: Vec<_> = refusals.collect();
    let confirm = Shell(cluster).can_i(refusals.first()?);
    let rights = text::some_of(refusals.iter().map(Refusal::to_string).sorted().dedup(), 3);
    let does_harm = workload.is_down() || extension.has_work_undone(cluster.state);
    let summary = format!("{} is forbidden to {rights}", workload.0.name());
    let finding = RULE.finding(Severity::warning_if(does_harm), summary);
    let finding = controller_at_fault(cluster, finding, controller).next([confirm]);
    Some(finding.rests_on(cluster, &lines).grants(&refusals))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_missing_right_explains_the_lagging_resources() {
        let line = concat!(
            r#"jobs is forbidden: User "system:serviceaccount:shop:widget-operator" cannot list "#,
            r#"resource "jobs" in API group "batch" at the cluster scope"#
        );
        let world = World::kubeadm().extension().lagging_widget(40).pod_log(
            "shop/widget-operator-1",
            "main",
            line,
            5,
        );
        world
            .assert_root("controller.forbidden", "list jobs.batch")
            .assert_symptoms(&["resource.not-reconciled"]);
    }

    #[test]
    fn a_refusal_that_harms_nothing_is_a_note() {
        let line = concat!(
            r#"jobs is forbidden: User "system:serviceaccount:shop:widget-operator" cannot list "#,
            r#"resource "jobs" in API group "batch" at the cluster scope"#
        );
        World::kubeadm()
            .extension()
            .pod_log("shop/widget-operator-1", "main", line, 5)
            .assert_healthy();
    }

    #[test]
    fn a_resource_that_never_got_a_status_shows_the_harm() {
        let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
        let world = World::kubeadm()
            .extension()
            .widget("old", ready)
            .widget("new", json!({"status": null}));
        let snapshot = world.snapshot();
        let logs = snapshot.diagnosis.wants.logs.keys();
        assert!(
            logs.clone().any(|log| log.namespace != "kube-system"),
            "{logs:?}"
        );
    }
}
