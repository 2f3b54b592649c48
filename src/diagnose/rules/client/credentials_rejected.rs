use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("client.credentials-rejected");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let problem = cluster.state.credentials_problem()?;
    let fix = match cluster.flavor {
        Flavor::OpenShift => "run `oc login`",
        Flavor::Kubernetes => "log in again, or check the kubeconfig's user",
    };
    let refusal = Evidence::proof("authentication", problem);
    let finding = RULE.warning(format!("{problem}; {fix}"));
    Some(finding.subject("credentials").evidence([refusal]))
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
