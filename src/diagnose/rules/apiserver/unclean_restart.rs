use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.unclean-restart");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let reasons = ["NonGracefulTermination", "GracefulTerminationTimeout"];
    let events = cluster.events_within(Span::hours(1));
    let unclean = events.filter(|event| reasons.contains(&event.reason));
    let finding = |event: Event<'_>| {
        let id = ObjectId::new(Kind::Pod, event.object.namespace(), event.about("name"));
        let ago = cluster.ago(event.last);
        RULE.info(format!("{} ended uncleanly {ago}", id.name))
            .about(&id)
            .each(cluster.pod(&id).and_then(Pod::scheduled_to), Finding::near)
            .onset(Evidence::event(event))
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
