use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "image.registry-refuses",
    area: Area::Image,
    role: Role::Suspect,
    step: Step::Conditions,
    title: "A registry fails an operator",
    meaning: "An operator or a node cannot fetch an image outside of any pod: a release, an \
              operating system image, a catalogue or an image stream.",
    impact: None,
    recovery: "Repair the registry, its CA or the pull secret, or mirror the image.",
    decisions: &[
        RENEW_THE_PULL_SECRET,
        RENEW_THE_GLOBAL_PULL_SECRET,
        Decision::change(
            "It says manifest unknown or not found",
            "Mirror that image by its digest.",
        ),
        TRUST_THE_REGISTRY,
        ADD_A_TRUSTED_CA,
        Decision::change("It times out", "Repair the registry, or the way to it."),
    ],
    fixed_when: Some("The condition clears."),
    link: links::IMAGES,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| matches!(part, Part::Registry(_)))
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    // The finding about a pod's failed pull knows which mirror was meant to deliver the image.
    let is_a_pod = |witness: &&Witness| witness.object.kind == Kind::Pod && witness.log.is_none();
    if !accusation.is_credible() || accusation.witnesses.iter().all(is_a_pod) {
        return None;
    }
    let registry = &accusation.part;
    let summary = format!(
        "the registry {registry} {}, for {}: {}",
        accusation.mode.verb(),
        accusation.who(),
        accusation.words()
    );
    Some(
        accusation
            .finding(cluster, &RULE, summary)
            .subject(format!("registry/{registry}"))
            .next([accusation.show(cluster)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_operator_is_followed_to_the_registry() {
        let error = "pinging container registry registry.test: Get \"https://registry.test/v2/\": dial tcp 192.0.2.5:443: connect: connection refused";
        World::openshift()
            .event(Kind::Pod, "shop/cart-1", "Failed", error, 1)
            .assert_quiet();
        World::openshift()
            .operator_says("machine-config", error)
            .assert_root("image.registry-refuses", "registry.test")
            .assert_cause("operator.degraded", "image.registry-refuses");
    }
}
