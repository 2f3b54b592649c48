//! CRDs and custom resources at fault.

use crate::diagnose::extensions::gitops_note;
use crate::diagnose::rules::prelude::*;

pub fn crd_at_fault(
    cluster: &Cluster<'_>,
    finding: Finding,
    crd: Crd<'_>,
    condition: Option<Condition<'_>>,
) -> Finding {
    let stated = condition.map(|condition| Evidence::condition(crd.0, condition).into_proof());
    finding
        .about(&crd.0.id)
        .part(Part::Crd(crd.kind(), crd.0.name().to_owned()))
        .explains(Part::Resources(crd.kind()))
        .each(stated, Finding::onset)
        .evidence(gitops_note(crd.0).map(|note| Evidence::fact(crd.0, note)))
        .next([Shell(cluster).describe(&crd.0.id)])
}

/// The unwell resources that pass `test`, which is also given the time since which each has been seen unwell.
pub fn unwell_by_kind<'c, 'a>(
    cluster: &'c Cluster<'a>,
    test: impl Fn(&Object, Time) -> bool,
) -> Vec<(&'c Extension<'a>, Vec<&'a Object>)> {
    let mut groups = Vec::new();
    for extension in cluster.extensions() {
        // OpenShift's operators start these migrations, and say so themselves if one that they need fails.
        let is_an_operators =
            cluster.flavor == Flavor::OpenShift && extension.group == "migration.k8s.io";
        if extension.is_platform() || is_an_operators {
            continue;
        }
        for kind in extension.kinds.iter().filter(|kind| kind.is_custom()) {
            let passing =
                |(resource, seen)| test(resource, seen + cluster.skew()).then_some(resource);
            let resources: Vec<_> = cluster.state.unwell(kind).filter_map(passing).collect();
            groups.extend((!resources.is_empty()).then_some((extension, resources)));
        }
    }
    groups
}

/// Why a resource is judged unwell, in brief.
pub fn reason_of(resource: &Object) -> String {
    let assessment = resource.assessment.as_ref();
    log::reason(assessment.map_or("", |assessment| &assessment.reason))
}

/// `resources` are of one kind, and there is at least one. `trouble` follows their names in the summary.
pub fn resources_at_fault(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    severity: Severity,
    resources: &[&Object],
    trouble: &str,
) -> Finding {
    let kind = &resources[0].id.kind;
    let names = text::some_of(resources.iter().map(|resource| resource.id.path()), 2);
    let mut finding = rule
        .finding(severity, format!("{} {names} {trouble}", kind.name()))
        .part(Part::Resources(kind.clone()))
        .needs(Need::unwell(Part::Controller(kind.group().to_owned())))
        .next([Shell(cluster).describe(&resources[0].id)]);
    for resource in resources.iter().take(20) {
        let source = format!("{}/{}", kind.for_kubectl(), resource.id.path());
        let mut is_whole = false;
        if let Some(assessment) = &resource.assessment {
            let stated = Evidence::new(&source, &assessment.reason, assessment.since);
            is_whole = stated.text.contains('=') && !stated.text.contains('…');
            finding = finding.says(&stated.text, &Origin::Unknown).onset(stated);
        }
        for failed in resource.conditions().filter(|own| own.is_false()) {
            finding = finding.says(failed.message(), &Origin::Unknown);
        }
        let mut conditions = resource.conditions();
        let message =
            conditions.find(|own| !is_whole && !own.is_true() && !own.message().is_empty());
        finding = finding
            .about(&resource.id)
            .part(Part::Object(resource.id.clone()))
            .evidence(message.map(|own| Evidence::new(&source, own, own.since())))
            .evidence(gitops_note(resource).map(|note| Evidence::new(&source, note, None)));
    }
    finding
}

/// Whether its deletion was asked for too long ago.
pub fn is_stuck_deleting(cluster: &Cluster<'_>, object: &Object) -> bool {
    let deleted = object.deleted();
    deleted.is_some() && !cluster.is_within(deleted, cluster.thresholds().resource_stuck)
}
