use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.unclean-restart");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let unclean = cluster.events_within(Span::hours(1)).filter(|event| {
        matches!(
            event.reason,
            "NonGracefulTermination" | "GracefulTerminationTimeout"
        )
    });
    let finding = |event: Event<'_>| {
        let id = ObjectId::new(Kind::Pod, event.object.namespace(), event.about("name"));
        let finding = RULE
            .info(format!(
                "{} ended uncleanly {}",
                id.name,
                cluster.ago(event.last)
            ))
            .about(&id)
            .since(event.last);
        finding
            .each(
                cluster
                    .state
                    .get(&id)
                    .and_then(|pod| Pod(pod).scheduled_to()),
                Finding::near,
            )
            .evidence([Evidence::event(event)])
            .next([Shell(cluster).describe(&id)])
    };
    unclean.take(3).map(finding).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_ended_incident_is_a_note() {
        let world = World::openshift().event(
            Kind::Pod,
            "openshift-kube-apiserver/kube-apiserver-master-0",
            "NonGracefulTermination",
            "did not terminate",
            20,
        );
        world
            .assert_healthy()
            .assert_first("apiserver.unclean-restart");
    }
}
