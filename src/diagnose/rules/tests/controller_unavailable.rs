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
