use crate::diagnose::extensions::{gitops_owner, sync_wave};
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("resource.ordered-early");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let kind = Kind::new("Application", "argoproj.io");
    let (applications, extensions) = (cluster.state.unwell(&kind), cluster.extensions().iter());
    applications
        .filter_map(|(application, _)| in_application(cluster, application))
        .chain(extensions.filter_map(|extension| by_annotations(cluster, extension)))
        .collect()
}

/// An application lists what it would apply, even what does not exist yet.
fn in_application(cluster: &Cluster<'_>, application: &Object) -> Option<Finding> {
    let listed = extension::synced_resources(application);
    let mut crds = listed
        .iter()
        .filter(|entry| entry.kind == "CustomResourceDefinition");
    let order = crds.find_map(|crd| {
        let (plural, group) = crd.name.split_once('.')?;
        let early = listed.iter().find(|entry| {
            entry.group == group
                && entry.wave < crd.wave
                && plural.starts_with(entry.kind.to_lowercase().trim_end_matches('y'))
        })?;
        Some(format!(
            "{} {} is in sync wave {}, before its CRD {} in wave {}",
            early.kind, early.name, early.wave, crd.name, crd.wave
        ))
    })?;
    let summary = format!("in the application {}, {order}", application.name());
    Some(finding(application, summary, &order).next([Shell(cluster).describe(&application.id)]))
}

fn by_annotations(cluster: &Cluster<'_>, extension: &Extension<'_>) -> Option<Finding> {
    let wave = |object: &Object| sync_wave(object).unwrap_or(0);
    let mut unwell = extension.unwell(cluster.state).take(200);
    let (resource, needed) = unwell.find_map(|(resource, _)| {
        let owner = Some(gitops_owner(resource)?);
        let controllers = extension.controllers.iter().map(|one| one.workload.0);
        let mut needs = extension.crds.iter().map(|crd| crd.0).chain(controllers);
        let later =
            needs.find(|need| gitops_owner(need) == owner && wave(need) > wave(resource))?;
        Some((resource, later))
    })?;
    let (id, own, theirs) = (&resource.id, wave(resource), wave(needed));
    let needed = &needed.id;
    let order = format!("{id} is in sync wave {own}, before {needed} in wave {theirs}");
    let finding = finding(resource, order.clone(), &order).see(needed);
    Some(finding.next([Shell(cluster).show(id)]))
}

fn finding(object: &Object, summary: String, order: &str) -> Finding {
    RULE.warning(summary)
        .about(&object.id)
        .part(Part::Object(object.id.clone()))
        .evidence([Evidence::fact(object, order)])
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
