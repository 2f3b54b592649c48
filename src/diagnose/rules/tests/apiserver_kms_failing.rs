use crate::testing::*;

fn world() -> World {
    let error = "failed to decrypt DEK: rpc error: code = Unavailable desc = key is disabled";
    World::kubeadm().log(API_SERVER, "master-1", error, 5)
}

fn failing(check: &str) -> World {
    world().probed(ready(), [ready(), unready(check), ready()])
}

#[test]
fn a_failing_check_is_put_down_to_the_plugin() {
    failing("kms-providers")
        .assert_root("apiserver.kms-failing", "key is disabled")
        .assert_cause("apiserver.unready", "apiserver.kms-failing");
    world().assert_healthy();
}

#[test]
fn the_command_asks_the_check_and_the_server_that_fail() {
    for check in ["kms-providers", "kms-provider-1"] {
        let root = failing(check).snapshot().diagnosis.findings.remove(0);
        assert_eq!(
            root.next[0].command,
            format!(
                "kubectl --server https://127.0.0.11:6443 --tls-server-name api.test get --raw /readyz/{check}"
            )
        );
    }
}
