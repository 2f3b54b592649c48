use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.unsupported-override");

pub fn check(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let resource = cluster.resource_of(operand)?;
    let overrides = OperatorResource(resource).unsupported_overrides()?;
    let noticed = resource.condition("UnsupportedConfigOverridesUpgradeable");
    let edited = resource.last_edit().map(|edit| edit.at);
    let set = noticed.and_then(Condition::since).or(edited);
    let follows = |onset: Option<Time>| {
        let delay = onset.zip(set).map(|(onset, set)| onset - set);
        delay.is_some_and(|delay| (Span::minutes(-1)..Span::minutes(30)).contains(&delay))
    };
    let mut crashing: Vec<_> = cluster.crashing(operand).collect();
    crashing.retain(|(pod, container)| {
        let words = cluster.last_words(*pod, *container);
        words.is_some_and(|words| words.has(Sign::SettingRefused))
            || (!container.was_oom_killed() && follows(pod.not_ready().and_then(Condition::since)))
    });
    let mut refusals = cluster.conditions_on(
        operand,
        &["StaticPodFallbackRevision", "TargetConfigController"],
    );
    refusals.retain(|condition| {
        follows(condition.since)
            || condition.controller().starts_with("StaticPod")
            || condition.message.contains("configmap/config")
    });
    let value = text::brief(&overrides.to_string(), 140);
    let (kind, name, id) = (operand.kind.name(), operand.name, &resource.id);
    let mut finding = if crashing.is_empty() && refusals.is_empty() {
        RULE.info(format!("{kind} has unsupportedConfigOverrides: {value}"))
    } else {
        let summary = format!("unsupportedConfigOverrides on {kind} breaks {name}: {value}");
        RULE.warning(summary)
            .explains(Part::Configuration(name))
            .explains(Part::Rollout(name))
            .explains_operator(name)
    };
    let stated = format!("spec.unsupportedConfigOverrides: {overrides}");
    finding = finding
        .repairs(id)
        .part(Part::Object(id.clone()))
        .onset(Evidence::new(id, stated, set).into_proof())
        .next([Shell(cluster).show(id)]);
    for (pod, container) in crashing {
        let words = cluster.last_words(pod, container);
        finding = finding
            .explains(Part::static_pod(name, pod.node()))
            .evidence(words.map(|words| words.evidence()));
    }
    Some(finding.each(refusals, Finding::reported_by))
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
