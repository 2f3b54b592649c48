use crate::diagnose::rules::prelude::*;
use crate::model::complaint::Policy;

pub static RULE: Rule = Rule {
    id: "config.admission-refuses",
    area: Area::Config,
    role: Role::Suspect,
    step: Step::Admission,
    title: "An admission policy refuses what the platform needs",
    meaning: "Pod Security, a ValidatingAdmissionPolicy, a quota, a LimitRange or a missing \
              PriorityClass turns away the pods or writes of something that the cluster depends \
              on. Running pods are left alone, so this often shows only after a drain or a \
              restart.",
    impact: None,
    recovery: "Exempt that namespace from the policy, or undo the change to the policy. The \
              controllers retry by themselves, which can take a quarter of an hour.",
    decisions: &[
        POD_SECURITY,
        QUOTA,
        VALIDATING,
        PRIORITY_CLASS,
        SECURITY_POLICY,
        NODE_SELECTOR,
    ],
    fixed_when: Some("The workload's pods are created."),
    link: links::ADMISSION,
    avoid: &[avoid::RUNNING_PODS],
    check,
};

const POD_SECURITY: Decision = Decision::change(
    "Pod Security refuses them",
    "Set the namespace's pod-security.kubernetes.io/enforce label to the \
     level that they need. With no label, the cluster's default applies.",
);
const QUOTA: Decision = Decision::change(
    "A quota or a LimitRange refuses them",
    "Raise it, or take it out of that namespace.",
);
const VALIDATING: Decision = Decision::change(
    "An admission policy refuses them",
    "Exempt that namespace in its binding, or set the binding's \
     validationActions to Audit.",
);
const PRIORITY_CLASS: Decision = Decision::change("A PriorityClass is missing", "Create it again.");
const SECURITY_POLICY: Decision = Decision::change(
    "No security policy admits them",
    "Undo the change to the SecurityContextConstraints or the \
     PodSecurityPolicy, or give their service account back the right to use \
     it.",
);
const NODE_SELECTOR: Decision = Decision::change(
    "Their node selector conflicts with the namespace's",
    "Correct the namespace's node-selector annotation, or the cluster's \
     default selector.",
);

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| matches!(part, Part::Policy(_)))
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let Part::Policy(policy) = &accusation.part else {
        return None;
    };
    let namespace = &*accusation.witnesses[0].object.namespace;
    let summary = format!(
        "{policy} refuses {}: {}",
        accusation.who(),
        accusation.words()
    );
    let decision = match policy {
        Policy::PodSecurity(_) => &POD_SECURITY,
        Policy::Quota(_) | Policy::LimitRange => &QUOTA,
        Policy::Validating(_) => &VALIDATING,
        Policy::PriorityClass(_) => &PRIORITY_CLASS,
        Policy::SecurityContextConstraints | Policy::Psp => &SECURITY_POLICY,
        Policy::NodeSelector => &NODE_SELECTOR,
    };
    let finding = accusation
        .finding(cluster, &RULE, summary)
        .beyond_doubt()
        .action(decision.into());
    let object = match policy {
        Policy::Validating(name) => ObjectId::new(Kind::AdmissionPolicy, "", name),
        Policy::Quota(Some(name)) => ObjectId::new(Kind::ResourceQuota, namespace, name),
        _ if namespace.is_empty() => {
            return Some(finding.subject(policy).next([accusation.show(cluster)]));
        }
        _ => ObjectId::new(Kind::Namespace, "", namespace),
    };
    Some(
        finding
            .about(&object)
            .next([cluster.describe(&object), accusation.show(cluster)]),
    )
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
}
