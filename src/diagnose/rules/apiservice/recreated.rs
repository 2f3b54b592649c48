use crate::diagnose::rules::prelude::*;
use crate::model::transition::{Transition, Trend};

static RULE: RuleId = RuleId("apiservice.recreated");

const AROUND_A_START: Span = Span::minutes(2);
/// The first patch release with the fix, for each minor version that got it.
const FIXED_IN: [(u32, u32); 4] = [(24, 15), (25, 11), (26, 6), (27, 3)];

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let starts = starts(cluster);
    let is_around_a_start = |at: Time| {
        let is_near = |start: &Time| (at - *start).abs() <= AROUND_A_START;
        cluster.age(at) < Span::hours(1) && starts.iter().any(is_near)
    };
    let transitions = cluster.state.transitions().iter();
    let mut recreated: Vec<_> = transitions
        .filter_map(|one| witnessed(cluster, one))
        .collect();
    if has_the_bug(cluster) {
        let apis = ApiService::all(cluster.state);
        recreated.extend(apis.filter_map(|api| younger_than_its_crd(cluster, api)));
    }
    recreated.retain(|(_, evidence)| evidence.at.is_some_and(is_around_a_start));
    let first = &recreated.first()?.0.id;
    let name = &first.name;
    let summary = format!("{name} was deleted and recreated as an API server started");
    let mut finding = RULE.warning(summary).next([Shell(cluster).show(first)]);
    for (object, evidence) in recreated {
        let group = match object.id.kind {
            Kind::Crd => Crd(object).group(),
            _ => ApiService(object).group(),
        };
        let part = Part::ApiGroup(group.to_owned());
        finding = finding.about(&object.id).part(part).onset(evidence);
    }
    Some(finding)
}

/// When API servers started, as their pods say and as our probes saw.
fn starts(cluster: &Cluster<'_>) -> Vec<Time> {
    let pods = cluster.static_pods(Operand::API_SERVER);
    let started = pods.filter_map(|pod| pod.container("kube-apiserver")?.started());
    let changes = cluster.state.transitions().iter();
    let probed = changes.filter(|change| change.object.is_none() && change.trend == Trend::Better);
    started.chain(probed.map(|change| change.at)).collect()
}

fn witnessed<'a>(cluster: &Cluster<'a>, change: &Transition) -> Option<(&'a Object, Evidence)> {
    let id = change.object.as_ref()?;
    if change.trend != Trend::Deleted || !matches!(id.kind, Kind::ApiService | Kind::Crd) {
        return None;
    }
    let evidence = Evidence::new(id, "a watch saw it deleted, then created", Some(change.at));
    Some((cluster.state.get(id)?, evidence))
}

fn has_the_bug(cluster: &Cluster<'_>) -> bool {
    let servers = cluster.component_versions(Operand::API_SERVER);
    let oldest = servers.map(|(_, version)| version).min();
    let of_a_kubelet = || Version::parse(cluster.masters.first()?.kubelet_version());
    oldest.or_else(of_a_kubelet).is_some_and(lacks_the_fix)
}

fn lacks_the_fix(version: Version) -> bool {
    match FIXED_IN.iter().find(|(minor, _)| *minor == version.minor) {
        Some((_, patch)) => version.patch < *patch,
        None => version.minor < 24,
    }
}

fn younger_than_its_crd<'a>(
    cluster: &Cluster<'_>,
    api: ApiService<'a>,
) -> Option<(&'a Object, Evidence)> {
    let made = api.0.created().filter(|_| api.service().is_none())?;
    let is_much_older = |crd: &&Object| {
        let lead = Crd(crd).created().map(|created| made - created);
        Crd(crd).group() == api.group() && lead > Some(Span::hours(1))
    };
    let crd = cluster.state.all(&Kind::Crd).find(is_much_older)?.name();
    let text = format!("created as an API server started, long after {crd}");
    Some((api.0, Evidence::new(&api.0.id, text, Some(made))))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn only_a_watch_event_counts_and_never_a_relist() {
        let started = json!({
            "status": {"containerStatuses": [{"name": "kube-apiserver", "state": {"running": {"startedAt": ago(1)}}}]},
        });
        let world = || {
            World::kubeadm()
                .patch(
                    Kind::Pod,
                    "kube-system/kube-apiserver-master-0",
                    started.clone(),
                )
                .add(Kind::ApiService, "v1.shop.test", json!({}))
        };
        let api = std::sync::Arc::new(known(Kind::ApiService, "v1.shop.test", json!({})));
        let emptied = Observation::Listed {
            scope: Scope::all(Kind::ApiService),
            objects: Vec::new(),
            as_of: None,
            problem: None,
        };
        world()
            .observe(emptied)
            .observe(Observation::Seen(api.clone()))
            .assert_healthy();
        world()
            .observe(Observation::Gone(api.id.clone()))
            .observe(Observation::Seen(api))
            .assert_root("apiservice.recreated", "v1.shop.test");
    }

    #[test]
    fn the_fix_was_taken_back_to_older_releases() {
        let lacks = |version| super::lacks_the_fix(super::Version::parse(version).unwrap());
        assert_eq!(["v1.23.17", "v1.26.5", "v1.27.2"].map(lacks), [true; 3]);
        assert_eq!(["v1.24.15", "v1.26.6", "v1.28.0"].map(lacks), [false; 3]);
    }
}
