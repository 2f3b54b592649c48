use crate::testing::*;

#[test]
fn a_dropped_key_explains_a_server_whose_cache_never_fills() {
    let line = "E0601 failed to list *core.Secret: unable to transform key \"/registry/secrets/a/b\": \
         no matching key was found for the provided AES transformer";
    let world = || World::kubeadm().log(API_SERVER, "master-1", line, 9);
    world().assert_root("config.secrets-unreadable", "master-1");
    world()
        .probed(ready(), [ready(), unready("informer-sync"), ready()])
        .assert_root("config.secrets-unreadable", "master-1")
        .assert_cause("apiserver.unready", "config.secrets-unreadable");
}
