use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "upgrade.pool-paused",
    area: Area::Upgrade,
    role: Role::Fault,
    step: Step::Operators,
    title: "A paused pool holds the update back",
    meaning: "Its nodes stay on the old version until it is unpaused. That is a note for workers, which are \
        paused on purpose in canary and EUS updates. A paused master pool stops the update itself.",
    impact: None,
    recovery: "Unpause the pool when its nodes may reboot.",
    decisions: &[
        Decision::look(
            "It was paused on purpose",
            "Ask whoever paused it. Its nodes reboot one after another once it is unpaused.",
        ),
        Decision::change("Its nodes may reboot now", "Set spec.paused to false."),
    ],
    fixed_when: Some("The pool's updated count rises."),
    link: links::OPENSHIFT_PAUSING,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
            .part(Part::Object(id.clone()))
            .breaks(Part::Pools)
            .explains_operator("machine-config");
        finding
            .evidence([Evidence::new(&id, "spec.paused: true", None).into_proof()])
            .next([cluster.describe(&id)])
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
