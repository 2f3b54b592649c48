use crate::testing::*;

#[test]
fn a_backend_that_answers_401_distrusts_the_front_proxy() {
    let answered = |status| {
        let message = format!(
            "failing or missing response from https://10.244.3.5:443/apis/apps.test/v1: bad \
                 status from https://10.244.3.5:443/apis/apps.test/v1: {status}"
        );
        World::kubeadm()
            .workload("apps/api")
            .service("apps/api")
            .api_service("v1.apps.test", "FailedDiscoveryCheck", &message)
    };
    answered(401)
        .assert_root("certificate.aggregation-distrusted", "front-proxy")
        .assert_cause(
            "apiservice.unavailable",
            "certificate.aggregation-distrusted",
        );
    answered(500).assert_root("apiservice.unavailable", "v1.apps.test");
}

#[test]
fn a_stranger_that_a_backend_turns_away_is_no_fault() {
    World::kubeadm()
        .workload("apps/api")
        .service("apps/api")
        .pod_log(
            "apps/api-1",
            "main",
            "Unable to authenticate the request: x509: certificate signed by unknown authority",
            9,
        )
        .assert_quiet();
}
