use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("client.rights-missing");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let sources = cluster.state.sources().values();
    let rights: BTreeSet<_> = sources
        .filter(|source| source.state == SyncState::Forbidden)
        .filter_map(|source| Some(source.problem.as_ref()?.to_string()))
        .collect();
    let summary = format!("we lack the right to {}", text::some_of(&rights, 3));
    let all = format!("forbidden: {}", text::some_of(&rights, 60));
    let evidence = Evidence::new("RBAC", all, None);
    (!rights.is_empty()).then(|| RULE.info(summary).subject("rights").evidence([evidence]))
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
