use crate::testing::*;

const ERROR: &str =
    "Get \"https://sso.test/realms/a\": dial tcp 192.0.2.4:443: connect: connection refused";

#[test]
fn an_operator_is_followed_to_the_host_and_the_setting_that_names_it() {
    World::openshift()
    .add(Kind::OAuthConfig, "cluster", json!({
        "spec": {"identityProviders": [{"openID": {"issuer": "https://sso.test/realms/a"}}]},
    }))
    .operator_says("authentication", ERROR)
    .assert_root("endpoint.outside-host", "sso.test:443 refuses connections")
    .assert_confidence(Confidence::Possible)
    .assert_evidence("identityProviders[0].openID.issuer");
}

#[test]
fn one_extensions_word_is_not_enough() {
    World::kubeadm()
        .extension()
        .crashing("shop/widget-operator", ERROR)
        .assert_root("controller.unavailable", "connection refused");
}

#[test]
fn a_host_that_only_a_log_complains_of_is_no_finding() {
    World::openshift()
        .pod_log("openshift-etcd-operator/etcd-operator-1", "main", ERROR, 9)
        .assert_quiet();
}
