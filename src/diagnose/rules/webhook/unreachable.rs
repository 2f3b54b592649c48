use crate::diagnose::facts::inventory::MAX_EXAMINED;
use crate::diagnose::rules::prelude::*;
use std::cmp::Reverse;

static RULE: RuleId = RuleId("webhook.unreachable");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let harm = |webhook: &Webhook<'_>| {
        (
            webhook.fails_closed(),
            webhook.intercepts("CREATE", "", "pods"),
        )
    };
    let webhooks =
        Webhook::all(cluster.state).sorted_by_cached_key(|webhook| Reverse(harm(webhook)));
    one_for_each_configuration(
        webhooks
            .filter_map(|webhook| finding(cluster, webhook))
            .take(MAX_EXAMINED),
    )
}

fn finding(cluster: &Cluster<'_>, webhook: Webhook<'_>) -> Option<Finding> {
    let calls = calls_to(cluster, webhook);
    let trouble = ServiceTrouble::find(cluster, webhook.service(), &calls)?;
    let has_an_expired_ca = webhook
        .ca_valid_until()
        .is_some_and(|end| end < cluster.now);
    if has_an_expired_ca && matches!(trouble.fault, ServiceFault::CallsFail(_)) {
        return None;
    }
    let is_new = !cluster.has_lasted(webhook.configuration.created(), BLIP);
    let has_refused_writes = webhook.fails_closed() && !calls.is_empty();
    let may_pass = (!has_refused_writes
        && ((is_new && calls.is_empty()) || trouble.is_brief(cluster)))
        || is_being_moved(cluster, &trouble);
    if may_pass && !webhook.fails_closed() {
        return None;
    }
    let policy = if webhook.fails_closed() {
        "fail-closed"
    } else {
        "fail-open"
    };
    let summary = format!(
        "the {policy} webhook {} ({}) cannot be called: {}",
        webhook.configuration.name(),
        webhook.name(),
        trouble.why()
    );
    let finding = trouble
        .add_to(cluster, webhook_at_fault(cluster, &RULE, webhook, summary))
        .evidence(calls);
    Some(finding.pending_if(may_pass))
}

/// For a moment after one of its pods is evicted, some calls still go to that one.
fn is_being_moved(cluster: &Cluster<'_>, trouble: &ServiceTrouble<'_>) -> bool {
    let is_unanswered = match &trouble.fault {
        ServiceFault::CallsFail(cause) => Mode::of(cause).is_some_and(Mode::is_no_answer),
        _ => false,
    };
    is_unanswered
        && cluster
            .nodes()
            .filter_map(Node::cordoned_at)
            .any(|at| cluster.age(at) < Span::minutes(1))
}

#[cfg(test)]
mod tests {
    use crate::model::view::Operand;
    use crate::testing::*;

    #[test]
    fn an_orphan_that_matches_pods_says_what_it_blocks() {
        let world = World::kubeadm().pod_webhook("Fail").event(
            Kind::Deployment,
            "shop/cart",
            "FailedCreate",
            "failed calling webhook \"inject.mesh.test\": service \"hook\" not found",
            1,
        );
        let root = world
            .assert_root("webhook.unreachable", "injector")
            .assert_verdict(Verdict::Critical);
        root.assert_impact("No pod can be created outside kube-system; 1 workload is stuck");
    }

    #[test]
    fn a_fail_open_webhook_is_a_note() {
        World::kubeadm().pod_webhook("Ignore").assert_healthy();
    }

    #[test]
    fn a_webhook_that_blocks_its_own_pods_is_the_root_of_the_deadlock() {
        World::kubeadm()
            .served_webhook("Fail")
            .not_created(
                "mesh/hook",
                "failed calling webhook \"inject.mesh.test\": no endpoints \
                 available for service \"hook\"",
            )
            .assert_root("webhook.unreachable", "injector")
            .assert_cause("webhook.backend-down", "webhook.unreachable")
            .assert_impact("deadlock");
    }

