//! Evidence from crashing containers and from log lines.

use crate::diagnose::revision_diff;
use crate::diagnose::rules::prelude::*;

use crate::diagnose::catalogue::when::Blamed;

/// Blames a static pod's container, with its state, its last words and its logs.
pub fn crashed<'a>(
    cluster: &Cluster<'a>,
    finding: Finding,
    pod: Pod<'a>,
    container: Container<'a>,
) -> Finding {
    let logs = [
        pod.log(container.name(), container.restarts() > 0),
        pod.log(container.name(), false),
    ];
    let reports = cluster
        .conditions_of(&["StaticPods"])
        .filter(|condition| text::mentions(&condition.message, pod.name()));
    finding
        .on(pod.node())
        .about(&pod.0.id)
        .since(pod.not_ready().and_then(Condition::since))
        .evidence([Evidence::new(
            &pod.0.id,
            container.describe(),
            container.exited_at(),
        )])
        .each(cluster.last_words(pod, container), |finding, words| {
            finding
                .says(&words.message(), &Origin::of(pod))
                .evidence([words.evidence()])
        })
        .each(cluster.witnesses_on(&pod.0.id), Finding::repeats)
        .each(reports, Finding::reported_by)
        .next([
            Shell(cluster).show_log(&logs[0]),
            Shell(cluster).describe(&pod.0.id),
        ])
        .log(logs)
}

/// `: ` and why it ends, or nothing.
pub fn cause_of_crash<'a>(cluster: &Cluster<'a>, pod: Pod<'a>, container: Container<'a>) -> String {
    match cluster.last_words(pod, container) {
        _ if container.was_oom_killed() => ": it is killed for memory (OOMKilled)".to_owned(),
        Some(words) => format!(": {}", words.reason()),
        None => String::new(),
    }
}

/// If the pod is the first of its revision, the difference from the one before is the likeliest cause.
pub fn what_the_revision_changed(
    cluster: &Cluster<'_>,
    operand: &Operand,
    pod: Pod<'_>,
) -> Vec<Evidence> {
    let changes = cluster.rollout(operand).and_then(|rollout| {
        let node = rollout.node(pod.node())?;
        let new = node
            .target
            .filter(|target| pod.revision() == Some(*target))?;
        let source = format!("revision {} → {new}", node.current);
        let differences = revision_diff::between(cluster, operand, node.current, new)?;
        Some(
            differences
                .into_iter()
                .take(5)
                .map(|difference| Evidence::new(&source, difference, None))
                .collect(),
        )
    });
    changes.unwrap_or_default()
}

impl Finding {
    /// Places it on the map, where its row says.
    pub(in crate::diagnose) fn blames(self, part: Option<Blamed>, node: Option<&str>) -> Self {
        let its_own = Part::Other(self.rule.title.to_owned());
        match (part, node.map(str::to_owned), self.links.program) {
            (Some(Blamed::Machine), Some(node), _) => self.part(Part::Machine(node)),
            (Some(Blamed::Configuration), _, Some(program)) => {
                self.part(Part::Configuration(program.name()))
            }
            (Some(Blamed::EtcdData), Some(node), _) => self
                .part(Part::EtcdDisk(node.clone()))
                .breaks(Part::EtcdMember(node))
                .explains(Part::Etcd)
                .explains(Part::Quorum),
            (Some(Blamed::Etcd), ..) => self.part(Part::Etcd),
            (Some(Blamed::Encryption), ..) => self.part(Part::Encryption),
            (Some(Blamed::Upgrade), ..) => self.part(its_own).explains(Part::Upgrade),
            _ => self.part(its_own),
        }
    }

    /// Takes a line as evidence, and offers its log.
    pub(in crate::diagnose) fn quotes(self, cluster: &Cluster<'_>, said: &Said<'_>) -> Self {
        self.evidence([said.evidence()])
            .next(Shell(cluster).show_said(said))
            .log(said.pod_log().cloned())
    }

    /// Takes lines that keep coming as evidence, and the first of them as its onset.
    pub(in crate::diagnose) fn rests_on(self, cluster: &Cluster<'_>, lines: &[Said<'_>]) -> Self {
        let finding = self.next(
            lines
                .first()
                .and_then(|said| Shell(cluster).show_said(said)),
        );
        finding.each(lines, |finding, said| {
            finding
                .since(said.first)
                .evidence([said.evidence()])
                .log(said.pod_log().cloned())
        })
    }
}

/// The part of the map that a process is.
pub fn part_of_process(process: &Process<'_, '_>) -> Part {
    match process.host() {
        Some(host) => part_of(host, process.program),
        None => Part::static_pod(process.program.name(), process.node),
    }
}
