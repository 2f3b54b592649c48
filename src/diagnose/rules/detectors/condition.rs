//! An operator's controller, or any object, has a bad condition.

use crate::diagnose::rules::prelude::*;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in cluster.settings.rules() {
        let Some(when) = &rule.when.condition else {
            continue;
        };
        let fits = |name: &str, message: &str| {
            (when.types.is_empty() || when.types.iter().any(|own| own == name))
                && rule.matches(message)
        };
        let finding = |object: &Object, name: &str, words: &str| {
            let object = object.id.to_string();
            let blanks = [("object", &*object), ("type", name), ("words", words)];
            rule.detected(&blanks).blames(when.part, None)
        };
        let Some(kind) = &when.kind else {
            for bad in cluster.bad_conditions() {
                if fits(bad.controller(), &bad.message) && !is_quorum_hold(bad) {
                    let finding = finding(bad.holder, bad.controller(), &gist(bad));
                    findings.push(in_its_words(cluster, finding, bad));
                }
            }
            continue;
        };
        let is_bad = |condition: &Condition<'_>| {
            let (is_true, is_false) = (condition.is_true(), condition.is_false());
            (if when.is_bad_if_true {
                is_true
            } else {
                is_false
            }) && fits(condition.name(), condition.message())
                && cluster.has_lasted(condition.since(), BLIP)
        };
        let kinds = cluster.state.kinds().filter(|known| known.name() == kind);
        for object in kinds.flat_map(|kind| cluster.state.all(kind)) {
            findings.extend(object.conditions().find(is_bad).map(|bad| {
                finding(object, bad.name(), &log::reason(bad.message()))
                    .about(&object.id)
                    .explains(Part::Object(object.id.clone()))
                    .says(bad.message(), &Origin::Unknown)
                    .onset(Evidence::condition(object, bad))
                    .next([Shell(cluster).describe(&object.id)])
            }));
        }
    }
    findings
}
