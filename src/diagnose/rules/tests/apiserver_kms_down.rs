use crate::testing::*;

#[test]
fn a_dead_plugin_explains_its_api_server_and_no_other() {
    let world = || World::kubeadm().static_pods("kms-plugin");
    world().assert_quiet();
    world()
        .crashing(
            "kube-system/kms-plugin-master-1",
            "Error: listen unix /run/kms.sock: bind: address already in use",
        )
        .probed(ready(), [ready(), unready("kms-providers"), ready()])
        .assert_root("apiserver.kms-down", "master-1")
        .assert_cause("apiserver.unready", "apiserver.kms-down");
}
