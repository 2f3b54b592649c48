use crate::diagnose::rules::prelude::*;
use crate::model::complaint::{Complaint, Target};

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
    let complaints = Complaint::parse(&condition.message);
    let blames_another = complaints.iter().any(|complaint| {
        !matches!(
            complaint.target,
            Target::Itself | Target::Object { .. } | Target::Pods
        )
    });
    if blames_another
        || text::contains_any(
            &condition.message,
            &["connection refused", "etcd-endpoints"],
        )
    {
        return false;
    }
    let controller = condition.controller();
    if condition.operand().is_some() {
        return matches!(
            controller,
            "ConfigObservation" | "AuditPolicy" | "WorkerLatencyProfile"
        ) || controller.starts_with("Encryption");
    }
    let calls_it_invalid = condition.reason.contains("Invalid")
        || complaints
            .iter()
            .any(|complaint| complaint.mode == Mode::Invalid);
    // Other operators also call their own objects invalid, so the message has to quote an administrator's value.
    (calls_it_invalid || controller.ends_with("ConfigObservation"))
        && quoted_setting(cluster, condition).is_some()
}

fn finding(cluster: &Cluster<'_>, condition: &ControllerCondition<'_>) -> Finding {
    let finding = match quoted_setting(cluster, condition)
        .or_else(|| setting_of_controller(cluster, condition))
    {
        Some(setting) => RULE
            .warning(format!(
                "{} is rejected: {}",
                text::brief(&setting.to_string(), 160),
                gist(condition)
            ))
            .set_by(cluster, &setting)
            .with("object", &setting.object.id)
            .with(
                "pointer",
                format!(
                    "/{}",
                    setting.field.replace(['.', '['], "/").replace(']', "")
                ),
            )
            .with(
                "trimmed",
                Some(setting.value.trim()).filter(|trimmed| *trimmed != setting.value),
            ),
        None => RULE
            .warning(format!(
                "{} rejects the cluster's configuration: {}",
                condition.operator,
                gist(condition)
            ))
            .about(&condition.holder.id),
    };
    finding
        .reported_by(condition)
        .part(Part::Other("the cluster's configuration".to_owned()))
        .each(condition.operand(), |finding, operand| {
            finding.explains(Part::Rollout(operand.name))
        })
        .next([Shell(cluster).show(&condition.holder.id)])
}

fn quoted_setting<'a>(
    cluster: &Cluster<'a>,
    condition: &ControllerCondition<'_>,
) -> Option<ClusterSetting<'a>> {
    let is_quoted = |setting: &ClusterSetting<'_>| {
        setting.value.len() >= MIN_VALUE_LENGTH
            && text::mentions(&condition.message, setting.value.trim())
    };
    ClusterSetting::all(cluster.state)
        .into_iter()
        .find(is_quoted)
}

fn setting_of_controller<'a>(
    cluster: &Cluster<'a>,
    condition: &ControllerCondition<'_>,
) -> Option<ClusterSetting<'a>> {
    let field = match condition.controller() {
        "AuditPolicy" => "spec.audit",
        controller if controller.starts_with("Encryption") => "spec.encryption",
        _ => return None,
    };
    ClusterSetting::all(cluster.state)
        .into_iter()
        .find(|setting| setting.field.starts_with(field))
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
