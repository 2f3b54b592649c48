//! Finds what the roots that are left have in common: their reason, or their node.

use super::link::SLACK;
use crate::diagnose::advice::Shell;
use crate::{
    diagnose::{Cluster, Finding, Role, catalogue::RuleId, map::Part},
    model::text,
};

static NODE: RuleId = RuleId("node.suspected");

/// Fewer failures on one node are chance.
const MANY: usize = 3;

fn is_an_open_root(finding: &Finding) -> bool {
    finding.caused_by.is_none() && finding.is_alarm() && finding.role != Role::Suspect
}

/// Roots that fail in the same words are one incident, whether or not those words are understood.
pub fn by_reason(findings: &mut [Finding]) {
    let reasons: Vec<_> = findings
        .iter()
        .map(|finding| reason_of(finding).filter(|_| is_an_open_root(finding)))
        .collect();
    for (at, reason) in reasons.iter().enumerate() {
        let is_alike = |other: &usize| reason.is_some() && reasons[*other] == *reason;
        let alike: Vec<_> = (at + 1..findings.len()).filter(is_alike).collect();
        if alike.is_empty() || findings[at].caused_by.is_some() {
            continue;
        }
        for other in &alike {
            findings[*other].caused_by = Some(at);
            findings[*other].because = Some("it fails in the same words".to_owned());
        }
        let names = alike
            .iter()
            .filter_map(|other| findings[*other].subjects.first()?.rsplit('/').next());
        let is_new = |name: &&str| !text::mentions(&findings[at].summary, name);
        let names = text::some_of(names.filter(is_new), 3);
        if !names.is_empty() {
            findings[at].summary += &format!("; likewise {names}");
        }
    }
}

/// The innermost cause of what it complains of, without names and numbers. A few words could be said of anything.
fn reason_of(finding: &Finding) -> Option<String> {
    let quote = finding.links.quotes.first()?;
    let mut words = Vec::new();
    for clause in quote.text.rsplit(": ").take(3) {
        let is_plain = |word: &&str| word.chars().all(|c| c.is_alphabetic() || c == '-');
        words.splice(0..0, clause.split_whitespace().filter(is_plain));
    }
    // What is understood, and names a peer, has had its chance to be linked to that peer.
    let names_a_peer = quote
        .complaints
        .iter()
        .any(|complaint| complaint.target.peer().is_some());
    (words.len() >= 5 && !names_a_peer).then(|| words.join(" "))
}

/// Where several things that have no other cause begin to fail together on one of several nodes, that node is suspect.
pub fn by_node(cluster: &Cluster<'_>, findings: &mut Vec<Finding>) {
    let is_a_victim = |finding: &Finding| {
        is_an_open_root(finding)
            && finding.role == Role::Down
            && matches!(finding.parts().first(), Some(Part::Workload(_)))
    };
    let roots: Vec<_> = (0..findings.len())
        .filter(|at| is_a_victim(&findings[*at]))
        .collect();
    for first in &roots {
        let Finding {
            since: Some(since),
            caused_by: None,
            links,
            ..
        } = &findings[*first]
        else {
            continue;
        };
        let Some(node) = links
            .node()
            .filter(|_| cluster.nodes().nth(1).is_some())
            .map(str::to_owned)
        else {
            continue;
        };
        let is_with_it = |at: &&usize| {
            findings[**at].links.node() == Some(&node)
                && findings[**at]
                    .since
                    .is_some_and(|own| (own - *since).abs() <= SLACK)
        };
        let victims: Vec<_> = roots.iter().filter(is_with_it).copied().collect();
        if victims.len() < MANY {
            continue;
        }
        let names = text::some_of(
            victims
                .iter()
                .filter_map(|at| findings[*at].parts().first())
                .map(Part::to_string),
            3,
        );
        let mut suspect = NODE
            .info(format!(
                "{names} began to fail together, and only on {node}"
            ))
            .on(&node)
            .since(*since);
        suspect.links.witnesses = victims.len();
        for at in victims {
            suspect = suspect.evidence(findings[at].evidence.first().cloned());
            findings[at].caused_by = Some(findings.len());
            findings[at].because = Some(format!("it runs on {node}"));
        }
        findings.push(
            suspect
                .part(Part::Machine(node.clone()))
                .next([Shell(cluster).kubelet_log(&node)]),
        );
    }
}

/// A root on one master that gives no reason gets whatever sets that master apart from the others.
pub fn compare_with_twins(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    for root in findings
        .iter_mut()
        .filter(|finding| is_an_open_root(finding) && finding.role == Role::Down)
    {
        let Some(node) = root.links.node().filter(|node| cluster.is_master(node)) else {
            continue;
        };
        // Another program's flags do not stop this one.
        let is_its_own = |program| root.parts().contains(&Part::static_pod(program, node));
        let differences = cluster.differences_of(node, is_its_own);
        // Many differences are an upgrade, and no one of them stands out.
        if let ([only], true) = (&differences[..], root.links.quotes.is_empty()) {
            root.summary += &format!("; there, {}", only.text);
        }
        root.evidence.extend(differences.into_iter().take(4));
    }
}
