use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "webhook.backend-down",
    area: Area::Webhook,
    role: Role::Down,
    step: Step::Admission,
    title: "A webhook's pods are down",
    meaning: "The pods behind an admission webhook do not work. With none left, a fail-closed \
              webhook refuses all that it matches. For a fail-open one this is a note.",
    impact: None,
    recovery: "Correct what their last words or events name. If that takes too long, save the \
              webhook configuration and set its failurePolicy to Ignore.",
    decisions: &[],
    fixed_when: None,
    link: links::WEBHOOKS,
    avoid: &[avoid::WEBHOOK],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    for_failing_workloads(cluster, finding)
}

fn finding(
    cluster: &Cluster<'_>,
    workload: &FailingWorkload<'_>,
    purpose: Purpose<'_>,
) -> Option<Finding> {
    let Purpose::Webhook(webhook) = purpose else {
        return None;
    };
    let configuration = &webhook.configuration.id;
    let name = if configuration.name == workload.id.name {
        format!("the webhook {}", configuration.name)
    } else {
        format!(
            "{}, which serves the webhook {},",
            workload.id.name, configuration.name
        )
    };
    let finding = workload_down(
        cluster,
        &RULE,
        workload,
        &name,
        Severity::warning_if(webhook.fails_closed()),
    )?;
    if workload.is_out() && webhook.fails_closed() {
        return Some(
            finding
                .about(configuration)
                .actions(ways_out(cluster, webhook)),
        );
    }
    Some(finding.about(configuration))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn crashing_pods_explain_their_webhook() {
        World::kubeadm()
            .served_webhook("Fail")
            .crashing("mesh/hook", "panic: no policy")
            .endpoints("mesh/hook", &[])
            .assert_root("webhook.backend-down", "no policy")
            .assert_verdict(Verdict::Critical)
            .assert_advises(r#""failurePolicy":"Ignore""#)
            .assert_cause("webhook.unreachable", "webhook.backend-down");
    }

    #[test]
    fn those_of_a_fail_open_webhook_are_a_note() {
        World::kubeadm()
            .served_webhook("Ignore")
            .crashing("mesh/hook", "panic: no policy")
            .endpoints("mesh/hook", &[])
            .assert_healthy();
    }
}
