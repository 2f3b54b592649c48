use crate::diagnose::rules::prelude::*;
use crate::model::complaint::Policy;

static RULE: RuleId = RuleId("config.admission-refuses");

pub fn check(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let Part::Policy(policy) = &accusation.part else {
        return None;
    };
    let Witness { object, quote, .. } = accusation.witnesses[0];
    let namespace = &*object.namespace;
    let words = objections(&quote.text).unwrap_or_else(|| accusation.words());
    let summary = format!("{policy} refuses {}: {words}", accusation.who());
    let finding = accusation.finding(cluster, &RULE, summary).beyond_doubt();
    let object = match policy {
        Policy::Validating(name) => ObjectId::new(Kind::AdmissionPolicy, "", name),
        Policy::Quota(Some(name)) => ObjectId::new(Kind::ResourceQuota, namespace, name),
        _ if namespace.is_empty() => {
            return Some(finding.subject(policy).next([accusation.show(cluster)]));
        }
        _ => ObjectId::new(Kind::Namespace, "", namespace),
    };
    // A namespace is only ever labelled, and a policy's binding changed. Nothing but a quota is taken away.
    let binding = text::between(&quote.text, "with binding '", "'");
    let of_the_system = is_system_namespace(namespace).then_some(&object);
    let finding = match policy {
        Policy::Validating(_) => finding.with("binding", binding),
        Policy::Quota(Some(_)) => finding.with("object", of_the_system),
        _ => finding.with("system_namespace", of_the_system),
    };
    let next = [Shell(cluster).describe(&object), accusation.show(cluster)];
    Some(finding.about(&object).next(next))
}

/// OpenShift's refusal lists every SCC. Only those that the pod may use say what is wrong with it.
fn objections(refusal: &str) -> Option<String> {
    let (_, list) = refusal.split_once("security context constraint: [")?;
    let entries = list.trim_end_matches(']').rsplit(", ");
    let usable = entries.filter(|entry| !entry.contains("not usable by user"));
    Some(text::some_of(usable, 2)).filter(|objections| !objections.is_empty())
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn pod_security_is_found_beneath_a_webhook_and_its_missing_pods() {
        let refusal = "pods \"hook-1\" is forbidden: violates PodSecurity \"restricted:latest\": runAsNonRoot != true";
        World::kubeadm()
            .served_webhook("Fail")
            .not_created("mesh/hook", refusal)
            .assert_root("config.admission-refuses", "PodSecurity")
            .assert_advises("enforce label")
            .assert_never_advises("quota")
            .assert_cause("webhook.backend-down", "config.admission-refuses")
            .assert_cause("webhook.unreachable", "webhook.backend-down");
    }

    #[test]
    fn a_quota_that_holds_an_application_back_is_its_job() {
        World::kubeadm()
            .workload("shop/cart")
            .not_created(
                "shop/cart",
                "pods is forbidden: exceeded quota: team, requested: pods=1",
            )
            .assert_quiet();
    }

    #[test]
    fn a_workload_that_was_refused_is_made_to_try_again() {
        let refusal = "pods \"coredns-1\" is forbidden: violates PodSecurity \"restricted:latest\": runAsNonRoot";
        World::kubeadm()
            .workload("kube-system/coredns")
            .not_created("kube-system/coredns", refusal)
            .assert_root("config.admission-refuses", "PodSecurity")
            .assert_advises("rollout restart deployment coredns");
    }

    #[test]
    fn a_denial_gets_no_grace_and_a_quota_does() {
        let just_refused = |refusal| {
            let coredns = "kube-system/coredns";
            World::kubeadm()
                .workload(coredns)
                .not_created(coredns, refusal)
                .condition(Kind::Deployment, coredns, "Available=False", "", 0)
        };
        just_refused("pods \"coredns-1\" is forbidden: violates PodSecurity \"restricted:latest\": runAsNonRoot")
            .assert_root("config.admission-refuses", "PodSecurity");
        just_refused("pods is forbidden: exceeded quota: team, requested: pods=1")
            .diagnosed()
            .assert_pending("network.component-down");
    }
}
