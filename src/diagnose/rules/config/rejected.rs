use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.rejected");

/// A shorter value could stand in any message by chance.
const MIN_VALUE_LENGTH: usize = 5;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    cluster
        .bad_conditions()
        .filter(|condition| is_about_configuration(cluster, condition))
        .map(|condition| finding(cluster, condition))
        .collect()
}

fn is_about_configuration(cluster: &Cluster<'_>, condition: &ControllerCondition<'_>) -> bool {
    let (message, controller) = (&condition.message, condition.controller());
    let complaints = Complaint::parse(message);
    let is_no_other = |target: &Target| {
        matches!(
            target,
            Target::Itself | Target::Object { .. } | Target::Pods
        )
    };
    let blames_another = !complaints.iter().all(|one| is_no_other(&one.target));
    if blames_another || text::contains_any(message, &["connection refused", "etcd-endpoints"]) {
        return false;
    }
    if condition.operand().is_some() {
        let observers = ["ConfigObservation", "AuditPolicy", "WorkerLatencyProfile"];
        return observers.contains(&controller) || controller.starts_with("Encryption");
    }
    let calls_it_invalid = condition.reason.contains("Invalid")
        || complaints.iter().any(|one| one.mode == Mode::Invalid);
    // Other operators also call their own objects invalid, so the message has to quote an administrator's value.
    (calls_it_invalid || controller.ends_with("ConfigObservation"))
        && cluster.setting(|one| is_quoted(one, condition)).is_some()
}

fn finding(cluster: &Cluster<'_>, condition: &ControllerCondition<'_>) -> Finding {
    let (operator, gist) = (condition.operator, gist(condition));
    let is_its_field = |setting: &ClusterSetting<'_>| match condition.controller() {
        "AuditPolicy" => setting.field.starts_with("spec.audit"),
        other => other.starts_with("Encryption") && setting.field.starts_with("spec.encryption"),
    };
    let quoted = cluster.setting(|setting| is_quoted(setting, condition));
    let finding = if let Some(setting) = quoted.or_else(|| cluster.setting(is_its_field)) {
        let stated = text::brief(&setting.to_string(), 160);
        let path = setting.field.replace(['.', '['], "/").replace(']', "");
        let trimmed = Some(setting.value.trim()).filter(|trimmed| *trimmed != setting.value);
        RULE.warning(format!("{stated} is rejected: {gist}"))
            .set_by(cluster, &setting)
            .with("object", &setting.object.id)
            .with("pointer", format!("/{path}"))
            .with("trimmed", trimmed)
    } else {
        let summary = format!("{operator} rejects the cluster's configuration: {gist}");
        RULE.warning(summary).about(&condition.holder.id)
    };
    let rollout = condition.operand().map(|own| Part::Rollout(own.name));
    finding
        .reported_by(condition)
        .part(Part::Other("the cluster's configuration".to_owned()))
        .each(rollout, Finding::explains)
        .next([Shell(cluster).show(&condition.holder.id)])
}

fn is_quoted(setting: &ClusterSetting<'_>, condition: &ControllerCondition<'_>) -> bool {
    setting.value.len() >= MIN_VALUE_LENGTH
        && text::mentions(&condition.message, setting.value.trim())
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_missing_named_certificate_is_traced_to_its_field() {
        let spec = json!({"servingCerts": {"namedCertificates": [{"servingCertificate": {"name": "api-tls"}}]}});
        let world = World::openshift().add(Kind::ApiServerConfig, "cluster", json!({"spec": spec}));
        let world = world.degraded(
            API_SERVER,
            "ConfigObservation",
            "secret \"api-tls\" not found",
        );
        world
            .assert_root(
                "config.rejected",
                "namedCertificates[0].servingCertificate.name \"api-tls\"",
            )
            .assert_symptoms(&["operator.degraded"]);
    }

    #[test]
    fn a_condition_that_has_only_just_appeared_is_no_finding() {
        World::openshift()
            .condition(
                API_SERVER.kind.clone(),
                "cluster",
                "ConfigObservationDegraded=True",
                "secret not found",
                1,
            )
            .assert_quiet();
    }
}
