use crate::testing::*;

#[test]
fn no_agent_explains_a_webhook_whose_pods_are_ready() {
    let error = "failed calling webhook \"inject.mesh.test\": Post \"https://hook.mesh.svc:443/\": No agent available";
    let world = || {
        World::kubeadm()
            .served_webhook("Fail")
            .daemon_set("kube-system/konnectivity-agent")
    };
    world().assert_quiet();
    world()
        .event(Kind::Deployment, "shop/cart", "FailedCreate", error, 1)
        .assert_root("network.tunnel-down", "konnectivity-agent")
        .assert_cause("webhook.unreachable", "network.tunnel-down");
}
