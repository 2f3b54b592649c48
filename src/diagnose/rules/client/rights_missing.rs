use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("client.rights-missing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let forbidden = cluster
        .state
        .sources()
        .values()
        .filter(|source| source.state == SyncState::Forbidden);
    let rights: BTreeSet<_> = forbidden
        .filter_map(|source| Some(source.problem.as_ref()?.to_string()))
        .collect();
    let finding = RULE
        .info(format!(
            "we lack the right to {}",
            text::some_of(&rights, 3)
        ))
        .subject("rights");
    let finding = finding.evidence([Evidence::new(
        "RBAC",
        format!("forbidden: {}", text::some_of(&rights, 60)),
        None,
    )]);
    (!rights.is_empty())
        .then(|| {
            finding.next([Shell(cluster).kubectl(
                "auth can-i --list",
                &[],
                "What your credentials may do.",
            )])
        })
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_missing_right_is_named_and_no_alarm() {
        let forbidden = Observation::source(
            SourceId::Objects(Scope::all(Kind::Crd)),
            SyncState::Forbidden,
            Some(SourceProblem::MissingRight("list crds".into())),
        );
        World::kubeadm()
            .observe(forbidden)
            .assert_healthy()
            .assert_first("client.rights-missing")
            .assert_evidence("list crds");
    }
}
