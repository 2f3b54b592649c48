//! Fits each finding's advice to the whole incident.

mod case;
mod decisions;
mod link;
mod offer;

pub(super) use offer::unread_masters;

use std::collections::BTreeSet;

use crate::diagnose::{
    Area, Cluster, Finding, Flavor, Role, Severity,
    advice::{Action, Escalation, Fact, FixStep, Shell, command::Needs},
    catalogue::Setup,
};

const UNTRIED: &str = "Do not take a step that cannot be undone before you compare it with the linked page: \
                       it has not been tried on this distribution.";

/// Runs after the findings are linked, since what works depends on the whole incident.
pub(super) fn attach(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    share_the_renewal(findings);
    for finding in findings {
        add_reads(cluster, finding);
        finding.advice.link = link::of(cluster, finding, &finding.rule.link);
        // A rule gives its own recovery where the row's advice would do harm.
        if finding.advice.recovery.is_empty() {
            add_the_rules_advice(cluster, finding);
        }
        if finding.tree_severity > Severity::Info {
            complete_procedure(cluster, finding);
        }
    }
}

/// The masters' certificates end together, and a member that is renewed alone has no peers. So one fix renews all.
fn share_the_renewal(findings: &mut [Finding]) {
    let facts = findings
        .iter_mut()
        .map(|finding| &mut finding.advice.case.facts);
    let lists: Vec<_> = facts.filter_map(|facts| facts.get_mut("holders")).collect();
    let all = BTreeSet::from_iter(lists.iter().flat_map(|list| list.words()).cloned());
    for list in lists {
        *list = Fact::from_iter(&all);
    }
}

fn add_reads(cluster: &Cluster<'_>, finding: &mut Finding) {
    let mut next = decisions::next(cluster, finding);
    next.append(&mut finding.next);
    finding.next = Shell(cluster).usable(next);
    // What would only fetch the line that is quoted goes last.
    let is_quoted = |source: String| finding.evidence.iter().any(|quote| quote.source == source);
    let only_fetches =
        |needs: &Needs| matches!(needs, Needs::Log(log) if is_quoted(log.to_string()));
    finding.next.sort_by_key(|next| only_fetches(&next.needs));
    offer::add(cluster, finding);
    if finding.next.is_empty() {
        finding.next.push(Shell(cluster).curl_readyz(None));
    }
}

fn add_the_rules_advice(cluster: &Cluster<'_>, finding: &mut Finding) {
    let is_the_providers = finding.rule.area == Area::Etcd
        && finding.links.nodes.is_empty()
        && Setup::Managed.fits(cluster);
    if finding.tree_severity > Severity::Info
        && (!is_the_providers || !finding.rule.fixes.is_empty())
    {
        let (fix, procedure) = decisions::procedure(cluster, finding);
        finding.advice.fix = fix.filter(|_| finding.caused_by.is_none());
        finding.advice.procedure = procedure;
    }
    let (rule, advice) = (finding.rule, &mut finding.advice);
    advice.recovery = if is_the_providers {
        "The provider runs this etcd. Take your own load off it, and leave the rest to them."
    } else {
        rule.recovery
    };
    for mistake in &rule.mistakes {
        if mistake.on.is_none_or(|setup| setup.fits(cluster)) {
            advice.avoid.push(mistake.warning.clone());
        }
    }
    if advice.fixed_when.is_none() && finding.tree_severity > Severity::Info {
        advice.fixed_when.clone_from(&rule.fixed_when);
    }
}

fn complete_procedure(cluster: &Cluster<'_>, finding: &mut Finding) {
    let advice = &mut finding.advice;
    if advice.procedure.is_empty() {
        advice.procedure = Action::branch("To repair it", &[FixStep::by_hand(advice.recovery)]);
    }
    let is_tried = advice.fix.as_ref().is_some_and(|fix| fix.is_tried);
    if !is_tried && advice.procedure.iter().any(|action| action.is_irreversible) {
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
        collect: Shell(cluster).collect(),
        mutates: cluster.flavor == Flavor::OpenShift,
    });
}
