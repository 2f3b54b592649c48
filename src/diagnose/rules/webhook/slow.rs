use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("webhook.slow");

const SLOW_SECONDS: f64 = 2.0;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
                .next([Shell(cluster).show(&configuration.id)]),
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
