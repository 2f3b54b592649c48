use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("controller.forbidden");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    cluster
        .controllers()
        .filter_map(|(extension, controller)| finding(cluster, extension, controller))
        .collect()
}

fn finding<'a>(
    cluster: &Cluster<'a>,
    extension: &Extension<'a>,
    controller: &Controller<'_>,
) -> Option<Finding> {
    let workload = controller.workload;
    let user = format!(
        "system:serviceaccount:{}:{}",
        workload.0.namespace(),
        workload.service_account()
    );
    let refusals = said_by_controller(cluster, controller, |sample| {
        sample.phrases().mode() == Some(Mode::Forbidden) && sample.text.contains(&user)
    });
    let refused: Vec<_> = refusals
        .iter()
        .filter_map(|said| Refusal::parse(said.line))
        .collect();
    let first = refused.first()?;
    let rights: BTreeSet<_> = refused.iter().map(Refusal::to_string).collect();
    let does_harm = workload.is_down() || extension.has_work_undone(cluster.state);
    let summary = format!(
        "{} is forbidden to {}",
        workload.0.name(),
        text::some_of(&rights, 3)
    );
    let finding = controller_at_fault(
        cluster,
        RULE.finding(Severity::warning_if(does_harm), summary),
        controller,
    )
    .next([Shell(cluster).can_i(first)])
    .rests_on(cluster, &refusals)
    .grants(&refused);
    Some(finding)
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
