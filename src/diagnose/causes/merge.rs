//! Makes one finding of several that tell of the same thing.

use crate::diagnose::Finding;

/// One fault may be seen both on a machine and through the API, or by two rules. The better witness words it.
pub fn twins(findings: Vec<Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        let Some(at) = merged.iter().position(|known| are_twins(known, &finding)) else {
            merged.push(finding);
            continue;
        };
        let mut pair = [merged.remove(at), finding];
        pair.sort_by_key(|one| (one.role, !one.links.is_first_hand(), !one.has_proof()));
        let [better, other] = pair;
        merged.insert(at, better.absorb(other));
    }
    merged
}

fn are_twins(one: &Finding, other: &Finding) -> bool {
    let places = one.links.node().zip(other.links.node());
    one.rule.id == other.rule.id
        && !one.parts().is_empty()
        && one.parts().first() == other.parts().first()
        && (one.links.is_first_hand() || other.links.is_first_hand() || one.role != other.role)
        && places.is_none_or(|(one, other)| one == other)
}
