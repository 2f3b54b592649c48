use crate::diagnose::{rules::prelude::*, upgrade::pools::Pool};

static RULE: RuleId = RuleId("upgrade.pool-paused");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |pool: &Pool| {
        let id = ObjectId::new(Kind::MachineConfigPool, "", &pool.name);
        let left = text::count(pool.left(), "node");
        let summary = format!("the pool {} is paused with {left} to update", pool.name);
        RULE.finding(Severity::warning_if(pool.is_control_plane()), summary)
            .repairs(&id)
            .part(Part::Object(id.clone()))
            .breaks(Part::Pools)
            .explains_operator("machine-config")
            .evidence([Evidence::proof(&id, "spec.paused: true")])
            .next([Shell(cluster).describe(&id)])
    };
    let pools = cluster.upgrade().into_iter().flat_map(|own| &own.pools);
    let paused = pools.filter(|pool| pool.is_paused && pool.left() > 0);
    paused.map(finding).collect()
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
