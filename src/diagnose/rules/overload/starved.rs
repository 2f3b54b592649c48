use crate::diagnose::rules::prelude::*;
use crate::model::{complaint::Target, view::settings::FlowSchema};

static RULE: RuleId = RuleId("overload.starved");

/// The stock schemas of leader election, nodes and kube-system all come before this.
const AFTER_THE_PLATFORM: i64 = 1000;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut schemas: Vec<_> = cluster
        .state
        .all(&Kind::FlowSchema)
        .map(FlowSchema)
        .filter(|schema| !schema.is_stock())
        .collect();
    schemas.sort_by_key(|schema| schema.precedence());
    schemas
        .into_iter()
        .find_map(|schema| finding(cluster, schema))
        .into_iter()
        .collect()
}

fn finding(cluster: &Cluster<'_>, schema: FlowSchema<'_>) -> Option<Finding> {
    let is_starved = |witness: &&Witness| {
        let is_held_up = match witness
            .quote
            .complaint_of(&Target::Api)
            .map(|complaint| complaint.mode)
        {
            Some(Mode::Throttled) => true,
            Some(Mode::TimedOut) => schema.precedence() < AFTER_THE_PLATFORM,
            _ => false,
        };
        is_held_up && schema.covers(&user_of(cluster, witness))
    };
    let witnesses: Vec<_> = cluster.witnesses().iter().filter(is_starved).collect();
    let id = &schema.0.id;
    let accusation = Accusation {
        part: Part::Object(id.clone()),
        mode: Mode::Throttled,
        witnesses,
    };
    if !accusation.is_credible() {
        return None;
    }
    let summary = format!(
        "the FlowSchema {} sends {} to the priority level {}, where requests wait or are rejected",
        id.name,
        accusation.who(),
        schema.priority_level()
    );
    let levels = Shell(cluster).kubectl(
        "get --raw /debug/api_priority_and_fairness/dump_priority_levels",
        &[],
        "Which priority level queues or rejects.",
    );
    let finding = accusation
        .finding(cluster, &RULE, summary)
        .about(id)
        .with("object", id)
        .breaks(Part::ApiCapacity);
    Some(
        finding
            .needs(Need::unwell(Part::Etcd))
            .needs(Need::out(Part::Api))
            .next([Shell(cluster).show(id), levels]),
    )
}

fn user_of(cluster: &Cluster<'_>, witness: &Witness) -> String {
    let Some(pod) = cluster
        .state
        .get(&witness.object)
        .filter(|object| object.id.kind == Kind::Pod)
    else {
        return format!(
            "system:serviceaccount:{}:{}",
            witness.object.namespace, witness.name
        );
    };
    match Operand::ELECTED
        .into_iter()
        .find(|operand| operand.runs_in(pod))
    {
        Some(operand) => format!("system:{}", operand.name),
        None => format!(
            "system:serviceaccount:{}:{}",
            pod.namespace(),
            Pod(pod).spec().service_account()
        ),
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
