use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("client.credentials-rejected");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |problem: &str| {
        let fix = if cluster.flavor == Flavor::OpenShift {
            "run `oc login`"
        } else {
            "log in again, or check the kubeconfig's user"
        };
        let finding = RULE
            .warning(format!("{problem}; {fix}"))
            .subject("credentials")
            .evidence([Evidence::new("authentication", problem, None).into_proof()]);
        finding.next([Shell(cluster).kubectl(
            "config view --minify",
            &[],
            "Which user and server the kubeconfig names.",
        )])
    };
    cluster
        .state
        .credentials_problem()
        .into_iter()
        .map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn rejected_credentials_make_the_verdict_unknown() {
        let world = World::kubeadm().observe(Observation::Credentials(Some(
            "the server rejects our credentials".into(),
        )));
        world
            .assert_root("client.credentials-rejected", "log in")
            .assert_verdict(Verdict::Unknown);
    }

    #[test]
    fn a_new_login_clears_it() {
        World::kubeadm()
            .observe(Observation::Credentials(Some("rejected".into())))
            .observe(Observation::Credentials(None))
            .assert_quiet();
    }
}
