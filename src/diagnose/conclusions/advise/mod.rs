//! Fits each finding's advice to the whole incident.

mod decisions;
mod link;
mod offer;

pub(super) use offer::unread_masters;

use crate::diagnose::{
    Area, Cluster, Finding, Flavor, Role, Severity,
    advice::{Action, Escalation, etcd, make_usable, usable, vendor},
};

const UNTRIED: &str = "Do not take a step that cannot be undone before you compare it with the linked page: \
                       these steps have not been run on a real master.";

/// Runs after the findings are linked, since what works depends on the whole incident.
pub(super) fn attach(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    for finding in findings {
        let mut next = decisions::next(cluster, finding);
        next.append(&mut finding.next);
        finding.next = usable(cluster, next);
        offer::add(cluster, finding);
        if finding.next.is_empty() {
            finding.next.push(cluster.curl_readyz(None));
        }
        finding.advice.link = link::of(cluster, finding);
        if finding.rule.area == Area::Etcd
            && finding.links.nodes.is_empty()
            && let Some(procedure) = etcd::leave_to_the_provider(cluster)
        {
            finding.advice.recovery = "The provider runs this etcd. Take your own load off \
                 it, and leave the rest to them.";
            finding.advice.procedure = procedure;
        }
        if finding.advice.recovery.is_empty() {
            add_the_rules_advice(cluster, finding);
        }
        if finding.tree_severity > Severity::Info {
            complete_procedure(cluster, finding);
        } else {
            finding.advice.procedure.clear();
        }
    }
}

fn add_the_rules_advice(cluster: &Cluster<'_>, finding: &mut Finding) {
    if finding.advice.procedure.is_empty() {
        finding.advice.procedure = decisions::procedure(cluster, finding);
    }
    let (rule, advice) = (finding.rule, &mut finding.advice);
    advice.recovery = rule.recovery;
    let tempting = rule
        .mistakes
        .iter()
        .filter(|mistake| mistake.on.is_none_or(|setup| setup.fits(cluster)));
    advice
        .avoid
        .extend(tempting.map(|mistake| mistake.warning.clone()));
    if advice.fixed_when.is_none() && finding.tree_severity > Severity::Info {
        advice.fixed_when.clone_from(&rule.fixed_when);
    }
}

fn complete_procedure(cluster: &Cluster<'_>, finding: &mut Finding) {
    let advice = &mut finding.advice;
    if advice.procedure.is_empty() {
        advice
            .procedure
            .push(Action::manual("To repair it", advice.recovery));
    }
    for action in &mut advice.procedure {
        make_usable(cluster, action);
    }
    if advice.procedure.iter().any(|action| action.is_irreversible) {
        advice.avoid.push(UNTRIED.to_owned());
    }
    if finding.caused_by.is_some() {
        return;
    }
    advice.fixed_when.get_or_insert_with(|| {
        "This finding and its symptoms are gone, and `kubevitals wait --for healthy` passes."
            .to_owned()
    });
    let when = match (finding.tree_severity, finding.role) {
        (Severity::Critical, _) if finding.rule.area == Area::Etcd => {
            "Before you remove a member or restore anything."
        }
        (Severity::Critical, _) => {
            "If it is not better in 15 minutes, or before any change that cannot be undone."
        }
        (_, Role::Messenger) => "If the commands above do not show the cause.",
        _ => "If it comes back, or the repair does not clear it.",
    };
    advice.escalation = Some(Escalation {
        when: match &finding.rule.contact {
            Some(contact) => format!("{when} Contact {contact}."),
            None => when.to_owned(),
        },
        collect: vendor::collect(cluster),
        mutates: cluster.flavor == Flavor::OpenShift,
    });
}
