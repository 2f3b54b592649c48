use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiservice.unavailable");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut by_service = BTreeMap::<_, Vec<_>>::new();
    for api in ApiService::all(cluster.state) {
        if let Some(service) = api.service()
            && let Some(available) = api.unavailable()
        {
            by_service
                .entry(service)
                .or_default()
                .push((api, available));
        }
    }
    let findings = by_service.iter();
    findings
        .map(|(service, apis)| finding(cluster, *service, apis))
        .collect()
}

fn finding(
    cluster: &Cluster<'_>,
    service: ServiceRef<'_>,
    apis: &[(ApiService<'_>, Condition<'_>)],
) -> Finding {
    let (first, available) = apis[0];
    let names: Vec<_> = apis.iter().map(|(api, _)| api.0.name()).collect();
    let is = if names.len() == 1 { "is" } else { "are" };
    let names = text::the("aggregated API", &names, 2);
    let reason = log::reason(available.message());
    let mut finding = RULE.warning(format!("{names} {is} unavailable: {reason}"));
    for (api, available) in apis {
        finding = finding
            .about(&api.0.id)
            .outage_of(Part::ApiGroup(api.group().to_owned()))
            .says(available.message(), &Origin::ApiServer(None))
            .onset(Evidence::condition(api.0, *available).into_proof());
    }
    let lacks_its_service = available.reason() == "ServiceNotFound";
    if lacks_its_service {
        finding = finding.role(Role::Fault).with("object", &first.0.id);
    }
    let namespaces = cluster.state.all(&Kind::Namespace);
    let held =
        namespaces.filter_map(|one| one.condition_if_true("NamespaceDeletionDiscoveryFailure"));
    if let held @ 1.. = held.count() {
        let held = text::count(held, "namespace");
        finding = finding.impact(format!("{held} cannot finish terminating."));
    }
    // An installation makes the Service within seconds, but a pod may take minutes to start.
    let grace = if lacks_its_service {
        SOME_RETRIES
    } else {
        BLIP
    };
    if !cluster.has_lasted(finding.since, grace) {
        let is_planned = cluster.is_changing();
        finding = finding.planned_if(is_planned).pending_if(!is_planned);
    }
    let describe = Shell(cluster).describe(&first.0.id);
    behind_service(cluster, finding.next([describe]), service)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_orphan_explains_the_namespaces_that_it_holds() {
        let world = World::kubeadm().api_service(
            "v1.apps.test",
            "ServiceNotFound",
            "service/api is not present",
        );
        let world = world.terminating(
            "old",
            "NamespaceDeletionDiscoveryFailure",
            "stale GroupVersion discovery: apps.test/v1",
        );
        world
            .assert_root("apiservice.unavailable", "v1.apps.test")
            .assert_symptoms(&["resource.namespace-stuck"]);
    }

    #[test]
    fn a_restart_is_only_pending() {
        World::kubeadm()
            .api_service("v1.apps.test", "MissingEndpoints", "")
            .condition(Kind::ApiService, "v1.apps.test", "Available=False", "", 1)
            .assert_healthy()
            .assert_pending("apiservice.unavailable");
    }

    #[test]
    fn a_service_that_does_not_exist_is_not_waited_for() {
        let available = json!({"type": "Available", "status": "False", "reason": "ServiceNotFound",
                               "lastTransitionTime": ago(1)});
        World::kubeadm()
            .api_service("v1.apps.test", "ServiceNotFound", "")
            .patch(
                Kind::ApiService,
                "v1.apps.test",
                json!({"status": {"conditions": [available]}}),
            )
            .assert_root("apiservice.unavailable", "v1.apps.test");
    }
}