    #[test]
    fn a_fail_open_webhook_that_times_out_on_leases_explains_the_lost_leaders() {
        let rules = json!([{"operations": ["*"], "apiGroups": ["*"], "resources": ["*"]}]);
        let webhook = json!({
            "name": "audit.shop.test",
            "failurePolicy": "Ignore",
            "rules": rules,
            "clientConfig": {"url": "https://192.0.2.9"},
        });
        World::kubeadm()
            .add(
                Kind::ValidatingWebhooks,
                "audit",
                json!({"webhooks": [webhook]}),
            )
            .log(
                API_SERVER,
                "master-0",
                "failed calling webhook \"audit.shop.test\": context deadline exceeded",
                9,
            )
            .lease("kube-system", "kube-scheduler", "a", 9)
            .assert_root("webhook.unreachable", "audit")
            .assert_cause("apiserver.no-leader", "webhook.unreachable");
    }

    #[test]
    fn a_restart_of_its_pods_is_pending() {
        World::kubeadm()
            .served_webhook("Fail")
            .endpoints("mesh/hook", &[])
            .condition(Kind::Deployment, "mesh/hook", "Available=False", "", 1)
            .diagnosed()
            .assert_verdict(Verdict::Unknown)
            .assert_pending("webhook.unreachable");
    }

    #[test]
    fn once_it_has_refused_writes_there_is_nothing_to_wait_for() {
        let refusal = "failed calling webhook \"inject.mesh.test\": no endpoints available for service \"hook\"";
        World::kubeadm()
            .served_webhook("Fail")
            .endpoints("mesh/hook", &[])
            .condition(Kind::Deployment, "mesh/hook", "Available=False", "", 1)
            .event(Kind::Deployment, "shop/cart", "FailedCreate", refusal, 0)
            .diagnosed()
            .assert_verdict(Verdict::Critical);
    }

    #[test]
    fn calls_that_meet_an_evicted_pod_are_no_outage() {
        let refused = concat!(
            r#"failed calling webhook "inject.mesh.test": "#,
            "dial tcp 10.96.0.9:443: connect: connection refused"
        );
        let drained = |minutes| {
            let key = "node.kubernetes.io/unschedulable";
            let taint = json!({"key": key, "effect": "NoSchedule", "timeAdded": ago(minutes)});
            World::kubeadm()
                .served_webhook("Fail")
                .log(
                    Operand::API_SERVER,
                    "master-0",
                    &format!("W0601 12:00:00.1 1 dispatcher.go:217] {refused}"),
                    3,
                )
                .patch(
                    Kind::Node,
                    "worker-0",
                    json!({"spec": {"unschedulable": true, "taints": [taint]}}),
                )
                .diagnosed()
        };
        drained(0).assert_pending("webhook.unreachable");
        drained(5).assert_verdict(crate::diagnose::Verdict::Critical);
    }

    #[test]
    fn hundreds_of_services_are_read_with_two_lists() {
        let mut world = World::kubeadm();
        for name in (0..101).map(|number| format!("hook-{number}")) {
            let client = json!({"service": {"namespace": "mesh", "name": name}});
            let webhooks = json!({"webhooks": [{"name": "a.mesh.test", "clientConfig": client}]});
            world = world.add(Kind::MutatingWebhooks, &name, webhooks);
        }
        let scopes = world.snapshot().diagnosis.wants.scopes;
        let of_services = scopes.keys().filter(|scope| scope.kind == Kind::Service);
        assert_eq!(Vec::from_iter(of_services), [&Scope::all(Kind::Service)]);
    }

    #[test]
    fn the_webhook_that_blocks_pods_is_found_among_hundreds() {
        let client = json!({"service": {"namespace": "mesh", "name": "gone"}});
        let harmless = json!({"webhooks": [{"name": "a.test", "failurePolicy": "Ignore", "clientConfig": client}]});
        let mut world = World::kubeadm().pod_webhook("Fail");
        for number in 0..300 {
            world = world.add(
                Kind::MutatingWebhooks,
                &format!("a-{number}"),
                harmless.clone(),
            );
        }
        world.assert_root("webhook.unreachable", "injector");
    }
}
