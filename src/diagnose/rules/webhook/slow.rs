use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "webhook.slow",
    area: Area::Webhook,
    role: Role::Down,
    step: Step::Admission,
    title: "An admission webhook is slow",
    meaning: "Calls to it take seconds on average, and each holds a request's seat in the API server for that \
        long, whether it fails open or closed.",
    impact: None,
    recovery: "Scale or repair the webhook, lower its timeoutSeconds, or narrow what it matches.",
    decisions: &[
        Decision::change(
            "Its pods are short of CPU",
            "Add replicas, or raise their limit.",
        ),
        Decision::change(
            "It waits on something else",
            "Lower its timeoutSeconds, and narrow its rules to what it must see. If it \
                fails closed, what times out is refused.",
        ),
    ],
    fixed_when: Some("Calls to it take well under a second."),
    link: links::WEBHOOKS,
    avoid: &[avoid::WEBHOOK],
    check,
};

const SLOW_SECONDS: f64 = 2.0;

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut slow = sustained(cluster, |rates| {
        rates
            .slowest_webhook
            .as_ref()
            .is_some_and(|(_, seconds)| *seconds > SLOW_SECONDS)
    });
    let finding = slow.find_map(|(server, rates)| {
        let (name, seconds) = rates.slowest_webhook.as_ref()?;
        let configuration = Webhook::all(cluster.state)
            .find(|webhook| webhook.name() == name)?
            .configuration;
        let finding = RULE
            .warning(format!("the webhook {name} takes {seconds:.1} s a call"))
            .about(&configuration.id)
            .part(Part::Webhook(name.clone()))
            .explains(Part::ApiCapacity);
        Some(
            finding
                .evidence([metric(
                    server,
                    rates,
                    format!("mean call to {name}: {seconds:.1} s"),
                )])
                .next([cluster.show(&configuration.id)]),
        )
    });
    finding.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn seconds_a_call_are_reported() {
        World::kubeadm()
            .served_webhook("Ignore")
            .webhook_metrics("inject.mesh.test", 9.0)
            .assert_root("webhook.slow", "inject.mesh.test takes 9.0 s");
    }

    #[test]
    fn a_fraction_of_a_second_is_usual() {
        World::kubeadm()
            .served_webhook("Ignore")
            .webhook_metrics("inject.mesh.test", 0.3)
            .assert_quiet();
    }
}
