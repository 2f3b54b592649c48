use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("upgrade.pool-paused");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let Some(upgrade) = cluster.upgrade() else {
        return Vec::new();
    };
    let finding = |pool: &crate::diagnose::upgrade::pools::Pool| {
        let id = ObjectId::new(Kind::MachineConfigPool, "", &pool.name);
        let summary = format!(
            "the pool {} is paused with {} to update",
            pool.name,
            text::count(pool.left(), "node")
        );
        let finding = RULE
            .finding(Severity::warning_if(pool.is_control_plane()), summary)
            .about(&id)
            .with("object", &id)
            .part(Part::Object(id.clone()))
            .breaks(Part::Pools)
            .explains_operator("machine-config");
        finding
            .evidence([Evidence::new(&id, "spec.paused: true", None).into_proof()])
            .next([Shell(cluster).describe(&id)])
    };
    upgrade
        .pools
        .iter()
        .filter(|pool| pool.is_paused && pool.left() > 0)
        .map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn only_a_paused_master_pool_is_an_alarm() {
        let paused = |pool| {
            World::openshift().upgrading(10).patch(
                Kind::MachineConfigPool,
                pool,
                json!({"spec": {"paused": true}}),
            )
        };
        paused("worker")
            .assert_healthy()
            .assert_first("upgrade.pool-paused");
        paused("master").assert_root("upgrade.pool-paused", "master");
    }
}
