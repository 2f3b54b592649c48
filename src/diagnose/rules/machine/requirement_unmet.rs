use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.requirement-unmet",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "A master lacks something that its distribution requires",
    meaning: "The service checks the machine when it starts, and exits: there is no default route \
              to choose an address by, or no etcd user for a hardened profile.",
    impact: None,
    recovery: "Give the machine what the message names, and start the service again.",
    decisions: &[],
    fixed_when: None,
    link: links::K3S_AIR_GAP,
    avoid: &[avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

const TROUBLES: [Trouble; 2] = [
    (
        &[
            "no default routes found",
            "unable to select an IP from default routes",
        ],
        "Add a default route. On an isolated network, one through a dummy interface will do.",
    ),
    (
        &["unknown user etcd", "unknown group etcd"],
        "Create a system user and group called etcd, with no login shell. The CIS profile runs etcd as that user.",
    ),
];

fn check(host: &Host<'_>) -> Option<Finding> {
    RULE.first_of(host, &TROUBLES, "lacks something that it requires")
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_hardened_profile_needs_its_user() {
        Master::rke2()
            .service_fails("rke2-server", "missing required: user: unknown user etcd")
            .assert_root("node.requirement-unmet", "unknown user etcd")
            .assert_cause("node.service-down", "node.requirement-unmet");
    }

    #[test]
    fn a_service_with_an_address_of_its_own_needs_no_route() {
        Master::k3s()
            .says(
                "k3s",
                r#"time="x" level=warning msg="no default routes found""#,
            )
            .assert_quiet();
    }
}
