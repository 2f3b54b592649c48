use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "certificate.aggregation-distrusted",
    area: Area::Certificate,
    role: Role::Suspect,
    step: Step::Certificates,
    title: "An aggregated API does not trust the API servers",
    meaning: "It turns away the front-proxy certificate with which the API servers pass requests \
              on. That certificate has expired, is from another CA than \
              extension-apiserver-authentication holds, or has a name that is not allowed.",
    impact: None,
    recovery: "Check front-proxy-client.crt and the --requestheader flags on each master against \
              that ConfigMap, then restart the aggregated API's pods.",
    decisions: &[
        Decision::change(
            "The front-proxy client certificate has expired",
            "Renew it and restart the API server, on one master at a time.",
        )
        .only(Setup::SelfManagedKubernetes),
        Decision::change(
            "The masters have different front-proxy CAs",
            "Give the odd one the CA that the others have, and a client certificate from \
                it.",
        )
        .only(Setup::SelfManagedKubernetes),
        Decision::change(
            "The CA was replaced on purpose",
            "Restart the aggregated API's pods, so that they read the new one.",
        ),
        Decision::look(
            "The client certificate has expired, or is from another CA",
            "Only the kube-apiserver operator replaces it. Read that operator's log for \
             why it has not.",
        )
        .only(Setup::OpenShift),
        ASK_THE_PROVIDER,
    ],
    fixed_when: Some("The APIService is Available."),
    link: links::AGGREGATION,
    avoid: &[avoid::CERTIFICATES],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| *part == Part::Aggregation)
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    if !accusation.is_repeated() {
        return None;
    }
    let summary = format!(
        "the API servers' front-proxy certificate is turned away, for {}: {}",
        accusation.who(),
        accusation.words()
    );
    let trust = ObjectId::new(
        Kind::ConfigMap,
        "kube-system",
        "extension-apiserver-authentication",
    );
    let mut finding = accusation
        .finding(cluster, &RULE, summary)
        .subject(&trust)
        .needs(Need::unwell(Part::Any(Class::Certificate)));
    // The backend may be the only one to say why its API is unavailable.
    for api in ApiService::all(cluster.state) {
        if api.service().is_some_and(|service| {
            accusation
                .witnesses
                .iter()
                .any(|witness| *witness.object.namespace == *service.namespace)
        }) {
            finding = finding.explains(Part::ApiGroup(api.group().to_owned()));
        }
    }
    Some(finding.next([cluster.show(&trust), accusation.show(cluster)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_backend_that_answers_401_distrusts_the_front_proxy() {
        let answered = |status| {
            let message = format!(
                "failing or missing response from https://10.244.3.5:443/apis/apps.test/v1: bad status from https://10.244.3.5:443/apis/apps.test/v1: {status}"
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
}
