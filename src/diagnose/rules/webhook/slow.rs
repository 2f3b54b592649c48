use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("webhook.slow");

const SLOW_SECONDS: f64 = 2.0;

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut slow = sustained(cluster, |rates| {
        let slowest = rates.slowest_webhook.as_ref();
        slowest.is_some_and(|(_, seconds)| *seconds > SLOW_SECONDS)
    });
    slow.find_map(|(server, rates)| {
        let (name, seconds) = rates.slowest_webhook.as_ref()?;
        let webhook = Webhook::all(cluster.state).find(|webhook| webhook.name() == name)?;
        let id = &webhook.configuration.id;
        let mean = format!("mean call to {name}: {seconds:.1} s");
        let finding = RULE
            .warning(format!("the webhook {name} takes {seconds:.1} s a call"))
            .about(id)
            .part(Part::Webhook(name.clone()))
            .explains(Part::ApiCapacity)
            .evidence([metric(server, rates, mean)]);
        Some(finding.next([Shell(cluster).show(id)]))
    })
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
