use crate::diagnose::rules::prelude::*;
use crate::model::view::settings::FlowSchema;

static RULE: RuleId = RuleId("overload.starved");

/// The stock schemas of leader election, nodes and kube-system all come before this.
const AFTER_THE_PLATFORM: i64 = 1000;

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let schemas = cluster.state.all(&Kind::FlowSchema).map(FlowSchema);
    schemas
        .filter(|schema| !schema.is_stock())
        .sorted_by_key(|schema| schema.precedence())
        .find_map(|schema| finding(cluster, schema))
}

fn finding(cluster: &Cluster<'_>, schema: FlowSchema<'_>) -> Option<Finding> {
    let is_held_up = |complaint: &Complaint| match complaint.mode {
        Mode::TimedOut => schema.precedence() < AFTER_THE_PLATFORM,
        mode => mode == Mode::Throttled,
    };
    let is_starved = |witness: &&Witness| {
        let complaint = witness.quote.complaint_of(&Target::Api);
        complaint.is_some_and(is_held_up) && schema.covers(&user_of(cluster, witness))
    };
    let witnesses = cluster.witnesses().iter().filter(is_starved).collect();
    let id = &schema.0.id;
    let accusation = Accusation::new(Part::Object(id.clone()), Mode::Throttled, witnesses);
    if !accusation.is_credible() {
        return None;
    }
    let (name, who, level) = (&id.name, accusation.who(), schema.priority_level());
    let summary = format!(
        "the FlowSchema {name} sends {who} to the priority level {level}, where requests wait or are rejected"
    );
    let dump = "get --raw /debug/api_priority_and_fairness/dump_priority_levels";
    let levels = Shell(cluster).kubectl(dump, &[], "Which priority level queues or rejects.");
    let finding = accusation
        .finding(cluster, &RULE, summary)
        .repairs(id)
        .breaks(Part::ApiCapacity)
        .needs(Need::unwell(Part::Etcd))
        .needs(Need::out(Part::Api));
    Some(finding.next([Shell(cluster).show(id), levels]))
}

fn user_of(cluster: &Cluster<'_>, witness: &Witness) -> String {
    let pod = cluster.pod(&witness.object);
    let runs_in_it = |operand: &&Operand| pod.is_some_and(|pod| operand.runs_in(pod.0));
    let namespace = &witness.object.namespace;
    let account = pod.map_or(&*witness.name, |pod| pod.spec().service_account());
    match Operand::ELECTED.into_iter().find(runs_in_it) {
        Some(operand) => format!("system:{}", operand.name),
        None => format!("system:serviceaccount:{namespace}:{account}"),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_schema_that_catches_the_scheduler_explains_its_lost_lease() {
        let subjects = json!([{"group": {"name": "system:authenticated"}}]);
        let spec = json!({
            "matchingPrecedence": 50,
            "priorityLevelConfiguration": {"name": "tiny"},
            "rules": [{"subjects": subjects}],
        });
        let world = || World::kubeadm().add(Kind::FlowSchema, "limit-all", json!({"spec": spec}));
        world().assert_quiet();
        world()
            .log(
                SCHEDULER,
                "master-0",
                "error retrieving resource lock: the server has received too many requests",
                9,
            )
            .lease("kube-system", "kube-scheduler", "a", 9)
            .assert_root("overload.starved", "limit-all")
            .assert_cause("apiserver.no-leader", "overload.starved");
    }
}
