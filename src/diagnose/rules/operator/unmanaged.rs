use crate::diagnose::rules::prelude::*;
use crate::model::view::upgrade::ClusterVersion;

static RULE: RuleId = RuleId("operator.unmanaged");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let switched_off = cluster
        .operators()
        .iter()
        .filter_map(|operator| switched_off(cluster, operator));
    switched_off.chain(overridden(cluster)).collect()
}

fn switched_off(cluster: &Cluster<'_>, operator: &Operator<'_>) -> Option<Finding> {
    let name = operator.name();
    let operand = Operand::ALL
        .into_iter()
        .find(|operand| operand.name == name);
    let resource = operand
        .and_then(|operand| cluster.state.all(&operand.kind).next())
        .filter(|resource| OperatorResource(resource).is_unmanaged());
    let stated = operator
        .object
        .condition("Available")
        .filter(|available| available.reason() == "Unmanaged" && !available.is_true());
    if resource.is_none() && stated.is_none() {
        return None;
    }
    let object = resource.unwrap_or(operator.object);
    let since = stated
        .and_then(Condition::since)
        .or(object.last_edit().map(|edit| edit.at));
    let finding = RULE
        .warning(format!(
            "the {name} operator has been Unmanaged{}",
            cluster.for_how_long(since)
        ))
        .about(&object.id)
        .with("object", &object.id)
        .since(since)
        .outage_of(Part::Operator(name.to_owned()))
        .explains(Part::Rotation(name.to_owned()))
        .explains_operator(name)
        .evidence(resource.map(|resource| {
            Evidence::fact(resource, "spec.managementState: Unmanaged").into_proof()
        }))
        .evidence(stated.map(|available| Evidence::condition(operator.object, available)))
        .next([Shell(cluster).show(&object.id)]);
    Some(finding)
}

fn overridden(cluster: &Cluster<'_>) -> Option<Finding> {
    let version = ClusterVersion::of(cluster.state)?;
    let unmanaged = version.unmanaged();
    if unmanaged.is_empty() {
        return None;
    }
    let finding = RULE
        .info(format!(
            "the cluster version leaves {} Unmanaged",
            text::some_of(&unmanaged, 3)
        ))
        .about(&version.object.id)
        .evidence([Evidence::fact(
            version.object,
            format!("spec.overrides: {}", unmanaged.join(", ")),
        )
        .into_proof()])
        .next([Shell(cluster).show(&version.object.id)]);
    Some(finding)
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
