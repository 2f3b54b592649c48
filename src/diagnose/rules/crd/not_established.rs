use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("crd.not-established");

pub fn check(cluster: &Cluster<'_>, crd: Crd<'_>) -> Option<Finding> {
    let failed = |name| crd.0.condition(name).filter(|own| own.is_false());
    let overdue = failed("Established").filter(|own| cluster.has_lasted(own.since(), BLIP));
    let refused = failed("NamesAccepted").or(overdue)?;
    let (name, message) = (crd.0.name(), refused.message());
    let mut summary = format!("the CRD {name} is not established: {message}");
    let taken = text::between(message, "\"", "\"");
    let holds_it = |other: &Crd<'_>| {
        other.0.id != crd.0.id
            && other.group() == crd.group()
            && other.accepted_names().any(|name| Some(name) == taken)
    };
    if let Some(holder) = cluster.state.all(&Kind::Crd).map(Crd).find(holds_it) {
        summary += &format!(" by {}", holder.0.name());
    }
    let finding = RULE.warning(summary);
    Some(crd_at_fault(cluster, finding, crd, Some(refused)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_name_clash_is_reported() {
        let world = World::kubeadm().extension().condition(
            Kind::Crd,
            "widgets.shop.test",
            "NamesAccepted=False",
            "\"w\" is already in use",
            9,
        );
        world.assert_root("crd.not-established", "widgets.shop.test");
    }

    #[test]
    fn a_new_crd_needs_a_moment() {
        World::kubeadm()
            .extension()
            .condition(
                Kind::Crd,
                "widgets.shop.test",
                "Established=False",
                "installing",
                1,
            )
            .assert_quiet();
    }
}
