use crate::testing::*;

#[test]
fn crashing_pods_explain_their_api() {
    let world = || World::kubeadm().workload("apps/api").service("apps/api");
    world()
        .crashing("apps/api", "panic: no flag")
        .assert_quiet();
    world()
        .crashing("apps/api", "panic: no flag")
        .api_service("v1.apps.test", "MissingEndpoints", "no addresses")
        .assert_root("apiservice.backend-down", "no flag")
        .assert_cause("apiservice.unavailable", "apiservice.backend-down");
}
