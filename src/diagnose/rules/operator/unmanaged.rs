use crate::diagnose::rules::prelude::*;
use crate::model::view::upgrade::ClusterVersion;

static RULE: RuleId = RuleId("operator.unmanaged");

pub fn check(cluster: &Cluster<'_>, operator: &Operator<'_>) -> Option<Finding> {
    let name = operator.name();
    let resource = operand_named(name).and_then(|operand| cluster.resource_of(operand));
    let resource = resource.filter(|resource| OperatorResource(resource).is_unmanaged());
    let available = operator.object.condition("Available");
    let stated = available.filter(|own| own.reason() == "Unmanaged" && !own.is_true());
    let object = resource.or(stated.map(|_| operator.object))?;
    let edited = object.last_edit().map(|edit| edit.at);
    let since = stated.and_then(Condition::since).or(edited);
    let how_long = cluster.for_how_long(since);
    let finding = RULE
        .warning(format!("the {name} operator has been Unmanaged{how_long}"))
        .repairs(&object.id)
        .since(since)
        .outage_of(Part::Operator(name.to_owned()))
        .explains(Part::Rotation(name.to_owned()))
        .explains_operator(name)
        .evidence(resource.map(|own| Evidence::proof(&own.id, "spec.managementState: Unmanaged")))
        .evidence(stated.map(|available| Evidence::condition(operator.object, available)));
    Some(finding.next([Shell(cluster).show(&object.id)]))
}

pub fn overridden(cluster: &Cluster<'_>) -> Option<Finding> {
    let version = ClusterVersion::of(cluster.state)?;
    let (id, unmanaged) = (&version.object.id, version.unmanaged());
    let (some, all) = (text::some_of(&unmanaged, 3), unmanaged.join(", "));
    (!unmanaged.is_empty()).then(|| {
        RULE.info(format!("the cluster version leaves {some} Unmanaged"))
            .about(id)
            .evidence([Evidence::proof(id, format!("spec.overrides: {all}"))])
            .next([Shell(cluster).show(id)])
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_unmanaged_operator_explains_an_overdue_rotation() {
        let world = World::openshift()
            .patch(
                Kind::KubeApiServer,
                "cluster",
                json!({"spec": {"managementState": "Unmanaged"}}),
            )
            .certificate("kubelet-client", 26, 30);
        world
            .assert_root("operator.unmanaged", "Unmanaged")
            .assert_symptoms(&["certificate.rotation-overdue"]);
    }

    #[test]
    fn an_override_alone_is_a_note() {
        World::openshift()
            .patch(
                Kind::ClusterVersion,
                "version",
                json!({"spec": {"overrides": [{"name": "a", "unmanaged": true}]}}),
            )
            .assert_healthy()
            .assert_first("operator.unmanaged");
    }
}
