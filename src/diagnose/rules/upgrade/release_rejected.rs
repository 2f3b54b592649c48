use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "upgrade.release-rejected",
    area: Area::Upgrade,
    role: Role::Down,
    step: Step::Operators,
    title: "The requested update has not started",
    meaning: "The cluster version operator could not fetch or verify the release, or a precondition fails. The \
        cluster stays as it was.",
    impact: None,
    recovery: "Repair what the message names, or withdraw the request.",
    decisions: &[],
    fixed_when: None,
    link: links::OPENSHIFT_UPDATE,
    avoid: &[avoid::FORCE_UPDATE],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |version: &Object| {
        let rejected = version
            .condition("ReleaseAccepted")
            .filter(|accepted| accepted.is_false() && cluster.has_lasted(accepted.since(), BLIP))?;
        let finding = RULE
            .warning(format!(
                "the requested update is not accepted: {}",
                text::brief(rejected.message(), 240)
            ))
            .about(&version.id)
            .part(Part::Other("the release".to_owned()))
            .says(rejected.message(), &Origin::Unknown)
            .explains(Part::Upgrade);
        let status = cluster.kubectl(
            "adm upgrade",
            &[],
            "The request, and what stands in its way.",
        );
        Some(
            finding
                .since(rejected.since())
                .evidence([Evidence::condition(version, rejected)])
                .next([status])
                .action(Action::manual(
                    "The release is the one that you want",
                    "Repair what the message names. It is tried again by itself.",
                ))
                .action(Action::change(
                    "It is not",
                    "Withdraw the request. This does not stop an update that has already begun.",
                    cluster.kubectl("adm upgrade --clear", &[], ""),
                )),
        )
    };
    cluster
        .cluster_version()
        .and_then(finding)
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_release_that_cannot_be_verified_is_reported() {
        let world = World::openshift().condition(
            Kind::ClusterVersion,
            "version",
            "ReleaseAccepted=False",
            "unable to verify the signature",
            30,
        );
        world.assert_root("upgrade.release-rejected", "signature");
    }

    #[test]
    fn a_release_that_is_still_loading_is_no_finding() {
        World::openshift()
            .condition(
                Kind::ClusterVersion,
                "version",
                "ReleaseAccepted=False",
                "retrieving",
                1,
            )
            .assert_quiet();
    }
}
