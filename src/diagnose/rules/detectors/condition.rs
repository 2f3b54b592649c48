//! An operator's controller, or any object, has a bad condition.

use crate::diagnose::catalogue::when::BadCondition;
use crate::diagnose::rules::prelude::*;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in cluster.settings.rules() {
        let Some(when) = &rule.when.condition else {
            continue;
        };
        let found = match &when.kind {
            Some(kind) => of_objects(cluster, rule, when, kind),
            None => of_operators(cluster, rule, when),
        };
        findings.extend(
            found
                .into_iter()
                .map(|finding| finding.blames(when.part, None)),
        );
    }
    findings
}

fn is_of_its_types(when: &BadCondition, name: &str) -> bool {
    when.types.is_empty() || when.types.iter().any(|own| own == name)
}

fn finding(rule: &'static Rule, object: &Object, name: &str, words: &str) -> Finding {
    let summary = rule.summary_with(&[
        ("object", &object.id.to_string()),
        ("type", name),
        ("words", words),
    ]);
    rule.finding(rule.severity.unwrap_or(Severity::Warning), summary)
}

fn of_operators(cluster: &Cluster<'_>, rule: &'static Rule, when: &BadCondition) -> Vec<Finding> {
    let fitting = cluster.bad_conditions().filter(|condition| {
        is_of_its_types(when, condition.controller())
            && rule.matches(&condition.message)
            && !is_quorum_hold(condition)
    });
    let finding = |condition: &ControllerCondition<'_>| {
        in_its_words(
            cluster,
            finding(
                rule,
                condition.holder,
                condition.controller(),
                &gist(condition),
            ),
            condition,
        )
    };
    fitting.map(finding).collect()
}

fn of_objects(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    when: &BadCondition,
    kind: &str,
) -> Vec<Finding> {
    let is_bad = |condition: &Condition<'_>| {
        (if when.is_bad_if_true {
            condition.is_true()
        } else {
            condition.is_false()
        }) && is_of_its_types(when, condition.name())
            && rule.matches(condition.message())
            && cluster.has_lasted(condition.since(), BLIP)
    };
    let kinds = cluster.state.kinds().filter(|known| known.name() == kind);
    let finding = |object: &Object| {
        let condition = object.conditions().find(is_bad)?;
        let finding = finding(
            rule,
            object,
            condition.name(),
            &log::reason(condition.message()),
        );
        Some(
            finding
                .about(&object.id)
                .explains(Part::Object(object.id.clone()))
                .says(condition.message(), &Origin::Unknown)
                .since(condition.since())
                .evidence([Evidence::condition(object, condition)])
                .next([Shell(cluster).describe(&object.id)]),
        )
    };
    kinds
        .flat_map(|kind| cluster.state.all(kind))
        .filter_map(finding)
        .collect()
}
