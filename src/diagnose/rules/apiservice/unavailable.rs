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
    by_service
        .into_iter()
        .filter_map(|(service, apis)| finding(cluster, service, &apis))
        .collect()
}

fn finding(
    cluster: &Cluster<'_>,
    service: ServiceRef<'_>,
    apis: &[(ApiService<'_>, Condition<'_>)],
) -> Option<Finding> {
    let (first, available) = apis.first()?;
    let names: Vec<_> = apis.iter().map(|(api, _)| api.0.name()).collect();
    let is = if names.len() == 1 { "is" } else { "are" };
    let mut finding = RULE
        .warning(format!(
            "{} {is} unavailable: {}",
            text::the("aggregated API", &names, 2),
            log::reason(available.message())
        ))
        .next([Shell(cluster).describe(&first.0.id)]);
    for (api, available) in apis {
        finding = finding
            .about(&api.0.id)
            .outage_of(Part::ApiGroup(api.group().to_owned()))
            .says(available.message(), &Origin::ApiServer(None))
            .since(available.since())
            .evidence([Evidence::condition(api.0, *available).into_proof()]);
    }
    if available.reason() == "ServiceNotFound" {
        finding = finding.role(Role::Fault).with("object", &first.0.id);
    }
    let namespaces = cluster.state.all(&Kind::Namespace);
    let held = namespaces
        .filter(|namespace| {
            namespace
                .condition_if_true("NamespaceDeletionDiscoveryFailure")
                .is_some()
        })
        .count();
    if held > 0 {
        finding = finding.impact(format!(
            "{} cannot finish terminating.",
            text::count(held, "namespace")
        ));
    }
    if !cluster.has_lasted(finding.since, BLIP) {
        finding = if cluster.is_changing() {
            finding.planned()
        } else {
            finding.pending()
        };
    }
    Some(behind_service(cluster, finding, service))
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
}
