//! Turns what a finding's row says into commands and actions for this incident.

use crate::diagnose::{
    Cluster, Command, Finding,
    advice::{Action, etcd},
    catalogue::{Decision, Repair, when::has_words},
};

pub(super) fn next(cluster: &Cluster<'_>, finding: &Finding) -> Vec<Command> {
    let steps = finding.rule.next.iter();
    steps
        .filter_map(|step| {
            command(
                cluster,
                finding,
                step.run.as_deref(),
                step.kubectl.as_deref(),
                step.why,
            )
        })
        .collect()
}

/// Where the evidence has the words of some decisions, those with other words are left out.
pub(super) fn procedure(cluster: &Cluster<'_>, finding: &Finding) -> Vec<Action> {
    let evidence: Vec<_> = finding
        .evidence
        .iter()
        .map(|evidence| evidence.text.as_str())
        .collect();
    let evidence = evidence.join("\n");
    let decisions = &finding.rule.decisions;
    let has_chosen = decisions
        .iter()
        .any(|decision| decision.is_chosen_by(&evidence));
    let is_of_a_master = finding
        .links
        .node()
        .is_some_and(|node| cluster.is_master(node));
    let holds = |decision: &&Decision| {
        let words = if has_chosen || decision.repair.is_some() {
            &decision.words[..]
        } else {
            &[]
        };
        has_words(&evidence, words, &decision.unless)
            && decision.on.is_none_or(|setup| setup.fits(cluster))
            && (is_of_a_master || !decision.for_masters)
    };
    decisions
        .iter()
        .filter(holds)
        .flat_map(|decision| actions(cluster, finding, decision))
        .collect()
}

fn actions(cluster: &Cluster<'_>, finding: &Finding, decision: &Decision) -> Vec<Action> {
    let when = &decision.when;
    match (decision.repair, finding.links.node()) {
        (Some(Repair::ReplaceMember), Some(node)) => etcd::replace_member(cluster, node, when),
        (Some(Repair::RestoreBackup), Some(node)) => {
            vec![etcd::restore_backup(cluster, node, when)]
        }
        (Some(Repair::Reboot), Some(node)) => vec![cluster.reboot(when, node)],
        // The kubelet starts a pod again by itself.
        (Some(Repair::Restart), Some(node)) => {
            let restarted = cluster.host(node).zip(finding.links.program);
            Vec::from_iter(restarted.map(|(host, program)| host.restart(when, program)))
        }
        _ => {
            let command = command(
                cluster,
                finding,
                decision.run.as_deref(),
                decision.kubectl.as_deref(),
                "",
            );
            match decision.look {
                Some(_) => vec![Action::look(when, decision.action(), command)],
                None => vec![Action::change(when, decision.action(), command)],
            }
        }
    }
}

fn command(
    cluster: &Cluster<'_>,
    finding: &Finding,
    run: Option<&str>,
    kubectl: Option<&str>,
    why: &'static str,
) -> Option<Command> {
    match kubectl {
        Some(arguments) => Some(cluster.kubectl_with(arguments, why)),
        None => cluster.as_root_on(finding.links.node()?, run?, why),
    }
}
