use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "config.cloud-credentials",
    area: Area::Config,
    role: Role::Suspect,
    step: Step::Conditions,
    title: "The cloud refuses the cluster's credentials",
    meaning: "The key, role or password with which the cluster calls its infrastructure provider \
              has expired, was revoked, or lacks a right. Volumes, balancers and machines can no \
              longer be made or changed.",
    impact: None,
    recovery: "Renew the credential or restore the right at the provider, then update the Secret \
              that holds it.",
    decisions: &[
        Decision::change(
            "The provider does not know the credential, or it has expired",
            "Make a new one, put it into the Secret that the failing pods use, and \
             restart them.",
        )
        .only(Setup::NotOpenShift),
        Decision::change(
            "The provider does not know the credential, or it has expired",
            "Make a new one, and put it into the provider's root Secret in \
             kube-system. In mint mode, then delete each component's Secret. In \
             manual mode, replace those yourself.",
        )
        .only(Setup::OpenShift),
        Decision::change(
            "The provider names an action that is not allowed",
            "Give that right back to the role.",
        ),
    ],
    fixed_when: Some("Its log shows no new refusal from the provider."),
    link: links::CLOUD_CONTROLLER,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| *part == Part::Cloud)
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    if !accusation.is_credible() {
        return None;
    }
    let summary = format!(
        "the cloud refuses the credentials of {}: {}",
        accusation.who(),
        accusation.words()
    );
    Some(
        accusation
            .finding(cluster, &RULE, summary)
            .beyond_doubt()
            .subject("cloud credentials")
            .next([accusation.show(cluster)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_revoked_key_explains_the_operators_that_use_it() {
        let error = "InvalidClientTokenId: The security token included in the request is invalid";
        World::openshift()
            .event(Kind::Pod, "shop/cart-1", "Failed", error, 1)
            .assert_quiet();
        World::openshift()
            .operator_says("image-registry", error)
            .operator_says("storage", error)
            .assert_root("config.cloud-credentials", "InvalidClientTokenId")
            .assert_cause("operator.degraded", "config.cloud-credentials");
    }
}
