//! CRDs and custom resources at fault.

use crate::diagnose::extensions::gitops_note;
use crate::diagnose::rules::prelude::*;

pub fn crd_at_fault(
    cluster: &Cluster<'_>,
    finding: Finding,
    crd: &Object,
    condition: Option<Condition<'_>>,
) -> Finding {
    let finding = finding
        .about(&crd.id)
        .part(Part::Crd(Crd(crd).kind(), crd.name().to_owned()))
        .explains(Part::Resources(Crd(crd).kind()));
    let finding = finding
        .since(condition.and_then(Condition::since))
        .evidence(condition.map(|condition| Evidence::condition(crd, condition).into_proof()));
    finding
        .evidence(gitops_note(crd).map(|note| Evidence::fact(crd, note)))
        .next([Shell(cluster).describe(&crd.id)])
}

/// The unwell resources that pass `test`, which is also given the time since which each has been seen unwell.
pub fn unwell_by_kind<'c, 'a>(
    cluster: &'c Cluster<'a>,
    test: impl Fn(&Object, Time) -> bool,
) -> Vec<(&'c Extension<'a>, Vec<&'a Object>)> {
    let extensions = cluster.extensions().iter().filter(|extension| {
        // OpenShift's operators start these migrations, and say so themselves if one that they need fails.
        let is_an_operators =
            cluster.flavor == Flavor::OpenShift && extension.group == "migration.k8s.io";
        !extension.is_platform() && !is_an_operators
    });
    let kinds = extensions.flat_map(|extension| {
        extension
            .kinds
            .iter()
            .filter(|kind| kind.is_custom())
            .map(move |kind| (extension, kind))
    });
    let groups = kinds.map(|(extension, kind)| {
        let passing = cluster
            .state
            .unwell(kind)
            .filter(|(resource, seen)| test(resource, *seen + cluster.skew()));
        (
            extension,
            passing.map(|(resource, _)| resource).collect::<Vec<_>>(),
        )
    });
    groups
        .filter(|(_, resources)| !resources.is_empty())
        .collect()
}

/// `Widget shop/a, shop/b, +3`.
pub fn resource_names(resources: &[&Object]) -> String {
    let kind = resources.first().map_or("", |first| first.id.kind.name());
    format!(
        "{kind} {}",
        text::some_of(resources.iter().map(|resource| resource.id.path()), 2)
    )
}

pub fn resources_at_fault(
    cluster: &Cluster<'_>,
    finding: Finding,
    resources: &[&Object],
) -> Finding {
    finding.each(resources.iter().take(20), |finding, resource| {
        let source = format!("{}/{}", resource.id.kind.for_kubectl(), resource.id.path());
        let stated = resource
            .assessment
            .as_ref()
            .map(|assessment| Evidence::new(&source, &assessment.reason, assessment.since));
        let is_whole = stated
            .as_ref()
            .is_some_and(|stated| stated.text.contains('=') && !stated.text.contains('…'));
        let messages = resource
            .conditions()
            .filter(|condition| {
                !is_whole && !condition.is_true() && !condition.message().is_empty()
            })
            .take(1);
        let is_first = finding.subjects.is_empty();
        let finding = finding
            .each(&stated, |finding, stated| {
                finding.says(&stated.text, &Origin::Unknown)
            })
            .each(
                resource
                    .conditions()
                    .filter(|condition| condition.is_false()),
                |finding, condition| finding.says(condition.message(), &Origin::Unknown),
            );
        let finding = finding
            .about(&resource.id)
            .part(Part::Resources(resource.id.kind.clone()))
            .part(Part::Object(resource.id.clone()))
            .needs(Need::unwell(Part::Controller(
                resource.id.kind.group().to_owned(),
            )))
            .since(stated.as_ref().and_then(|stated| stated.at))
            .evidence(stated);
        let finding = finding.evidence(
            messages.map(|condition| Evidence::new(&source, condition, condition.since())),
        );
        finding
            .evidence(gitops_note(resource).map(|note| Evidence::new(&source, note, None)))
            .next(is_first.then(|| Shell(cluster).describe(&resource.id)))
    })
}
