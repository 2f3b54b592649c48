use crate::diagnose::extensions::{gitops_owner, sync_wave};
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("resource.ordered-early");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let applications = cluster
        .state
        .unwell(&Kind::new("Application", "argoproj.io"))
        .filter_map(|(application, _)| in_application(cluster, application));
    let resources = cluster
        .extensions()
        .iter()
        .filter_map(|extension| by_annotations(cluster, extension));
    applications.chain(resources).collect()
}

/// An application lists what it would apply, even what does not exist yet.
fn in_application(cluster: &Cluster<'_>, application: &Object) -> Option<Finding> {
    let listed = extension::synced_resources(application);
    let mut crds = listed
        .iter()
        .filter(|entry| entry.kind == "CustomResourceDefinition");
    let (resource, crd) = crds.find_map(|crd| {
        let (plural, group) = crd.name.split_once('.')?;
        let early = listed.iter().find(|entry| {
            entry.group == group
                && entry.wave < crd.wave
                && plural.starts_with(entry.kind.to_lowercase().trim_end_matches('y'))
        })?;
        Some((early, crd))
    })?;
    let order = format!(
        "{} {} is in sync wave {}, before its CRD {} in wave {}",
        resource.kind, resource.name, resource.wave, crd.name, crd.wave
    );
    let finding = RULE
        .warning(format!(
            "in the application {}, {order}",
            application.name()
        ))
        .about(&application.id)
        .part(Part::Object(application.id.clone()));
    Some(
        finding
            .evidence([Evidence::fact(application, order)])
            .next([Shell(cluster).describe(&application.id)]),
    )
}

fn by_annotations(cluster: &Cluster<'_>, extension: &Extension<'_>) -> Option<Finding> {
    let needs = || {
        extension.crds.iter().map(|crd| crd.0).chain(
            extension
                .controllers
                .iter()
                .map(|controller| controller.workload.0),
        )
    };
    let (resource, needed) =
        extension
            .unwell(cluster.state)
            .take(200)
            .find_map(|(resource, _)| {
                let owner = gitops_owner(resource)?;
                let comes_later = |needed: &&Object| {
                    gitops_owner(needed).as_ref() == Some(&owner)
                        && sync_wave(needed).unwrap_or(0) > sync_wave(resource).unwrap_or(0)
                };
                Some((resource, needs().find(comes_later)?))
            })?;
    let wave = |object| sync_wave(object).unwrap_or(0);
    let order = format!(
        "{} is in sync wave {}, before {} in wave {}",
        resource.id,
        wave(resource),
        needed.id,
        wave(needed)
    );
    let finding = RULE
        .warning(order.clone())
        .about(&resource.id)
        .part(Part::Object(resource.id.clone()))
        .see(&needed.id);
    Some(
        finding
            .evidence([Evidence::fact(resource, order)])
            .next([Shell(cluster).show(&resource.id)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_resource_ahead_of_its_crd_explains_the_failed_sync() {
        let listed = json!([
            {"group": "shop.test", "kind": "Widget", "name": "a"},
            {"kind": "CustomResourceDefinition", "name": "widgets.shop.test", "syncWave": 1},
        ]);
        let application =
            json!({"status": {"operationState": {"phase": "Failed"}, "resources": listed}});
        let world = World::kubeadm().add(
            Kind::new("Application", "argoproj.io"),
            "argocd/shop",
            application,
        );
        world
            .assert_root("resource.ordered-early", "Widget a")
            .assert_symptoms(&["resource.degraded"]);
    }

    #[test]
    fn an_order_that_has_worked_is_no_finding() {
        let listed = json!([
            {"group": "shop.test", "kind": "Widget", "name": "a"},
            {"kind": "CustomResourceDefinition", "name": "widgets.shop.test", "syncWave": 1},
        ]);
        let status = json!({"health": {"status": "Healthy"}, "resources": listed});
        World::kubeadm()
            .add(
                Kind::new("Application", "argoproj.io"),
                "argocd/shop",
                json!({"status": status}),
            )
            .assert_quiet();
    }
}
