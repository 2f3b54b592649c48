use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.unsupported-override");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    Operand::ALL
        .into_iter()
        .filter_map(|operand| finding(cluster, operand))
        .collect()
}

fn finding(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let resource = cluster.state.all(&operand.kind).next()?;
    let overrides = OperatorResource(resource).unsupported_overrides()?;
    let set = resource
        .condition("UnsupportedConfigOverridesUpgradeable")
        .and_then(Condition::since)
        .or(resource.last_edit().map(|edit| edit.at));
    let follows = |onset: Option<Time>| {
        set.zip(onset).is_some_and(|(set, onset)| {
            (Span::minutes(-1)..Span::minutes(30)).contains(&(onset - set))
        })
    };
    let mut crashing: Vec<_> = cluster.crashing(operand).collect();
    crashing.retain(|(pod, container)| {
        let on_configuration = cluster
            .last_words(*pod, *container)
            .is_some_and(|words| words.has(Sign::SettingRefused));
        on_configuration
            || (!container.was_oom_killed() && follows(pod.not_ready().and_then(Condition::since)))
    });
    let refusals = cluster
        .conditions_of(&["StaticPodFallbackRevision", "TargetConfigController"])
        .filter(|condition| condition.operator == operand.name);
    let refusals: Vec<_> = refusals
        .filter(|condition| {
            follows(condition.since)
                || condition.controller().starts_with("StaticPod")
                || condition.message.contains("configmap/config")
        })
        .collect();
    let value = text::brief(&overrides.to_string(), 140);
    let name = operand.kind.name();
    let finding = if crashing.is_empty() && refusals.is_empty() {
        RULE.info(format!("{name} has unsupportedConfigOverrides: {value}"))
    } else {
        RULE.warning(format!(
            "unsupportedConfigOverrides on {name} breaks {}: {value}",
            operand.name
        ))
        .explains(Part::Configuration(operand.name))
        .explains(Part::Rollout(operand.name))
        .explains_operator(operand.name)
    };
    let finding = finding
        .about(&resource.id)
        .with("object", &resource.id)
        .part(Part::Object(resource.id.clone()))
        .since(set)
        .evidence([Evidence::new(
            &resource.id,
            format!("spec.unsupportedConfigOverrides: {overrides}"),
            set,
        )
        .into_proof()]);
    let finding = finding.each(crashing, |f, (pod, container)| {
        f.explains(Part::static_pod(operand.name, pod.node()))
            .evidence(
                cluster
                    .last_words(pod, container)
                    .map(|words| words.evidence()),
            )
    });
    Some(
        finding
            .each(refusals, Finding::reported_by)
            .next([Shell(cluster).show(&resource.id)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_override_is_blamed_only_when_a_pod_crashes_on_its_configuration() {
        let overridden = || {
            World::openshift().patch(
                Kind::KubeApiServer,
                "cluster",
                json!({"spec": {"unsupportedConfigOverrides": {"a": 1}}}),
            )
        };
        overridden().assert_healthy();
        let world = overridden().crash(API_SERVER, "master-0", "Error: unknown flag: --a");
        world
            .assert_root("config.unsupported-override", "unsupportedConfigOverrides")
            .assert_symptoms(&["apiserver.crash-loop"]);
    }
}
